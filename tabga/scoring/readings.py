"""What a measure gave for a batch, and the verdict on a constraint's rows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tabga.problem.constraints import ROUNDING
from tabga.table import Floats, Ints, starts

Bound: TypeAlias = Floats | float

NO_VALUE_VIOLATION = 100.0
"""The violation of a row whose shortfall is no number. It is large, so that a search prefers rows that come near."""
EXACT = 2.0**53
"""Below this a double holds every whole number."""


def scale(bound: Bound) -> Floats:
    """What a shortfall is measured against, so that its units do not matter."""
    return np.where((bound == 0) | np.isinf(bound), 1, np.abs(bound))


def allowance(bound: Bound, tolerance: float) -> Floats:
    """By how much a value may miss a bound: a share of it, or for a bound of 0 the tolerance itself."""
    return tolerance * scale(bound)


class Verdict(NamedTuple):
    slack: Floats
    """How far a row is inside its nearer bound. Below 0 is a shortfall, and a row without a value has no end of it."""
    bound: Floats
    violation: Floats
    """0 if the row is met, or else its shortfall as a share of the bound."""


def verdict(values: Floats, low: Bound, high: Bound, tolerance: float) -> Verdict:
    """Judge rows. Whole numbers have no rounding error, so only a tolerance wider than the default lets them miss."""
    with np.errstate(invalid="ignore", over="ignore"):
        above, below = values - low, high - values
        slack = np.fmax(np.fmin(above, below), -np.inf)
        bound = np.where(above <= below, low, high)
        is_broken = slack < -allowance(bound, tolerance)
        if tolerance <= ROUNDING:
            is_broken |= (slack < 0) & (np.floor(values) == values) & (np.floor(bound) == bound) & (abs(bound) < EXACT)
        shortfall = np.where(slack == -np.inf, NO_VALUE_VIOLATION, -slack / scale(bound))
    return Verdict(slack, bound, np.where(is_broken, shortfall, 0))


class Judgement(NamedTuple):
    """A constraint's result for each candidate."""

    value: Floats
    slack: Floats
    """Like `value`, of its tightest row."""
    violation: Floats
    slacks: Floats
    """A column for each row."""


@dataclass
class Reading:
    """What a measure gave for a batch: a value a candidate, or for a constraint any number of rows each."""

    values: Floats
    errors: dict[int, str] = field(default_factory=dict)
    """Why a candidate failed."""
    candidates: Ints | None = None
    """Each row's candidate, ascending, unless every candidate has one row."""
    low: Bound = -np.inf
    high: Bound = np.inf
    details: dict[int, Any] = field(default_factory=dict)
    """An output's value where it is not one number (text, a list, a mapping), by candidate."""
    is_complete: bool = False
    """Whether every row was worked out, so that NaN is a broken row, and not a call that failed or was skipped."""

    def judge(self, count: int, tolerance: float, width: int = 1) -> Judgement:
        """A candidate that has not `width` rows gets its tightest slack in every column."""
        slack, bound, violation = verdict(self.values, self.low, self.high, tolerance)
        if not self.is_complete and (is_unknown := np.isnan(self.values)).any():
            slack[is_unknown], violation[is_unknown] = np.nan, 0
        if self.candidates is None:
            return Judgement(self.values, slack, violation, slack[:, None].repeat(width, axis=1))
        tightest = np.full((2, count), np.nan)
        rows = self.tightest_rows(self.candidates, slack, slack / scale(bound), count)
        tightest[:, self.candidates[rows]] = self.values[rows], slack[rows]
        is_whole = np.bincount(self.candidates, minlength=count) == width
        if is_whole.all():
            slacks = slack.reshape(count, width)
        else:
            slacks = tightest[1, :, None].repeat(width, axis=1)
            slacks[is_whole] = slack[is_whole[self.candidates]].reshape(-1, width)
        return Judgement(tightest[0], tightest[1], np.bincount(self.candidates, violation, count).astype(float), slacks)

    def tightest_rows(self, candidates: Ints, slack: Floats, margin: Floats, count: int) -> Ints:
        """Each candidate's rows of least margin. Of those, the one that stands for it comes last."""
        first = starts(candidates)
        least = np.full(count, np.nan)
        least[candidates[first]] = np.minimum.reduceat(margin, first)
        rows: Ints = (margin == least[candidates]).nonzero()[0]
        return rows[np.lexsort((slack[rows], self.values[rows]))]
