"""The answer to a trade-off: the feasible individuals, of everything tried, that no other dominates."""

import moocore
import numpy as np

from tabga.search.engine.algorithm import Context
from tabga.search.engine.leaders import Leaders
from tabga.table import Array, Floats, Ints, Table, concat, starts

FRONT_COLUMNS = ("individual_id", "genome", "objectives")
EXACT_UP_TO = 3
"""With more objectives than this the hypervolume is estimated, since the exact one takes quadratic time or worse."""
DIRECTIONS = 2000
"""The samples of that estimate."""
MARGIN = 0.1
"""The reference point lies this share of each objective's range beyond its worst value."""
SMALL, STALE = 1000, 0.5
"""A larger front is measured once the newer individuals number that share of it, which keeps the work linear."""
GAIN = 1e-4
"""Progress is a gain in hypervolume of this share of the front's own box. Filling ever finer gaps would never end."""


def non_dominated(points: Table) -> Table:
    return points.filter(moocore.is_nondominated(-points["objectives"], keep_weakly=True))


def hypervolume(scores: Floats, reference: Floats) -> float:
    sides = scores[(scores > reference).all(axis=1)] - reference
    if not len(sides):
        return 0.0
    if len(reference) <= EXACT_UP_TO:
        return float(moocore.hypervolume(-sides, ref=0 * reference))
    # The estimate wants objectives of like size. Powers of two seldom change, so its error stays the same.
    units = 2 ** np.rint(np.log2(sides.max(axis=0)))
    return float(moocore.hv_approx(-sides / units, ref=0 * reference, nsamples=DIRECTIONS) * units.prod())


def reference_for(scores: Floats) -> Floats:
    """Each objective's worst score, less a margin."""
    worst, span = scores.min(axis=0), np.ptp(scores, axis=0)
    reference: Floats = worst - MARGIN * np.where(span > 0, span, np.maximum(np.abs(worst), 1))
    return reference


def balanced(scores: Floats) -> int:
    """The row nearest to the best of every objective, each measured against its range on the front."""
    spans = np.ptp(scores, axis=0)
    return int((((scores.max(axis=0) - scores) / np.where(spans > 0, spans, 1)) ** 2).sum(axis=1).argmin())


class Front(Leaders):
    """The fronts themselves are not state: they can be huge, and the history has them. `recall` takes them back."""

    state = (*Leaders.state, "reference", "hypervolume", "mark", "wait")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        runs = len(context.seeds)
        self.points: list[list[Table]] = [[Table()] for _ in range(runs)]
        """Each run's front as it last was, and then its newer feasible individuals."""
        self.reference = np.full((runs, len(context.signs)), np.inf)
        """Set by the first front, and moved outwards whenever the front passes it, so that all of the front counts."""
        self.mark = np.full(runs, -np.inf)
        """The hypervolume at the last progress."""
        self.wait = np.zeros(runs)
        """How many more feasible individuals it takes for the hypervolume to be measured again."""

    def enter(self, new: Table) -> bool:
        feasible = new.select("run", *FRONT_COLUMNS).filter(new["violation"] == 0)
        self.wait -= np.bincount(feasible["run"], minlength=len(self.wait))
        self.recall(feasible)
        # Once a run has a front, a gain in the first objective alone is no sign of progress.
        improved, has_front = self.improved.copy(), self.best["violation"] == 0
        changed = super().enter(new)
        self.improved[has_front] = improved[has_front]
        return changed

    def recall(self, feasible: Table) -> None:
        """Take note of feasible individuals, which are in order of run and id."""
        for rows in np.split(np.arange(feasible.height), starts(feasible["run"]))[1:]:
            self.points[feasible["run"][rows[0]]].append(feasible.select(*FRONT_COLUMNS).take(rows))

    def take_over(self, rows: Table, runs: Table) -> None:
        """The hypervolume goes on against the same reference."""
        super().take_over(rows, runs)
        self.reference = np.nan_to_num(runs["reference"] * self.context.signs, nan=np.inf)
        self.mark = np.nan_to_num(self.hypervolume, nan=-np.inf)

    def front(self, run: int) -> Table:
        if len(self.points[run]) > 1:
            self.points[run] = [non_dominated(concat(self.points[run]))]
        return self.points[run][0]

    def reference_of(self, run: int) -> Floats:
        scores, reference = self.front(run)["objectives"], self.reference[run]
        return np.where(scores.min(axis=0) <= reference, reference_for(scores), reference)

    def close(self, runs: Ints, urgent: Array) -> None:
        due = (urgent | (self.wait[runs] < 0)) & (self.best["violation"][runs] == 0)
        for run in runs[due].tolist():
            self.measure(run)

    def measure(self, run: int) -> None:
        scores, self.reference[run] = self.front(run)["objectives"], self.reference_of(run)
        # Rounding, or an estimate's error, must not make it fall.
        volume = self.hypervolume[run] = np.fmax(hypervolume(scores, self.reference[run]), self.hypervolume[run])
        if volume > self.mark[run] * (1 + 1e-12) + GAIN * np.ptp(scores, axis=0).prod():
            self.mark[run], self.improved[run] = volume, self.context.generation[run]
        self.wait[run] = STALE * len(scores) if len(scores) > SMALL else 0

    def answers(self) -> dict[str, Array | list[Array]]:
        """The balanced choice stands as a run's best; without a front, the least violating individual does."""
        best = {name: column.copy() for name, column in self.best.items()}
        ids, references = [np.zeros(0, np.int64)] * len(self.points), np.full_like(self.reference, np.nan)
        for run in np.flatnonzero(best["violation"] == 0).tolist():
            front = self.front(run)
            choice = balanced(front["objectives"])
            best["individual_id"][run], best["genome"][run] = front["individual_id"][choice], front["genome"][choice]
            best["score"][run] = front["objectives"][choice, 0]
            ids[run], references[run] = front["individual_id"], self.reference_of(run)
        return {**best, "front": ids, "reference": list(references * self.context.signs)}
