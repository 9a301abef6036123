"""DuckDB's failures, in the user's terms."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from tabga.checks import about
from tabga.errors import TabgaError

MAX_BYTES = 2_000_000_000
"""The bytes that a statement may use beside the tables."""
MAX_ROWS = 10_000_000
TOO_DEEP = "it nests too deeply. Group a long sum's terms in brackets, or sum a table."


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB swallows the KeyboardInterrupt of a Ctrl-C that comes during a query."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@contextmanager
def about_sql(subject: str) -> Iterator[None]:
    """Say which SQL a failure inside is about."""
    with about(subject), interruptible():
        try:
            yield
        except (RecursionError, duckdb.SerializationException):
            raise TabgaError(TOO_DEEP) from None
        except (duckdb.Error, TabgaError) as error:
            if "Max expression depth" in str(error):
                raise TabgaError(TOO_DEEP) from None
            raise error if isinstance(error, TabgaError) else TabgaError(query_failure(error)) from None


def query_failure(error: duckdb.Error) -> str:
    """Why a query failed, without the line of generated SQL."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return (
            f"it needs more than {MAX_BYTES / 1e9:g} GB or gives more than {MAX_ROWS:,} rows. "
            "Look for a join without a condition, or a recursion without an end."
        )
    return str(error).partition("\n")[0].partition(", or SET ")[0]


def pointed(message: str, sql: str, position: int) -> TabgaError:
    """An error that marks a byte of the user's text."""
    if not 0 <= position <= len(sql.encode()):
        return TabgaError(message)
    before = sql.encode()[:position].decode(errors="ignore")
    start = max(before.rfind("\n") + 1, len(before) - 60)
    label = f"line {before.count(chr(10)) + 1}: "
    line = sql[start : start + 110].partition("\n")[0].replace("\t", " ")
    return TabgaError(f"{message}\n{label}{line}\n{' ' * (len(label) + len(before) - start)}^")


def details(error: duckdb.Error) -> tuple[str, int]:
    """The message of an error that came as JSON, and its place in the SQL."""
    report = json.loads(str(error)[str(error).index("{") :])
    message = report["exception_message"].partition("\n\tCandidate functions")[0]
    return " ".join(message.split()), int(report.get("position", -1))
