"""A sweep in the file: a run for each combination of some parameters' values, and the views that show them together."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tabga.database import identifier, script
from tabga.errors import log
from tabga.history import file, layout
from tabga.history.reader import History
from tabga.history.store import WRITE_WAIT_SECONDS

TOGETHER = "The rows of every run of the latest sweep."


@dataclass(frozen=True)
class StoredSweep:
    key: str
    lists: dict[str, list[Any]]
    """The values of each parameter that varies, as JSON has them."""
    runs: list[dict[str, Any]]
    """Each one's `run_id`, `parameters` and `has_answer`, best first."""

    @classmethod
    def find(
        cls, history: History, *, key: str | None = None, run_id: int | None = None, problem: str | None = None
    ) -> Self | None:
        """The latest sweep that has whichever of these is given."""
        if not (runs := history.records(script("history/sweep"), [key, run_id, problem])):
            return None
        mark = json.loads(max(runs, key=lambda run: run["updated"])["sweep"])  # A resume may have had more values.
        return cls(mark["key"], mark["lists"], [run | {"parameters": json.loads(run["parameters"])} for run in runs])

    def run_at(self, scenario: Mapping[str, Any]) -> dict[str, Any] | None:
        """The best run that had these values."""
        return next((run for run in self.runs if scenario.items() <= run["parameters"].items()), None)


def forerunners(lists: Mapping[str, Sequence[Any]], place: int) -> Iterator[int]:
    """The places of the scenarios that lead to this one, from its neighbour back. Each step changes one value."""
    sizes = [len(values) for values in lists.values()]
    for axis in reversed(range(len(sizes))):
        stride = math.prod(sizes[axis + 1 :])
        while place // stride % sizes[axis]:
            place -= stride
            yield place


def show_together(path: Path, views: Mapping[str, Sequence[str]]) -> None:
    """Make each view the union of its queries. It is done once a sweep, since DuckDB binds every one of them."""
    try:
        with file.attached(path, True, WRITE_WAIT_SECONDS) as connection:
            connection.execute("begin")
            earlier = "select view_name from duckdb_views() where schema_name = 'main' and comment = ?"
            for (name,) in connection.execute(earlier, [TOGETHER]).fetchall():
                connection.execute(f"drop view main.{identifier(name)}")
            taken = layout.saved_tables(connection)
            for name in (name for name in views if name.lower() not in taken):
                union = " union all by name ".join(f"({query}\n)" for query in views[name])
                layout.create_view(connection, f"main.{identifier(name)}", f"-- {TOGETHER}\n{union}")
            connection.execute("commit")
    except file.Held:
        log.warning(f"{path.name} is held, so its views show the last run alone. Close it there, and add --resume.")
