"""A schedule's ticks as the user's times: whole numbers, fractions, or intervals where they wrote clock times."""

from dataclasses import dataclass
from datetime import time, timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from tabga.checks import check_type
from tabga.errors import TabgaError
from tabga.table import Array, Floats, Ints
from tabga.variables.ticks import MAX_TICKS, are_whole, ticks_per_unit

WAITING_ROOM = 100
"""A task may be put off to this many times the length of doing all of them in turn."""
MICROSECONDS = 10**6
ROUNDED = 1e-14
"""A number that passes a tick by this share of it is on the tick."""


@dataclass(frozen=True)
class Timescale:
    per_unit: float
    """The ticks in a second, or in a plain 1."""
    is_clock: bool

    @classmethod
    def fitting(cls, is_clock: bool, durations: Floats, *moments: Floats) -> Self:
        """The coarsest on which all these are whole. By the clock that is minutes, or else seconds."""
        length = durations.sum() + max(each.max(initial=0) for each in moments)
        per_unit = ticks_per_unit(WAITING_ROOM * length * (MICROSECONDS if is_clock else 1), durations, *moments)
        if is_clock:
            return cls(1 / 60 if are_whole(np.concatenate([durations, *moments]) / 60) else per_unit, True)
        return cls(per_unit, False)

    @property
    def dtype(self) -> pl.DataType:
        return pl.Duration("us") if self.is_clock else pl.Int64() if self.per_unit == 1 else pl.Float64()

    @property
    def numpy_type(self) -> str:
        return "timedelta64[us]" if self.is_clock else "int64" if self.per_unit == 1 else "float64"

    @property
    def tick(self) -> int:
        """In microseconds, by the clock."""
        return max(round(MICROSECONDS / self.per_unit), 1)

    def ticks(self, numbers: Floats) -> Ints:
        """Of plain numbers or seconds."""
        return np.asarray(np.rint(numbers * self.per_unit), np.int64)

    def covering(self, numbers: Floats) -> Ints:
        """The fewest ticks that are no less, so that a third of an hour does not overlap the next task."""
        return np.asarray(np.ceil(numbers * self.per_unit * (1 - ROUNDED)), np.int64)

    def codes(self, values: Array) -> Ints:
        return self.ticks(values.astype(self.numpy_type) / np.timedelta64(1, "s") if self.is_clock else values)

    def values(self, ticks: Array) -> Array:
        if self.is_clock:
            return (ticks.astype(np.int64) * self.tick).astype(self.numpy_type)
        return ticks.astype(np.int64) if self.per_unit == 1 else ticks / self.per_unit

    def sql(self, ticks: str) -> str:
        """`values` in SQL."""
        if self.is_clock:
            return f"to_microseconds({ticks} * {self.tick})"
        return f"{ticks}::bigint" if self.per_unit == 1 else f"{ticks} / {self.per_unit}"

    def parse(self, value: Any, cell: int) -> Any:
        """A start, on the nearest tick."""
        if isinstance(value, time):
            value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
        if self.is_clock and isinstance(value, timedelta | np.timedelta64):
            number = np.timedelta64(value) / np.timedelta64(1, "s")
        elif self.is_clock and value != 0:
            raise TabgaError(f"{value} is not a clock time, as the other times are. Write it like 1:30.")
        else:
            check_type("the value", number := value, float)
        if not 0 <= number * self.per_unit <= MAX_TICKS:
            raise TabgaError(f"{value} is below 0 or far too late. A schedule starts at 0.")
        return self.values(self.ticks(np.array([number])))[0].item()

    def text(self, ticks: int) -> str:
        return str(self.values(np.array([ticks]))[0].item())
