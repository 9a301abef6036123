"""`auto`, the default algorithm: a solver for each group, and the best of everything that they have tested."""

import numpy as np

from tabga.search.algorithm import MEMBER, Algorithm, Context, ranked
from tabga.search.auto.parts import narrow, parts
from tabga.search.auto.searcher import ORIGINS
from tabga.search.auto.solver import Solver
from tabga.search.elitism import Elitism
from tabga.table import Ints, Table, concat


class Auto(Algorithm):
    state = (*Algorithm.state, "solvers")
    origins = ORIGINS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.size = self.settings.population or 50
        self.survive = Elitism(context, self.size)
        layout, horizon = parts(self.space), context.horizon // self.settings.islands
        self.solvers = [Solver(self.space, layout, random, horizon, self.size) for random in self.dice.generators]

    def propose(self, active: Ints) -> Table:
        made = [self.solvers[group].propose() for group in active]
        batch = concat(made).add(group=active.repeat([table.height for table in made]))
        batch.update(genome=self.space.genomes(batch.pop("codes")), origin=batch["origin"].astype(np.uint8))
        return batch if self.population else self.context.first(batch)

    def accept(self, scored: Table, active: Ints) -> Ints:
        points = scored.add(codes=narrow(self.space, self.space.codes(scored["genome"])))
        columns = (*MEMBER, "objectives") if "objectives" in scored else MEMBER
        self.replace(active, self.survive(self.members(active), scored.select(*columns)))
        members = ranked(self.members(active))
        members = members.add(codes=narrow(self.space, self.space.codes(members["genome"])))
        for group in active:
            self.solvers[group].accept(points.filter(points["group"] == group))
            elite = members.filter(members["group"] == group)
            self.solvers[group].elite = elite.select("codes", "individual_id", "score", "violation")
        return active
