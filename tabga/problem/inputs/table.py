"""One of the user's tables, and where its cells came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tabga.errors import TabgaError, unknown


@dataclass(frozen=True)
class InputTable:
    name: str
    frame: pl.DataFrame
    path: Path | None = None

    def find(self, column: str) -> str | None:
        """The column's own spelling, whatever the letter case."""
        return next((name for name in self.frame.columns if name.lower() == column.strip().lower()), None)

    def column(self, column: str) -> pl.Series:
        if (name := self.find(column)) is None:
            raise unknown(f"column of {self.name}", column, self.frame.columns)
        return self.frame[name]

    def where(self, row: int, column: str) -> str:
        """A cell, by its index in the frame, as the user would look for it."""
        return f"{self.path.name if self.path else self.name} row {row + 2}, column {column}"

    def require(self, column: str, numeric: bool = False) -> None:
        """Refuse a column that a measure or a bound uses if it has an empty cell, or text among its numbers."""
        cells = self.column(column)
        if cells.has_nulls():
            raise TabgaError(f"{self.where(cells.is_null().arg_true()[0], column)} is empty.")
        if numeric and not cells.dtype.is_numeric():
            raise TabgaError(f"{self.where(0, column)} is not a number.")


def read_table(name: str, source: Any, folder: Path) -> InputTable:
    """Read an entry of `[tables]`: a path, a mapping with `file`, or a frame."""
    if isinstance(source, pl.DataFrame):
        return InputTable(name, source)
    return InputTable(name, pl.read_csv(folder / source), folder / source)
