"""A table with two keys or more, as a grid: one key runs across, and the others down."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tabga.outputs.exhibit import Exhibit, with_short_times
from tabga.outputs.layouts.axes import background, grid_keys, key_across, makes_a_grid, other_name
from tabga.outputs.layouts.lists import places_among
from tabga.outputs.layouts.natural import natural_order
from tabga.outputs.layouts.shading import BLUES, ORANGES, Colours, decimals_of, number_colours, option_colours
from tabga.outputs.text import shown, width

MOST_LAYERS, TICK = 6, "✓"
LARGEST_AMOUNT = 10**15
"""A number this large is shown with an exponent."""


class Layer(NamedTuple):
    """One column of the table, with a value for each cell of the grid, row after row."""

    name: str
    values: list[Any]
    texts: list[str]
    colours: Colours
    is_fixed: list[bool]
    decimals: int | None
    """None unless it is an amount."""
    is_shaded: bool
    """What was given has no colours."""


class GridCell(NamedTuple):
    value: Any
    text: str
    colour: str | None
    is_fixed: bool
    is_missing: bool


class GridLine(NamedTuple):
    keys: tuple[Any, ...]
    heads: list[str]
    """The keys as text, on the first of their lines only; then the layer's name, if there are several."""
    layer: Layer
    cells: list[GridCell]


@dataclass(frozen=True)
class Crosstab:
    table: Exhibit
    down: pl.DataFrame
    """The keys of each row."""
    across: pl.Series
    rows: pl.Series
    """For each cell, its row of the table if it has one."""
    shown_columns: list[str]
    captions: list[str]
    """Another name for each key across, such as its weekday, if the table has one."""

    @property
    def name(self) -> str:
        return f"{self.table.name} grid"

    @property
    def title(self) -> str:
        keys = [*(name for name in self.down.columns if name in self.table.keys), self.across.name]
        span = f", {self.across.min()!s} to {self.across.max()!s}" * (self.across.dtype == pl.Date)
        subject = ": ".join(dict.fromkeys([self.table.name, in_words(self.shown_columns)]))
        return f"{subject} by {in_words(keys)}{span}"

    @property
    def reading(self) -> str:
        """What the colours and marks of the workbook and the report mean."""
        colours = {colour for layer in self.layers if layer.decimals is not None for colour in layer.colours}
        notes = {
            "Darker is larger.": colours & {*BLUES, *ORANGES},
            "Orange is below zero.": colours & {*ORANGES},
            "Underlined cells were fixed beforehand.": any(any(layer.is_fixed) for layer in self.layers),
            "Grey cells have no row in the table.": self.rows.has_nulls(),
        }
        return " ".join(note for note, applies in notes.items() if applies)

    @cached_property
    def layers(self) -> list[Layer]:
        return [layer_of(self.table, name, self.rows) for name in self.shown_columns]

    @property
    def corner(self) -> list[str]:
        """The headers of the lines' heads."""
        return [*self.down.columns, *[""] * (len(self.shown_columns) > 1)]

    @cached_property
    def headers(self) -> list[str]:
        """A date takes three short lines."""
        if self.across.dtype == pl.Date:
            return self.across.dt.to_string("%a\n%-d\n%b").fill_null("").to_list()
        keys = texts_of(self.across)
        return list(map("\n".join, zip(self.captions, keys, strict=True))) if self.captions else keys

    @cached_property
    def weekends(self) -> list[bool]:
        names = (f"{key:%a}" if isinstance(key, date) else str(key) for key in self.captions or self.across)
        return [name.lower() in ("sat", "sun", "saturday", "sunday") for name in names]

    def head_widths(self, lines: list[GridLine]) -> list[int]:
        return [max(map(width, column)) for column in zip(self.corner, *(line.heads for line in lines), strict=True)]

    def lines(self, most: int | None = None) -> Iterator[GridLine]:
        """One for each layer of each row, or of the first rows."""
        down, size, is_missing = self.down[:most], len(self.across), self.rows.is_null().to_list()
        texts = zip(*map(texts_of, down), strict=True)
        for row, (keys, heads) in enumerate(zip(down.iter_rows(), texts, strict=True)):
            for layer in self.layers:
                parts = layer.values, layer.texts, layer.colours, layer.is_fixed, is_missing
                cells = list(map(GridCell, *(part[row * size : (row + 1) * size] for part in parts)))
                own = heads if layer is self.layers[0] else [""] * len(heads)
                yield GridLine(keys, [*own, *[layer.name] * (len(self.layers) > 1)], layer, cells)


def crosstab_of(table: Exhibit) -> Crosstab | None:
    """None unless the table has such keys, and enough of their pairs."""
    frame, keys = table.frame, grid_keys(table)
    names = [name for name in table.chosen if name not in keys]
    if len(keys) < 2 or not 0 < len(names) <= MOST_LAYERS or any(frame[name].dtype.is_nested() for name in names):
        return None
    orders = {key: natural_order(frame[key], table.orders.get(key, ())) for key in keys}
    across = orders.pop(key_across(list(orders.values())))
    places = np.column_stack([places_among(order, frame[key]) for key, order in orders.items()])
    _, firsts, lines = np.unique(places, return_index=True, return_inverse=True, axis=0)
    if not frame.height or not makes_a_grid(frame.height, len(firsts), len(across)):
        return None
    lines, columns = lines.ravel(), places_among(across, frame[across.name]).to_numpy()
    rows = pl.repeat(None, len(firsts) * len(across), dtype=pl.Int64, eager=True)
    rows.scatter(lines * len(across) + columns, np.arange(frame.height))
    down = {cells.name: cells[firsts] for key in orders for cells in (frame[key], *other_name(table, key, keys))}
    heads = np.unique(columns, return_index=True)[1]
    captions = [text for cells in other_name(table, across.name, keys) for text in texts_of(cells[heads])]
    names = [*background(table, keys, lines, columns), *names]
    return Crosstab(table._replace(keys=keys), pl.DataFrame(down), across, rows, names, captions)


def layer_of(table: Exhibit, name: str, rows: pl.Series) -> Layer:
    cells, decimals = table.frame[name].gather(rows), None
    pins = table.frame[table.fixed[name]].gather(rows) if name in table.fixed else cells.clear(len(rows))
    if cells.dtype == pl.Boolean:
        texts = [{True: TICK, False: "·", None: ""}[cell] for cell in cells]
        colours = [BLUES[2] if cell else None for cell in cells]
    elif cells.dtype.is_numeric() and table.types.get(name) != "choice":
        decimals = decimals_of(cells)
        texts = [amount_text(cell, decimals) for cell in cells]
        colours = number_colours(cells) if name in table.chosen else [None] * len(cells)
    else:
        texts = texts_of(cells)
        colours = option_colours(pl.Series(texts) if cells.dtype.is_temporal() else cells, table.orders.get(name, ()))
    return Layer(name, cells.to_list(), texts, colours, pins.is_not_null().to_list(), decimals, name in table.chosen)


def amount_text(number: float | None, decimals: int) -> str:
    if number is None or abs(number) >= LARGEST_AMOUNT:
        return shown(number)
    return f"{number:,.{decimals}f}" if round(float(number), decimals) else "0"


def texts_of(cells: pl.Series) -> list[str]:
    return [shown(cell) for cell in with_short_times(cells.to_frame()).to_series()]


def in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
