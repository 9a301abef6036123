"""The answer to a trade-off: the feasible individuals, of everything tried, that no other dominates."""

import moocore
import numpy as np

from tabga.search.algorithm import Context
from tabga.search.leaders import LEADER, Leaders
from tabga.table import Array, Floats, Ints, Table, concat

EXACT_UP_TO = 4
"""With more objectives than this, the hypervolume is estimated."""
STALE = 0.1
"""A front is merged with the newer individuals once they number this share of it, which keeps the work linear."""


def non_dominated(points: Table) -> Table:
    return points.filter(moocore.is_nondominated(points["objectives"], maximise=True, keep_weakly=True))


def hypervolume(scores: Floats, reference: Floats) -> float:
    scores = scores[(scores > reference).all(axis=1)]
    if not len(scores):
        return 0.0
    if len(reference) <= EXACT_UP_TO:
        return float(moocore.hypervolume(-scores, ref=-reference))
    return float(moocore.hv_approx(-scores, ref=-reference, nsamples=2000))


def reference_for(scores: Floats) -> Floats:
    """Each objective's worst score, less a tenth of its range."""
    worst, span = scores.min(axis=0), np.ptp(scores, axis=0)
    reference: Floats = worst - 0.1 * np.where(span > 0, span, np.maximum(np.abs(worst), 1))
    return reference


def balanced(scores: Floats) -> int:
    """The row nearest to the best of every objective, each measured against its range on the front."""
    spans = np.ptp(scores, axis=0)
    return int((((scores.max(axis=0) - scores) / np.where(spans > 0, spans, 1)) ** 2).sum(axis=1).argmin())


class Front(Leaders):
    state = (*Leaders.state, "fronts", "newer", "reference", "hypervolume")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.fronts = [Table() for _ in context.seeds]
        self.newer = [Table() for _ in context.seeds]
        self.reference = np.full((len(context.seeds), len(context.signs)), np.nan)
        """Each objective's worst score in the first generation with a feasible member, less a tenth of its range."""

    def enter(self, new: Table) -> bool:
        feasible = new.select("run", "objectives", *LEADER).filter(new["violation"] == 0)
        for run in np.unique(feasible["run"]).tolist():
            self.newer[run] = concat([self.newer[run], feasible.filter(feasible["run"] == run)])
        return super().enter(new)

    def close(self, runs: Ints, urgent: Array) -> None:
        for run, now in zip(runs.tolist(), urgent.tolist(), strict=True):
            newer = self.newer[run]
            if not newer.height or (newer.height < STALE * self.fronts[run].height - 100 and not now):
                continue
            if not self.fronts[run].height:
                self.reference[run] = reference_for(newer["objectives"])
            self.fronts[run], self.newer[run] = self.front(run), Table()
            volume = hypervolume(self.fronts[run]["objectives"], self.reference[run])
            if not volume <= self.hypervolume[run] * (1 + 1e-12):
                self.hypervolume[run], self.improved[run] = volume, self.context.generation[run]

    def front(self, run: int) -> Table:
        if not self.newer[run].height:
            return self.fronts[run]
        return non_dominated(concat([self.fronts[run], self.newer[run]]))

    def answers(self) -> dict[str, Array | list[Array]]:
        best = {name: column.copy() for name, column in self.best.items()}
        fronts = [self.front(run) for run in range(len(self.fronts))]
        for run, front in enumerate(fronts):
            if front.height:
                choice = balanced(front["objectives"])
                for name in LEADER:
                    best[name][run] = front[name][choice]
        ids = [front.get("individual_id", np.zeros(0, np.int64)) for front in fronts]
        return {**best, "front": ids, "reference": list(self.reference * self.context.signs)}
