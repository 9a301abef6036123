"""Blocks of cells, as a spreadsheet writes them: A2:C5."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

CORNER = r"\$?([A-Z]{1,3})(?:\$?([1-9][0-9]{0,8}))?"


@dataclass(frozen=True)
class Area:
    """Columns count from 0 and rows from 1, and the ends belong to it. A:C has neither top nor bottom."""

    left: int
    right: int
    top: int | None
    bottom: int | None

    @classmethod
    def parse(cls, text: str) -> "Area | None":
        corners = re.fullmatch(f"{CORNER}:{CORNER}", text.replace(" ", "").upper())
        if not corners:
            return None
        left, right = sorted(map(column_index, corners.group(1, 3)))
        top, bottom = (int(row) if row else None for row in corners.group(2, 4))
        if top and bottom and top > bottom:
            top, bottom = bottom, top
        return cls(left, right, top, bottom)

    def __str__(self) -> str:
        return f"{letters(self.left)}{self.top or ''}:{letters(self.right)}{self.bottom or ''}"


def letters(index: int) -> str:
    """A spreadsheet's name for the column at `index`, from 0."""
    return (letters(index // 26 - 1) if index >= 26 else "") + ascii_uppercase[index % 26]


def column_index(name: str) -> int:
    return (column_index(name[:-1]) + 1) * 26 + ascii_uppercase.index(name[-1]) if name else -1


def on_sheet(sheet: str, cells: str) -> str:
    """As any formula may have it, with the sheet's name always in quotes."""
    return "'{}'!{}".format(sheet.replace("'", "''"), cells)
