"""The answer's tables, cut to what a page can hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from tabga.outputs.answer import ROWS
from tabga.outputs.exhibit import Exhibit, with_short_times
from tabga.outputs.findings import Findings
from tabga.outputs.layouts.crosstabs import Crosstab, Line
from tabga.outputs.layouts.lists import memberships
from tabga.outputs.limits import slack_text, telling_rows
from tabga.outputs.text import brief, shown

LISTED_COLUMNS, CELL_CHARACTERS = 12, 120
GRID_CELLS = 80_000
"""In all the grids of a page."""


class Listing(NamedTuple):
    title: str
    frame: pl.DataFrame
    chosen: list[str]
    group_starts: list[int]
    broken: list[int]
    is_cut: bool
    wrapped: str | None = None
    """The column of long text, which is shown whole."""


class Panorama(NamedTuple):
    """A grid's first lines."""

    title: str
    crosstab: Crosstab
    lines: list[Line]
    colours: list[str]
    is_cut: bool


def listings(found: Findings) -> list[Listing | Panorama]:
    """They share a number of rows, so that many tables make no larger a page than a few."""
    whole = [*found.exhibits(), *map(found.series_exhibit, found.series), *limits_exhibit(found)]
    rows = min(ROWS, 5 * ROWS // max(len(whole), 1) + 1)
    cells = GRID_CELLS // max(sum(isinstance(each, Crosstab) for each in whole), 1)
    return [cut_grid(each, cells) if isinstance(each, Crosstab) else cut_listing(each, rows) for each in whole]


def cut_grid(crosstab: Crosstab, cells: int) -> Panorama:
    rows = max(cells // (len(crosstab.across) * len(crosstab.layers)), 1)
    lines = list(crosstab.lines(rows))
    colours = sorted({cell.colour for line in lines for cell in line.cells if cell.colour})
    return Panorama(crosstab.title, crosstab, lines, colours, rows < crosstab.down.height)


def cut_listing(exhibit: Exhibit, rows: int) -> Listing:
    if (groups := memberships(exhibit)) is not None:
        option, _, members = groups.columns
        return Listing(exhibit.title, groups[:rows], [option], [], [], groups.height > rows, members)
    frame, chosen = exhibit.frame, exhibit.chosen
    names = {*[name for name in frame.columns if name not in chosen][:LISTED_COLUMNS], *chosen[:LISTED_COLUMNS]}
    kept = with_short_times(exhibit.head(rows)[:, [name for name in frame.columns if name in names]])
    broken = frame[exhibit.warning].is_not_null().arg_true().to_list() if exhibit.warning else []
    return Listing(exhibit.title, kept, chosen, exhibit.group_starts(), broken, kept.shape != frame.shape)


def limits_exhibit(found: Findings) -> Iterator[Exhibit]:
    if not found.best.constraints:
        return
    limits = found.limits()
    kept, title = telling_rows(limits, found.built_in_limits), "Constraints"
    if kept.height < limits.height:
        title += f": the tightest of {limits.height:,} rows"
    if "unit" in kept:
        slacks = [None if row["slack"] is None else slack_text(row) for row in kept.iter_rows(named=True)]
        kept = kept.with_columns(slack=pl.Series(slacks, dtype=pl.String)).drop("unit")
    yield Exhibit("Constraints", title, kept if (kept["row"] != "").any() else kept.drop("row"), [])


def cell(value: Any) -> str:
    """Six digits are enough to read; `tabga export` has them all."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0:,.6g}"
    text = shown(brief(value) if isinstance(value, list | dict) else value)
    return text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…"
