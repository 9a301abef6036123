"""Reads back what a search needs to go on from an earlier one."""

import io
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.history.reader import History
from tabga.search.engine.cache import REACH
from tabga.search.engine.loop import Loop
from tabga.table import Table
from tabga.variables.genomes import from_bytes


@dataclass
class Saved:
    search: str
    first_run: int
    parcels: int
    options: dict[str, Any]
    state: bytes
    started: datetime
    stop_reasons: list[str | None]


def find(history: History, problem: dict[str, Any], run_id: int | None) -> Saved | None:
    """The search that holds a run, or else the latest of this problem. A changed problem is refused."""
    if run_id is not None:
        history.run(run_id)
    found = history.records(
        "select search, first_run, parcels, options, state, started, fingerprint, "
        "(select list(distinct stop_reason) from tabga_store.runs as r where r.search = s.search) as stop_reasons "
        "from tabga_store.searches as s join tabga_store.runs using (search) "
        "join tabga_store.problems using (problem_schema) "
        "where coalesce(run_id = $1, runs.problem = $2 or problem_schema = $3) "
        "order by runs.problem = $2 desc, run_id desc limit 1",
        [run_id, problem["name"], problem["schema"]],
    )
    if not found:
        return None
    (saved,) = found
    if changed := changes(json.loads(saved.pop("fingerprint")), problem["fingerprint"]):
        raise TabgaError(
            f"Run {saved['first_run']} cannot be resumed, because of a change to {', '.join(changed)}. "
            "Undo the change, or leave out --resume to start a new run in the same file."
        )
    return Saved(**saved | {"options": json.loads(saved["options"])})


def changes(before: dict[str, str], after: dict[str, str]) -> list[str]:
    changed = [part for part in before | after if before.get(part) != after.get(part)]
    return [part for part in changed if not part.startswith("the order")] or changed


def restore(history: History, saved: Saved, loop: Loop) -> None:
    with np.load(io.BytesIO(saved.state), allow_pickle=False) as arrays:
        loop.restore(dict(arrays))
    own = f"run_id between {saved.first_run} and {saved.first_run + len(loop.context.seeds) - 1}"
    if loop.budget.cache:
        evaluations = stored(
            history,
            f"select run_id - {saved.first_run} as run, individual_id, genome, coalesce(fitness, 'nan') as fitness, "
            f"coalesce(e.violation, 'infinity') as violation, measures[:{len(loop.context.signs)}] as measures "
            f"from tabga_store.evaluations as e join tabga_store.runs using (run_id) "
            f"where {own} and individual_id > evaluations - {REACH}",
        )
        loop.budget.recall(evaluations)
    if front := stored(
        history,
        f"select run_id - {saved.first_run} as run, individual_id, genome, measures[:{len(loop.context.signs)}] as m "
        f"from tabga_store.evaluations semi join (select run_id, unnest(front) as individual_id from tabga_store.runs "
        f"where {own}) using (run_id, individual_id) order by run_id, individual_id",
    ):
        loop.leaders.recall(front.add(objectives=front["m"] * loop.context.signs))
    if (goal := loop.stops.goal) is not None and loop.stops.limits.target != saved.options["target"]:
        loop.stops.to_target[:] = 0
        for hit in history.records(
            "select run_id, min(individual_id) as id, min(generation) as generation from tabga_store.evaluations as e "
            f"join tabga_store.runs using (run_id) where {own} and e.violation = 0 and fitness * sign >= ? "
            "and samples is null group by run_id",
            [float(goal)],
        ):
            run = hit["run_id"] - saved.first_run
            loop.stops.to_target[run], loop.stops.target_generation[run] = hit["id"], hit["generation"]
    loop.stops.check()
    loop.choose()


def stored(history: History, query: str) -> Table:
    frame = pl.DataFrame(history.connection.sql(query))
    if frame.is_empty():
        return Table()
    table = Table()
    for column in frame:
        if column.dtype == pl.Binary:
            table[column.name] = from_bytes(np.frombuffer(b"".join(column), np.uint8).reshape(frame.height, -1))
        elif column.dtype != pl.List:
            table[column.name] = column.to_numpy().astype(np.int64 if column.dtype.is_integer() else float)
        elif not column.has_nulls():
            table[column.name] = column.explode().to_numpy().reshape(frame.height, -1)
    return table
