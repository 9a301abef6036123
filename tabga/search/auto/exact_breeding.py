"""Exact breeding: the best child of several parents, and the best candidate in a neighbourhood of one."""

from collections.abc import Iterator

import numpy as np

from tabga.model.matching import probability_matching
from tabga.model.solving import Solver
from tabga.search.auto.jobs import Job, JobReport, ModelSearcher, Standing
from tabga.search.auto.workshop import Workshop
from tabga.table import Ints, Mask, Table, concat

EXACT_CROSSOVER, NEIGHBOURHOOD = range(2)
NEIGHBOURHOODS = ("window 0", "window 1", "window 2", "some 0", "some 1", "some 2", "box", "labels")
"""A neighbourhood frees a stretch or a sample of one key's values, some of each key, or the cells of some labels."""
SMALL_VARIABLE = 0.25
"""A variable with no more cells than this share of a neighbourhood's is freed whole."""

EXPECTED_SECONDS = 0.15
"""What a solve is taken to last, before there has been one of its kind."""
NEIGHBOURHOOD_SECONDS = 1.5
CROSSOVER_SECONDS = 2.5
GROWTH = 0.02
"""Those are the seconds that a solve may take, to which this share of the time so far is added."""

FIRST_CELLS = 150
FIRST_ENTRIES = 4000
"""The first neighbourhood of a shape frees no more cells, and about no more entries of the matrix."""
FIRST_PARENTS = 3.0
MOST_PARENTS = 8
WIDENING = 1.15
NARROWING = 0.85
"""A neighbourhood widens after it has been solved to the end, and narrows otherwise. So do the parents."""
RESERVE = 0.4
MEMORY = 0.9

OPTIONS = (
    ("mip_detect_symmetry", False),
    ("mip_allow_restart", False),
    ("mip_heuristic_run_feasibility_jump", False),
    ("mip_heuristic_run_rins", False),
    ("mip_heuristic_run_root_reduced_cost", False),
    ("mip_pscost_minreliable", 0),
    ("mip_find_analytic_centre", False),
    ("mip_rel_gap", 0),
)


class ExactBreeding(ModelSearcher):
    origins = ("exact-crossover", "exact-neighbourhood")
    state = ("widths", "gains", "costs", "parents", "crossed", "durations")

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.widths, self.gains, self.costs = np.zeros((3, len(NEIGHBOURHOODS)))
        """For each shape: the share of the cells that it frees, or 0 before its first use; and its record."""
        self.durations = np.full(len(self.origins), EXPECTED_SECONDS)
        self.parents, self.crossed = FIRST_PARENTS, 0
        """How many parents a crossover has, and the id of the newest optimum that has been one."""

    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float | None:
        best = standing.best
        if not workshop.is_linear or best["violation"][0]:
            return None
        mates = standing.optima.filter(standing.optima["individual_id"] != best["individual_id"][0])
        if mates.height > 1 and (newest := int(standing.optima["individual_id"].max())) > self.crossed:
            order = np.argsort(mates["individual_id"] <= self.crossed, kind="stable")
            job.origin, job.parents = EXACT_CROSSOVER, concat([best, mates.take(order[: round(self.parents) - 1])])
            self.crossed, seconds = newest, CROSSOVER_SECONDS
        else:
            job.origin, job.parents, job.shape = NEIGHBOURHOOD, best, self.draw_shape(workshop)
            first = FIRST_CELLS / best["codes"].size, FIRST_ENTRIES / (workshop.entries + 1)
            self.widths[job.shape] = self.widths[job.shape] or min(*first, 1)
            job.width, seconds = self.widths[job.shape], NEIGHBOURHOOD_SECONDS
        job.seconds = seconds + GROWTH * standing.now
        return float(self.durations[job.origin])

    def draw_shape(self, workshop: Workshop) -> int:
        blocks, keys = workshop.model.space.blocks, max(map(len, workshop.coordinates))
        has_labels = any(block.domain.kind == "labels" and block.domain.levels.max(initial=0) > 2 for block in blocks)
        is_usable = np.array([*(np.arange(6) % 3 < keys), keys > 1, has_labels])
        quality = is_usable * (self.gains / (self.costs + EXPECTED_SECONDS) + 1e-300)
        return int(
            self.rng.choice(len(NEIGHBOURHOODS), p=probability_matching(quality, RESERVE, is_usable / is_usable.sum()))
        )

    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[JobReport]:
        program, parents = workshop.program, workshop.cells(job.parents["codes"])
        assert program
        is_free, is_held = np.zeros(parents.shape[1], bool), workshop.model.encoding.is_held
        if job.origin == NEIGHBOURHOOD:
            is_free = neighbourhood(workshop, job.parents, NEIGHBOURHOODS[job.shape], job.width, job.seed)
        parents[:, is_held] = parents[0, is_held]
        switches = program.switches
        matrix = switches.held(program.weighted(job.weights, job.limits), parents, is_free)
        is_free |= ~workshop.model.circuit.whole[: len(is_free)]
        is_free[switches.cells] = True
        matrix = program.restricted(matrix, parents, is_free & ~is_held)
        options = dict(OPTIONS) | {"random_seed": job.seed % 2**31}
        (progress,) = solver.solve(switches.relaxed(matrix), job.seconds, options, program.start_at(parents[0]))
        children = workshop.children(solver, matrix, progress.solution)
        children = [np.where(is_held, parents[0], cells) for cells in children]
        yield JobReport(progress.seconds, children, is_solved=progress.outcome != "stopped")

    def learn(self, job: Job, report: JobReport, standing: Standing, has_gained: bool) -> bool:
        factor = WIDENING if report.is_solved else NARROWING
        self.durations[job.origin] = (self.durations[job.origin] + report.seconds) / 2
        if job.origin == EXACT_CROSSOVER:
            self.parents = min(max(self.parents * factor, 2), MOST_PARENTS)
        else:
            self.widths[job.shape] = min(self.widths[job.shape] * factor, 1)
            self.gains[job.shape] = MEMORY * self.gains[job.shape] + has_gained
            self.costs[job.shape] = MEMORY * self.costs[job.shape] + report.seconds
        return False


def neighbourhood(workshop: Workshop, parent: Table, shape: str, width: float, seed: int) -> Mask:
    """The cells to free. Variables of one table draw alike, and so are freed in the same rows."""
    encoding = workshop.model.encoding
    is_free = np.ones(len(encoding.graph.cells), bool)
    for stretch, places in zip(encoding.stretches, workshop.coordinates, strict=True):
        rng, (kind, _, axis) = np.random.default_rng(seed), shape.partition(" ")
        if not places.size or places.shape[1] < width * len(is_free) * SMALL_VARIABLE:
            continue
        if kind == "box":
            share, last = width ** (1 / len(places)), len(places) - 1
            chosen = [some_rows(key, share, rng, is_window=index == last) for index, key in enumerate(places)]
            is_free[stretch.cells] = np.all(chosen, axis=0)
        else:
            is_by_label = kind == "labels" or stretch.slots
            key = parent["codes"][0, stretch.cells] if is_by_label else places[int(axis) % len(places)]
            is_free[stretch.cells] = some_rows(key, width, rng, is_window=kind == "window")
    return is_free


def some_rows(key: Ints, share: float, rng: np.random.Generator, is_window: bool) -> Mask:
    """The rows with some of a key's values: two at least, and next to each other in a window."""
    values = np.unique(key)
    count = min(max(round(share * len(values)), 2), len(values))
    if not is_window:
        return np.isin(key, rng.choice(values, count, replace=False))
    first = np.clip(rng.integers(len(values)) - count // 2, 0, len(values) - count)
    return np.isin(key, values[first : first + count])
