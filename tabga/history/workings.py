"""Keeps each answer's derived tables and parts as plain rows, so that no reader ever runs the user's SQL."""

import json
import time
from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from tabga.database import Connection, identifier, literal
from tabga.errors import TabgaError
from tabga.scoring.queries.catalog import registered
from tabga.scoring.queries.syntax import PREFIX
from tabga.scoring.queries.workings import Workings
from tabga.variables.space import Space, Values

ROWS_PREFIX, RUN_COLUMN, PLACE_COLUMN = f"{PREFIX}rows_", f"{PREFIX}run", f"{PREFIX}place"
OWN_COMMENTS = {RUN_COLUMN: "The run whose answer the row is of.", PLACE_COLUMN: "The row's place, from 0."}
FREE_SECONDS, TIME_SHARE = 0.5, 0.05
"""The most that goes to answers that the search may yet beat: that long, and that share of its time."""


class Bookkeeper:
    """Works out the answers that have changed since they were last stored."""

    def __init__(self, workings: Workings, space: Space, tables: Collection[str]) -> None:
        """`tables` are those that the problem's schema has a place for."""
        self.workings, self.space = workings, space
        self.tables = {name: table for name, table in workings.tables.items() if name in tables}
        self.stored: dict[int, tuple[int, bytes] | None] = {}
        self.began, self.seconds = time.monotonic(), 0.0

    @property
    def has_work(self) -> bool:
        return bool(self.tables or self.workings.parts)

    def blanks(self) -> dict[str, pl.DataFrame]:
        return {ROWS_PREFIX + name: with_run_and_place(table.blank, 0) for name, table in self.tables.items()}

    def rows(self, runs: Mapping[str, Any], is_thorough: bool) -> dict[str, pl.DataFrame]:
        """For a parcel, from a snapshot's runs. An answer that there is no time for only withdraws the one before."""
        entries, frames = [], {name: [blank] for name, blank in self.blanks().items()}
        for run, (individual, genome) in enumerate(zip(runs["individual_id"], runs["genome"], strict=True)):
            answer = int(individual), genome.tobytes()
            if not (self.has_work and individual) or self.stored.get(run) == answer:
                continue
            workings = self.stored[run] = None
            if is_thorough or self.seconds <= FREE_SECONDS + TIME_SHARE * (time.monotonic() - self.began):
                start = time.thread_time()
                workings = self.work_out(self.space.decode(genome[None]), run, frames)
                self.stored[run] = answer
                self.seconds += time.thread_time() - start
            entries.append((run, answer[0], workings))
        if not entries:
            return {}
        schema = {"run": pl.Int32, "individual_id": pl.Int32, "workings": pl.String}
        tables = {name: pl.concat(each) for name, each in frames.items()}
        return {"workings": pl.DataFrame(entries, schema, orient="row"), **tables}

    def work_out(self, values: Values, run: int, frames: dict[str, list[pl.DataFrame]]) -> str:
        """Add to the frames, and give the rest as JSON."""
        tables: dict[str, dict[str, Any]] = {}
        for name, table in self.tables.items():
            tables[name] = {"chosen": table.chosen, "error": None}
            try:
                frames[ROWS_PREFIX + name].append(with_run_and_place(self.workings.table(name, values), run))
            except TabgaError as error:
                tables[name]["error"] = str(error)
        parts = {name: self.workings.amounts(name, values) for name in self.workings.parts}
        return json.dumps({"parts": parts, "tables": tables})


def with_run_and_place(frame: pl.DataFrame, run: int) -> pl.DataFrame:
    return frame.with_row_index(PLACE_COLUMN).with_columns(pl.lit(run, pl.Int32).alias(RUN_COLUMN))


def derived_view(schema: str, name: str, run: str) -> str:
    """`run` is SQL for the run's id."""
    return (
        f"select * exclude ({RUN_COLUMN}, {PLACE_COLUMN}) from {identifier(schema)}.{identifier(ROWS_PREFIX + name)} "
        f"where {RUN_COLUMN} = {run} order by {PLACE_COLUMN}"
    )


def replace_workings(connection: Connection, schema: str, first_run: int, rows: Mapping[str, pl.DataFrame]) -> None:
    """Withdraw what a parcel's runs had, and add its derived tables."""
    runs = literal((rows["workings"]["run"] + first_run).to_list())
    connection.execute(f"delete from tabga_store.workings where run_id in {runs}")
    for name in [name for name in rows if name.startswith(ROWS_PREFIX)]:
        table = f"{identifier(schema)}.{identifier(name)}"
        connection.execute(f"delete from {table} where {RUN_COLUMN} in {runs}")
        with registered(connection, rows[name].with_columns(pl.col(RUN_COLUMN) + first_run)) as frame:
            connection.execute(f"insert into {table} by name from {frame}")
