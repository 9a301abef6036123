"""Rows as a table to read, or as exact CSV, JSON or Parquet. DuckDB spells every value, since it knows every type."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import IO, TypeAlias

import duckdb
import polars as pl

from tabga.database import Stream, connect, identifier
from tabga.errors import TabgaError
from tabga.outputs.text import grid

Rows: TypeAlias = duckdb.DuckDBPyRelation
TABLE_ROWS = 1000
FLOATS = {"float", "double"}
INTEGERS = {f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")}
NUMBERS = FLOATS | INTEGERS | {"decimal"}
NESTED = {"list", "array", "struct", "tuple", "map"}
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NEGATIVE = r"^-\d+(\.\d+)?([eE][+-]?\d+)?$"
STRING_OR_NAN = r'"((?:[^"\\]|\\.)*)"|(NaN|-?Infinity)'


def render(frame: pl.DataFrame, form: str) -> str:
    """A frame in one of the `FORMS`, with no line break at its end."""
    file = io.BytesIO()
    with rows_of(frame) as rows:
        FORMS[form](rows, file)
    return file.getvalue().decode().removesuffix("\n")


@contextmanager
def rows_of(frame: pl.DataFrame) -> Iterator[Rows]:
    with closing(connect(threads=1)) as connection:
        yield connection.register("frame", Stream(frame.cast({pl.Null: pl.String}))).sql("from frame").set_alias("rows")


def select(rows: Rows, template: Callable[[str], str]) -> Rows:
    """Each column put into the template for its type."""
    columns = enumerate(zip(rows.columns, rows.types, strict=True), 1)
    return rows.project(
        ", ".join(f"{template(kind.id).format(f'#{index}')} as {identifier(name)}" for index, (name, kind) in columns)
    )


def as_text(kind: str) -> str:
    return "to_json({})::varchar" if kind in NESTED else "{}::varchar"


def table(rows: Rows, limit: int = TABLE_ROWS, rest: str = "--format csv") -> str:
    """`rest` is what gives the rows past the limit."""
    found = select(rows, lambda kind: "{}" if kind in FLOATS else "{}::varchar").limit(limit + 1).fetchall()
    text = grid(rows.columns, found[:limit], [kind.id in NUMBERS for kind in rows.types])
    return text if len(found) <= limit else f"{text}\nThese are the first {limit:,} rows. For all of them: {rest}"


@contextmanager
def streamed(rows: Rows) -> Iterator[pl.LazyFrame]:
    """The rows a batch at a time. A query that fails halfway does so inside polars."""
    try:
        yield pl.scan_arrow_c_stream(rows)
    except pl.exceptions.ComputeError as error:
        raise TabgaError(str(error).removeprefix("got external error: ")) from None


def guarded(text: pl.Expr) -> pl.Expr:
    """With an apostrophe before text that a spreadsheet would run."""
    return pl.when(text.str.contains(NEGATIVE)).then(text).otherwise(text.str.replace(FORMULA, "'$1"))


def write_table(rows: Rows, file: IO[bytes]) -> None:
    file.write(f"{table(rows)}\n".encode())


def write_csv(rows: Rows, file: IO[bytes]) -> None:
    header = pl.DataFrame({"name": rows.columns}).select(guarded(pl.first())).transpose()
    header.write_csv(file, include_header=False)
    with streamed(select(rows, lambda kind: "{}" if kind in NUMBERS else as_text(kind))) as frame:
        frame.with_columns(guarded(pl.col(pl.String))).sink_csv(file, include_header=False)


def write_json(rows: Rows, file: IO[bytes]) -> None:
    """An array of objects, one a line. JSON has no NaN or Infinity, so those become strings."""
    fields = ", ".join(f"{identifier(name)} := #{index}" for index, name in enumerate(rows.columns, 1))
    separator = "\n"
    file.write(b"[")
    with streamed(rows.project(f"to_json(struct_pack({fields}))::varchar")) as frame:
        for batch in frame.select(pl.first().str.replace_all(STRING_OR_NAN, '"${1}${2}"')).collect_batches():
            if batch.height:
                file.write((separator + batch.to_series().str.join(",\n").item()).encode())
                separator = ",\n"
    file.write(b"\n]\n")


def write_parquet(rows: Rows, file: IO[bytes]) -> None:
    with streamed(rows) as frame:
        frame.sink_parquet(file)


FORMS = {"table": write_table, "csv": write_csv, "json": write_json}
