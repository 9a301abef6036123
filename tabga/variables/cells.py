"""A variable's cells, and the columns of its table beside them."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from tabga.checks import check_type
from tabga.errors import TabgaError, unknown
from tabga.inputs import InputTable
from tabga.table import Array, Floats, Mask

if TYPE_CHECKING:
    from tabga.variables.base import Variable

Numbers: TypeAlias = float | str | list[float]
"""One for all cells, the name of a column, or one for each."""

MAX_CELLS = 1_000_000


class Cells:
    """A variable's cells: how many, which are free, and the columns beside them."""

    def __init__(self, variable: "Variable", tables: Mapping[str, InputTable], name: str = "") -> None:
        if variable.per is not None and variable.size is not None:
            raise TabgaError("give per or size, not both.")
        self.variable, self.tables, self.name = variable, tables, name
        self.table = None if variable.per is None else self.lookup(variable.per)
        self.single = variable.per is None and variable.size is None
        self.count = self.table.frame.height if self.table else 1 if variable.size is None else variable.size
        if not 1 <= self.count <= MAX_CELLS:
            raise TabgaError(f"it has {self.count:,} values; a variable may have 1 to {MAX_CELLS:,}.")
        self.fixed_column = variable.fixed
        self.pins: list[Any] = self.column("fixed", variable.fixed).to_list() if variable.fixed else []
        self.free: Mask = np.array([pin is None for pin in self.pins] or np.ones(self.count), bool)
        self.free_count = int(self.free.sum())

    def lookup(self, name: str) -> InputTable:
        for table in self.tables.values():
            if table.name.lower() == name.lower():
                return table
        raise unknown("table", name, self.tables)

    def column(self, key: str, name: str) -> pl.Series:
        if self.table is None:
            raise TabgaError(f'{key} = "{name}" names a column, so the variable needs per = "a table".')
        return self.table.column(name)

    def numbers(self, key: str, value: Numbers | None) -> Floats:
        """A number, a list or a column of numbers, for every cell."""
        if value is None:
            raise TabgaError(f"{key} is missing. Give a number, or a column of the per table.")
        if isinstance(value, str):
            column = self.column(key, value)
            self.tables[self.table.name if self.table else ""].require(value, numeric=True)
            numbers = column.cast(pl.Float64).to_numpy()
        elif isinstance(value, list):
            for each in value:
                check_type(f"each of {key}", each, float)
            if len(numbers := np.array(value, float)) != self.count:
                raise TabgaError(f"{key} has {len(value):,} values, but the variable has {self.count:,}.")
        else:
            numbers = np.full(self.count, float(value))
        self.refuse(~np.isfinite(numbers), value, lambda cell: f"{key} must be finite, not {numbers[cell]}.")
        return numbers

    def bounds(self, low: Numbers | None, high: Numbers | None) -> tuple[Floats, Floats]:
        lows, highs = self.numbers("min", low), self.numbers("max", high)
        column = low if isinstance(low, str) else high
        self.refuse(lows > highs, column, lambda cell: f"min {lows[cell]:g} is above max {highs[cell]:g}. Swap them.")
        return lows, highs

    def refuse(self, wrong: Mask, column: object, reason: Callable[[int], str]) -> None:
        if wrong.any():
            raise self.error(cell := int(wrong.argmax()), column, reason(cell))

    def error(self, cell: int, column: object, reason: str) -> TabgaError:
        if self.table and isinstance(column, str) and self.table.find(column):
            return TabgaError(f"{self.table.where(cell, column)}: {reason}")
        return TabgaError(reason)

    def parsed(self, values: list[Any], column: object, parse: Callable[[Any, int], Any]) -> list[Any]:
        """The values that are not empty, each through `parse`, whose errors are told their cell."""
        found = []
        for cell, value in enumerate(values):
            try:
                found += [] if value is None else [parse(value, cell)]
            except TabgaError as error:
                raise self.error(cell, column, str(error)) from None
        return found

    def fixed(self, parse: Callable[[Any, int], Any]) -> list[Any]:
        return self.parsed(self.pins, self.fixed_column, parse)

    def given_start(self) -> list[Any]:
        """Every cell's value in the variable's `start`, as it was written."""
        start = self.variable.start
        if isinstance(start, str) and self.table and (self.table.find(start) or not self.variable.takes_text):
            given = self.table.column(start).to_list()
        elif isinstance(start, Collection) and not isinstance(start, str | Mapping) and not self.variable.offers(start):
            given = list(start)
        else:
            given = [start] * self.count
        if len(given) != self.count:
            raise TabgaError(f"it has {len(given)} values, but the variable has {self.count}.")
        return given

    def start(self, parse: Callable[[Any, int], Any]) -> Array:
        """The free cells' values in the variable's `start`."""
        start, given = self.variable.start, self.given_start()
        self.refuse(self.free & [value is None for value in given], start, "the cell is empty. Fill it in.".format)
        free = [value if is_free else None for value, is_free in zip(given, self.free, strict=True)]
        return np.array(self.parsed(free, start, parse))
