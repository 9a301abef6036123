"""A sweep's objective against its parameter. With more parameters, each combination of the others has a line."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

from matplotlib.figure import Figure

from tabga.outputs.charts.canvas import PALETTE, RED, Chart, add_legend, short
from tabga.outputs.side_by_side import SideBySide
from tabga.outputs.text import shown

HEIGHT, MOST_TICKS_AN_INCH = 3.0, 1.3
READING = "A filled dot is proved the best possible, and a hollow one is not. A red cross has no feasible answer."


def sweep_charts(found: SideBySide) -> Iterator[Chart]:
    for name in found.objectives:
        yield Chart(f"{name} against {found.axis}", READING, partial(draw_sweep, found, name))


def draw_sweep(found: SideBySide, objective: str, inches: float) -> Figure:
    figure = Figure(figsize=(inches, HEIGHT), layout="constrained")
    axes, legend = figure.add_subplot(), dict[object, str]()
    values = list(dict.fromkeys(case.values[found.axis] for case in found.cases))
    is_numeric = all(type(value) in (int, float) for value in values)
    places = values if is_numeric else list(range(len(values)))
    for (label, cases), colour in zip(found.lines.items(), cycle(PALETTE), strict=False):
        points = sorted(zip(places, cases, strict=True), key=lambda point: point[0])
        heights = [case.figures.get(("objective", objective), float("nan")) for _, case in points]
        (line,) = axes.plot(sorted(places), heights, color=colour, linestyle="-" if is_numeric else ":")
        faces = [colour if case.answer and case.answer.proved else "white" for _, case in points]
        axes.scatter(sorted(places), heights, 36, faces, edgecolors=colour, zorder=3)
        missing = [place for place, case in points if case.answer and not case.answer.feasible]
        axes.plot(missing, [0] * len(missing), "x", color=RED, transform=axes.get_xaxis_transform(), clip_on=False)
        legend |= {line: label} if label else {}
    if not is_numeric:
        step = int(len(values) / (MOST_TICKS_AN_INCH * inches)) + 1
        axes.set_xticks(places[::step], [short(shown(value), 12) for value in values[::step]])
    else:
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.locator_params("x", nbins=int(inches), integer=all(type(value) is int for value in values))
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set(xlabel=short(found.axis), ylabel=short(objective))
    add_legend(figure, legend)
    return figure
