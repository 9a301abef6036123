"""`auto`, the default algorithm: a solver for each group, and the best of everything that they have tested."""

import numpy as np

from tabga.search.algorithm import MEMBER, Algorithm, Context, ranked, unfailed
from tabga.search.auto.parts import decode, parts
from tabga.search.auto.searcher import ORIGINS
from tabga.search.auto.solver import Solver
from tabga.search.elitism import Elitism
from tabga.table import Ints, Table, concat


class Auto(Algorithm):
    state = (*Algorithm.state, "solvers", "newcomers", "offered", "bar")
    origins = ORIGINS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        size, horizon, layout = self.settings.population, context.horizon // self.settings.islands, parts(self.space)
        self.size = size or 50
        self.survive = Elitism(context, self.size)
        self.solvers = [Solver(self.space, layout, random, horizon, size) for random in self.dice.generators]
        self.newcomers = Table()
        self.offered = np.zeros(context.groups, np.int64)
        self.bar = np.tile([np.inf, -np.inf], (context.groups, 1))

    def propose(self, active: Ints) -> Table:
        made = [self.solvers[group].propose() for group in active]
        batch = concat(made).add(group=active.repeat([table.height for table in made]))
        batch.update(genome=self.space.genomes(batch.pop("codes")), origin=batch["origin"].astype(np.uint8))
        return batch if self.solvers[active[0]].clock else self.context.first(batch)

    def accept(self, scored: Table, active: Ints) -> Ints:
        points = scored.add(codes=decode(self.space, scored["genome"]))
        for group in active:
            self.solvers[group].accept(points.filter(points["group"] == group))
        violation, score = self.bar.take(scored["group"], axis=0).T
        able = (scored["violation"] < violation) | ((scored["violation"] == violation) & (scored["score"] >= score))
        columns = (*MEMBER, "objectives") if "objectives" in scored else MEMBER
        if able.any():
            self.newcomers = concat([self.newcomers, scored.select(*columns).filter(able & scored["is_new"])])
        self.offered += np.bincount(scored["group"], minlength=len(self.offered))
        ended = np.array([group for group in active if self.offered[group] >= self.span(self.solvers[group])], int)
        if len(ended):
            self.close(ended)
        return ended

    def span(self, solver: Solver) -> float:
        return self.settings.population or min(solver.clock / 10, max(solver.horizon, solver.clock) / 100, 5000)

    def close(self, groups: Ints) -> None:
        self.offered[groups] = 0
        if not self.newcomers.height:
            return
        due = self.among(groups)[self.newcomers["group"]]
        entering, self.newcomers = self.newcomers.filter(due), self.newcomers.filter(~due)
        if entering.height:
            groups = np.unique(entering["group"])
            self.replace(groups, self.survive(self.members(groups), entering))
            self.announce(groups)

    def announce(self, groups: Ints) -> None:
        members = ranked(unfailed(self.members(groups)))
        members = members.add(codes=decode(self.space, members["genome"]))
        for group in groups:
            own = members.filter(members["group"] == group)
            self.solvers[group].meet(own)
            if own.height == self.size and self.settings.elitism == "full":
                self.bar[group] = own["violation"][-1], own["score"][-1]

    def settle(self) -> None:
        self.close(np.arange(self.context.groups))

    def admit(self, migrants: Table) -> None:
        super().admit(migrants)
        self.announce(np.unique(migrants["group"]))
