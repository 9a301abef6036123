"""A sheet or a text file as a spreadsheet would show it, before anything is known about its table."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from tabga.inputs.area import Area

UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that was saved without its value."""
ODD_SPACE = "[\u00a0\u2009\u202f]"


@dataclass(frozen=True)
class Grid:
    label: str
    text: pl.DataFrame
    """Every cell as text, or null. Columns are named by their letters, and row 1 comes first."""
    numbers: pl.DataFrame | None = None
    """A workbook's number cells, exactly; they need no reading."""
    widths: pl.Series | None = None
    """The number of fields in each row of a text file."""
    separator: str | None = None
    area: Area | None = None
    """The cells that the key `range` chose."""
    formulas: pl.DataFrame | None = None
    """The `column` and `row` of each formula."""
    notes: tuple[str, ...] = ()


def tidy(cells: pl.DataFrame) -> pl.DataFrame:
    """Remove differences that nobody can see, since they would break a join."""

    def clean(text: pl.Series) -> pl.Series:
        text = text.str.normalize("NFC").str.replace_all(ODD_SPACE, " ")
        return text.str.strip_chars(" \t\r\n\u200b\u3000\ufeff").replace("", None)

    return pl.DataFrame([amend(text, "^$|^ | $|[^ -~]", clean) for text in cells])


def as_in_cells(text: str) -> str:
    """Text with the accents and spaces that `tidy` gives cells, so that it matches them."""
    return re.sub(ODD_SPACE, " ", unicodedata.normalize("NFC", text))


def amend(cells: pl.Series, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Change only the cells that match: looking costs a tenth of rewriting."""
    places = cells.str.contains(pattern).arg_true()
    return cells.clone().scatter(places, change(cells.gather(places))) if len(places) else cells
