"""What a measure gave for a batch, and the verdict on a constraint's rows."""

from dataclasses import dataclass, field

import numpy as np

from tabga.table import Floats, Ints, starts


@dataclass
class Reading:
    """What a measure gave for a batch: a value a candidate, or for a constraint any number of rows each."""

    values: Floats
    errors: dict[int, str] = field(default_factory=dict)
    """Why there is no value, by candidate."""
    candidates: Ints | None = None
    """Each row's candidate, ascending, unless every candidate has one row."""
    low: Floats | float = -np.inf
    high: Floats | float = np.inf

    def slack(self) -> Floats:
        """How far each row is inside its nearer bound; below 0 is a shortfall."""
        return np.minimum(self.values - self.low, self.high - self.values)

    def judge(self, count: int, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """For each candidate: the value and the slack of its tightest row, and its violation."""
        with np.errstate(invalid="ignore"):
            slack = self.slack()
            bound = np.where(self.values - self.low <= self.high - self.values, self.low, self.high)
            margin = slack / np.clip(np.abs(bound), 1, np.finfo(float).max)
        violation = np.where(margin >= -tolerance, 0, -margin)
        if self.candidates is None:
            return self.values, slack, violation
        first = starts(self.candidates)
        least = np.full(count, np.nan)
        least[self.candidates[first]] = np.minimum.reduceat(margin, first)
        rows = (margin == least[self.candidates]).nonzero()[0]
        # Among equally tight rows the order must not matter, since SQL keeps none.
        rows = rows[np.lexsort((slack[rows], self.values[rows]))]
        tightest = np.full((2, count), np.nan)
        tightest[:, self.candidates[rows]] = self.values[rows], slack[rows]
        return tightest[0], tightest[1], np.bincount(self.candidates, violation, count).astype(float)
