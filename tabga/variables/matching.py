"""Finds the rows of today's table in an earlier one, which may have other rows, another order or other figures."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import polars as pl

from tabga.inputs.source import fold_name
from tabga.table import Ints
from tabga.variables.row_keys import outline

NEW_ROW = -1


def earlier_rows(frame: pl.DataFrame, earlier: pl.DataFrame) -> Ints:
    """For each row, its index in the earlier table, or NEW_ROW.

    Without a key, rows go by their text and then by position, since numbers may be mere figures.
    """
    if not (pairs := shared_columns(frame, earlier)):
        return rows_by(frame, earlier, [])
    frame, earlier = (pl.DataFrame(list(side)) for side in zip(*pairs, strict=True))
    text = [cells.name for cells in frame if cells.dtype == pl.String]
    best, merit = None, (0, False)
    for columns in possible_keys(frame, text):
        if columns and all(each.n_unique(columns) == each.height for each in (frame, earlier)):
            rows = rows_by(frame, earlier, columns)
            if (found := int(np.count_nonzero(rows != NEW_ROW))) == frame.height == earlier.height:
                return rows
            is_text = set(columns) <= set(text)  # Ids may have been numbered anew.
            if is_credible(frame.select(columns), found, earlier.height) and (found, is_text) > merit:
                best, merit = rows, (found, is_text)
    if best is not None:
        return best
    options = [rows_by(frame, earlier, columns) for columns in (text, text[:1])]
    return max(options, key=lambda rows: np.count_nonzero(rows != NEW_ROW))


def is_credible(key: pl.DataFrame, found: int, earlier_height: int) -> bool:
    """Whether some columns that find only some of the rows are a key all the same, and not figures that changed."""
    if any(dtype.is_float() for dtype in key.dtypes):
        return found == min(key.height, earlier_height)
    return not any(dtype.is_numeric() for dtype in key.dtypes) or 2 * found >= min(key.height, earlier_height)


def in_rows(values: list[Any], rows: Ints) -> list[Any]:
    """The earlier table's values beside today's rows. A new row has None."""
    return [None if row == NEW_ROW else values[row] for row in rows.tolist()]


def shared_columns(frame: pl.DataFrame, earlier: pl.DataFrame) -> list[tuple[pl.Series, pl.Series]]:
    """Those that both have. One that was read as text in only one of them is made text in both."""
    namesakes, pairs = {fold_name(cells.name): cells for cells in earlier if not cells.dtype.is_nested()}, []
    for cells in frame:
        if (other := namesakes.get(fold_name(cells.name))) is not None and not cells.dtype.is_nested():
            is_alike = cells.dtype == other.dtype or (cells.dtype.is_numeric() and other.dtype.is_numeric())
            other = other.alias(cells.name)
            pairs.append((cells, other) if is_alike else (outlines(cells), outlines(other)))
    return pairs


def outlines(cells: pl.Series) -> pl.Series:
    return pl.Series(cells.name, [outline(str(cell).removesuffix(" 00:00:00")) for cell in cells], pl.String)


def possible_keys(frame: pl.DataFrame, text: list[str]) -> Iterator[list[str]]:
    """The first columns, or else the text, or else all."""
    exact = [cells.name for cells in frame if not cells.dtype.is_float()]
    for size in range(1, len(exact) + 1):
        if frame.n_unique(exact[:size]) == frame.height:
            yield exact[:size]
            break
    yield from (text[:1], text, frame.columns)


def rows_by(frame: pl.DataFrame, earlier: pl.DataFrame, columns: list[str]) -> Ints:
    indexes = {key: row for row, key in enumerate(row_keys(earlier, columns))}
    return np.array([indexes.get(key, NEW_ROW) for key in row_keys(frame, columns)], np.int64)


def row_keys(frame: pl.DataFrame, columns: list[str]) -> list[tuple[Hashable, int]]:
    """Each row's values in those columns, and how many rows up to it have them."""
    seen: Counter[Hashable] = Counter()
    keys: list[tuple[Hashable, int]] = []
    for values in frame.select(columns).rows() if columns else [()] * frame.height:
        seen[values] += 1
        keys.append((values, seen[values]))
    return keys
