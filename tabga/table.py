"""The table that the search passes around: named numpy columns, which cost nothing to build or read."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]


class Table(dict[str, Array]):
    """Columns of one height. A column may have a second axis, as `genome` has."""

    @property
    def height(self) -> int:
        for column in self.values():
            return len(column)
        return 0

    def take(self, rows: Array) -> "Table":
        return Table({name: column.take(rows, axis=0) for name, column in self.items()})

    def filter(self, keep: Mask) -> "Table":
        """The rows to keep; the table itself if that is all of them."""
        rows = keep.nonzero()[0]
        return self if len(rows) == len(keep) else self.take(rows)

    def split(self, count: int) -> tuple["Table", "Table"]:
        """The first rows, and the rest."""
        if count == self.height:
            return self, Table()
        return self.take(np.arange(count)), self.take(np.arange(count, self.height))

    def select(self, *names: str) -> "Table":
        return Table({name: self[name] for name in names})

    def add(self, **columns: Array) -> "Table":
        return Table(self, **columns)

    def sort(self, name: str) -> "Table":
        return self.take(np.argsort(self[name], kind="stable"))

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame([pl.Series(name, column) for name, column in self.items()])


def concat(tables: Sequence[Table], names: Sequence[str] = ()) -> Table:
    """The rows of all the tables, with the columns of the first that has any rows, or at least the named ones."""
    filled = [table for table in tables if table and table.height] or tables[:1]
    if len(filled) == 1:
        return filled[0]
    return Table({name: np.concatenate([table[name] for table in filled]) for name in names or filled[0]})


def aligned(tables: Sequence[Table]) -> list[Table]:
    """The tables, each with zeros in the columns that only others have."""
    columns = {name: column for table in tables for name, column in table.items()}
    return [
        Table({name: np.zeros((table.height, *each.shape[1:]), each.dtype) for name, each in columns.items()} | table)
        for table in tables
    ]


@lru_cache(maxsize=32, typed=True)
def constant(count: int, value: float | None) -> Array:
    """A column of one value. It is shared, so it cannot be written."""
    column = np.full(count, value)
    column.flags.writeable = False
    return column


def places(groups: Ints, first: int = 0) -> Ints:
    """Each row's place within its stretch of a sorted column, counted from `first`."""
    numbers = np.arange(first, first + len(groups))
    if len(groups) == 0 or groups.item(0) == groups.item(-1):
        return numbers
    sizes = np.bincount(groups)
    earlier: Ints = (sizes.cumsum() - sizes)[groups]
    return numbers - earlier


def sizes_of(groups: Ints, count: int) -> Ints:
    """How many rows each of `count` groups has."""
    return constant(1, len(groups)) if count == 1 else np.bincount(groups, minlength=count)


def starts(groups: Ints) -> Ints:
    """The first row of each stretch of equal values."""
    if len(groups) == 0:
        return np.zeros(0, np.int64)
    return np.concatenate(([0], (groups[1:] != groups[:-1]).nonzero()[0] + 1))


def stretches(groups: Ints, of: Ints) -> tuple[Ints, Ints]:
    """The first row and the number of rows, in a sorted column, of each of some groups."""
    if len(groups) and groups.item(0) == groups.item(-1):
        return constant(len(of), 0), constant(len(of), len(groups))
    sizes = np.bincount(groups)
    return (np.add.accumulate(sizes) - sizes).take(of), sizes.take(of)
