"""The keys of an entry of `[tables]`, and the limits on a table's size."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabga.checks import check_type, check_types
from tabga.errors import TabgaError, unknown
from tabga.inputs.grid import as_in_cells

MAX_TABLE_ROWS = 5_000_000
MAX_TABLE_COLUMNS = 5_000
MAX_TABLE_CELLS = 50_000_000
MAX_TABLE_BYTES = 500_000_000

KEY_CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first"), "separator": ("\t", ";", ",", "|")}
LAYOUT_KEYS = ("range", "header", "last_row", "skip", "decimal", "dates", "text", "numbers", "serials")


@dataclass(frozen=True)
class TableKeys:
    file: str | Path | None = None
    frame: Any = None
    sheet: str | int | None = None
    range: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None
    last_row: int | None = None
    skip: list[int] = field(default_factory=list)
    decimal: str | None = None
    dates: str | None = None
    text: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    serials: list[str] = field(default_factory=list)
    empty: Any = None

    def __post_init__(self) -> None:
        check_types(self)
        if (self.file is None) == (self.frame is None):
            raise TabgaError('give one file, as in { file = "items.csv" }.')
        for key, choices in KEY_CHOICES.items():
            if getattr(self, key) not in (None, *choices):
                raise TabgaError(f"{key} must be {' or '.join(map(repr, choices))}, not {getattr(self, key)!r}.")
        for key, kind in (("skip", int), ("text", str), ("numbers", str), ("serials", str)):
            for value in getattr(self, key):
                check_type(f"each of {key}", value, kind)

    def allow(self, kind: str, *keys: str) -> None:
        """Refuse a key that this kind of source would ignore."""
        for key, value in vars(self).items():
            if key not in ("file", "frame", "empty", *keys) and value not in (None, []):
                raise TabgaError(f"{key} does not apply to {kind}. Remove it.")


def spelling(name: str, known: list[str], what: str) -> str:
    """The one of `known` that is `name`, whatever its letter case and spacing."""
    for candidate in known:
        if fold_name(candidate) == fold_name(name):
            return candidate
    raise unknown(what, name, known)


def is_pattern(name: str) -> bool:
    """Whether polars would take a column's name for a pattern, which breaks every operation on that column."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def fold_name(name: str) -> str:
    return " ".join(as_in_cells(name).split()).lower()


def refuse_large(label: str, rows: int = 0, columns: int = 0, size: int = 0, cells: int = 0) -> None:
    for count, limit, unit in (
        (size, MAX_TABLE_BYTES, "bytes"),
        (rows, MAX_TABLE_ROWS, "rows"),
        (columns, MAX_TABLE_COLUMNS, "columns"),
        (cells, MAX_TABLE_CELLS, "cells or more"),
        (rows * columns, MAX_TABLE_CELLS, f"cells ({rows:,} rows of {columns:,})"),
    ):
        if count > limit:
            raise TabgaError(f"{label} has {count:,} {unit}; the limit is {limit:,}. Keep only what the problem needs.")
