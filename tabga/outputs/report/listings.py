"""The answer's tables, cut to what a page can hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from tabga.outputs.answer import ROWS, chosen_rows
from tabga.outputs.findings import Findings
from tabga.outputs.text import brief, shown

LISTED_COLUMNS, CELL_CHARACTERS = 12, 120


class Listing(NamedTuple):
    title: str
    frame: pl.DataFrame
    chosen: list[str]
    """The columns that the search filled in."""
    is_cut: bool


def listings(found: Findings) -> list[Listing]:
    """They share a number of rows, so that many tables make no larger a page than a few."""
    whole = list(tables(found))
    rows = min(ROWS, 5 * ROWS // max(len(whole), 1) + 1)
    cut = []
    for title, frame, chosen in whole:
        given = [name for name in frame.columns if name not in chosen]
        kept = frame[:rows, given[:LISTED_COLUMNS] + chosen[:LISTED_COLUMNS]]
        cut.append(Listing(title, kept, chosen, kept.shape != frame.shape))
    return cut


def tables(found: Findings) -> Iterator[tuple[str, pl.DataFrame, list[str]]]:
    for name, title, frame in chosen_rows(found):
        yield title, frame, list(found.variables_of(name))
    for name, variable in found.variables.items():
        if not variable["single"] and variable["per"] is None:
            yield name, pl.DataFrame({"value": found.best.variables[name].tolist()}).with_row_index("i", 1), ["value"]
    if found.best.constraints:
        limits = found.limits()
        if limits.height > ROWS:
            limits = limits.sort("slack", maintain_order=True)
        yield "Constraints", limits if (limits["row"] != "").any() else limits.drop("row"), []


def cell(value: Any) -> str:
    """Six digits are enough to read; `tabga export` has them all."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0:,.6g}"
    text = shown(brief(value) if isinstance(value, list | dict) else value)
    return text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…"
