"""What a sheet calls its cells: the headings to their left and above them, or a defined name."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from python_calamine import CalamineError

from tabga.errors import TabgaError
from tabga.inputs.area import letters
from tabga.inputs.references import Address, Rectangle, rectangles_of
from tabga.inputs.source import is_pattern
from tabga.inputs.workbook import Workbook, cell_text
from tabga.inputs.xlsx import Xlsx

HEADING_GAP = 1
"""A heading may stand this many empty lines away from its block."""
LEAST_COUNT = 3
"""So many numbers that count up by one are headings, as weeks or years are."""
FEW_HEADINGS, LONGEST_HEADING = 3, 60
MOST_SHEET_CELLS = 5_000_000
"""A larger sheet gives no headings, since all of it would be loaded."""
TECHNICAL_NAME = re.compile("_|solver_|opensolver_", re.I)


class Margin(NamedTuple):
    """The headings of a block's rows, or of its columns."""

    texts: list[str]
    line: int = 0
    """The column, or the row, that holds them. 0 if there are none."""
    outer: int = 0
    """The one that holds their first halves, if they are pairs."""


class Headings:
    def __init__(self, content: bytes, xlsx: Xlsx, varies: Callable[[Address], bool]) -> None:
        """A cell that `varies` is no heading, whatever it shows now."""
        self.book, self.varies = Workbook("", io.BytesIO(content), xlsx), cache(varies)
        self.rows = cache(self.load)
        self.names: dict[Rectangle, str] = {}
        for name, sheet, text in xlsx.defined_names():
            with suppress(TabgaError):
                if not TECHNICAL_NAME.match(name) and len(areas := rectangles_of(xlsx, text, sheet)) == 1:
                    self.names.setdefault(areas[0], name.replace("_", " "))

    def load(self, sheet: str) -> list[list[Any]]:
        with suppress(CalamineError):
            height, width = self.book.size(sheet)
            if height * width <= MOST_SHEET_CELLS:
                return self.book.load(sheet).to_python(skip_empty_area=False)
        return []

    def value(self, cell: Address) -> Any:
        """As it was saved; "" for an empty cell."""
        rows = self.rows(cell.sheet)
        is_there = 1 <= cell.row <= len(rows) and 1 <= cell.column <= len(rows[0])
        return rows[cell.row - 1][cell.column - 1] if is_there else ""

    def text(self, cell: Address) -> str:
        """Only words and dates are headings; a sign such as <= is none."""
        value = self.value(cell)
        if value == "" or not isinstance(value, str | date | time | timedelta) or self.varies(cell):
            return ""
        text = " ".join(re.sub(r"[\x00-\x1f]", " ", cell_text(value) or "").split()).rstrip(" :=")
        if is_pattern(text) or not re.search(r"\w", text):
            return ""
        return text if len(text) <= LONGEST_HEADING else f"{text[:LONGEST_HEADING].rstrip()}..."

    def left_of(self, block: Rectangle) -> Margin:
        sheet, columns = block.first.sheet, range(block.first.column - 1, 0, -1)
        lines = ((column, [Address(sheet, row, column) for row in block.rows]) for column in columns)
        return self.nearest(lines, len(block.rows))

    def above(self, block: Rectangle) -> Margin:
        sheet, rows = block.first.sheet, range(block.first.row - 1, 0, -1)
        lines = ((row, [Address(sheet, row, column) for column in block.columns]) for row in rows)
        return self.nearest(lines, len(block.columns))

    def nearest(self, lines: Iterable[tuple[int, list[Address]]], count: int) -> Margin:
        """The first line that tells its cells apart; failing that, the first that has words for most.

        Two such lines may tell them apart together, as the origins and the destinations of arcs do.
        """
        gap, repetitive = 0, Margin([""] * count)
        for line, cells in lines:
            gap = gap + 1 if all(self.value(cell) == "" and not self.varies(cell) for cell in cells) else 0
            if gap > HEADING_GAP:
                break
            texts = self.counting(cells) or [self.text(cell) for cell in cells]
            if len(set(texts) - {""}) == count:
                return Margin(texts, line)
            if texts.count("") >= count / 2 or len(set(repetitive.texts)) == count:
                continue
            pairs = [", ".join(filter(None, pair)) for pair in zip(texts, repetitive.texts, strict=True)]
            if not repetitive.line or len(set(pairs)) == count:
                repetitive = Margin(pairs, repetitive.line or line, line if repetitive.line else 0)
        return repetitive

    def counting(self, cells: list[Address]) -> list[str]:
        numbers = [self.value(cell) for cell in cells]
        if len(numbers) < LEAST_COUNT or any(type(each) not in (int, float) for each in numbers):
            return []
        is_count = all(b - a == 1 for a, b in pairwise(numbers)) and not any(map(self.varies, cells))
        return [f"{each:g}" for each in numbers] if is_count else []

    def title(self, cells: Sequence[Address]) -> str:
        """What to call the cells as a whole; "" if the sheet has no word for them."""
        block = bounding(cells)
        return self.names.get(block) or self.heading(block)

    def heading(self, block: Rectangle) -> str:
        first, left, above = block.first, self.left_of(block), self.above(block)
        if first == block.last:
            is_beside = left.line == first.column - 1
            return left.texts[0] if is_beside and left.line else joined([*left.texts, *above.texts])
        if len(block.columns) == 1:
            return above.texts[0] or few(left.texts)
        if len(block.rows) == 1:
            return left.texts[0] or few(above.texts)
        row, column = above.line or first.row, left.line or first.column
        captions = [first._replace(row=row - 1), first._replace(row=row - 1, column=column)]
        corner = Address(first.sheet, row, column)
        return next(filter(None, [*map(self.text, captions), few(above.texts), self.text(corner)]), "")

    def keys(self, cells: Sequence[Address]) -> dict[str, list[str]]:
        """Each cell's heading on either side that tells some of them apart, under the heading of those headings."""
        block = bounding(cells)
        found: dict[str, list[str]] = {}
        if len({cell.sheet for cell in cells}) > 1:
            return found
        first, left, above = block.first, self.left_of(block), self.above(block)
        is_grid = len(block.rows) > 1 and len(block.columns) > 1
        top = above.line or first.row - 1
        corner = self.text(Address(first.sheet, top, left.line or first.column - 1))
        if len(block.rows) > 1 and (left.line or is_grid):
            name = joined([self.text(Address(first.sheet, top, left.outer)), corner])
            name = name if left.line and name.lower() not in ("", "column", "cell") else "row"
            texts = told_apart(numbered(left.texts, corner), [f"row {row}" for row in block.rows])
            found[name] = [texts[cell.row - first.row] for cell in cells]
        if len(block.columns) > 1 and (above.line or is_grid):
            places = [f"column {letters(column - 1)}" for column in block.columns]
            texts = told_apart(numbered(above.texts, "" if is_grid else corner), places)
            found["column"] = [texts[cell.column - first.column] for cell in cells]
        return found

    def table(self, cells: Sequence[Address]) -> dict[str, list[str]]:
        """One row a cell, with its headings and its address."""
        return self.keys(cells) | {"cell": [cell.local for cell in cells]}

    def labels(self, cells: Sequence[Address]) -> list[str]:
        """Such as "Chairs, March (D4)"."""
        words = list(map(", ".join, zip(*self.keys(cells).values(), strict=True))) or [""] * len(cells)
        return [f"{text} ({cell.local})" if text else cell.local for text, cell in zip(words, cells, strict=True)]


def told_apart(texts: list[str], places: list[str]) -> list[str]:
    """A heading that is missing or repeated gets its place."""
    counts = Counter(texts)
    pairs = zip(texts, places, strict=True)
    return [text if text and counts[text] == 1 else joined([text, place]) for text, place in pairs]


def numbered(texts: list[str], word: str) -> list[str]:
    """Such as "Week 3" for 3."""
    return [f"{word} {text}".lstrip() if text.isdigit() else text for text in texts]


def few(texts: list[str]) -> str:
    """A few headings can stand for their block."""
    return joined(texts) if len(texts) <= FEW_HEADINGS else ""


def joined(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(filter(None, texts)))


def bounding(cells: Sequence[Address]) -> Rectangle:
    """On the first cell's sheet."""
    sheet, rows, columns = cells[0].sheet, [cell.row for cell in cells], [cell.column for cell in cells]
    return Rectangle(Address(sheet, min(rows), min(columns)), Address(sheet, max(rows), max(columns)))
