"""`share`: reals that add up to a total."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.errors import TabgaError
from tabga.table import Array, Floats, Ints, Mask
from tabga.variables.base import Domain, Noise, Variable, clipped, count_range, each_code, number, per_cell, ranks
from tabga.variables.cells import Cells, Numbers

UNITS = 720_720_000
"""The total is split into this many units: a multiple of 1 to 16 and of 10,000, so thirds and percents are exact."""
MAX_UNITS, MAX_DENOMINATOR = 2**40, 10**7
WHOLE = 1e-3
"""A bound this close to a whole number of units is that number."""
TOTAL_ROUNDING = 1e-12


@dataclass(frozen=True)
class Share(Variable):
    total: float = 1
    min: Numbers = 0
    max: Numbers | None = None
    count: int | dict[str, int] | None = None

    def bind(self, cells: Cells) -> "Shares":
        if cells.single:
            raise TabgaError('a share needs per = "a table" or size = n.')
        if not 0 < self.total < 1e100:
            raise TabgaError(f"total must be above 0 and below 1e100, not {self.total}.")
        return Shares(self, cells)


class Shares(Domain):
    """Codes count units and add up to `units`. Between `fewest` and `most` cells are held, each within `low`..`high`.

    Without `count` every cell is held and may be 0; with it the others are 0.
    """

    kind = "shares"
    dtype = pl.Float64()
    gray = ordinal = continuous = coupled = True

    def __init__(self, variable: Share, cells: Cells) -> None:
        self.counted = variable.count is not None
        self.lows, self.highs = cells.bounds(variable.min, variable.total if variable.max is None else variable.max)
        cells.refuse(self.lows < 0, variable.min, "a share cannot be negative. Use reals and a constraint.".format)
        fixed = cells.fixed(self.parse)
        self.total = variable.total - math.fsum(fixed)
        if self.total <= TOTAL_ROUNDING * variable.total:
            raise TabgaError(f"the fixed values leave nothing of the total {variable.total:g}. Free some of them.")
        self.floor, self.ceiling = self.lows[cells.free], self.highs[cells.free]
        self.units = UNITS
        self.low, self.high = self.bounds_in_units(inwards=True)
        if self.rounding_shuts_out_an_exact_fit():
            self.units = common_units(np.concatenate([self.floor, self.ceiling]) / self.total)
            self.low, self.high = self.bounds_in_units(inwards=False)
        super().__init__(self.high + 1)
        self.fewest = self.most = cells.free_count
        if variable.count is not None:
            self.fewest, self.most = count_range(variable.count, int(np.count_nonzero(fixed)), cells.free_count)
        self.fewest = max(self.fewest, int(np.searchsorted(np.sort(self.high)[::-1].cumsum(), self.units)) + 1)
        self.most = min(self.most, int(np.searchsorted(np.sort(self.low).cumsum(), self.units, "right")))
        self.fallback = self.workable_cells(variable.total)

    def bounds_in_units(self, inwards: bool) -> tuple[Ints, Ints]:
        """A bound between two units is rounded inwards, or else outwards, when `values` clips to it."""
        floor, ceiling = self.floor / self.total * self.units, np.minimum(self.ceiling / self.total, 1) * self.units
        low = np.ceil(floor - WHOLE) if inwards else np.floor(floor + WHOLE)
        high = np.floor(ceiling + WHOLE) if inwards else np.ceil(ceiling - WHOLE)
        low = np.maximum(low, self.counted)
        are_crossed = (self.floor > 0) & (high < low) & (high < self.units)  # Equal bounds, between two units.
        return np.where(are_crossed, high, low).astype(np.int64), high.astype(np.int64)

    def rounding_shuts_out_an_exact_fit(self) -> bool:
        """Whether some cells at their bounds make the total, as 17 of 100 make 1,700, but do not in units."""
        can_reach = np.sort(self.ceiling)[::-1].cumsum() >= self.total * (1 - TOTAL_ROUNDING)
        can_fit = np.sort(self.floor).cumsum() <= self.total * (1 + TOTAL_ROUNDING)
        fall_short, overflow = np.sort(self.high)[::-1].cumsum() < self.units, np.sort(self.low).cumsum() > self.units
        return bool((can_reach & fall_short).any() or (can_fit & overflow).any())

    def workable_cells(self, total: float) -> Mask:
        """One set of cells whose bounds admit the total."""
        for key in (-self.high, self.low, self.low - self.high):
            order = np.argsort(np.where(self.low <= self.high, key, np.inf), kind="stable")
            counts = np.arange(1, len(order) + 1)
            fits = (self.low[order].cumsum() <= self.units) & (self.high[order].cumsum() >= self.units)
            fits &= (self.fewest <= counts) & (counts <= self.most) & (counts <= (self.low <= self.high).sum())
            if fits.any():
                return np.isin(counts - 1, order[: fits.argmax() + 1])
        raise TabgaError(f"no values within min, max and count add up to {total:g}. Loosen one of them.")

    def values(self, codes: Array) -> Array:
        floor = np.where(codes > 0, self.floor, 0)
        values: Array = np.minimum(np.maximum(codes * self.total / self.units, floor), self.ceiling)
        return values

    def sql(self, codes: str) -> str:
        floor = f"case when code > 0 then {per_cell(self.floor)} else 0 end"
        value = f"code * {literal(float(self.total))} / {self.units}"
        return each_code(f"least(greatest({value}, {floor}), {per_cell(self.ceiling)})", codes)

    def parse(self, value: Any, cell: int) -> float:
        return 0.0 if self.counted and value == 0 else number(value, self.lows[cell], self.highs[cell])

    def nearest(self, value: Any, cell: int) -> float:
        return clipped(value, 0, self.highs[cell])

    def filled(self, values: list[Any]) -> Ints:
        return np.asarray(np.rint(np.nan_to_num(np.array(values, float)) / self.total * self.units), np.int64)

    def codes(self, values: Array) -> Ints:
        if not math.isclose(values.sum(), self.total, rel_tol=1e-6):
            raise TabgaError(f"its free values add up to {values.sum():g}, not {self.total:g}.")
        codes = np.rint(values / self.total * self.units).astype(np.int64)[None]
        repaired: Ints = self.repair(codes, lambda cells: np.zeros((1, cells)))[0]
        return repaired if np.abs(repaired - codes).max() < 1e-5 * self.units else codes[0]

    @property
    def magnitude(self) -> float:
        return max(super().magnitude - math.log10(self.units), 0)

    def repair(self, codes: Array, noise: Noise) -> Array:
        held = np.ones(codes.shape, bool)
        if self.counted:
            wanted = np.clip(np.count_nonzero(codes, axis=1, keepdims=True), self.fewest, self.most)
            usable = self.low <= self.high
            held = (ranks(np.where(usable, noise(len(self.low)) - codes, np.inf)) < wanted) & usable
            unworkable = (
                (held @ self.low > self.units) | (held @ self.high < self.units) | (held.sum(axis=1) < self.fewest)
            )
            held[unworkable] = self.fallback
        low, high, codes = held * self.low, held * self.high, held * codes
        codes = np.clip(
            (codes * (self.units / np.maximum(codes.sum(axis=1, keepdims=True), 1))).astype(np.int64), low, high
        )
        gap = self.units - codes.sum(axis=1, keepdims=True)
        room = np.where(gap > 0, high - codes, codes - low)
        # A cell at 0 stays there if the others have room, or rounding would leave dust in it.
        room = (room * ((codes > 0) | ((room * (codes > 0)).sum(axis=1, keepdims=True) < gap))).cumsum(axis=1)
        given = np.rint(room / np.maximum(room[:, -1:], 1) * gap).astype(np.int64)
        repaired: Array = codes + np.diff(given, axis=1, prepend=0)
        return repaired


def common_units(fractions: Floats) -> int:
    """UNITS or a little more, so that each of these fractions is a whole number of them, if that is possible."""
    common = 1
    for fraction in np.unique(np.minimum(fractions, 1)).tolist():
        common = math.lcm(common, Fraction(fraction).limit_denominator(MAX_DENOMINATOR).denominator)
        if common > MAX_UNITS:
            return UNITS
    return common * math.ceil(UNITS / common)
