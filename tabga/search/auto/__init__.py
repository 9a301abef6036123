"""`auto`, the default algorithm: a solver for each group, and the best of everything that they have tested."""

import numpy as np

from tabga.search.auto.searcher import ORIGINS
from tabga.search.auto.solver import POPULATION, Solver
from tabga.search.engine.algorithm import MEMBER, Algorithm, Context
from tabga.search.engine.ranking import ranked, unfailed
from tabga.search.moves.parts import decode, parts
from tabga.search.rules.elitism import Elitism
from tabga.table import Ints, Table, concat

MAX_GENERATION = 10_000


class Auto(Algorithm):
    state = (*Algorithm.state, "solvers", "newcomers", "offered", "bar")
    origins = ORIGINS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        size, horizon = self.settings.population, max(context.horizon // self.settings.islands, 1)
        self.size, layout = size or POPULATION, parts(self.space)
        self.survive = Elitism(context, self.size)
        self.solvers = [Solver(self.space, layout, random, horizon, size) for random in self.rng.generators]
        self.newcomers, self.offered = Table(), np.zeros(context.groups, np.int64)
        """This generation's candidates that may enter the population, and how many it has had in all."""
        self.bar = np.tile([np.inf, -np.inf], (context.groups, 1))
        """The violation and the score that a newcomer must match."""

    @np.errstate(all="ignore")  # Scores may be near the largest double, or differ by the least.
    def propose(self, active: Ints) -> Table:
        made = [self.solvers[group].propose() for group in active]
        batch = concat(made).add(group=active.repeat([table.height for table in made]))
        batch.update(genome=self.space.genomes(batch.pop("codes")), origin=batch["origin"].astype(np.uint8))
        return batch if self.context.evaluations.any() else self.context.first(batch)

    @np.errstate(all="ignore")
    def accept(self, scored: Table, active: Ints) -> Ints:
        for group, points in self.split(scored.select(*MEMBER, "is_new"), active):
            self.solvers[group].accept(points)
            self.offered[group] += points.height
        violation, score = self.bar.take(scored["group"], axis=0).T
        able = (scored["violation"] < violation) | ((scored["violation"] == violation) & (scored["score"] >= score))
        if able.any():
            self.newcomers = concat([self.newcomers, scored.select(*MEMBER).filter(able)])
        ended = active[[self.offered[group] >= self.span(self.solvers[group]) for group in active]]
        if len(ended):
            self.close(ended)
        return ended

    def split(self, table: Table, groups: Ints) -> list[tuple[int, Table]]:
        """Each group's rows, with their codes."""
        table = table.add(codes=decode(self.space, table["genome"]))
        firsts, ends = (table["group"].searchsorted(groups + end).tolist() for end in (0, 1))
        return [
            (group, Table({name: column[first:end] for name, column in table.items()}))
            for group, first, end in zip(groups.tolist(), firsts, ends, strict=True)
        ]

    def span(self, solver: Solver) -> float:
        """How many candidates make a generation: a step's worth early on, and then a small part of the budget."""
        return solver.size or min(solver.clock / 10, max(solver.horizon, solver.clock) / 150, MAX_GENERATION)

    def close(self, groups: Ints) -> None:
        """Let the rule choose among those groups' members and newcomers."""
        self.offered[groups] = 0
        if self.newcomers and (due := self.among(groups)[self.newcomers["group"]]).any():
            entering, self.newcomers = self.newcomers.filter(due), self.newcomers.filter(~due)
            groups = np.unique(entering["group"])
            self.replace(groups, self.survive(self.members(groups), entering))
            self.announce(groups)

    def announce(self, groups: Ints) -> None:
        for group, members in self.split(ranked(unfailed(self.members(groups))), groups):
            self.solvers[group].meet(members)
            # Only of the book's rule is it known whom it would turn away.
            if members.height == self.size and self.settings.elitism == "full":
                self.bar[group] = members["violation"][-1], members["score"][-1]

    def finish(self) -> None:
        self.close(np.arange(self.context.groups))

    def admit(self, migrants: Table) -> None:
        super().admit(migrants)
        self.announce(np.unique(migrants["group"]))
