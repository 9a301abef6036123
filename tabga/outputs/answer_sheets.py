"""The answer's tables as sheets to print and hand out."""

from itertools import pairwise
from typing import Any

from tabga.outputs.exhibit import Exhibit
from tabga.outputs.layouts import Crosstab, Display
from tabga.outputs.layouts.sheet import crosstab_sheet
from tabga.outputs.sheets import BROKEN, TAB, OutputBook, first_cell

RULED = {"bottom": 1, "bottom_color": "#D9D9D9"}
PAGE_ROWS = (31, 43)
"""On a page that lies or stands, of A4 or Letter."""


def display_sheet(book: OutputBook, display: Display, is_feasible: bool = True) -> Any:
    sheet = crosstab_sheet(book, display) if isinstance(display, Crosstab) else exhibit_sheet(book, display)
    return announced(book, sheet, display.title, is_feasible)


def announced(book: OutputBook, sheet: Any, title: str, is_feasible: bool) -> Any:
    """A sheet of the plan has a coloured tab and a line in the Summary. A page of an infeasible one says so."""
    book.contents[sheet.name] = title
    sheet.set_tab_color(TAB if is_feasible else BROKEN["font_color"])
    sheet.set_header("" if is_feasible else "&C&BINFEASIBLE: this plan breaks a constraint")
    return sheet


def exhibit_sheet(book: OutputBook, exhibit: Exhibit) -> Any:
    frame = exhibit.frame
    sheet, count = book.add_frame(exhibit.name, frame, exhibit.chosen, RULED)
    if exhibit.warning:
        book.highlight(sheet, count, frame.width, f'{first_cell(frame, exhibit.warning)}<>""', BROKEN)
    if exhibit.group:
        ends = f"{first_cell(frame, exhibit.group)}<>{first_cell(frame, exhibit.group, below=1)}"
        book.highlight(sheet, count, frame.width, ends, {"bottom": 1, "bottom_color": "#000000"})
    room = 0 if exhibit.is_handout else PAGE_ROWS[sheet.orientation]
    sheet.set_h_pagebreaks([row + 1 for row in page_starts(exhibit, room)])
    return sheet


def page_starts(exhibit: Exhibit, room: int) -> list[int]:
    """A group that does not fit on a page of `room` rows starts the next."""
    starts = [0]
    for start, end in pairwise([*exhibit.group_starts(), exhibit.frame.height]):
        if end - starts[-1] > room:
            starts.append(start)
    return starts[1:]
