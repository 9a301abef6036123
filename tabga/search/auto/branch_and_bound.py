"""The whole model, handed to the exact solver for as long as a proof seems near. It gives the run its bound."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tabga.model.program import Matrix
from tabga.model.solving import SETUP, Solver
from tabga.search.auto.jobs import Job, ModelSearcher, Report, Standing
from tabga.search.auto.workshop import Workshop


@dataclass(frozen=True)
class BranchAndBoundSettings:
    interval: float = 0.2
    """Between two reports."""
    first_report_an_entry: float = 1e-5
    large: int = 20_000
    relaxation: float = 6
    """A matrix with more entries than `large` is tried only if its linear relaxation is solved in this time."""
    cut_round: float = 0.15
    """A round of cuts takes about this share of the time of the relaxation."""
    patience: float = 3
    near: float = 0.15
    """After `patience` it goes on while nothing is feasible, or its seconds times the relative gap are below this."""
    gap: float = 1e-7
    """With reals, the solver stops this close to its bound."""


class BranchAndBound(ModelSearcher):
    origins = ("exact",)
    state = ("has_begun",)
    settings = BranchAndBoundSettings()

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.has_begun = False

    def is_shared(self, job: Job) -> bool:
        return True

    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float | None:
        """Without one linear objective it can only look for a feasible candidate."""
        has_goal = workshop.is_linear and len(job.weights) == 1
        if self.has_begun or not workshop.program or not (has_goal or standing.best["violation"][0]):
            return None
        self.has_begun, job.variant = True, int(has_goal)
        return SETUP + self.settings.first_report_an_entry * len(workshop.program.matrix.row)

    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[Report]:
        settings, program = self.settings, workshop.program
        assert program
        matrix, before = program.weighted(np.ones(1)) if job.variant else program.matrix, 0.0
        if len(matrix.row) > settings.large and matrix.is_whole.any():
            relaxed = replace(matrix, is_whole=np.zeros_like(matrix.is_whole))
            for progress in solver.solve(relaxed, settings.relaxation, {}, interval=settings.interval):
                before = progress.seconds
                yield Report(
                    before, bound=progress.bound if job.variant else -np.inf, is_last=progress.outcome == "stopped"
                )
        options = {"mip_rel_gap": settings.gap * workshop.model.has_reals, "mip_abs_gap": 0.0}
        for progress in solver.solve(matrix, np.inf, options, None, settings.interval, before * settings.cut_round):
            bound = progress.bound if job.variant else -np.inf
            if progress.outcome == "infeasible":
                bound = np.inf if self.is_confirmed(solver, matrix, before + progress.seconds) else -np.inf
            children = workshop.children(solver, matrix, progress.solution)
            yield Report(before + progress.seconds, children, bound=bound, is_last=bool(progress.outcome))

    def is_confirmed(self, solver: Solver, matrix: Matrix, seconds: float) -> bool:
        """Presolve is where a solver most often errs, so a second solve without it must not find a solution."""
        rows_alone = replace(matrix, costs=np.zeros_like(matrix.costs))
        (progress,) = solver.solve(rows_alone, max(seconds, self.settings.patience), {"presolve": "off"})
        return progress.solution is None

    def learn(self, job: Job, report: Report, standing: Standing, has_gained: bool) -> bool:
        cost, is_feasible = standing.best["cost"][0], standing.best["violation"][0] == 0
        is_near = (cost - standing.bound) * report.seconds <= self.settings.near * abs(cost)
        is_linear = report.bound == -np.inf and job.variant == 1
        return bool(
            not is_feasible or (job.variant and (report.seconds < self.settings.patience or is_near or is_linear))
        )
