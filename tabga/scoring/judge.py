"""A constraint's result for each candidate, from the rows that its measure gave."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabga.problem.constraints import Constraint
from tabga.scoring.readings import UNKNOWN_SIZE, Reading, Size, Verdict, scale, shortfalls, verdict, widening
from tabga.scoring.sizes import Leeway
from tabga.table import Array, Floats, Ints, places, starts

LARGEST = 1e300
"""A violation stays finite, since infinity means that the candidate failed. So does a penalty."""


class Judgement(NamedTuple):
    value: Floats
    slack: Floats
    """Like `value`, of its tightest row."""
    violation: Floats
    slacks: Floats
    """A column for each side of each row: how far it is inside the bound that a search may aim at.

    Those of a wish are times their prices, so that its penalty is what they lack of 0.
    """
    rows: Verdict
    penalty: Floats | None = None


class Judge:
    def __init__(self, constraint: Constraint, width: int = 0) -> None:
        """`width` is how many rows are the same for every candidate, if that is known."""
        self.tolerance, self.sides, self.is_query = constraint.tolerance, constraint.sides, constraint.sql is not None
        self.is_wish = constraint.is_wish
        prices = np.array(0 if self.is_query else constraint.penalty or 0, float)
        *self.bounds, self.prices = np.broadcast_arrays(*constraint.numeric_bounds, prices)
        self.has_list = self.bounds[0].ndim > 0
        self.width = len(self.bounds[0]) if self.has_list else width
        self.may_have_zero = any(((bound == 0) | np.isnan(bound)).any() for bound in self.bounds)
        self.size = UNKNOWN_SIZE
        """Of a query's rows: an entry for each of `width` rows, and then one for the rows of any other candidate."""

    def bounded(self, reading: Reading, count: int) -> Reading:
        """A call's reading with its bounds. A candidate fails if it has not a value for each of a list of them."""
        if not self.has_list:
            return replace(reading, low=self.bounds[0].item(), high=self.bounds[1].item(), prices=self.prices.item())
        heights = np.bincount(reading.owners, minlength=count)
        is_misfit = heights != self.width
        is_misfit[reading.owners[np.isnan(reading.values)]] = False  # It failed, or was not called.
        errors = {
            row: f"it has bounds for {self.width:,} rows, but gave {heights[row]:,}. Give one bound for each row"
            for row in np.flatnonzero(is_misfit).tolist()
        }
        low, high, prices = (each[places(reading.owners) % self.width] for each in (*self.bounds, self.prices))
        return replace(reading, errors=reading.errors | errors, low=low, high=high, prices=prices)

    def kinds(self, owners: Ints) -> Ints:
        """Each row's entry in `size`."""
        return np.where(np.bincount(owners)[owners] == self.width, places(owners), self.width)

    def measure(self, reading: Reading, leeway: Leeway) -> None:
        """Size a query's rows by their values for some varied candidates."""
        found = verdict(reading.values, reading.low, reading.high, self.tolerance)
        is_sample = (found.bound == 0) & np.isfinite(found.slack) & (found.slack != 0)
        samples, kinds = np.abs(found.slack[is_sample]), self.kinds(reading.owners)[is_sample]
        if len(samples):
            order = np.lexsort((samples, kinds))
            samples, kinds = samples[order], kinds[order]
            first = starts(kinds)
            last = np.append(first[1:], len(kinds)) - 1
            units, largest = np.full((2, self.width + 1), np.median(samples))
            units[kinds[first]], largest[kinds[first]] = samples[(first + last + 1) // 2], samples[last]
            self.size = Size(units, leeway.of(largest))

    def __call__(self, reading: Reading, count: int) -> Judgement:
        if not self.is_query:
            self.count_rows(reading)
        size = self.size
        if size is not UNKNOWN_SIZE:
            kinds = self.kinds(reading.owners)
            size = Size(np.take(size.unit, kinds), np.take(size.leeway, kinds))
        found = slack, _, violation = verdict(reading.values, reading.low, reading.high, self.tolerance, size)
        if not reading.is_complete and (is_unknown := np.isnan(reading.values)).any():
            slack[is_unknown], violation[is_unknown] = np.nan, 0
        slacks = np.hstack([self.columns(reading, side, count) for side in self.side_slacks(reading, slack)])
        penalty = None
        if self.is_wish:
            penalty = np.minimum(candidate_sums(reading, self.row_penalties(reading, found), count), LARGEST)
            violation = np.where(slack == -np.inf, violation, 0)  # A row that has no value has no price either.
        tightest = tightest_rows(reading, found, size, count)
        return Judgement(*tightest, candidate_sums(reading, violation, count), slacks, found, penalty)

    @np.errstate(invalid="ignore", over="ignore")
    def row_penalties(self, reading: Reading, found: Verdict) -> Floats:
        """NaN for a row that was not worked out."""
        costs = reading.prices * shortfalls(reading.values, reading.low, reading.high, self.tolerance)
        is_missed = (found.violation > 0) & np.isfinite(found.slack)
        return np.where(np.isnan(found.slack), np.nan, np.where(is_missed, costs, 0))

    def count_rows(self, reading: Reading) -> None:
        """A function's first vector tells its rows. If their number then varies, only the tightest counts."""
        if reading.candidates is not None and not self.has_list:
            heights = np.bincount(reading.candidates[~np.isnan(reading.values)])
            if len(heights := heights[heights > 0]):
                self.width = int(heights[0]) if (heights == (self.width or heights[0])).all() else 1

    @np.errstate(invalid="ignore", over="ignore")
    def side_slacks(self, reading: Reading, slack: Floats) -> list[Floats]:
        """Unlike a row's slack, that of each of its sides is as smooth as its value."""
        low, high, values = reading.low, reading.high, reading.values
        above, below = values - low + widening(low, self.tolerance), high - values + widening(high, self.tolerance)
        sides = [above, below] if all(self.sides) else [above if self.sides[0] else below]
        sides = [np.where(np.isnan(side), slack, side) for side in sides]
        return [np.where(np.isinf(side), side, side * reading.prices) for side in sides] if self.is_wish else sides

    def columns(self, reading: Reading, slacks: Floats, count: int) -> Floats:
        """A column for each row. A candidate that has not `width` rows gets its least slack in every column."""
        candidates, width = reading.candidates, self.width or 1
        if candidates is None:
            return slacks[:, None].repeat(width, axis=1)
        is_whole = np.bincount(candidates, minlength=count) == width
        if is_whole.all():
            return slacks.reshape(count, width)
        first, columns = starts(candidates), np.full((count, width), np.nan)
        columns[candidates[first]] = np.minimum.reduceat(slacks, first)[:, None]
        columns[is_whole] = slacks[is_whole[candidates]].reshape(-1, width)
        return columns


def candidate_sums(reading: Reading, amounts: Floats, count: int) -> Floats:
    """For each candidate, the sum over its rows."""
    return amounts if reading.candidates is None else np.bincount(reading.candidates, amounts, count).astype(float)


def tightest_rows(reading: Reading, found: Verdict, size: Size, count: int) -> tuple[Floats, Floats]:
    """The value and the slack of each candidate's row of least margin."""
    if (candidates := reading.candidates) is None:
        return reading.values, found.slack
    first, margin = starts(candidates), found.slack / scale(found.bound, size.unit)
    least, values, slacks = np.full((3, count), np.nan)
    least[candidates[first]] = np.minimum.reduceat(margin, first)
    rows = (margin == least[candidates]).nonzero()[0]
    rows = rows[np.lexsort((found.slack[rows], reading.values[rows]))]  # Of equals, the last stands.
    values[candidates[rows]], slacks[candidates[rows]] = reading.values[rows], found.slack[rows]
    return values, slacks


def vectors(reading: Reading, count: int) -> Array:
    """Each candidate's values, as an array in a cell; an empty one if the measure gives a single number."""
    cells = np.empty(count, object)
    if reading.candidates is None:
        cells.fill(reading.values[:0])
    else:
        edges = reading.candidates.searchsorted(np.arange(count + 1)).tolist()
        cells[:] = np.fromiter(map(reading.values.__getitem__, map(slice, edges, edges[1:])), object, count)
    return cells
