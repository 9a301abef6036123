"""`int` and `real`: a number between two bounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError, unknown
from tabga.table import Array, Floats, Ints
from tabga.variables.base import Cells, Domain, Variable, each_code, number, per_cell

MAX_BITS = 53
"""A double holds every whole number of this many bits."""


@dataclass(frozen=True)
class Number(Variable):
    min: float | str | None = None
    max: float | str | None = None
    step: float | str | None = None
    coding: str = "gray"
    bits: int | None = None

    def is_gray(self) -> bool:
        if self.coding not in ("gray", "binary"):
            raise unknown("coding", self.coding, ("gray", "binary"))
        if self.bits is not None and not 1 <= self.bits <= MAX_BITS:
            raise TabgaError(f"bits must be 1 to {MAX_BITS}, not {self.bits}.")
        return self.coding == "gray"


@dataclass(frozen=True)
class Int(Number):
    def bind(self, cells: Cells) -> "Steps":
        for key, value in (("min", self.min), ("max", self.max), ("step", self.step or 1)):
            broken = cells.numbers(key, value) % 1 != 0
            cells.refuse(broken, value, f'{key} is not a whole number. Round it, or use type = "real".'.format)
        return Steps(self, cells, pl.Int64())


@dataclass(frozen=True)
class Real(Number):
    log: bool = False

    def bind(self, cells: Cells) -> Domain:
        if self.log and self.step is not None:
            raise TabgaError("give log or step, not both.")
        return Range(self, cells) if self.step is None else Steps(self, cells, pl.Float64())


class Steps(Domain):
    """Code k is min + k * step, counted in units of a power of ten so that 0.1 * 3 is 0.3."""

    kind = "numbers"
    ordinal = True

    def __init__(self, variable: Number, cells: Cells, dtype: pl.DataType) -> None:
        self.dtype, self.gray = dtype, variable.is_gray()
        self.lows, self.highs = cells.bounds(variable.min, variable.max)
        self.steps = cells.numbers("step", 1 if variable.step is None else variable.step)
        cells.refuse(self.steps <= 0, variable.step, lambda cell: f"step must be above 0, not {self.steps[cell]:g}.")
        spans = np.floor((self.highs - self.lows) / self.steps + 1e-9)
        if max(spans.max(), np.abs([self.lows, self.highs]).max()) >= 2**MAX_BITS:
            raise TabgaError(f"its bounds and its number of steps must be below 2^{MAX_BITS}. Narrow the range.")
        super().__init__(spans[cells.free].astype(np.int64) + 1)
        if variable.bits is not None and variable.bits < self.width:
            raise TabgaError(f"its steps need {self.width} bits, not {variable.bits}. Leave bits out, or raise step.")
        self.width = variable.bits or self.width
        self.scale = decimal_scale(np.concatenate([self.lows, self.steps]))
        scaled = np.array([self.lows, self.steps])[:, cells.free] * self.scale
        self.low, self.step = np.rint(scaled) if self.scale > 1 else scaled
        self.high = self.highs[cells.free]

    def values(self, codes: Array) -> Array:
        values: Array = np.minimum((self.low + codes * self.step) / self.scale, self.high)
        return values.astype(np.int64) if self.dtype.is_integer() else values

    def sql(self, codes: str) -> str:
        value = f"least(({per_cell(self.low)} + code * {per_cell(self.step)}) / {self.scale}, {per_cell(self.high)})"
        return each_code(f"{value}::bigint" if self.dtype.is_integer() else value, codes)

    def parse(self, value: Any, cell: int) -> float:
        steps = (number(value, self.lows[cell], self.highs[cell]) - self.lows[cell]) / self.steps[cell]
        if abs(steps - round(steps)) > 1e-6:
            raise TabgaError(f"{value} is not {self.lows[cell]:g} plus steps of {self.steps[cell]:g}. Round it.")
        return int(value) if self.dtype.is_integer() else float(value)

    def codes(self, values: Array) -> Ints:
        codes: Ints = np.rint((values * self.scale - self.low) / self.step).astype(np.int64)
        return codes


def decimal_scale(numbers: Floats) -> int:
    """The least power of ten that makes all the numbers whole, or 1 if there is none."""
    scales = (10**power for power in range(13))
    return next((scale for scale in scales if (np.rint(numbers * scale) / scale == numbers).all()), 1)


class Range(Domain):
    """The codes divide min..max evenly, or its logarithm."""

    kind = "numbers"
    dtype = pl.Float64()
    ordinal = True

    def __init__(self, variable: Real, cells: Cells) -> None:
        self.gray, self.log = variable.is_gray(), variable.log
        self.lows, self.highs = cells.bounds(variable.min, variable.max)
        if self.log:
            cells.refuse(self.lows <= 0, variable.min, "log needs a min above 0.".format)
        bits = variable.bits or MAX_BITS
        self.low, self.high, self.top = self.lows[cells.free], self.highs[cells.free], 2**bits - 1
        self.left, self.right = (np.log(end) if self.log else end for end in (self.low, self.high))
        self.continuous = bits > 20
        super().__init__(np.where(self.low < self.high, 2**bits, 1), bits)

    def values(self, codes: Array) -> Array:
        part = codes / self.top
        point = self.left * (1 - part) + self.right * part
        values: Array = np.minimum(np.maximum(np.exp(point) if self.log else point, self.low), self.high)
        return values

    def sql(self, codes: str) -> str:
        part = f"(code::double / {self.top})"
        point = f"{per_cell(self.left)} * (1 - {part}) + {per_cell(self.right)} * {part}"
        value = f"{'exp' if self.log else ''}({point})"
        return each_code(f"least(greatest({value}, {per_cell(self.low)}), {per_cell(self.high)})", codes)

    def parse(self, value: Any, cell: int) -> float:
        return number(value, self.lows[cell], self.highs[cell])

    def codes(self, values: Array) -> Ints:
        span = np.where(self.left < self.right, self.right - self.left, 1)
        part = ((np.log(values) if self.log else values) - self.left) / span
        codes: Ints = np.rint(np.clip(part, 0, 1) * self.top).astype(np.int64)
        return codes
