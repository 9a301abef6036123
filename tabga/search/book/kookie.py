"""Winston's Kookie: a few survivors, each of which mutates and mates, with nothing ever added twice."""

import numpy as np

from tabga.search.book.crossover import CROSSOVERS, Layout, both_ways, exchange
from tabga.search.book.mutation import Mutation
from tabga.search.book.sga import CROSSED, MUTATED
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, novel, proposals
from tabga.search.engine.ranking import unfailed
from tabga.search.rules import drawing
from tabga.search.rules.frames import FrameBuffer
from tabga.search.rules.rank_space import RankSurvival
from tabga.search.rules.runner import MERIT, Weights, rule_columns
from tabga.table import Floats, Ints, Table, concat, places, stretches

SURVIVALS = ("roulette", "sigma", "rank", "rank-space")


class Kookie(Algorithm):
    origins = (*ORIGINS, "mutation", "crossover")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        method = self.settings.selection
        self.wheel = "roulette" if method == "rank-space" else method
        self.mate_weights, self.weights = Weights("roulette", context), Weights(self.wheel, context)
        self.prospects, self.candidates = FrameBuffer(), FrameBuffer()
        self.by_rank = RankSurvival(context, diversity=method == "rank-space") if method.startswith("rank") else None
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

    def couples(self, survivors: Table) -> Ints:
        """One row for each survivor that is not alone: its row, and that of the mate that it draws."""
        groups = survivors["group"]
        first_row, size = stretches(groups, groups)
        suitors = np.arange(survivors.height).repeat(size)
        others = first_row[suitors] + places(suitors)
        is_other = suitors != others
        suitors, others = suitors[is_other], others[is_other]
        prospects = {
            "suitor": suitors,
            "slot": others,
            "weight": self.mate_weights(survivors)[others],
            "exponential": self.exponentials(groups[suitors]),
        }
        mates = drawing.mates(self.prospects(len(others), prospects))["slot"].to_numpy()
        return np.array(((size > 1).nonzero()[0], mates)).T

    def exponentials(self, groups: Ints) -> Floats:
        numbers: Floats = -np.log1p(-self.rng(groups).uniform(1)[:, 0])
        return numbers

    def children(self, survivors: Table) -> Table:
        """Two for each couple."""
        groups, ids, couples = survivors["group"], survivors["individual_id"], self.couples(survivors)
        mask = CROSSOVERS[self.settings.crossover](self.layout, self.rng(groups[couples[:, 0]]))
        own, mates = both_ways(couples)
        genomes = exchange(survivors["genome"][own], survivors["genome"][mates], mask.repeat(2, axis=0))
        return proposals(groups[own], genomes, CROSSED, ids[own], ids[mates])

    def accept(self, scored: Table, active: Ints) -> Ints:
        candidates = unfailed(concat([scored.select(*MEMBER), self.members(active)]).sort("group"))
        self.replace(active, candidates.take(self.survivors(candidates)) if candidates.height else candidates)
        return active

    def survivors(self, candidates: Table) -> Ints:
        """The best, and the rest drawn without replacement."""
        if self.by_rank:
            return self.by_rank(candidates, self.size)
        columns = {"weight": self.weights(candidates), "exponential": self.exponentials(candidates["group"])}
        columns |= rule_columns(candidates, (*MERIT, "random"), self.context)
        return drawing.survival(self.candidates(candidates.height, columns), self.size)["slot"].to_numpy()
