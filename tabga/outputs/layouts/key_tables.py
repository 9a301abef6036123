"""The user's tables that list keys, such as their nurses or their months. They give the order, and maybe a name."""

from typing import NamedTuple

import polars as pl

from tabga.database import identifier
from tabga.history.answers import Run
from tabga.history.reader import History
from tabga.outputs.layouts.natural import is_time

MOST_KEYS = 10_000
"""A longer table is not read."""


class KeyTable(NamedTuple):
    keys: list[str]
    aliases: dict[str, str]
    """From a column such as `name` or `weekday`."""


def key_tables(history: History, run: Run) -> dict[str, KeyTable]:
    """Each table whose first column tells its rows apart, by that column's name in lower case."""
    found: dict[str, KeyTable] = {}
    for table in run["description"]["tables"].values():
        stored = history.connection.sql(f"from {identifier(run['problem_schema'])}.{identifier(table['stored'])}")
        key, *others = stored.columns
        texts = [name for name, kind in zip(others, stored.types[1:], strict=True) if kind.id == "varchar"]
        columns = ", ".join(f"{identifier(name)}::varchar as {identifier(name)}" for name in (key, *texts))
        keys, *rest = history.query(stored.project(columns).limit(MOST_KEYS + 1).sql_query()).drop_nulls(key)
        if len(keys) <= MOST_KEYS and keys.is_unique().all():
            names = next((cells for cells in rest if is_name(cells)), keys.clear())
            found.setdefault(key.lower(), KeyTable(keys.to_list(), dict(zip(keys, names, strict=False))))
    return found


def is_name(cells: pl.Series) -> bool:
    return cells.n_unique() > 1 and (cells.name.lower().endswith("name") or is_time(cells))
