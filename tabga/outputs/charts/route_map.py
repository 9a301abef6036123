"""A route as a map, in true proportions."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabga.outputs.charts.canvas import INK, PALETTE, RED, Chart, add_legend, short, text_width
from tabga.outputs.charts.locations import Locations
from tabga.outputs.plans import RoutePlan
from tabga.outputs.text import shown
from tabga.table import Floats

NAMED_PLACES = 2
"""For each square inch. With more, only the depots have their names."""
NAME_SIZE, NAME_GAP, NAME_CHARACTERS = 8, 6, 22
MAP_MARGIN = 0.07


def route_map(plan: RoutePlan, where: Locations) -> Chart:
    reading = f"{plan.summary}. A square is a depot, and a dashed line is the way home."
    if where.axes is None:
        reading += " The places are laid out from the distances alone, so this is no true map."
    return Chart(f"Map of {plan.name}", reading, partial(draw_map, plan, where))


def draw_map(plan: RoutePlan, where: Locations, width: float) -> Figure:
    points, calls = where.points, plan.calls
    figure, axes = blank_map(where, width)
    rounds = calls.partition_by("van", maintain_order=True)
    weight = float(np.clip(2 * np.sqrt(width / calls.height), 0.3, 1))
    legend = {}
    for index, own in enumerate(rounds):
        path, colour = points[own["place"]], PALETTE[index % len(PALETTE)]
        (line,) = axes.plot(*path[:-1].T, color=colour, lw=1.6 * weight, marker="o", markersize=5 * weight)
        axes.plot(*path[-2:].T, color=colour, lw=weight, linestyle="--", alpha=weight)
        if 1 < len(rounds) <= len(PALETTE):
            legend[line] = shown(own["vehicle"][0])
    depots = calls.filter(position=0)["place"].unique().sort().to_list()
    axes.plot(*points[depots].T, "s", color=INK, markersize=9, markeredgecolor="white", zorder=4)
    if len(late := calls.filter("is_late")["place"]):
        ring = {"markersize": 11 * weight, "markerfacecolor": "none", "color": RED, "zorder": 5}
        legend[axes.plot(*points[late].T, "o", **ring)[0]] = "late"  # type: ignore[arg-type]
    add_legend(figure, legend)
    stops = calls.filter(~pl.col("is_home"))["place"].to_list() if len(points) <= NAMED_PLACES * width**2 else []
    name_places(figure, axes, points, {place: shown(plan.fleet["places"][place]) for place in depots + stops})
    return figure


def blank_map(where: Locations, width: float) -> tuple[Figure, Axes]:
    points = where.points
    latitude = points[:, 1].mean() if where.axes and where.axes.in_degrees else 0
    aspect = 1 / max(np.cos(np.radians(latitude)), 0.01)
    across, up = np.ptp(points, axis=0)
    height = np.clip(width * aspect * up / (across or up or 1), 0.45 * width, min(1.3 * width, 6.2))
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.set_aspect(aspect, adjustable="datalim")
    axes.margins(MAP_MARGIN)
    if where.axes:
        axes.set(xlabel=short(where.axes.east), ylabel=short(where.axes.north))
        axes.locator_params(nbins=int(width) + 1)
    else:
        axes.set(xticks=[], yticks=[], xlabel="Laid out from the distances: not a true map")
        axes.spines[:].set_visible(False)
    return figure, axes


def name_places(figure: Figure, axes: Axes, points: Floats, names: dict[int, str]) -> None:
    """Each name goes on a side of its place where it covers no other name or place, or else is left out."""
    figure.draw_without_rendering()
    spots, frame = (each * 72 / figure.dpi for each in (axes.transData.transform(points), axes.bbox.get_points()))
    named = spots[list(names)]
    taken = np.hstack([named - 2, named + 2])
    for place, name in names.items():
        text = short(name, NAME_CHARACTERS)
        size = np.array([text_width(text, NAME_SIZE), NAME_SIZE + 1])
        for side in np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (-1, 1), (1, -1)]):
            offset = side * (size / 2 + NAME_GAP)
            low, high = spots[place] + offset - size / 2, spots[place] + offset + size / 2
            covers = ((low < taken[:, 2:]) & (high > taken[:, :2])).all(axis=1).any()
            if not covers and (low > frame[0]).all() and (high < frame[1]).all():
                backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
                anchor, align = (side[0] * NAME_GAP, offset[1]), ("center", "left", "right")[side[0]]
                label = axes.annotate(text, points[place], anchor, textcoords="offset points", size=NAME_SIZE)
                label.set(ha=align, va="center", bbox=backing, in_layout=False)
                taken = np.vstack([taken, [*low, *high]])
                break
