"""`choice`: one of a list of values."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.errors import TabgaError, unknown
from tabga.table import Array, Ints
from tabga.variables.base import Cells, Domain, Variable, each_code


@dataclass(frozen=True)
class Choice(Variable):
    values: list[Any] | np.ndarray | pl.Series | None = None
    from_: str | None = None

    takes_text = True

    def bind(self, cells: Cells) -> "Alternatives":
        if (self.values is None) == (self.from_ is None):
            raise TabgaError('a choice needs either values = [...] or from = "table.column".')
        options = self.column(self.from_, cells) if self.from_ is not None else self.listed(self.values)
        if options.is_empty():
            raise TabgaError("there is nothing to choose from. Give it one value at least.")
        return Alternatives(cells, options.unique(maintain_order=True))

    @staticmethod
    def column(source: str, cells: Cells) -> pl.Series:
        name, dot, column = source.partition(".")
        if not dot:
            raise TabgaError(f'from = "{source}" must name a table and its column, as in "agents.name".')
        table = cells.lookup(name)
        table.require(column)
        return table.column(column).drop_nulls()

    @staticmethod
    def listed(given: Any) -> pl.Series:
        values = [value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in given]
        kinds = {float if type(value) is int else type(value) for value in values}
        if len(kinds) > 1 or not all(issubclass(kind, str | Number | date | time) for kind in kinds):
            raise TabgaError(f"values must be all numbers, all text or all dates, not {values}.")
        return pl.Series(values, strict=False)


class Alternatives(Domain):
    """Code k is the k-th option; the options have no order that matters."""

    kind = "labels"

    def __init__(self, cells: Cells, options: pl.Series) -> None:
        super().__init__(np.full(cells.free_count, len(options)))
        self.options, self.dtype = options, options.dtype
        plain = options.dtype.is_integer() or options.dtype.is_float() or options.dtype == pl.Boolean
        self.array: Array = options.to_numpy() if plain else np.array(options.to_list(), object)
        self.index = {option: code for code, option in enumerate(options.to_list())}

    def values(self, codes: Array) -> Array:
        return self.array.take(codes)

    def sql(self, codes: str) -> str:
        return each_code(f"{literal(self.options.to_list())}[code + 1]", codes)

    def parse(self, value: Any, cell: int) -> Any:
        if isinstance(value, Hashable) and value in self.index:
            return self.array[self.index[value]]
        if str(value) not in self.spelled:
            raise unknown("option", value, self.spelled)
        return self.array[self.spelled[str(value)]]

    @cached_property
    def spelled(self) -> dict[str, int]:
        """A column that holds only "1" of the options "1" and "A" is read as numbers, and a date may be in quotes."""
        return {str(option): code for option, code in self.index.items()}

    def codes(self, values: Array) -> Ints:
        return np.array([self.index[value] for value in values.tolist()], np.int64)
