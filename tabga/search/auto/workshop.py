"""A model in the forms that its searchers need. Each is made when it is first wanted, and all groups share it."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tabga.model.grids import coordinates
from tabga.model.linear import NotLinear
from tabga.model.model import Model
from tabga.model.program import LinearProgram, Matrix
from tabga.model.reader import uncollected
from tabga.model.scheduling.goal import ScheduleGoal
from tabga.model.solving import Solver
from tabga.table import Floats, Ints

if TYPE_CHECKING:
    from tabga.model.climbing.terrain import Terrain

EVALUATION_SECONDS, SECONDS_A_TERM = 5e-5, 1.5e-8
"""The nominal time that the queries take for a candidate: at least, and for each term of the graph."""
TERMS_A_DECISION = 100
"""No more than these count towards a problem's size. A join of an order has many terms, but few rows a candidate."""
ROUNDING_SECONDS = 0.2


class Workshop:
    @uncollected()
    def __init__(self, model: Model) -> None:
        self.model = model
        self.size = min(len(model.circuit.child), TERMS_A_DECISION * len(model.space.levels))
        self.evaluation = EVALUATION_SECONDS + SECONDS_A_TERM * self.size
        self.program: LinearProgram | None = None
        if model.encoding.movable:
            with suppress(NotLinear):
                self.program = LinearProgram(model)
        self.entries = len(self.program.matrix.row) if self.program else 0

    @property
    def is_linear(self) -> bool:
        return self.program is not None and self.program.has_costs

    @cached_property
    def terrain(self) -> "Terrain":
        from tabga.model.climbing.terrain import Terrain  # It brings in numba.

        return Terrain(self.model)

    @cached_property
    def coordinates(self) -> list[Ints]:
        return [coordinates(block) for block in self.model.space.blocks]

    @cached_property
    def schedule_goals(self) -> list[ScheduleGoal]:
        return [ScheduleGoal(self.model, stretch) for stretch in self.model.encoding.of_kind("schedule")]

    def cells(self, codes: Ints) -> Floats:
        return self.model.encoding.cells_of(codes)

    def children(self, solver: Solver, matrix: Matrix, solution: Floats | None) -> list[Floats]:
        """The candidates that a solution stands for. It may be one of the matrix with its amounts relaxed."""
        assert self.program
        if solution is not None and self.program.switches.whole_amounts:
            (rounding,) = solver.solve(self.program.switches.near(matrix, solution), ROUNDING_SECONDS, {})
            solution = rounding.solution
        if solution is None:
            return []
        solutions = solver.polished(matrix, solution) if self.model.has_reals else [solution]
        return [self.program.cells_of(np.asarray(each)) for each in solutions]
