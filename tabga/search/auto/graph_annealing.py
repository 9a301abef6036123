"""Simulated annealing on the model's graph. Each descent is longer than the one before."""

from collections.abc import Iterator
from dataclasses import dataclass

from tabga.model.solving import Solver
from tabga.search.auto.jobs import Job, JobReport, ModelSearcher, Standing
from tabga.search.auto.workshop import Workshop
from tabga.table import Floats


@dataclass(frozen=True)
class GraphAnnealingSettings:
    shortest: float = 0.03
    first_a_term: float = 5e-6
    """The first descent takes `shortest`, and this many seconds for each term of the graph."""
    growth: float = 0.35
    """A later one takes this share of the time so far."""
    longest_in_trade_off: float = 4
    """There it takes no more than this many first ones, since the front needs many points."""
    warm: float = 0.3
    """The share of the descents that start part of the way down, and so stay near the best candidate."""
    warmth: tuple[float, float] = (0.4, 0.9)


class GraphAnnealing(ModelSearcher):
    origins = ("anneal",)
    descends = True
    settings = GraphAnnealingSettings()

    def repair(self, workshop: Workshop, cells: Floats, seed: int) -> Floats | None:
        from tabga.model.climbing.repair import feasible_near  # It brings in numba.

        return feasible_near(workshop.terrain, cells, seed)

    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float:
        settings = self.settings
        first = settings.shortest + settings.first_a_term * len(workshop.model.circuit.child)
        seconds = max(first, settings.growth * standing.now)
        job.seconds = min(seconds, first * settings.longest_in_trade_off) if len(job.weights) > 1 else seconds
        is_warm = standing.optima.height > 1 and self.rng.random() < settings.warm
        job.parents, job.warmth = standing.best, self.rng.uniform(*settings.warmth) if is_warm else 1.0
        return job.seconds

    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[JobReport]:
        from tabga.model.climbing.descent import Descent  # It brings in numba.

        descent = Descent(workshop.terrain, workshop.cells(job.parents["codes"])[0], job.seed, job.weights, job.limits)
        descent.run(job.seconds, job.warmth, solver.check)
        yield JobReport(descent.seconds, [descent.result], int(descent.state["trials"]))
