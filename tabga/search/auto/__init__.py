"""`auto`, the default algorithm."""

from tabga.search.algorithm import MEMBER, ORIGINS, Algorithm, Context, proposals
from tabga.search.elitism import Elitism
from tabga.search.mutation import flip
from tabga.table import Ints, Table


class Auto(Algorithm):
    origins = (*ORIGINS, "flip")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.size = self.settings.population or 50
        self.survive = Elitism(context, self.size)

    def propose(self, active: Ints) -> Table:
        if not self.population:
            return self.context.first(self.context.random(active.repeat(self.size)))
        members = self.members(active)
        groups = members["group"]
        genomes = flip(members["genome"], *self.dice(groups).hits(self.space.bits, 0.02, 0.02))
        return proposals(groups, self.context.repair(genomes, groups), len(ORIGINS), members["individual_id"])

    def accept(self, scored: Table, active: Ints) -> Ints:
        columns = (*MEMBER, "objectives") if "objectives" in scored else MEMBER
        self.replace(active, self.survive(self.members(active), scored.select(*columns)))
        return active
