"""Finds the table in a grid: its header, its rows, and the titles and notes that are neither."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Self

import polars as pl

from tabga.errors import TabgaError
from tabga.inputs.area import Area, column_index
from tabga.inputs.columns import Column
from tabga.inputs.grid import Grid
from tabga.inputs.header import Line, find_header, refuse_data_as_header
from tabga.inputs.ids import header_words
from tabga.inputs.source import TableKeys, fold_name

EDGE_ROWS = 50
"""How many filled rows are searched for the header, and for notes at the end."""
MOST_CHOICES = 4
"""How many of the tables on a sheet a message offers."""
FOOTNOTE = re.compile(r"[*†]|# |```|\(\d+ rows?\b|(notes?|sources?)\s*:", re.IGNORECASE)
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

    def has_formulas(self, letter: str) -> bool:
        formulas = self.grid.formulas
        return formulas is not None and formulas.filter(column=letter)["row"].is_in(self.rows.implode()).any()

    def without_last(self) -> Self:
        return replace(self, rows=self.rows.head(-1), left_out=(*self.left_out, self.rows[-1]))

    def doubt(self, index: int, suspicion: str, other_fix: str = "") -> TabgaError:
        """The error for a row that may not be data."""
        row = self.rows[index]
        return TabgaError(
            f"{self.grid.label} row {row} {suspicion}. Give the table skip = [{row}] to leave it out, {other_fix}"
            f"or last_row = {self.rows[-1]} if every row down to there is data."
        )

    def area(self, letters: list[str], bottom: int) -> Area:
        return Area(column_index(letters[0]), column_index(letters[-1]), self.header, bottom)


def find_body(grid: Grid, source: TableKeys, table: str, used: Collection[str]) -> Body:
    top, bottom = (grid.area.top, grid.area.bottom) if grid.area else (None, None)
    grid = within_area(grid)
    if not any(cells.count() for cells in grid.text):
        where = f"{grid.label} range {grid.area}" if grid.area else grid.label
        raise TabgaError(f"{where} is empty. It needs a row of column names, then the data.")
    rows = filled_rows(grid.text)
    rows = rows.filter(~rows.is_in(list(source.skip)) & (rows <= (source.last_row or grid.text.height)))
    if rows.is_empty() or (source.header is not None and source.header not in rows):
        raise TabgaError(
            f"{grid.label} has no column names in row {source.header or top or 1}. "
            "Check header, range, last_row and skip."
        )
    if (header := source.header) is None:
        first_rows = cells_of(grid, rows.head(EDGE_ROWS))
        header = rows[0] if top else find_header(first_rows, grid.label, table, used)
        refuse_data_as_header(first_rows, header, grid.label, table, used)
    titles, rows = rows.filter(rows < header), rows.filter(rows > header)
    headers = dict(zip(grid.text.columns, grid.text.row(header - 1), strict=True))
    notes = []
    if not (source.last_row or bottom):
        notes = find_notes(cells_of(grid, rows.tail(EDGE_ROWS)), sum(map(bool, headers.values())))
    body = Body(grid, header, headers, rows.head(len(rows) - len(notes)), (*titles.head(EDGE_ROWS), *notes))
    refuse_overflow(body)
    body = replace(body, headers={at: name for at, name in headers.items() if name or body.text(at).count()})
    if not grid.area:
        refuse_side_by_side(body)
    return body


def within_area(grid: Grid) -> Grid:
    """With the cells outside its area emptied, so that the rest keep their rows and letters."""
    if (area := grid.area) is None:
        return grid
    in_rows = pl.int_range(1, pl.len() + 1).is_between(area.top or 1, area.bottom or grid.text.height)
    columns = [
        pl.when(in_rows & (area.left <= index <= area.right)).then(letter)
        for index, letter in enumerate(grid.text.columns)
    ]
    return replace(grid, text=grid.text.select(columns))


def filled_rows(text: pl.DataFrame) -> pl.Series:
    """The numbers of the rows that are not empty."""
    return text.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true().cast(pl.Int64) + 1


def cells_of(grid: Grid, rows: pl.Series) -> dict[int, Line]:
    """The filled cells of some rows, by row number and column index."""
    found = zip(rows, grid.text[rows - 1].rows(), strict=True)
    return {row: {index: cell for index, cell in enumerate(cells) if cell} for row, cells in found}


def find_notes(rows: dict[int, Line], width: int) -> list[int]:
    """The closing rows of one cell each, from the first that is marked as a note or is a phrase set apart."""
    lone = list(takewhile(lambda row: len(rows[row]) == 1, reversed(list(rows)[1:])))[::-1]
    texts = [cell for row in lone for cell in rows[row].values()]
    # Where rows above also have only a name, one more such row is data.
    full = width > 1 and all(len(cells) > 1 for row, cells in rows.items() if row not in lone)
    for place, (row, text) in enumerate(zip(lone, texts, strict=True)):
        apart = full and place == 0 and row - 1 not in rows and len(text.split()) > 2
        if apart or (FOOTNOTE.match(text) and (width > 1 or all(map(FOOTNOTE.match, texts[place:])))):
            return lone[place:]
    return []


def refuse_side_by_side(body: Body) -> None:
    """An empty column may part two tables. It does if they share a name, or if the first lacks rows of the others."""
    runs = groupby(body.grid.text.columns, body.headers.__contains__)
    blocks = [list(block) for is_filled, block in runs if is_filled]
    if len(blocks) < 2 or body.rows.is_empty():
        return
    names = [{fold_name(name) for letter in block if (name := body.headers[letter])} for block in blocks]
    rows = [body.rows.filter(body.rows.is_in(filled_rows(body.grid.text[block]).implode())) for block in blocks]
    if len(rows[0]) < len(body.rows) or sum(map(len, names)) > len(set().union(*names)):
        areas = [body.area(block, max(own, default=body.header)) for block, own in zip(blocks, rows, strict=True)]
        choices = " or ".join(f'range = "{area}"' for area in areas[:MOST_CHOICES])
        raise TabgaError(f"{body.grid.label} seems to hold tables side by side. Say which cells to read: {choices}.")


def refuse_second_header(body: Body, columns: list[Column]) -> None:
    """A row that repeats the header, or has words where the others have values, holds units or heads another table."""
    if body.rows.is_empty():
        return
    repeats = pl.DataFrame({at: body.text(at).eq_missing(name) for at, name in body.headers.items()})
    suspects = (repeats.sum_horizontal() == repeats.width) | words_among_values(body, columns)
    if not suspects.any():
        return
    index = suspects.arg_true()[0]
    above = body.rows.head(index)
    if index > 1 and above[-1] - above[-2] > 1:
        above = above.head(-1)  # The other table's title.
    other_fix = f'range = "{body.area(list(body.headers), above[-1])}" to end above it, ' if index else ""
    raise body.doubt(index, "looks like column names or units, not data", other_fix)


def words_among_values(body: Body, columns: list[Column]) -> pl.Series:
    """The rows with words and no value. One word is only an odd cell, unless an empty row or a title sets it apart."""
    marks = words = values = pl.zeros(len(body.rows), pl.Int32, eager=True)
    for column in columns:
        if column.kind != "text":
            is_unread = column.likeliest.is_null()
            values = values + ~is_unread
            marks = marks + column.text.is_not_null()
            if column.likeliest.count() < column.cells.count():
                words = words + (column.cells.str.contains("^[^#0-9][^0-9]*$") & is_unread).fill_null(False)
    is_after_gap = body.rows.diff() > 1
    is_apart = is_after_gap | (is_after_gap & (values == 0)).shift()
    # Units stand just below the header, and leave the first column empty.
    is_units = (body.rows == body.rows.first()) & columns[0].text.is_null() & (marks > 0)
    return (values == 0) & (is_units | (words > 1) | ((words == 1) & is_apart))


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
        if not short.any() or column.text.count() < len(widths) / 2 or REMARKS & {*header_words(column.name)}:
            continue
        # Had text moved left, it would stand out among the numbers there.
        if column.kind != "text" or columns[place - 1].kind == "text":
            row, width = body.rows.filter(short)[0], widths.filter(short)[0]
            raise TabgaError(
                f"{body.grid.label} row {row} has {width} of the header's {full} cells, "
                f"and ends before column {column.name}. Add a {body.grid.separator!r} for each empty cell, "
                f"or give the table skip = [{row}] if the row is not data."
            )
