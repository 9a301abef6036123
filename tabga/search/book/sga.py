"""The genetic algorithm: select, cross, mutate, survive. Its presets differ in their parts."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from tabga.search.book.adaptation import CROSSOVER, DESCENDANTS, MUTATION, STRATEGY, Strategy, earned
from tabga.search.book.crossover import CROSSOVERS, Layout, exchange
from tabga.search.book.mutation import Mutation, flip
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, proposals
from tabga.search.engine.ranking import unfailed
from tabga.search.engine.rng import Draws, Supply
from tabga.search.rules.elitism import Elitism
from tabga.search.rules.runner import WHEELS, Weights
from tabga.search.rules.selection import selection
from tabga.table import Floats, Ints, Mask, Table, concat
from tabga.variables.genomes import Genomes, words

MUTATED, CROSSED = len(ORIGINS), len(ORIGINS) + 1
DEFAULT_CROSSOVER_RATE = 0.9


class Genetic(Algorithm):
    state: ClassVar[tuple[str, ...]] = (*Algorithm.state, "crossings", "strategy_crossings", "flips")
    genes = DESCENDANTS + 1
    """How many of the strategy genes are used."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        settings = self.settings
        self.origins = (*ORIGINS, "mutation", "crossover")
        self.wheel = settings.selection if settings.selection in WHEELS else "roulette"
        self.select, self.survive = selection(context), Elitism(context, self.size)
        self.crossings = self.supply(1, partial(self.cuts, Layout.of(self.space)), self.space.bits)
        self.strategy_crossings = self.supply(2, partial(self.cuts, STRATEGY), STRATEGY.bits)
        self.flips = self.supply(3, self.bit_flips, self.space.bits)
        self.mutate = Mutation(context)
        self.adapts = settings.adaptation != "none"
        self.strategy = Strategy(context, self.mutate.loci, self.size)
        self.weights = Weights("roulette", context)
        self.columns: tuple[str, ...] = (*MEMBER, "strategy") if self.adapts else MEMBER
        self.mutation_rate = 1 / self.mutate.loci if settings.mutation_rate is None else settings.mutation_rate
        self.crossover_rate = DEFAULT_CROSSOVER_RATE if settings.crossover_rate is None else settings.crossover_rate
        self.crossover_rate *= settings.crossover != "none"
        self.rates[:, [MUTATION, CROSSOVER, DESCENDANTS]] = self.mutation_rate, self.crossover_rate, 2

    def propose(self, active: Ints) -> Table:
        if self.population:
            return self.breed(active)
        groups = active.repeat(self.size)
        first = self.context.first(self.context.random(groups))
        return first.add(strategy=self.strategy.random(groups)) if self.adapts else first

    def accept(self, scored: Table, active: Ints) -> Ints:
        parents = self.members(active)
        members = self.survive(parents, scored.select(*self.columns))
        if parents and np.count_nonzero(members["violation"] == np.inf):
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

    def breed(self, active: Ints) -> Table:
        members = unfailed(self.members(active))
        couples = self.pair(self.select(members, active.repeat(self.size)), members["group"])
        couples, crossed, spare = self.plan(members, couples)
        own, mates = couples.ravel(), couples[:, ::-1].ravel()
        groups, ids, mixed = members["group"].take(own), members["individual_id"], crossed.repeat(2)

        def cross(genomes: Genomes, masks: Genomes) -> Genomes:
            return exchange(genomes.take(own, axis=0), genomes.take(mates, axis=0), masks * mixed[:, None])

        genomes = cross(members["genome"], self.crossings(groups))
        born = proposals(groups, genomes, mixed.view(np.uint8) + MUTATED, ids.take(own), ids.take(mates) * mixed)
        if self.adapts:
            born["strategy"] = cross(members["strategy"], self.strategy_crossings(groups))
        return self.mutated(born if spare is None else born.filter(~spare))

    def supply(self, stream: int, make: Callable[[Draws], Genomes], bits: int) -> Supply:
        return Supply(self.rng, stream, make, self.size + self.size % 2, words(bits))

    def cuts(self, layout: Layout, draws: Draws) -> Genomes:
        """A mask for each child, which it shares with its twin."""
        return CROSSOVERS[self.settings.crossover](layout, draws.halved()).repeat(2, axis=0)

    def bit_flips(self, draws: Draws) -> Genomes:
        hits = draws.hits(self.space.bits, self.mutation_rate, self.mutation_rate)
        return flip(np.zeros((draws.rows, self.space.words), np.uint64), *hits)

    @staticmethod
    def pair(parents: Ints, groups: Ints) -> Ints:
        """One row a couple. The odd one of a group gets the mate -1."""
        counts = np.bincount(groups.take(parents))
        odd = counts & 1
        return (np.insert(parents, counts.cumsum()[odd > 0], -1) if np.count_nonzero(odd) else parents).reshape(-1, 2)

    def plan(self, members: Table, couples: Ints) -> tuple[Ints, Mask, Mask | None]:
        """Children come two at a time. Gives the couple of each mating, whether it crosses, and the spare children."""
        lone = couples[:, 1] < 0
        if not self.adapts and not np.count_nonzero(lone):
            random = self.rng(members["group"].take(couples[:, 0])).uniform(1)[:, 0]
            return couples, random < self.crossover_rate, None
        couples = np.where(couples < 0, couples[:, :1], couples)
        groups = members["group"][couples[:, 0]]
        rates, litters = self.rates[groups, CROSSOVER], np.where(lone, 1, 2)
        if self.adapts:
            rates, descendants = self.adapted(members, couples, groups)
            litters = (descendants * litters / 2 + self.rng(groups).uniform(1)[:, 0]).astype(np.int64)
        matings = np.arange(len(couples)).repeat((litters + 1) // 2)
        random = self.rng(groups[matings]).uniform(1 + self.adapts)
        last = ((litters + 1) // 2).cumsum()[litters % 2 == 1] - 1
        spare = np.zeros(2 * len(matings), bool)
        spare[2 * last + (random[last, -1] < 0.5)] = True
        crosses = ~lone & (self.settings.crossover != "none")
        return couples[matings], random[:, 0] < (rates * crosses)[matings], spare

    def adapted(self, members: Table, couples: Ints, groups: Ints) -> tuple[Floats, Floats]:
        """Each couple's crossover rate and number of children."""
        if self.settings.adaptation == "population":
            return self.rates[groups, CROSSOVER], self.rates[groups, DESCENDANTS]
        genes = self.strategy.decode(members["strategy"])
        children = earned(genes[:, DESCENDANTS], self.weights(members), members["group"], couples)
        return genes[couples, CROSSOVER].mean(axis=1), children

    def mutated(self, born: Table) -> Table:
        groups, rate = born["group"], self.mutation_rate
        if self.adapts:
            own, draws = self.settings.adaptation == "individual", self.rng(groups)
            rates = self.strategy.decode(born["strategy"])[:, MUTATION] if own else self.rates[groups, MUTATION]
            ceiling = self.strategy.high[MUTATION]
            born["strategy"] = flip(born["strategy"], *draws.hits(STRATEGY.bits, rates, ceiling))
            genomes = self.mutate(born["genome"], groups, *draws.hits(self.mutate.loci, rates, ceiling))
        elif self.settings.mutation == "bit":
            genomes = born["genome"] ^ self.flips(groups)
        else:
            genomes = self.mutate(born["genome"], groups, *self.rng(groups).hits(self.mutate.loci, rate, rate))
        born["genome"] = self.context.repair(genomes, groups)
        return born
