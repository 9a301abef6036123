"""A file may come from anyone, so it is checked before its values are trusted."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from traceback import extract_tb

import duckdb
import polars as pl

from tabga.database import Connection, connect, script
from tabga.errors import TabgaError
from tabga.history import layout
from tabga.history.glossary import TABLE_COMMENTS
from tabga.search.rules.runner import WHEELS

PACKAGE = Path(__file__).parents[1]
DESCRIPTION_KEYS = ["path", "objectives", "constraints", "tolerances", "outputs", "measures", "variables", "tables"]
"""What the description of a problem has in every format."""
FIRST_FORMATS = {"details": 2, "workings": 2}
"""The tables that format 1 lacks, and the format that added each."""
MISREADINGS = (
    duckdb.Error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)
"""How code fails on a stored value that is missing, or of another shape than was written."""


def damaged(path: Path, fault: str) -> TabgaError:
    return TabgaError(f"{path} is damaged or was altered: {fault}. Get a sound copy of it, or name another file.")


def first_line(error: BaseException) -> str:
    line = str(error).partition("\n")[0].rstrip(".")
    return line if isinstance(error, duckdb.Error) else f"{type(error).__name__}: {line}"


@contextmanager
def distrusting(path: Path) -> Iterator[None]:
    """DuckDB's errors are the file's. Python's may as well be tabga's own, so the message says where they arose."""
    try:
        yield
    except duckdb.Error as error:
        raise damaged(path, f"tabga cannot make sense of it ({first_line(error)})") from error
    except MISREADINGS as error:
        places = [place for place in extract_tb(error.__traceback__) if PACKAGE in Path(place.filename).parents]
        place = f"{Path(places[-1].filename).relative_to(PACKAGE).as_posix()} line {places[-1].lineno}"
        raise TabgaError(
            f"tabga failed on {path} ({first_line(error)}, in {place}). If the file is damaged or was altered, "
            "get a sound copy of it. If not, this is a bug in tabga: please report this message."
        ) from error


def check_format(connection: Connection, path: Path) -> None:
    try:
        version = layout.stored_format(connection)
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        version = None
    if type(version) is not int or version < 1:
        raise TabgaError(f"{path} is not a tabga file, so it is left as it is. Name another file.")
    if version > layout.FORMAT_VERSION:
        raise TabgaError(f"{path} has format {version}, and this tabga reads {layout.FORMAT_VERSION}. Upgrade tabga.")


def store_fault(connection: Connection) -> str | None:
    """What is wrong with the store, if anything. Its numbers go into queries, and its names into paths."""
    if missing := format_columns(layout.stored_format(connection)) - store_columns(connection):
        table, column, kind = min(missing)
        return f"tabga_store.{table} has no column {column} of type {kind}"
    known = {"wheels": WHEELS, "description": DESCRIPTION_KEYS}
    faults = connection.execute(script("history/faults"), known).fetchall()
    return faults[0][0] if faults else None


@cache
def format_columns(version: int) -> set[tuple[str, str, str]]:
    with closing(connect(threads=1)) as connection:
        layout.create_store(connection, version)
        return store_columns(connection)


def store_columns(connection: Connection) -> set[tuple[str, str, str]]:
    version = layout.stored_format(connection)
    tables = [table for table in TABLE_COMMENTS if FIRST_FORMATS.get(table, 1) <= version]
    relations = {table: connection.sql(f"from tabga_store.{table}") for table in tables}
    return {
        (table, column, str(kind))
        for table, relation in relations.items()
        for column, kind in zip(relation.columns, relation.types, strict=True)
    }
