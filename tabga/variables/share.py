"""`share`: reals that add up to a total."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.errors import TabgaError
from tabga.table import Array, Ints, Mask
from tabga.variables.base import Cells, Domain, Noise, Variable, count_range, each_code, number, per_cell, ranks

UNITS = 720_720_000
"""The total is split into this many units: a multiple of 1 to 16 and of 10,000, so thirds and percents are exact."""


@dataclass(frozen=True)
class Share(Variable):
    total: float = 1
    min: float | str = 0
    max: float | str | None = None
    count: int | dict[str, int] | None = None

    def bind(self, cells: Cells) -> "Shares":
        if cells.single:
            raise TabgaError('a share needs per = "a table" or size = n.')
        if not 0 < self.total < 1e100:
            raise TabgaError(f"total must be above 0 and below 1e100, not {self.total}.")
        return Shares(self, cells)


class Shares(Domain):
    """Codes count units and add up to UNITS. Between `fewest` and `most` cells are held, each within `low`..`high`.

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
        if self.total <= 1e-12 * variable.total:
            raise TabgaError(f"the fixed values leave nothing of the total {variable.total:g}. Free some of them.")
        self.floor, self.ceiling = self.lows[cells.free], self.highs[cells.free]
        self.low = np.maximum(np.ceil(self.floor / self.total * UNITS - 1e-3), self.counted).astype(np.int64)
        self.high = np.floor(np.minimum(self.ceiling / self.total, 1) * UNITS + 1e-3).astype(np.int64)
        # Equal bounds may fall between two units; `values` then clips to them.
        self.low = np.where(
            self.floor > 0, np.minimum(self.low, np.where(self.high < UNITS, self.high, self.low)), self.low
        )
        super().__init__(self.high + 1)
        self.fewest = self.most = cells.free_count
        if variable.count is not None:
            self.fewest, self.most = count_range(variable.count, int(np.count_nonzero(fixed)), cells.free_count)
        self.fewest = max(self.fewest, int(np.searchsorted(np.sort(self.high)[::-1].cumsum(), UNITS)) + 1)
        self.most = min(self.most, int(np.searchsorted(np.sort(self.low).cumsum(), UNITS, "right")))
        self.fallback = self.workable_cells(variable.total)

    def workable_cells(self, total: float) -> Mask:
        """One set of cells whose bounds admit the total."""
        for key in (-self.high, self.low, self.low - self.high):
            order = np.argsort(np.where(self.low <= self.high, key, np.inf), kind="stable")
            counts = np.arange(1, len(order) + 1)
            fits = (self.low[order].cumsum() <= UNITS) & (self.high[order].cumsum() >= UNITS)
            fits &= (self.fewest <= counts) & (counts <= self.most) & (counts <= (self.low <= self.high).sum())
            if fits.any():
                return np.isin(counts - 1, order[: fits.argmax() + 1])
        raise TabgaError(f"no values within min, max and count add up to {total:g}. Loosen one of them.")

    def values(self, codes: Array) -> Array:
        floor = np.where(codes > 0, self.floor, 0)
        values: Array = np.minimum(np.maximum(codes * self.total / UNITS, floor), self.ceiling)
        return values

    def sql(self, codes: str) -> str:
        floor = f"case when code > 0 then {per_cell(self.floor)} else 0 end"
        value = f"code * {literal(float(self.total))} / {UNITS}"
        return each_code(f"least(greatest({value}, {floor}), {per_cell(self.ceiling)})", codes)

    def parse(self, value: Any, cell: int) -> float:
        return 0.0 if self.counted and value == 0 else number(value, self.lows[cell], self.highs[cell])

    def codes(self, values: Array) -> Ints:
        if not math.isclose(values.sum(), self.total, rel_tol=1e-6):
            raise TabgaError(f"its free values add up to {values.sum():g}, not {self.total:g}.")
        codes = np.rint(values / self.total * UNITS).astype(np.int64)[None]
        repaired: Ints = self.repair(codes, lambda cells: np.zeros((1, cells)))[0]
        return repaired if np.abs(repaired - codes).max() < 1e-5 * UNITS else codes[0]

    @property
    def magnitude(self) -> float:
        return max(super().magnitude - math.log10(UNITS), 0)

    def repair(self, codes: Array, noise: Noise) -> Array:
        held = np.ones(codes.shape, bool)
        if self.counted:
            wanted = np.clip(np.count_nonzero(codes, axis=1, keepdims=True), self.fewest, self.most)
            usable = self.low <= self.high
            held = (ranks(np.where(usable, noise(len(self.low)) - codes, np.inf)) < wanted) & usable
            unworkable = (held @ self.low > UNITS) | (held @ self.high < UNITS) | (held.sum(axis=1) < self.fewest)
            held[unworkable] = self.fallback
        low, high, codes = held * self.low, held * self.high, held * codes
        codes = np.clip((codes * (UNITS / np.maximum(codes.sum(axis=1, keepdims=True), 1))).astype(np.int64), low, high)
        gap = UNITS - codes.sum(axis=1, keepdims=True)
        room = np.where(gap > 0, high - codes, codes - low)
        # A cell at 0 stays there if the others have room, or rounding would leave dust in it.
        room = (room * ((codes > 0) | ((room * (codes > 0)).sum(axis=1, keepdims=True) < gap))).cumsum(axis=1)
        given = np.rint(room / np.maximum(room[:, -1:], 1) * gap).astype(np.int64)
        repaired: Array = codes + np.diff(given, axis=1, prepend=0)
        return repaired
