"""A variable's cells, and the columns of its table beside them."""

from collections.abc import Callable, Collection, Mapping
from itertools import compress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from tabga.checks import check_type
from tabga.errors import TabgaError, unknown
from tabga.inputs import InputTable
from tabga.table import Floats, Mask
from tabga.variables.matching import NEW_ROW, earlier_rows, in_rows, shared_columns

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

    def numbers(self, key: str, value: Numbers | None, open_end: float | None = None) -> Floats:
        """A number, a list or a column of numbers, for every cell. `open_end` is the infinity that it may be."""
        value = open_end if value is None else value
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
        is_wrong = ~np.isfinite(numbers) & (numbers != open_end)
        self.refuse(is_wrong, value, lambda cell: f"{key} must be finite, not {numbers[cell]}.")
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

    def start_table(self) -> tuple[InputTable, str] | None:
        """The table and the column that `start` names: a column of `per`, "table.column", or "table"."""
        if not isinstance(start := self.variable.start, str):
            return None
        if self.table and self.table.find(start):
            return self.table, start
        name, _, column = start.partition(".")
        for table in (table for table in self.tables.values() if table.name.lower() == name.lower()):
            column = column or table.find(self.name) or (self.name if self.table else "value")
            if table.find(column) or not self.variable.takes_text:  # Or else it is an option of that name.
                return table, column
        return (self.table, start) if self.table and not self.variable.takes_text else None

    def given_start(self) -> list[Any]:
        """Every cell's value in the variable's `start`, as it was written. A new row has None."""
        start = self.variable.start
        if source := self.start_table():
            given = self.matched(*source)
        elif isinstance(start, Collection) and not isinstance(start, str | Mapping) and not self.variable.offers(start):
            given = list(start)
        else:
            given = [start] * self.count
        if len(given) != self.count:
            raise TabgaError(f"it has {len(given)} values, but the variable has {self.count}.")
        return [None if isinstance(value, float) and value != value else value for value in given]

    def matched(self, table: InputTable, column: str) -> list[Any]:
        """A column of any table, beside this variable's rows."""
        values = table.column(column)
        if table is self.table or self.table is None:
            return values.to_list()
        keys = table.frame.drop(values.name)
        rows = earlier_rows(self.table.frame, keys)
        if not shared_columns(self.table.frame, keys) or (rows == NEW_ROW).all():
            raise TabgaError(
                f"no row of {table.name} matches a row of {self.table.name}. Give it the columns that name a row, "
                f"such as {self.table.frame.columns[0]}, with the same values."
            )
        return in_rows(values.to_list(), rows)

    def free_values(self, values: list[Any], parse: Callable[[Any, int], Any]) -> list[Any]:
        """The free cells' values, each through `parse` unless it is empty."""
        free = [value if is_free else None for value, is_free in zip(values, self.free, strict=True)]
        parsed = iter(self.parsed(free, self.variable.start, parse))
        return [None if value is None else next(parsed) for value in compress(free, self.free)]
