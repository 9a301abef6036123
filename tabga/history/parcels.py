"""A parcel is one flush of a search: new rows and the state to resume from, committed together or not at all.

If the file is held, parcels wait beside it, and whoever can next write delivers them in order.
"""

import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from tabga.database import Connection, Stream, literal
from tabga.errors import TabgaError
from tabga.history import layout, problems
from tabga.history.file import beside, siblings, write_whole


@dataclass
class Parcel:
    search: str
    number: int
    """Its place, from 1, among the parcels of its search."""
    header: dict[str, Any]
    """`options`; in the first parcel `problem`; in the first after a resume, `resumed`."""
    state: bytes
    rows: dict[str, pl.DataFrame]
    """By table of the store, with `run` counted from 0 in place of `run_id`."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    def deliver(self, connection: Connection) -> int | None:
        """Commit it if it is the next of its search. Gives the first run's id, or None if it came too early."""
        own = f"search = {literal(self.search)}"
        known = connection.execute(f"select first_run, parcels from tabga_store.searches where {own}").fetchone()
        first_run, delivered = known or (None, 0)
        if self.number != delivered + 1:
            return first_run if self.number <= delivered else None
        connection.execute("begin")
        first_run = first_run or self.register(connection)
        runs = f"run_id between {first_run} and {first_run + self.rows['runs'].height - 1}"
        connection.execute(f"delete from tabga_store.runs where {own}; delete from tabga_store.searches where {own}")
        if self.header.get("resumed"):
            for table, stale in (("members", "is_partial"), ("generations", "is_partial"), ("limits", "true")):
                connection.execute(f"delete from tabga_store.{table} where {runs} and {stale}")
        for table, frame in self.rows.items():
            connection.register("tabga_rows", Stream(frame))
            connection.execute(
                f"insert into tabga_store.{table} by name "
                f"select * exclude (run), run + {first_run} as run_id from tabga_rows"
            )
        search = [self.search, first_run, self.rows["runs"].height, self.number, json.dumps(self.header["options"])]
        connection.execute("insert into tabga_store.searches values (?, ?, ?, ?, ?, ?)", [*search, self.state])
        connection.execute("commit")
        return first_run

    def register(self, connection: Connection) -> int:
        """Add the problem, and give the runs their ids, which is safe only now that the file is ours."""
        problems.install(connection, self.header["problem"], self.tables)
        ((last, wheels),) = connection.execute(
            "select coalesce(max(run_id), 0), coalesce(list(distinct wheel), ['roulette']) from tabga_store.runs"
        ).fetchall()
        if (wheel := self.rows["runs"]["wheel"][0]) not in wheels:
            layout.show_wheels(connection, sorted([*wheels, wheel]) if last else [wheel])
        return int(last) + 1

    def spill(self, path: Path) -> None:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("header", json.dumps([self.search, self.number, self.header, list(self.tables)]))
            archive.writestr("state", self.state)
            tables = {f"tables/{index}": frame for index, frame in enumerate(self.tables.values())}
            for name, frame in ({f"rows/{name}": frame for name, frame in self.rows.items()} | tables).items():
                archive.writestr(name, frame.write_ipc(None, compression="lz4").getvalue())
        target, draft = (beside(path, f"{self.search}.{end}") for end in (f"{self.number:09}.parcel", "new"))
        write_whole(target, draft, content.getvalue())

    @classmethod
    def load(cls, file: Path) -> "Parcel":
        with zipfile.ZipFile(file) as archive:
            search, number, header, names = json.loads(archive.read("header"))
            stored = [name for name in archive.namelist() if name.startswith("rows/")]
            rows = {name.removeprefix("rows/"): pl.read_ipc(archive.read(name)) for name in stored}
            tables = {name: pl.read_ipc(archive.read(f"tables/{index}")) for index, name in enumerate(names)}
            return cls(search, number, header, archive.read("state"), rows, tables)


def waiting(path: Path) -> list[Path]:
    return siblings(path, r"\.\w+\.\d+\.parcel")


def deliver_waiting(connection: Connection, path: Path, keep: bool = False) -> None:
    """Deliver the parcels beside `path` and remove them, unless the connection is only to a copy."""
    for file in waiting(path):
        try:
            parcel = Parcel.load(file)
        except FileNotFoundError:
            continue
        except zipfile.BadZipFile:
            raise TabgaError(
                f"{file} is damaged. Copy it again, or delete it and let --resume make its rows anew."
            ) from None
        if parcel.deliver(connection) and not keep:
            file.unlink()
