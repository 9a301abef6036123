"""How every plot looks, and how it becomes SVG for a page or PNG for a sheet."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator, NullLocator

from tabga.outputs.text import width

BLUE, ORANGE, GREY, INK, RED = "#2166ac", "#d9731a", "#a9b1bb", "#39424e", "#b3261e"
PALETTE = (
    *(BLUE, ORANGE, "#2a8c55", "#c23b52", "#7b57b2", "#8a5a3c"),
    *("#1b93a3", "#cf5fa8", "#8a8a1e", "#5f6b7a", "#15305c", "#7a1f3d"),
)
"""Colours that tell things apart, each dark enough to carry white text."""
FULL_WIDTH, PHONE_WIDTH = 8.6, 3.6
"""In inches."""
ASIAN_FONTS = {"Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS", "Noto Sans CJK JP"}
ASIAN_FONTS |= {"Droid Sans Fallback"}
"""Those that are installed draw the letters that matplotlib's own font lacks."""
STYLE = {
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tabga",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": INK,
    "ytick.color": INK,
}


class Chart(NamedTuple):
    title: str
    reading: str
    """What it shows, and how to read it."""
    draw: Callable[[float], Figure]
    """At a width in inches."""


@contextmanager
def styled() -> Iterator[None]:
    fonts = {"font.family": ["DejaVu Sans", *sorted(ASIAN_FONTS.intersection(get_font_names()))]}
    with matplotlib.style.context(["default", STYLE, fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        yield


def canvas(count: int = 1, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    """That many plots, up to three in a row."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(FULL_WIDTH, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def label_axes(axes: Axes, x: str, y: str = "") -> None:
    """Name the axes; `x` is something counted."""
    axes.set(xlabel=x, ylabel=short(y))
    if axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())


def fit_scale(axes: Axes) -> None:
    """Use a logarithmic y axis if the values are positive and span several powers of ten."""
    low, high = axes.dataLim.intervaly
    if np.isfinite(high) and 0 < 300 * low < high:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:,.10g}")


def add_legend(figure: Figure, entries: Mapping[Any, str]) -> None:
    """Above the plot, in as many columns as fit. The figure grows by its height."""
    if not entries:
        return
    names = [short(name, 24) for name in entries.values()]
    widest = max(text_width(name, 9) for name in names) + 30
    columns = max(int(72 * figure.get_figwidth() / widest), 1)
    figure.legend(list(entries), names, loc="outside upper center", ncols=columns, columnspacing=1, handlelength=1.2)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(names) // columns) + 0.1)


def text_width(text: str, size: float) -> float:
    """Roughly, in points, since a browser has fonts of its own."""
    return 0.6 * size * width(text)


def short(text: str, most: int = 40) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def png(figure: Figure) -> io.BytesIO:
    figure.savefig(file := io.BytesIO(), format="png", dpi=192)
    return file


def svg(figure: Figure) -> str:
    """matplotlib escapes the text in it."""
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]
