"""A sweep in a workbook: its table with a chart of each objective, and what changed."""

from typing import Any

import polars as pl

from tabga.outputs.sheet_charts import chart
from tabga.outputs.sheets import TIMES, OutputBook, write_cell
from tabga.outputs.side_by_side import SideBySide
from tabga.outputs.text import shown

CHART_ROWS = 21


def sweep_sheets(book: OutputBook, found: SideBySide) -> None:
    sheet, count = book.add_frame("What if", found.brief_table, list(found.objectives))
    book.contents[sheet.name] = found.title
    write_cell(sheet, count + 2, 0, found.exactness, book.style(italic=True))
    for place, name in enumerate(found.objectives):
        sheet.insert_chart(count + 4 + place * CHART_ROWS, 0, sweep_chart(book, sheet.name, found, place, name))
    if rows := [(*case.labels, *map(shown, change)) for case in found.cases for change in case.changes]:
        names = ["with", "against", "variable", "row", "before", "after"]
        sheet, _ = book.add_frame("What changed", pl.DataFrame(rows, names, orient="row"))
        book.contents[sheet.name] = "What changed from each value's neighbour"


def sweep_chart(book: OutputBook, sheet: str, found: SideBySide, place: int, objective: str) -> Any:
    """The table begins with the parameters, the proof and the objectives. Only points in order are joined."""
    lines, axis = found.lines, len(found.cases[0].values) - 1
    values = [case.values[found.axis] for case in next(iter(lines.values()))]
    kind = {"type": "column"}
    if all(type(value) in (int, float) for value in values):
        kind = {"subtype": "straight_with_markers"} if sorted(values) in (values, values[::-1]) else {}
    x, y = (series_name(name) for name in (f"value of {found.axis}", f"{found.objectives[objective]} {objective}"))
    drawing = chart(book, kind, "What if", x, y)
    if "type" in kind:
        number = TIMES.get(type(values[0]).__name__.replace("datetime", "timestamp"), "General")
        drawing.set_x_axis({"name": x, "label_position": "low", "text_axis": True, "num_format": number})
    for index, label in enumerate(lines):
        first, last, column = index * len(values) + 1, (index + 1) * len(values), axis + 2 + place
        cells = {"categories": [sheet, first, axis, last, axis], "values": [sheet, first, column, last, column]}
        drawing.add_series({"name": series_name(f"with {label}"), **cells})
    drawing.set_legend({"position": "bottom", "none": len(lines) == 1})
    return drawing


def series_name(text: str) -> str:
    """With a ! it might be read as a cell, and LibreOffice cuts it at a double quote."""
    return text.replace("!", " ").replace('"', "")
