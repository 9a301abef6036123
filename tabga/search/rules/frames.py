"""What the rules are made of: tables as polars frames, and the steps that the polars rules share.

`DataFrame.select`, `filter` and `sort` each plan a query, which takes 30 to 200 µs: as long as the rest of a small
generation. Working on a frame's columns directly takes 1 to 3 µs a column.
"""

import numpy as np
import polars as pl

from tabga.search.engine.ranking import beats
from tabga.table import Array, Table


class FrameBuffer:
    """Shows one table after another as a frame, each of which holds good until the next.

    Making a frame takes longer than running a rule, so the last one is refilled through the arrays that it views.
    """

    def __init__(self) -> None:
        self.frame, self.height = pl.DataFrame(), 0
        self.arrays: dict[str, Array] = {}
        self.names: set[str] = set()

    def __call__(self, height: int, columns: dict[str, Array]) -> pl.DataFrame:
        if height > self.height or columns.keys() != self.names:
            self.allocate(height, columns)
        for name, array in self.arrays.items():
            array[:height] = columns[name]
        frame = self.frame if height == self.height else self.frame.slice(0, height)
        if len(self.arrays) == len(columns):
            return frame
        return frame.hstack([pl.Series(name, column) for name, column in columns.items() if name not in self.arrays])

    def allocate(self, height: int, columns: dict[str, Array]) -> None:
        """Keep the arrays whose memory polars shares. It copies others, such as text and booleans."""
        arrays = Table({name: np.zeros_like(column) for name, column in columns.items()})
        frame = arrays.frame()
        self.arrays = {name: array for name, array in arrays.items() if np.shares_memory(frame[name].to_numpy(), array)}
        self.frame, self.height, self.names = frame.select(*self.arrays), height, set(columns)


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
    return challengers["score"] > holders["score"]


def slots_from(condition: pl.Series, then: pl.DataFrame, otherwise: pl.DataFrame) -> pl.Series:
    """Each row's slot: from the first frame where the condition holds, and from the second where it does not."""
    return then["slot"].zip_with(condition, otherwise["slot"])
