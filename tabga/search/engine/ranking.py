"""The order of merit: less violation comes first, and then the higher score."""

from typing import Any, overload

import numpy as np
import polars as pl

from tabga.table import Ints, Mask, Table


@overload
def beats(challengers: Table, holders: Table) -> Mask: ...
@overload
def beats(challengers: pl.DataFrame, holders: pl.DataFrame) -> pl.Series: ...
def beats(challengers: Table | pl.DataFrame, holders: Table | pl.DataFrame) -> Any:
    """Whether each challenger is better than the holder in its row, or than the only one."""
    own, other = challengers["violation"], holders["violation"]
    return (own < other) | ((own == other) & (challengers["score"] > holders["score"]))


def best_first(table: Table, *sets: str) -> Ints:
    """The rows in order of those columns, by default `group`, and then of merit; equals keep their order."""
    return np.lexsort((-table["score"], table["violation"], *(table[name] for name in reversed(sets or ["group"]))))


def best_row(table: Table) -> int:
    """The earliest row that no other beats."""
    return int(best_first(table.add(group=np.zeros(table.height)))[0])


def ranked(table: Table) -> Table:
    return table.take(best_first(table))


def unfailed(table: Table) -> Table:
    return table.filter(table["violation"] < np.inf)
