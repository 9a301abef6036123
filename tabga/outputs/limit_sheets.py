"""The workbook's sheets of constraints."""

import polars as pl

from tabga.outputs.limits import Constraints, brief_frame, limits_frame, verdict_text
from tabga.outputs.sheets import BROKEN, OutputBook, first_cell

BRIEF_ROWS = 200
"""Beneath a constraint."""


def limit_sheets(book: OutputBook, constraints: Constraints, is_feasible: bool) -> None:
    """Every row, and before them a line for each constraint, if any has several."""
    if any(len(constraint["rows"]) > 1 for constraint in constraints.values()):
        name = limits_sheet(book, "Constraints in brief", brief_frame(constraints, BRIEF_ROWS), is_brief=True)
        book.contents[name] = f"{verdict_text(constraints) if is_feasible else 'Not met'}; the rows that need attention"
    if constraints:
        limits_sheet(book, "Constraints", limits_frame(constraints), is_brief=False)


def limits_sheet(book: OutputBook, title: str, frame: pl.DataFrame, is_brief: bool) -> str:
    sheet, count = book.add_frame(title, frame)
    book.highlight(sheet, count, frame.width, f'LEFT({first_cell(frame, "status")},6)="BROKEN"', BROKEN)
    if is_brief:
        book.highlight(sheet, count, frame.width, f'{first_cell(frame, "constraint")}<>""', {"bold": True, "top": 1})
    return str(sheet.name)
