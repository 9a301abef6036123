"""The specialist for schedules. Each job breeds a population of its own, and is longer than the one before."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabga.model.scheduling.breeders import (
    AnnealingBreeder,
    Breeder,
    Commission,
    JobBreeder,
    JustifyingBreeder,
    TabuBreeder,
)
from tabga.model.scheduling.evolution import evolve
from tabga.model.solving import Solver
from tabga.search.auto.jobs import Job, JobReport, ModelSearcher, Standing
from tabga.search.auto.workshop import Workshop
from tabga.table import Floats, concat

BREEDERS: dict[str, type[Breeder]] = {
    "tabu-search": TabuBreeder,
    "forward-backward": JustifyingBreeder,
    "job-order": JobBreeder,
    "list-anneal": AnnealingBreeder,
}


@dataclass(frozen=True)
class ScheduleBreedingSettings:
    first_a_task: float = 1e-3
    """The first job takes this many seconds for each task."""
    growth: tuple[float, float] = (0.6, 1.2)
    """A later one takes between those multiples of the time so far."""
    longest: float = 60
    longest_with_others: float = 4
    """No job takes more seconds than that; or, beside other variables or objectives, more first jobs than this."""
    patience_a_task: float = 0.06
    most_patience: float = 20
    repair_a_task: float = 1e-4


class ScheduleBreeding(ModelSearcher):
    origins = tuple(BREEDERS)
    kind, descends = "schedule", True
    state = ("planned",)
    settings = ScheduleBreedingSettings()

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.planned = 0

    def patience(self, workshop: Workshop) -> float:
        tasks = sum(goal.shop.count for goal in workshop.schedule_goals)
        return min(self.settings.patience_a_task * tasks, self.settings.most_patience)

    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float | None:
        settings, model, goals = self.settings, workshop.model, workshop.schedule_goals
        if not model.has_objectives and not standing.best["violation"][0]:
            return None
        job.variable, self.planned = int(self.rng.integers(len(goals))), self.planned + 1
        goal = goals[job.variable]
        suitable = [index for index, breeder in enumerate(BREEDERS.values()) if breeder.suits(goal)]
        job.origin, job.parents = suitable[self.planned % len(suitable)], concat([standing.best, standing.optima])
        first = settings.first_a_task * goal.shop.count
        is_alone = len(job.weights) == 1 and goal.shop.count == len(model.space.levels)
        longest = settings.longest if is_alone else settings.longest_with_others * first
        job.seconds = min(max(first, self.rng.uniform(*settings.growth) * standing.now), longest)
        return min(job.seconds, self.interval)

    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[JobReport]:
        goal, codes = workshop.schedule_goals[job.variable], job.parents["codes"]
        if goal.bound == np.inf or (job.parents["cost"][0] <= goal.bound and not job.parents["violation"][0]):
            yield JobReport(job.seconds, bound=goal.bound)
            return
        cells = workshop.cells(codes[:1])[0]
        commission = Commission(
            goal, workshop.terrain, cells, job.weights, job.limits, job.seconds, job.seed, solver.check
        )
        breeder = BREEDERS[self.origins[job.origin]](commission)
        reported, trials = 0.0, 0
        for best, is_last in evolve(breeder, codes[:, goal.cells].astype(np.int64)):
            if is_last or breeder.seconds >= reported + self.interval:
                child, reported = commission.cells_with(best), breeder.seconds
                yield JobReport(reported, list(child), breeder.trials - trials, goal.bound, is_last)
                trials = breeder.trials

    def learn(self, job: Job, report: JobReport, standing: Standing, has_gained: bool) -> bool:
        return True

    def repair(self, workshop: Workshop, cells: Floats, seed: int) -> Floats | None:
        no_weights = np.zeros(len(workshop.model.costs))
        for goal in workshop.schedule_goals:
            seconds = self.settings.repair_a_task * goal.shop.count
            commission = Commission(
                goal, workshop.terrain, cells, no_weights, no_weights + np.inf, seconds, seed, lambda: None
            )
            if (starts := AnnealingBreeder(commission).feasible_near()) is not None:
                return np.asarray(commission.cells_with(starts)[0])
        return None
