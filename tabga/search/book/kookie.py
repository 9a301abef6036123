"""Winston's Kookie: a few survivors, each of which mutates and mates, with nothing ever added twice."""

import numpy as np

from tabga.search.book.crossover import CROSSOVERS, Layout, both_ways, exchange
from tabga.search.book.mutation import Mutation
from tabga.search.book.sga import CROSSED, MUTATED
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, novel, proposals
from tabga.search.engine.ranking import unfailed
from tabga.search.rules.rank_space import RankSurvival
from tabga.search.rules.runner import MAX_SURVIVORS, book_query, wheel_rule
from tabga.table import Ints, Table, concat, places, stretches

SURVIVALS = ("roulette", "sigma", "rank", "rank-space")


class Kookie(Algorithm):
    origins = (*ORIGINS, "mutation", "crossover")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        method = self.settings.selection
        self.wheel = "roulette" if method == "rank-space" else method
        mating, survival = book_query(context, "kookie_mates"), book_query(context, "kookie_survival")
        self.mating = wheel_rule(context, "roulette", mating, "random", "suitor", "is_suitor")
        size = min(self.size, MAX_SURVIVORS)
        self.by_weight = wheel_rule(context, self.wheel, survival, "random", "tie_break", population_size=size)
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
        is_suitor, random = suitors == others, np.zeros(len(suitors))
        random[~is_suitor] = self.rng(groups[suitors[~is_suitor]]).uniform(1)[:, 0]
        wheels = survivors.select("score", "violation").take(others)
        wheels.update(group=groups[suitors], suitor=suitors, is_suitor=is_suitor, random=random)
        drawn = np.sort(self.mating.picks("population", wheels)["slot"])
        return np.array((suitors[drawn], others[drawn])).T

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
        draws = self.rng(candidates["group"])
        candidates = candidates.add(random=draws.uniform(1)[:, 0], tie_break=draws.uniform(1)[:, 0])
        return self.by_weight.picks("population", candidates)["slot"]
