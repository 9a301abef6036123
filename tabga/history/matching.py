"""Finds the rows of today's table in an earlier copy of it, which may be sorted otherwise or hold other figures."""

from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.inputs import InputTable
from tabga.table import Ints


def earlier_rows(table: InputTable, earlier: pl.DataFrame) -> Ints:
    """For each row, its index in the earlier table, by the key that tells most rows apart and that both agree on."""
    frame, best = table.frame, None
    text = text_columns(frame, earlier)
    most = frame.n_unique(text) - 1 if text else 0  # A key must tell apart at least the rows that the text does.
    for columns in possible_keys(frame, earlier):
        keys, indexes = row_keys(frame, columns), {key: row for row, key in enumerate(row_keys(earlier, columns))}
        distinct = len({values for values, _ in keys})
        if distinct > most and indexes.keys() == set(keys):
            best, most = np.array([indexes[key] for key in keys]), distinct
        if most == frame.height:
            break
    if best is None:
        raise TabgaError(row_difference(table, earlier))
    return best


def possible_keys(frame: pl.DataFrame, earlier: pl.DataFrame) -> Iterator[list[str]]:
    """The first columns, or else the text. Numbers may be mere figures, so a table without text may go by position."""
    shared = [column for column in frame if column.name in earlier and not column.dtype.is_nested()]
    exact = [column.name for column in shared if not column.dtype.is_float()]
    for size in range(1, len(exact) + 1):
        yield exact[:size]
        if frame.n_unique(exact[:size]) == frame.height:
            break
    text = text_columns(frame, earlier)
    yield text[:1]
    yield text
    yield [column.name for column in shared]


def text_columns(frame: pl.DataFrame, earlier: pl.DataFrame) -> list[str]:
    return [column.name for column in frame if column.name in earlier and column.dtype == pl.String]


def row_keys(frame: pl.DataFrame, columns: list[str]) -> list[tuple[Hashable, int]]:
    """Each row's values in those columns, and how many rows up to it have them."""
    seen: Counter[Hashable] = Counter()
    keys: list[tuple[Hashable, int]] = []
    for values in frame.select(columns).rows() if columns else [()] * frame.height:
        seen[values] += 1
        keys.append((values, seen[values]))
    return keys


def row_difference(table: InputTable, earlier: pl.DataFrame) -> str:
    for name in text_columns(table.frame, earlier):
        now, then = table.frame[name].to_list(), earlier[name].to_list()
        for verb, values, others in (("is new in", now, set(then)), ("is gone from", then, set(now))):
            if odd := [value for value in values if value not in others]:
                return f'{name} "{odd[0]}" {verb} the table {table.name}'
    return f"the {table.frame.height:,} rows of the table {table.name} are not the {earlier.height:,} that it had"
