"""What the polars rules are made of.

`DataFrame.select`, `filter` and `gather` each plan a query and wake polars' threads, which takes 30 to 200 µs: as long
as the rest of a small generation. Working on a frame's columns directly takes 1 to 3 µs a column.
"""

from functools import lru_cache

import numpy as np
import polars as pl

from tabga.search.engine.ranking import beats
from tabga.table import Array, Floats


def frame_of(columns: list[pl.Series]) -> pl.DataFrame:
    frame = columns[0].to_frame()
    return frame.hstack(columns[1:], in_place=True) if len(columns) > 1 else frame


@lru_cache(maxsize=16)
def slot_column(height: int) -> pl.Series:
    """The numbers of a table's rows. A rule names the rows that it picks by their slots."""
    return pl.Series("slot", np.arange(height, dtype=np.int32))


def merit_frame(score: Floats, violation: Floats, **extra: Array) -> pl.DataFrame:
    """Individuals for `is_better`. If all are feasible they get no `violation`, which saves half of a rule's time."""
    if np.count_nonzero(violation):
        extra["violation"] = violation
    columns = [pl.Series(name, column) for name, column in extra.items()]
    return frame_of([slot_column(len(score)), pl.Series("score", score), *columns])


def is_better(challengers: pl.DataFrame, holders: pl.DataFrame) -> pl.Series:
    if "violation" in challengers.columns:
        return beats(challengers, holders)
    return challengers.get_column("score") > holders.get_column("score")


def slots_from(condition: pl.Series, then: pl.DataFrame, otherwise: pl.DataFrame) -> pl.DataFrame:
    """Each row's slot: from the first frame where the condition holds, and from the second where it does not."""
    return then.get_column("slot").zip_with(condition, otherwise.get_column("slot")).to_frame()


def rows_at(frame: pl.DataFrame, rows: Array) -> pl.DataFrame:
    indexes = pl.Series(rows.astype(np.uint32, copy=False))
    return frame_of([column[indexes] for column in frame.get_columns()])


def rows_where(frame: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    return frame_of([column.filter(wanted) for column in frame.get_columns()])


def halves(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    half = frame.height // 2
    return frame.slice(0, half), frame.slice(half, half)
