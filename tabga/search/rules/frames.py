"""What the rules are made of: tables as polars frames, and the steps that the polars rules share.

`DataFrame.select`, `filter` and `sort` each plan a query, which takes 30 to 200 µs: as long as the rest of a small
generation. Working on a frame's columns directly takes 1 to 3 µs a column.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from tabga.search.engine.ranking import beats
from tabga.table import Array, Table


class SharedFrame(NamedTuple):
    """A frame, and the arrays whose memory it shares."""

    frame: pl.DataFrame
    arrays: dict[str, Array]
    height: int


def shared_frame(columns: dict[str, Array]) -> SharedFrame:
    """Of the columns that polars does not copy, as it does text and booleans."""
    table = Table({name: np.zeros_like(column) for name, column in columns.items()})
    shared = [each for each in table.frame().get_columns() if np.shares_memory(each.to_numpy(), table[each.name])]
    return SharedFrame(pl.DataFrame(shared), {each.name: table[each.name] for each in shared}, table.height)


class FrameBuffer:
    """Shows one table after another as a frame, each of which holds good until the next.

    Making a frame takes longer than running a rule, so the last one with the same columns is refilled.
    """

    def __init__(self) -> None:
        self.frames: dict[tuple[str, ...], SharedFrame] = {}

    def __call__(self, height: int, columns: dict[str, Array]) -> pl.DataFrame:
        shared = self.frames.get(names := tuple(columns))
        if shared is None or shared.height < height:
            shared = self.frames[names] = shared_frame(columns)
        frame, arrays, room = shared
        for name in arrays:
            arrays[name][:height] = columns[name]
        if height < room:
            frame = frame.slice(0, height)
        if len(arrays) < len(names):
            frame = frame.hstack([pl.Series(name, columns[name]) for name in names if name not in arrays])
        return frame


def in_order(first: pl.Series, *others: pl.Series) -> pl.DataFrame:
    """A frame of those columns, sorted by the first, then by the second, and so on."""
    rows = first.to_frame().hstack(list(others)).to_struct()
    return rows.sort(multithreaded=False).struct.unnest()


def merit_names(*tables: Table) -> tuple[str, ...]:
    """The columns for `is_better`. If all are feasible it needs no `violation`, which saves half of a rule's time."""
    for table in tables:
        if np.count_nonzero(table["violation"]):
            return "score", "violation"
    return ("score",)


def is_better(challengers: pl.DataFrame, holders: pl.DataFrame) -> pl.Series:
    if "violation" in challengers.columns:
        return beats(challengers, holders)
    return challengers.get_column("score") > holders.get_column("score")


def slots_from(condition: pl.Series, then: pl.DataFrame, otherwise: pl.DataFrame) -> pl.Series:
    """Each row's slot: from the first frame where the condition holds, and from the second where it does not."""
    return then.get_column("slot").zip_with(condition, otherwise.get_column("slot"))
