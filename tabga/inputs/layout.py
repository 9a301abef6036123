"""Finds the table in a grid: its header, its rows, and the titles and notes that are neither."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import median_high
from typing import Self

import polars as pl

from tabga.errors import TabgaError
from tabga.inputs.columns import Column
from tabga.inputs.grid import Grid
from tabga.inputs.ids import ID_WORDS, words
from tabga.inputs.source import Source

LOOK = 50
"""How many filled rows are searched for the header, and for notes at the end."""
TITLES = 5
"""How many rows of a single column may be its titles and header."""
VALUE = re.compile(r"[\W\d]*\d[\W\d]*(e[-+]?\d+)?|true|false", re.IGNORECASE)
NOTE = re.compile(r"[*†]|# |```|\(\d+ rows?\b|(notes?|sources?)\s*:", re.IGNORECASE)
REMARKS = {"note", "comment", "remark", "description"}


@dataclass(frozen=True)
class Body:
    """The data of a grid."""

    grid: Grid
    header: int
    headers: dict[str, str | None]
    """By column letter."""
    rows: pl.Series
    """Row numbers, from 1."""
    left_out: tuple[int, ...]

    def text(self, letter: str) -> pl.Series:
        return self.grid.text[letter].gather(self.rows - 1)

    def numbers(self, letter: str) -> pl.Series | None:
        return None if self.grid.numbers is None else self.grid.numbers[letter].gather(self.rows - 1)

    def without_last(self) -> Self:
        return replace(self, rows=self.rows.head(-1), left_out=(*self.left_out, self.rows[-1]))


def find_body(grid: Grid, source: Source, table: str) -> Body:
    if not any(cells.count() for cells in grid.text):
        raise TabgaError(f"{grid.label} is empty. It needs a row of column names, then the data.")
    rows = grid.text.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true().cast(pl.Int64) + 1
    rows = rows.filter(~rows.is_in(list(source.skip)) & (rows <= (source.last_row or grid.text.height)))
    if rows.is_empty() or (source.header is not None and source.header not in rows):
        raise TabgaError(
            f"{grid.label} has no column names in row {source.header or 1}. Check header, last_row and skip."
        )
    header = source.header or find_header(cells_of(grid, rows.head(LOOK)), grid.label, table)
    titles, rows = rows.filter(rows < header), rows.filter(rows > header)
    headers = dict(zip(grid.text.columns, grid.text.row(header - 1), strict=True))
    notes = [] if source.last_row else find_notes(cells_of(grid, rows.tail(LOOK)), sum(map(bool, headers.values())))
    body = Body(grid, header, headers, rows.head(len(rows) - len(notes)), (*titles.head(LOOK), *notes))
    refuse_overflow(body)
    return replace(body, headers={at: name for at, name in headers.items() if name or body.text(at).count()})


def cells_of(grid: Grid, rows: pl.Series) -> dict[int, dict[int, str]]:
    """The filled cells of some rows, by row number and column index."""
    found = zip(rows, grid.text[rows - 1].rows(), strict=True)
    return {row: {index: cell for index, cell in enumerate(cells) if cell} for row, cells in found}


def find_header(rows: dict[int, dict[int, str]], label: str, table: str) -> int:
    """The first row about as wide as the table, unless a later one is plainly its names."""
    widths = [len(cells) for cells in rows.values() if len(cells) > 1]
    width = median_high(widths) if len(widths) > 1 or len(rows) == len(widths) else 1
    left = min(min(cells) for cells in rows.values())
    # A matrix, or a frame saved with its index, has no name in the corner.
    wide = [row for row, cells in rows.items() if len({left, *cells}) > width / 2]
    first = next((row for row in wide if not rows[row][min(rows[row])].endswith(":")), wide[0])
    named = [row for row, below in zip(rows, list(rows)[1:], strict=False) if heads(rows[row], rows[below])]
    best = max(named, key=lambda row: len(rows[row]), default=first)
    set_apart = best > first and first not in named and best - 1 not in rows and len(rows[best]) == len(rows[first])
    header = best if set_apart or len(rows[best]) > len(rows[first]) else first
    if width == 1 and header not in named:
        header = find_list_header({row: " ".join(cells.values()) for row, cells in rows.items()}, header, label, table)
    if left in rows[header] and all(map(VALUE.fullmatch, rows[header].values())):
        raise TabgaError(
            f"{label} row {header} holds values, not column names. Add a row of names above it, "
            f"or give the table header = {header} if these are the names."
        )
    return header


def find_list_header(rows: dict[int, str], first: int, label: str, table: str) -> int:
    """In one column of words nothing but wording and spacing tells a title from the header."""
    own = {"name", *words(table), *words(re.sub("ies$", "y", table))}
    first = next((row for row in rows if row >= first and not re.search("^```|: ", rows[row])), first)
    phrase = words(rows[first])
    top = [row for row in rows if row >= first][:-1][: TITLES if len(phrase) > 1 else 2]
    apart = [row for row in top[1:] if row - 1 not in rows and row + 1 in rows]
    # A value may be a word such as Code, so those count only under something like a title.
    names = own | ID_WORDS | {"item", "label"} if apart or len(phrase) > 1 else own
    for row in top[1:]:
        if names.issuperset(words(rows[row])) and rows[row].replace(" ", "").replace("_", "").isalpha():
            return row
    if top[1:] and "name" not in phrase and not own.issuperset(phrase) and (apart or len(phrase) > 2):
        row = apart[0] if apart else top[1]
        raise TabgaError(
            f'{label} row {first} ("{rows[first][:60]}") may be a title or the column\'s name. Give the table '
            f'header = {row} if the name is "{rows[row][:60]}", or else header = {first}.'
        )
    return first


def heads(cells: dict[int, str], below: dict[int, str]) -> bool:
    """Whether a row is all words, with a value under one of them."""
    return not any(map(VALUE.fullmatch, cells.values())) and any(VALUE.fullmatch(below.get(at, "")) for at in cells)


def find_notes(rows: dict[int, dict[int, str]], width: int) -> list[int]:
    """The closing rows of one cell each, from the first that is marked as a note or is a phrase set apart."""
    lone = list(takewhile(lambda row: len(rows[row]) == 1, reversed(list(rows)[1:])))[::-1]
    texts = [cell for row in lone for cell in rows[row].values()]
    # Where rows above also have only a name, one more such row is data.
    full = width > 1 and all(len(cells) > 1 for row, cells in rows.items() if row not in lone)
    for place, (row, text) in enumerate(zip(lone, texts, strict=True)):
        apart = full and place == 0 and row - 1 not in rows and len(text.split()) > 2
        if apart or (NOTE.match(text) and (width > 1 or all(map(NOTE.match, texts[place:])))):
            return lone[place:]
    return []


def refuse_overflow(body: Body) -> None:
    """A separator inside a cell without quotes shifts the rest of its row into the wrong columns."""
    if body.grid.widths is None or body.rows.is_empty():
        return
    widths, width = body.grid.widths.gather(body.rows - 1), body.grid.widths[body.header - 1]
    beyond = body.grid.text.columns[width:]
    if not beyond or (widths.n_unique() == 1 and not any(body.text(letter).count() for letter in beyond)):
        return
    for index in (widths > width).arg_true().head(1):
        raise TabgaError(
            f"{body.grid.label} row {body.rows[index]} has {widths[index]} cells, but the header in row {body.header} "
            f"has {width}. Put quotes around a cell that holds {body.grid.separator or ';'!r}, "
            "or give the table header = N or separator if either was mistaken."
        )


def refuse_short_rows(body: Body, columns: list[Column]) -> None:
    """A cell left out shifts the rest of its row. But people do leave off the end of a row when it is optional."""
    if body.grid.widths is None:
        return
    widths, full = body.grid.widths.gather(body.rows - 1), body.grid.widths[body.header - 1]
    if (widths < len(columns)).sum() > len(widths) / 2:
        return  # The writer's habit, as in a triangle of distances.
    for place, (letter, column) in enumerate(zip(body.headers, columns, strict=True)):
        short = widths <= body.grid.text.get_column_index(letter)
        if not short.any() or column.text.count() < len(widths) / 2 or REMARKS & {*words(column.name)}:
            continue
        # Had text moved left, it would stand out among the numbers there.
        if column.kind != "text" or columns[place - 1].kind == "text":
            row, width = body.rows.filter(short)[0], widths.filter(short)[0]
            raise TabgaError(
                f"{body.grid.label} row {row} has {width} of the header's {full} cells, "
                f"and ends before column {column.name}. Add a {body.grid.separator!r} for each empty cell, "
                f"or give the table skip = [{row}] if the row is not data."
            )
