"""Which columns of a table are the keys of a grid, and which of those runs across."""

import re
from itertools import combinations

import numpy as np
import polars as pl

from tabga.outputs.exhibit import Exhibit, key_columns
from tabga.outputs.layouts.natural import is_time
from tabga.table import Ints

LEAST_FILL, LEAST_REPEATS = 0.3, 1.5
"""Rows of the table for each cell of a grid, and for each value of a key. With fewer, a list reads better."""
EASY_COLUMNS, MOST_COLUMNS, MOST_ROWS = 14, 2000, 100_000
MOST_BACKGROUND = 2
KEY_COLUMNS = 8
"""Keys are looked for among this many of the first columns."""
ID_WORD = re.compile(r"(^|[\W_])(id|no|nr|row|index)$", re.I)


def grid_keys(table: Exhibit) -> list[str]:
    """A column that only numbers the rows gives way to the keys behind it."""
    if table.keys:
        return list(table.keys)
    given = given_columns(table)
    if len(key := key_columns(given)) == 1:
        if not ID_WORD.search(key[0]):
            return key
        given = without(given, key)
    return fullest_pair(given) or without_spare(given, key_columns(given))


def given_columns(table: Exhibit) -> pl.DataFrame:
    return without(table.frame, [*table.chosen, *table.fixed.values()])


def without(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """`drop` would take a name such as * for a pattern."""
    return pl.DataFrame([cells for cells in frame if cells.name not in names])


def fullest_pair(frame: pl.DataFrame) -> list[str]:
    """Two columns that tell the rows apart, and whose grid has the fewest gaps."""
    columns = [cells for cells in frame[:, :KEY_COLUMNS] if not (cells.dtype.is_float() or cells.dtype.is_nested())]
    counts = {cells.name: cells.n_unique() for cells in columns}
    sizes = {(first, second): counts[first] * counts[second] for first, second in combinations(counts, 2)}
    full = (
        list(pair) for pair in sorted(sizes, key=sizes.__getitem__) if LEAST_FILL <= frame.height / sizes[pair] <= 1
    )
    return next((pair for pair in full if frame[pair].is_unique().all()), [])


def without_spare(frame: pl.DataFrame, key: list[str]) -> list[str]:
    """A first column such as the week may follow from the others."""
    return key[1:] if len(key) > 2 and frame[key[1:]].is_unique().all() else key


def key_across(keys: list[pl.Series]) -> str:
    """Time runs across. Otherwise the last key does, unless it is long and another is shorter."""
    if times := [key for key in keys if is_time(key) and 1 < len(key) <= MOST_COLUMNS]:
        return times[-1].name
    return (keys[-1] if len(keys[-1]) <= EASY_COLUMNS else min(reversed(keys), key=len)).name


def makes_a_grid(rows: int, down: int, across: int) -> bool:
    is_full = rows >= max(LEAST_FILL * down * across, LEAST_REPEATS * max(down, across))
    return is_full and across <= MOST_COLUMNS and down <= MOST_ROWS


def other_name(table: Exhibit, key: str, keys: list[str]) -> list[pl.Series]:
    """A column of text that follows from one of the keys, and is its own or its weekday or month. One at most."""
    cells, given = table.frame[key], without(given_columns(table), keys)
    count = cells.n_unique()
    texts = (each for each in given if each.dtype == pl.String and pl.DataFrame([cells, each]).n_unique() == count)
    found = [each for each in texts if each.n_unique() == count or (is_time(each) and each.n_unique() > 1)]
    if not found and (aliases := table.aliases.get(key)):
        name = f"{ID_WORD.sub('', key)} name".strip()
        return [pl.Series(name, [aliases.get(str(cell)) for cell in cells], pl.String)]
    return found[:1]


def background(table: Exhibit, keys: list[str], *places: Ints) -> list[str]:
    """Given amounts that differ along both axes, as demand does. They go with results, but not with a lone variable."""
    if len(table.types) == 1:
        return []
    amounts = (cells for cells in without(given_columns(table), keys) if cells.dtype.is_numeric())
    counts = [(axis, len(np.unique(axis))) for axis in places]
    names = [
        cells.name
        for cells in amounts
        if all(pl.DataFrame({"axis": axis, "amount": cells}).n_unique() > count for axis, count in counts)
    ]
    return [name for name in names if not ID_WORD.search(name)][:MOST_BACKGROUND]


def as_choice(table: Exhibit) -> Exhibit:
    """A bool for each nurse, day and shift is a choice of shift, if nobody has two. Two short keys stay as they are."""
    if list(table.types.values()) != ["bool"] or len(keys := grid_keys(table)) < 2:
        return table
    (name,), frame = table.types, table.frame
    for key in sorted(keys, key=lambda key: (is_time(frame[key]), -keys.index(key))):
        rest = [other for other in keys if other != key]
        is_easy = len(keys) == 2 and (frame[key].n_unique() <= EASY_COLUMNS or is_time(frame[key]))
        if not is_easy and frame[name].any() and frame.filter(frame[name])[rest].is_unique().all():
            return picked(table, name, key, rest)
    return table


def picked(table: Exhibit, name: str, key: str, rest: list[str]) -> Exhibit:
    """A row for each value of the rest, with the key at which the bool is true, if it is at any."""
    frame, pins = table.frame, table.fixed.get(name)
    own = pl.DataFrame({"rest": frame[rest].to_struct(), "is_true": frame[name]}).with_row_index()
    own = own.with_columns(is_fixed=frame[pins].is_not_null() if pins else False)
    rows = own.group_by("rest", maintain_order=True).agg(
        first=pl.first("index"),
        true=pl.col("index").filter("is_true").first(),
        pin=pl.when(pl.all("is_fixed") | (pl.col("is_fixed") & pl.col("is_true")).any()).then(True),
    )
    kept = {cells.name: cells for each in rest for cells in (frame[each], *other_name(table, each, [*rest, key]))}
    frame = pl.DataFrame(kept)[rows["first"]].hstack([frame[key].gather(rows["true"]), rows["pin"].alias(name)])
    return table._replace(frame=frame, chosen=[key], keys=rest, types={key: "choice"}, fixed={key: name})
