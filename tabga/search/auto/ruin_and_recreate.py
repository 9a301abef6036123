"""The specialist for routes: descents by ruin and recreate, from nothing or from the best rounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabga.model.encoding import Stretch
from tabga.model.solving import Solver
from tabga.search.auto.jobs import Job, JobReport, ModelSearcher, Standing
from tabga.search.auto.workshop import Workshop
from tabga.table import Floats

if TYPE_CHECKING:
    from tabga.model.routing.descent import RouteDescent


@dataclass(frozen=True)
class RuinAndRecreateSettings:
    first_a_stop: float = 1e-3
    """The first descent takes this many seconds for each stop."""
    growth: float = 0.1
    fresh_growth: float = 0.4
    least_fresh: float = 4
    """A later one takes that share of the time so far. A fresh one takes this, and as long as so many first ones."""
    longest_in_trade_off: float = 3
    """There it takes no more than this many first ones, since the front needs many points."""
    fresh: float = 0.3
    """The share of the descents that start hot, and so forget their parent."""
    warmth: tuple[float, float] = (0.35, 0.75)
    patience: float = 40
    most_patience: float = 20
    """With no stop rule a run waits for a gain as long as that many first descents take, and this long at most."""
    by_distance: float = 30
    """Where no objective was read, the search for short feasible rounds ends after this many first descents."""


class RuinAndRecreate(ModelSearcher):
    origins = ("ruin-recreate",)
    kind, descends = "route", True
    settings = RuinAndRecreateSettings()

    def first_seconds(self, workshop: Workshop) -> float:
        return self.settings.first_a_stop * sum(legs.domain.stops for legs in workshop.model.encoding.routes.values())

    def patience(self, workshop: Workshop) -> float:
        return min(self.settings.patience * self.first_seconds(workshop), self.settings.most_patience)

    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float | None:
        settings, rng, best, first = self.settings, self.rng, standing.best, self.first_seconds(workshop)
        if not len(job.weights) and not best["violation"][0] and standing.now > settings.by_distance * first:
            return None
        is_fresh = not standing.optima.height or rng.random() < settings.fresh
        seconds = max(first, standing.now * settings.growth)
        if is_fresh and standing.optima.height:
            seconds = max(first * settings.least_fresh, standing.now * settings.fresh_growth)
        job.seconds = min(seconds, first * settings.longest_in_trade_off) if len(job.weights) > 1 else seconds
        job.parents, job.variable = best, int(rng.integers(len(workshop.model.encoding.routes)))
        job.warmth = 1.0 if is_fresh else rng.uniform(*settings.warmth)
        return job.seconds

    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[JobReport]:
        from tabga.model.routing.descent import RouteDescent  # It brings in numba.

        encoding, rng = workshop.model.encoding, np.random.default_rng(job.seed)
        stretch, codes = encoding.of_kind("route")[job.variable], job.parents["codes"]
        assert stretch.legs
        domain, cells = stretch.legs.domain, workshop.cells(codes)[0]
        homes = np.arange(domain.stops, domain.rows)
        sequence = homes if job.warmth == 1 else domain.sequences(codes[:, stretch.cells])[0]
        descent = RouteDescent(workshop.terrain, stretch.legs, cells, job.seed, job.weights, job.limits)
        is_joint = bool(encoding.movable and len(job.weights) and rng.integers(2))
        descent.run(sequence, job.seconds, job.warmth, is_joint, solver.check)
        yield JobReport(descent.seconds, [child_of(descent, stretch)], int(descent.state["trials"]))

    def repair(self, workshop: Workshop, cells: Floats, seed: int) -> Floats | None:
        from tabga.model.routing.descent import RouteDescent  # It brings in numba.

        no_weights = np.zeros(len(workshop.model.costs))
        for stretch in workshop.model.encoding.of_kind("route"):
            assert stretch.legs
            descent = RouteDescent(workshop.terrain, stretch.legs, cells, seed, no_weights, no_weights + np.inf)
            descent.repair(stretch.legs.domain.sequences(cells[None, stretch.cells])[0])
            if descent.is_feasible:
                return child_of(descent, stretch)
        return None


def child_of(descent: "RouteDescent", stretch: Stretch) -> Floats:
    """Only its codes are true, and not its leaves."""
    cells, sequence = descent.result()
    child = np.array(cells)
    child[stretch.cells] = descent.legs.domain.codes_of(sequence[None])[0]
    return child
