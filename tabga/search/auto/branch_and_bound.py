"""The whole model, handed to the exact solver for as long as a proof seems near. It gives the run its bound."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabga.model.program import Matrix
from tabga.model.solving import SETUP, Solver
from tabga.search.auto.jobs import Job, JobReport, ModelSearcher, Standing
from tabga.search.auto.workshop import Workshop

FIRST_REPORT_AN_ENTRY = 1e-5
LARGE_MATRIX = 20_000
RELAXATION_SECONDS = 6
"""A matrix with more entries than `LARGE_MATRIX` is tried only if its linear relaxation is solved in this time."""
CUT_ROUND = 0.15
"""A round of cuts takes about this share of the time of the relaxation."""
PATIENCE = 3
NEAR = 0.15
"""After `PATIENCE` it goes on while nothing is feasible, or its seconds times the relative gap are below this."""
HOPELESS = 0.5
"""A large matrix gets no patience at this relative gap."""
GAP = 1e-7
"""With reals, the solver stops this close to its bound."""


class BranchAndBound(ModelSearcher):
    origins = ("exact",)
    state = ("has_begun", "has_goal", "is_large")

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.has_begun = self.has_goal = self.is_large = False

    def suits(self, workshop: Workshop) -> bool:
        """The matrix does not know what keeps held cells valid."""
        return not workshop.model.encoding.is_held.any()

    def is_shared(self, job: Job) -> bool:
        return True

    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float | None:
        """Without one linear objective it can only look for a feasible candidate."""
        if self.has_begun or not workshop.program or not (has_goal(workshop) or standing.best["violation"][0]):
            return None
        self.has_begun, self.has_goal, self.is_large = True, has_goal(workshop), workshop.entries > LARGE_MATRIX
        return SETUP + FIRST_REPORT_AN_ENTRY * workshop.entries

    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[JobReport]:
        """Each report has the best bound so far."""
        program, is_bounding = workshop.program, has_goal(workshop)
        assert program
        matrix, before, bound = program.weighted(np.ones(1)) if is_bounding else program.matrix, 0.0, -np.inf
        if workshop.model.locality:
            matrix = program.restricted(matrix, *workshop.model.locality)
        if len(matrix.row) > LARGE_MATRIX and matrix.is_whole.any():
            relaxed = replace(matrix, is_whole=np.zeros_like(matrix.is_whole))
            for progress in solver.solve(relaxed, RELAXATION_SECONDS, {}, interval=self.interval):
                before, bound = progress.seconds, max(bound, progress.bound) if is_bounding else bound
                yield JobReport(
                    before, bound=bound, is_last=progress.outcome == "stopped", is_pivoting=not progress.outcome
                )
        options = {"mip_rel_gap": GAP * workshop.model.has_reals, "mip_abs_gap": 0.0}
        cut_round = before * CUT_ROUND
        for stage in [program.switches.relaxed(matrix), matrix] if program.switches.whole_amounts else [matrix]:
            begin = before
            for progress in solver.solve(stage, np.inf, options, None, self.interval, cut_round):
                before, bound = begin + progress.seconds, max(bound, progress.bound) if is_bounding else bound
                if progress.outcome == "infeasible":
                    bound = np.inf if self.is_confirmed(solver, stage, before) else -np.inf
                children = workshop.children(solver, matrix, progress.solution)
                is_last = bool(progress.outcome) and stage is matrix
                yield JobReport(before, children, bound=bound, is_last=is_last, is_pivoting=not stage.is_whole.any())

    def is_confirmed(self, solver: Solver, matrix: Matrix, seconds: float) -> bool:
        """Presolve is where a solver most often errs, so a second solve without it must not find a solution."""
        rows_alone = replace(matrix, costs=np.zeros_like(matrix.costs))
        (progress,) = solver.solve(rows_alone, max(seconds, PATIENCE), {"presolve": "off"})
        return progress.solution is None

    def learn(self, job: Job, report: JobReport, standing: Standing, has_gained: bool) -> bool:
        cost = standing.best["cost"][0]
        if standing.best["violation"][0] or not self.has_goal:
            return bool(standing.best["violation"][0])
        gap = (cost - max(report.bound, standing.bound)) / max(abs(cost), np.finfo(float).eps)
        is_patient = report.seconds < PATIENCE and (not self.is_large or gap < HOPELESS)
        return bool(report.is_pivoting or is_patient or gap * report.seconds <= NEAR)


def has_goal(workshop: Workshop) -> bool:
    return workshop.is_linear and len(workshop.model.costs) == 1
