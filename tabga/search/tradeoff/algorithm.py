"""`auto` for a trade-off: breed, and keep the best fronts of parents and children. Operators earn their shares."""

import numpy as np

from tabga.errors import TabgaError
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, proposals
from tabga.search.engine.ranking import unfailed
from tabga.search.engine.settings import Settings
from tabga.search.moves.guide import Aim
from tabga.search.moves.moves import Move, moved, moves
from tabga.search.moves.parts import Part, decode, mend, parts
from tabga.search.tradeoff.matings import MATINGS, NOBODY, NUMERIC_MATINGS, Brood, Family, Mating
from tabga.search.tradeoff.survival import fronts, leads, scaled, survivors
from tabga.table import Floats, Ints, Mask, Table, concat

FIRST_SIZE, LAST_SIZE = 50, 200
"""Unless it is given, the population grows: a small one finds the front sooner, and a large one covers it better."""
BROOD = 1.5
"""Children for each member."""
GROWTH = 4
"""The generations that it takes to grow by one."""
MAX_SIZE = 2000
"""Crowding compares every pair."""
FLOOR = 0.25
"""The share of the children that is spread evenly over the operators, whatever their record."""
MEMORY = 0.85
"""How much of an operator's record outlasts a generation."""


def refuse_unfit(settings: Settings) -> None:
    if settings.elitism != "full":
        raise TabgaError("An elitism rule ranks by one fitness, and a trade-off has several. Leave elitism out.")
    if (settings.population or 0) > MAX_SIZE:
        raise TabgaError(
            f"A trade-off's population is {MAX_SIZE:,} at most, not {settings.population:,}. "
            "Leave it out: the front holds the best of everything tried, whatever the population."
        )
    if (settings.migrants or 0) >= (size := settings.population or FIRST_SIZE):
        raise TabgaError(f"migrants must be fewer than the population of {size}.")


def own(table: Table, group: int) -> Table:
    """A group's rows."""
    rows = slice(*table["group"].searchsorted([group, group + 1])) if table else slice(0)
    return Table({name: column[rows] for name, column in table.items()})


def lone(part: Part, move: Move) -> Mating:
    """A move, as a mating that needs no kin."""

    def mating(family: Family, parents: Ints, kin: Ints) -> Brood:
        return moved(family.codes, parents, part, move, Aim(family.random)), NOBODY

    return mating


class TradeOff(Algorithm):
    """A member also has its `objectives` and its `past`: the mean numbers of its ancestors, latest weighing most."""

    state = (*Algorithm.state, "gains", "costs")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        refuse_unfit(self.settings)
        self.size, layout = self.settings.population or FIRST_SIZE, parts(self.space)
        quantities = [part.cells for part in layout if part.is_numeric]
        self.numeric = np.concatenate([np.zeros(0, np.int64), *quantities])
        self.operators = [*MATINGS.items(), *(NUMERIC_MATINGS.items() if len(self.numeric) else ())]
        self.operators += [(name, lone(part, move)) for part in layout for name, move in moves(part).items()]
        self.origins = tuple(dict.fromkeys([*ORIGINS, *(name for name, _ in self.operators)]))
        self.origin_of = np.array([self.origins.index(name) for name, _ in self.operators])
        self.gains, self.costs = np.zeros((2, context.groups, len(self.operators)))

    def room(self, group: int) -> int:
        generation = int(self.context.generation[self.context.run_of[group]])
        return self.settings.population or min(FIRST_SIZE + generation // GROWTH, LAST_SIZE)

    def propose(self, active: Ints) -> Table:
        batch = concat([self.breed(group) for group in active.tolist()])
        return batch if self.population else self.context.first(batch)

    def breed(self, group: int) -> Table:
        """Proposals, with the `operator` that made each and the row of the `member` that is its first parent."""
        members, random = own(self.population, group), self.rng.generators[group]
        if not members.height:
            none = np.full(self.size, NOBODY)
            return self.context.random(np.full(self.size, group)).add(operator=none, member=none)
        codes = decode(self.space, members["genome"])
        family = Family(members, codes, self.space.levels, self.numeric, random)
        counts = random.multinomial(int(self.room(group) * BROOD), self.odds(group))
        operators = np.arange(len(counts)).repeat(counts)
        parents = family.parents(len(operators))
        kin, children, mates = family.kin(parents), codes[parents], np.zeros_like(parents)
        for index in counts.nonzero()[0]:
            rows = operators == index
            children[rows], mates[rows] = self.operators[index][1](family, parents[rows], kin[rows])
        genomes, ids = self.space.genomes(mend(self.space, children, random)), np.append(members["individual_id"], 0)
        made = proposals(np.full(len(parents), group), genomes, self.origin_of[operators], ids[parents], ids[mates])
        return made.add(operator=operators, member=parents)

    def odds(self, group: int) -> Floats:
        yields = self.gains[group] / (self.costs[group] + 0.01) + 1e-100
        odds: Floats = (1 - FLOOR) * yields / yields.sum() + FLOOR / len(yields)
        return odds

    def accept(self, scored: Table, active: Ints) -> Ints:
        self.replace(active, concat([self.survive(own(scored, group), group) for group in active.tolist()]))
        return active

    def survive(self, scored: Table, group: int) -> Table:
        members = own(self.population, group)
        everyone = concat([members, scored.select(*MEMBER, "objectives").add(past=self.pasts(scored, members))])
        # A cache hit may be a member already.
        everyone = unfailed(everyone.take(np.unique(everyone["individual_id"], return_index=True)[1]))
        kept = everyone.take(survivors(everyone, self.room(group)))
        if members.height:
            won = scored["is_new"] & (scored["individual_id"][:, None] == kept["individual_id"]).any(axis=1)
            # When nothing wins any more, the operators that still find something new take over.
            rewards = advances(scored, members, won) + 1e-6 * scored["is_new"]
            for record, weights in ((self.gains, rewards), (self.costs, None)):
                record[group] = MEMORY * record[group] + np.bincount(scored["operator"], weights, len(self.operators))
        return kept

    def pasts(self, scored: Table, members: Table) -> Floats:
        if not len(self.numeric):
            return np.zeros((scored.height, 0))
        if not members.height:
            return self.space.codes(scored["genome"])[:, self.numeric].astype(float)
        pasts: Floats = (members["past"] + self.space.codes(members["genome"])[:, self.numeric])[scored["member"]] / 2
        return pasts

    def emigrants(self, members: Table) -> Table:
        """The best front first, in random order, so that all of it gets passed on."""
        ranks = np.zeros(members.height, np.int64)
        for group in np.unique(members["group"]):
            ranks[members["group"] == group] = fronts(own(members, group))
        return members.take(np.lexsort((self.rng(members["group"]).uniform(1)[:, 0], ranks, members["group"])))

    def admit(self, migrants: Table) -> None:
        groups, settled = np.unique(migrants["group"]), []
        for group in groups.tolist():
            members, arrivals = own(self.population, group), own(migrants, group)
            settled += [members.take(survivors(members, max(self.room(group) - arrivals.height, 0))), arrivals]
        self.replace(groups, concat(settled))


def advances(scored: Table, members: Table, won: Mask) -> Floats:
    """Each winner's share of the step's progress, by how far it lies beyond the members. Staying close earns little."""
    rewards = won * 1.0
    if not members["violation"].any():
        old = members["objectives"]
        rewards[won] = np.sqrt(leads(scaled(scored["objectives"][won], old), scaled(old, old), behind=0).min(axis=1))
    shares: Floats = rewards / (rewards.sum() or 1)
    return shares
