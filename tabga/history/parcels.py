"""A parcel is one flush of a search: new rows and the state to resume from, committed together or not at all.

If the file is held, parcels wait beside it, and whoever can next write delivers them in order.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from tabga.atomic import atomic_write
from tabga.database import Connection, Stream, identifier, literal
from tabga.errors import TabgaError
from tabga.history import layout, problems
from tabga.history.file import beside, siblings
from tabga.history.integrity import MISREADINGS, first_line, store_fault
from tabga.history.workings import ROWS_PREFIX, replace_workings

WRITE_FAILURES = duckdb.IOException, duckdb.TransactionException, duckdb.FatalException
"""How DuckDB reports a full or failing disk."""


@dataclass
class Parcel:
    search: str
    number: int
    """Its place, from 1, among the parcels of its search."""
    header: dict[str, Any]
    """`options`; in the first parcel `problem`; in the first after a resume, `resumed` and `kept`."""
    state: bytes
    rows: dict[str, pl.DataFrame]
    """By table of the store, with `run` counted from 0 in place of `run_id`; and the answers' derived tables."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    def deliver(self, connection: Connection) -> int | None:
        """Add it if it is the next of its search. Gives the first run's id, or None if it came too early.

        The caller holds a transaction.
        """
        own = f"search = {literal(self.search)}"
        known = connection.execute(
            "select first_run, parcels, problem_schema from tabga_store.searches "
            f"join tabga_store.runs using (search) where {own} limit 1"
        ).fetchone()
        first_run, delivered, schema = known or (None, 0, None)
        if self.number != delivered + 1:
            return first_run if self.number <= delivered else None
        first_run, schema = (int(first_run), schema) if first_run else self.register(connection)
        connection.execute(f"delete from tabga_store.runs where {own}; delete from tabga_store.searches where {own}")
        if self.header.get("resumed"):
            self.withdraw(connection, first_run)
        runs = self.rows["runs"].with_columns(problem_schema=pl.lit(schema))
        if "workings" in self.rows:
            replace_workings(connection, schema, first_run, self.rows)
        stored = {table: frame for table, frame in self.rows.items() if not table.startswith(ROWS_PREFIX)}
        for table, frame in (stored | {"runs": runs}).items():
            connection.register("tabga_rows", Stream(frame))
            connection.execute(
                f"insert into tabga_store.{identifier(table)} by name "
                f"select * exclude (run), run + {first_run} as run_id from tabga_rows"
            )
        search = [self.search, first_run, runs.height, self.number, json.dumps(self.header["options"])]
        connection.execute("insert into tabga_store.searches values (?, ?, ?, ?, ?, ?)", [*search, self.state])
        return first_run

    def withdraw(self, connection: Connection, first_run: int) -> None:
        """Delete the rows that were provisional: those of a half-told batch, and of a generation that was cut short."""
        runs = f"run_id between {first_run} and {first_run + self.rows['runs'].height - 1}"
        kept, own = self.header.get("kept", {}), f"(?::bigint[])[run_id - {first_run} + 1]"
        connection.execute(f"delete from tabga_store.limits where {runs}")
        for table in ("evaluations", "details"):
            surplus = f"individual_id > {own}"
            connection.execute(f"delete from tabga_store.{table} where {runs} and {surplus}", [kept.get("evaluations")])
        for table in ("members", "generations"):
            stale = f"is_partial and generation >= coalesce({own}, 0)"
            connection.execute(f"delete from tabga_store.{table} where {runs} and {stale}", [kept.get("generations")])

    def register(self, connection: Connection) -> tuple[int, str]:
        """Add the problem. Gives the first run's id and the problem's schema, known only now that the file is ours."""
        is_shown = "serves" not in self.rows["runs"]
        schema = problems.install(connection, self.header["problem"], self.tables, is_shown)
        ((last,),) = connection.execute("select coalesce(max(run_id), 0) from tabga_store.runs").fetchall()
        shown, wheel = layout.stored_wheels(connection), self.rows["runs"]["wheel"][0]
        if wheel not in shown:
            layout.show_wheels(connection, shown | {wheel} if last else {wheel})
        return int(last) + 1, schema

    def spill(self, path: Path) -> None:
        target = beside(path, f"{self.search}.{self.number:09}.parcel")
        with atomic_write(target, beside(path, f"{self.search}.new")) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("format", str(layout.FORMAT_VERSION))
            archive.writestr("header", json.dumps([self.search, self.number, self.header, list(self.tables)]))
            archive.writestr("state", self.state)
            tables = {f"tables/{index}": frame for index, frame in enumerate(self.tables.values())}
            for name, frame in ({f"rows/{name}": frame for name, frame in self.rows.items()} | tables).items():
                archive.writestr(name, frame.write_ipc(None, compression="lz4").getvalue())

    @classmethod
    def load(cls, file: Path) -> "Parcel":
        with zipfile.ZipFile(file) as archive:
            search, number, header, names = json.loads(archive.read("header"))
            stored = [name for name in archive.namelist() if name.startswith("rows/")]
            rows = {name.removeprefix("rows/"): pl.read_ipc(archive.read(name)) for name in stored}
            tables = {name: pl.read_ipc(archive.read(f"tables/{index}")) for index, name in enumerate(names)}
            return cls(search, number, header, archive.read("state"), rows, tables)


def waiting(path: Path, search: str = r"\w+") -> list[Path]:
    return siblings(path, rf"\.{search}\.\d+\.parcel")


@contextmanager
def unpacking(file: Path) -> Iterator[None]:
    """Blame a parcel that cannot be used. One that is gone has been delivered by another process."""
    try:
        with suppress(FileNotFoundError):
            yield
    except WRITE_FAILURES:
        raise
    except (*MISREADINGS, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise TabgaError(
            f"{file} is damaged or was altered, or does not fit its history ({first_line(error)}). "
            "Copy it again, or delete it and let --resume make its rows anew."
        ) from error


def latest_format(files: list[Path]) -> int:
    """The latest format that these parcels were written for. Those of format 1 do not say."""
    formats = [1]
    for file in files:
        with unpacking(file), zipfile.ZipFile(file) as archive:
            formats += [int(archive.read("format"))] if "format" in archive.namelist() else []
    return max(formats)


def deliver_waiting(connection: Connection, path: Path, files: list[Path]) -> list[Path]:
    """Deliver parcels into the history at `path`, each whole or not at all. Gives those that it now holds."""
    if (version := latest_format(files)) > layout.FORMAT_VERSION:
        raise TabgaError(f"Rows of format {version} wait beside {path.name}, which this tabga cannot read. Upgrade it.")
    delivered = []
    for file in files:
        with unpacking(file):
            parcel = Parcel.load(file)
            connection.execute("begin")
            if parcel.deliver(connection):
                delivered.append(file)
            if fault := store_fault(connection):
                raise ValueError(fault)
            connection.execute("commit")
    return delivered


def move_in(connection: Connection, path: Path) -> None:
    """Deliver the parcels that wait beside the file, and remove them."""
    for file in deliver_waiting(connection, path, waiting(path)):
        file.unlink(missing_ok=True)
