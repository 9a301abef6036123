"""Winston's Kookie: a few survivors, each of which mutates and mates, with nothing ever added twice."""

import numpy as np

from tabga.search.book.crossover import CROSSOVERS, Layout, exchange
from tabga.search.book.mutation import Mutation
from tabga.search.book.sga import CROSSED, MUTATED
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, novel, proposals
from tabga.search.engine.ranking import unfailed
from tabga.search.rules.rank_space import rank_space, shuffled_best_first
from tabga.search.rules.runner import Weights
from tabga.search.rules.selection import stretches
from tabga.table import Floats, Ints, Table, concat, places, starts

SURVIVALS = ("roulette", "sigma", "rank", "rank-space")


def draw_order(sets: Ints, weights: Floats, random: Floats) -> Ints:
    """The rows of each set in the order of roulette draws without replacement; weight 0 comes last, at random.

    Each row waits an exponential time at the rate of its weight, which is the same as spinning again and again.
    """
    waits = np.divide(-np.log1p(-random), weights, out=np.full(len(sets), np.inf), where=weights > 0)
    return np.lexsort((random, waits, sets))


class Kookie(Algorithm):
    origins = (*ORIGINS, "mutation", "crossover")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.method = self.settings.selection
        self.wheel = "roulette" if self.method == "rank-space" else self.method
        self.mate_weights, self.weights = Weights("roulette", context), Weights(self.wheel, context)
        self.mutate, self.layout = Mutation(context), Layout.of(self.space)

    def propose(self, active: Ints) -> Table:
        if not self.population:
            return self.context.first(self.context.random(active))
        survivors = self.members(active)
        born = self.mutants(survivors)
        if self.settings.crossover != "none":
            born = concat([born, self.children(survivors)]).sort("group")
        born["genome"] = self.context.repair(born["genome"], born["group"])
        return novel(born, survivors)

    def mutants(self, survivors: Table) -> Table:
        groups = survivors["group"]
        loci = self.rng(groups).below(self.mutate.loci)
        genomes = self.mutate(survivors["genome"], groups, np.arange(len(groups)), loci)
        return proposals(groups, genomes, MUTATED, survivors["individual_id"])

    def children(self, survivors: Table) -> Table:
        """Each survivor draws a mate from the others by the standard method, and they have two children."""
        groups, ids = survivors["group"], survivors["individual_id"]
        first_row, size = stretches(groups, groups)
        suitors = np.arange(len(groups)).repeat(size)
        others = first_row[suitors] + places(suitors)
        suitors, others = suitors[suitors != others], others[suitors != others]
        random = self.rng(groups[suitors]).uniform(1)[:, 0]
        drawn = draw_order(suitors, self.mate_weights(survivors)[others], random)[starts(suitors)]
        couples = np.stack([suitors[drawn], others[drawn]], axis=1)
        mask = CROSSOVERS[self.settings.crossover](self.layout, self.rng(groups[couples[:, 0]]))
        own, mates = couples.ravel(), couples[:, ::-1].ravel()
        genomes = exchange(survivors["genome"][own], survivors["genome"][mates], mask.repeat(2, axis=0))
        return proposals(groups[own], genomes, CROSSED, ids[own], ids[mates])

    def accept(self, scored: Table, active: Ints) -> Ints:
        candidates = unfailed(concat([scored.select(*MEMBER), self.members(active)]).sort("group"))
        self.replace(active, candidates.take(self.survivors(candidates)) if candidates.height else candidates)
        return active

    def survivors(self, candidates: Table) -> Ints:
        """The best, and the rest drawn without replacement."""
        if self.method.startswith("rank"):
            return rank_space(candidates, self.size, self.context, diversity=self.method == "rank-space")
        groups, weights = candidates["group"], self.weights(candidates)
        random = self.rng(groups).uniform(1)[:, 0]
        best = shuffled_best_first(candidates, self.context)[starts(groups)]
        weights[best], random[best] = np.inf, 0
        return draw_order(groups, weights, random)[places(groups) < self.size]
