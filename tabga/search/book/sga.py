"""The genetic algorithm: select, cross, mutate, survive. Its presets differ in their parts."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from tabga.search.book.adaptation import CROSSOVER, DESCENDANTS, MUTATION, STRATEGY, Strategy, children_earned
from tabga.search.book.crossover import CROSSOVERS, Layout, both_ways, exchange
from tabga.search.book.mutation import Mutation, bit_masks, flip
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, proposals
from tabga.search.engine.ranking import unfailed
from tabga.search.engine.rng import Draws, Supply
from tabga.search.rules.elitism import Elitism
from tabga.search.rules.runner import WHEELS, Weights
from tabga.search.rules.selection import selection_for
from tabga.table import Floats, Ints, Mask, Table, concat, sizes_of, starts
from tabga.variables.genomes import Genomes, words

MUTATED, CROSSED = len(ORIGINS), len(ORIGINS) + 1
DEFAULT_CROSSOVER_RATE = 0.9
CHILDREN = 2
"""How many children a mating gives."""
NO_MATE = -1
CUTS_STREAM, STRATEGY_CUTS_STREAM, FLIPS_STREAM = 1, 2, 3


class Matings(NamedTuple):
    couples: Ints
    """One row a mating: the rows of its two parents."""
    crossed: Mask
    spare: Mask | None = None
    """For each child, whether it is one too many, and is dropped."""


class Genetic(Algorithm):
    state: ClassVar[tuple[str, ...]] = (*Algorithm.state, "crossings", "strategy_crossings", "flips")
    genes = DESCENDANTS + 1
    """How many of the strategy genes are used."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        settings = self.settings
        self.origins = (*ORIGINS, "mutation", "crossover")
        self.wheel = settings.selection if settings.selection in WHEELS else "roulette"
        self.select, self.survive = selection_for(context), Elitism(context, self.size)
        self.crossings = self.supply(CUTS_STREAM, partial(self.cuts, Layout.of(self.space)), self.space.bits)
        self.strategy_crossings = self.supply(STRATEGY_CUTS_STREAM, partial(self.cuts, STRATEGY), STRATEGY.bits)
        self.flips = self.supply(FLIPS_STREAM, self.bit_flips, self.space.bits)
        self.mutate = Mutation(context)
        self.adapts = settings.adaptation != "none"
        self.strategy = Strategy(context, self.mutate.loci, self.size)
        self.weights = Weights("roulette", context)
        self.columns: tuple[str, ...] = (*MEMBER, "strategy") if self.adapts else MEMBER
        self.mutation_rate = 1 / self.mutate.loci if settings.mutation_rate is None else settings.mutation_rate
        self.crossover_rate = DEFAULT_CROSSOVER_RATE if settings.crossover_rate is None else settings.crossover_rate
        self.crossover_rate *= settings.crossover != "none"
        self.rates[:, [MUTATION, CROSSOVER, DESCENDANTS]] = self.mutation_rate, self.crossover_rate, CHILDREN

    def propose(self, active: Ints) -> Table:
        if self.population:
            return self.breed(active)
        groups = active.repeat(self.size)
        first = self.context.first(self.context.random(groups))
        return first.add(strategy=self.strategy.random(groups)) if self.adapts else first

    def accept(self, scored: Table, active: Ints) -> Ints:
        parents = self.members(active)
        members = self.survive(parents, scored.select(*self.columns))
        if parents and np.count_nonzero(np.isinf(members["violation"])):
            # If every child failed, the parents get another try.
            alive = self.among(unfailed(members)["group"])
            tables = members.filter(alive[members["group"]]), parents.filter(~alive[parents["group"]])
            members = concat(tables).sort("group")
        self.replace(active, members)
        if members.height:
            self.adapt(members)
        return active

    def adapt(self, members: Table) -> None:
        if self.adapts:
            groups, means = self.strategy.means(members)
            self.rates[groups, : self.genes] = means[:, : self.genes]

    def living(self, groups: Ints) -> tuple[Table, Ints]:
        """The members that did not fail, and the groups that have any. An island with none waits for migrants."""
        members = unfailed(self.members(groups))
        return members, groups if self.context.groups == 1 else members["group"][starts(members["group"])]

    def breed(self, active: Ints) -> Table:
        members, active = self.living(active)
        parents = self.select(members, active.repeat(self.size))
        couples, crossed, spare = self.matings(members, parents)
        own, mates = both_ways(couples)
        groups, ids = members["group"][own], members["individual_id"]
        is_crossed = crossed.repeat(CHILDREN)
        donors = np.where(is_crossed, mates, own)

        def cross(genomes: Genomes, masks: Genomes) -> Genomes:
            return exchange(genomes.take(own, axis=0), genomes.take(donors, axis=0), masks)

        genomes = cross(members["genome"], self.crossings(groups))
        origins = MUTATED + is_crossed.view(np.uint8)
        born = proposals(groups, genomes, origins, ids[own], ids[mates] * is_crossed)
        if self.adapts:
            born["strategy"] = cross(members["strategy"], self.strategy_crossings(groups))
        return self.mutated(born if spare is None else born.filter(~spare))

    def supply(self, stream: int, make: Callable[[Draws], Genomes], bits: int) -> Supply:
        return Supply(self.rng, stream, make, self.size + self.size % 2, words(bits))

    def cuts(self, layout: Layout, draws: Draws) -> Genomes:
        """A mask for each child, which it shares with its twin."""
        return CROSSOVERS[self.settings.crossover](layout, draws.halved()).repeat(CHILDREN, axis=0)

    def bit_flips(self, draws: Draws) -> Genomes:
        hits = draws.hits(self.space.bits, self.mutation_rate, self.mutation_rate)
        return bit_masks((draws.rows, self.space.words), *hits)

    def matings(self, members: Table, parents: Ints) -> Matings:
        """Parents mate in the order in which they were picked. The odd one of a group is only mutated."""
        groups = members["group"][parents]
        counts = sizes_of(groups, self.context.groups)
        is_odd = counts & 1
        if np.count_nonzero(is_odd):
            return self.litters(members, np.insert(parents, counts.cumsum()[is_odd > 0], NO_MATE).reshape(-1, 2))
        if self.adapts:
            return self.litters(members, parents.reshape(-1, 2))
        return Matings(parents.reshape(-1, 2), self.rng(groups[::2]).uniform(1)[:, 0] < self.crossover_rate)

    def litters(self, members: Table, couples: Ints) -> Matings:
        """For couples that need not have two children. They mate until they have enough, and may drop one at random."""
        lone = couples[:, 1] == NO_MATE
        couples = np.where(couples == NO_MATE, couples[:, :1], couples)
        groups = members["group"][couples[:, 0]]
        rates, children = self.rates[groups, CROSSOVER], np.where(lone, 1, CHILDREN)
        if self.adapts:
            rates, descendants = self.adapted(members, couples, groups)
            expected = descendants * children / CHILDREN
            children = (expected + self.rng(groups).uniform(1)[:, 0]).astype(np.int64)
        rates = rates * (~lone & (self.settings.crossover != "none"))
        times = (children + 1) // CHILDREN
        couple_of = np.arange(len(couples)).repeat(times)
        random = self.rng(groups[couple_of]).uniform(2 if self.adapts else 1)
        last_of_odd = times.cumsum()[children % CHILDREN == 1] - 1
        spare = np.zeros(CHILDREN * len(couple_of), bool)
        spare[CHILDREN * last_of_odd + (random[last_of_odd, -1] < 0.5)] = True
        return Matings(couples[couple_of], random[:, 0] < rates[couple_of], spare)

    def adapted(self, members: Table, couples: Ints, groups: Ints) -> tuple[Floats, Floats]:
        """Each couple's crossover rate and number of children."""
        if self.settings.adaptation == "population":
            return self.rates[groups, CROSSOVER], self.rates[groups, DESCENDANTS]
        genes = self.strategy.decode(members["strategy"])
        children = children_earned(genes[:, DESCENDANTS], self.weights(members), members["group"], couples)
        return genes[couples, CROSSOVER].mean(axis=1), children

    def mutated(self, born: Table) -> Table:
        groups, rate = born["group"], self.mutation_rate
        if self.adapts:
            if self.settings.adaptation == "individual":
                rates = self.strategy.decode(born["strategy"])[:, MUTATION]
            else:
                rates = self.rates[groups, MUTATION]
            draws, ceiling = self.rng(groups), self.strategy.high[MUTATION]
            born["strategy"] = flip(born["strategy"], *draws.hits(STRATEGY.bits, rates, ceiling))
            genomes = self.mutate(born["genome"], groups, *draws.hits(self.mutate.loci, rates, ceiling))
        elif self.settings.mutation == "bit":
            genomes = born["genome"] ^ self.flips(groups)
        else:
            genomes = self.mutate(born["genome"], groups, *self.rng(groups).hits(self.mutate.loci, rate, rate))
        born["genome"] = self.context.repair(genomes, groups)
        return born
