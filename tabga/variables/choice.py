"""`choice`: one of a list of values."""

import ast
import json
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.errors import TabgaError, unknown
from tabga.json_text import JsonText, canonical_json
from tabga.table import Array, Ints
from tabga.variables.base import Domain, Variable, each_code
from tabga.variables.cells import Cells


@dataclass(frozen=True)
class Choice(Variable):
    values: list[Any] | np.ndarray | pl.Series | None = None
    from_: str | None = None

    takes_text = True

    def offers(self, start: Any) -> bool:
        listed = self.values if isinstance(self.values, list | tuple) else ()
        return any(isinstance(each, list | tuple) and list(each) == list(start) for each in listed)

    def bind(self, cells: Cells) -> "Alternatives":
        if (self.values is None) == (self.from_ is None):
            raise TabgaError('a choice needs either values = [...] or from = "table.column".')
        given: Any = () if self.values is None else self.values
        values = [value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in given]
        kinds = {float if type(value) is int else type(value) for value in values}
        if len(kinds) > 1 or not all(issubclass(kind, str | Number | date | time) for kind in kinds):
            return JsonAlternatives(cells, values)
        options = pl.Series(values, strict=False) if self.from_ is None else self.column(self.from_, cells)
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

    def nearest(self, value: Any, cell: int) -> Any:
        with suppress(TabgaError):
            return self.parse(value, cell)
        return None

    def former(self, cells: Cells) -> list[Any]:
        """A start in which no value is an option is a mistake, such as a misspelt column."""
        given = cells.given_start()
        if all(value is None or self.nearest(value, 0) is None for value in given):
            cells.free_values(given, self.parse)
        return given

    @cached_property
    def spelled(self) -> dict[str, int]:
        """A column that holds only "1" of the options "1" and "A" is read as numbers, and a date may be in quotes."""
        return {str(option): code for option, code in self.index.items()}

    def codes(self, values: Array) -> Ints:
        return np.array([self.index[value] for value in values.tolist()], np.int64)


class JsonAlternatives(Alternatives):
    """Options of any JSON values. Python gets them as they were given, and SQL as text."""

    def __init__(self, cells: Cells, values: list[Any]) -> None:
        try:
            by_json = {canonical_json(value): value for value in values}
        except (TypeError, ValueError):
            fix = "Choose among names, and look the object up in your function"
            raise TabgaError(f"values must be all dates, or else JSON values, not {values}. {fix}.") from None
        texts = [value if isinstance(value, str) and value not in by_json else text for text, value in by_json.items()]
        super().__init__(cells, pl.Series(texts, dtype=pl.String))
        self.array[:] = [JsonText.of(text, value) for text, value in zip(texts, by_json.values(), strict=True)]
        self.by_json = dict(zip(by_json, self.array, strict=True))

    @property
    def description(self) -> dict[str, Any]:
        return {"options": {text: json.loads(spelled) for spelled, text in self.by_json.items()}}

    def parse(self, value: Any, cell: int) -> Any:
        """A file has it as text, in the spelling of JSON or of Python."""
        if isinstance(value, str) and value in self.index:
            return self.array[self.index[value]]
        for read in (
            lambda same: same,
            json.loads,
            ast.literal_eval,
            lambda real: int(real) if real % 1 == 0 else real,
        ):
            with suppress(TypeError, ValueError, SyntaxError, KeyError, RecursionError, MemoryError):
                return self.by_json[canonical_json(read(value))]
        raise unknown("option", value, self.index)
