"""A schedule as a Gantt chart, above the use of each resource that tasks share."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MultipleLocator

from tabga.outputs.charts.canvas import BLUE, PALETTE, RED, Chart, add_legend, short, text_width
from tabga.outputs.plans import SchedulePlan
from tabga.outputs.text import shown, span_text
from tabga.table import Floats, Ints
from tabga.variables.clock import seconds_in
from tabga.variables.schedule.tasks import usage

LANE, THIN_LANE, USE_HEIGHT, AXIS_HEIGHT = 0.32, 0.16, 0.85, 0.45
"""In inches. Lanes get thinner as there are more."""
NAMED_ROWS, SAMPLED_ROWS = 120, 40
"""With more rows than the first, only as many as the second have their names."""
MOST_RESOURCES, MOST_SHAPES, BAR_TEXT = 6, 2000, 7.5
CLOCK_STEPS = (1, 5, 15, 60, 300, 900, 1800, *(3600 * hours for hours in (1, 2, 4, 6, 12)))
"""In seconds. Longer ones are whole days."""


class Bars(NamedTuple):
    tasks: Ints
    lanes: Ints
    rows: list[tuple[str, int]]
    """The name and the first lane of each. A machine has a lane for each task that it holds at once."""
    is_by_machine: bool


def gantt_chart(plan: SchedulePlan) -> Chart:
    starts, finishes = (
        seconds_in(times) if times.dtype.is_temporal() else times.cast(pl.Float64).to_numpy()
        for times in (plan.starts, plan.finishes)
    )
    names = [" ".join(map(shown, row)) for row in plan.table[plan.keys].iter_rows()]
    order = starts.argsort(kind="stable")
    if plan.machines["resource"].n_unique() > 1:
        bars = machine_bars(plan, starts, finishes)
    else:
        bars = Bars(order, np.arange(len(order)), [(names[task], lane) for lane, task in enumerate(order)], False)
    shared = plan.needs.filter("is_shared").sort("resource").partition_by("resource")
    work = [(needs["amount"] / needs["capacity"]).to_numpy() @ (finishes - starts)[needs["task"]] for needs in shared]
    busiest = [shared[index] for index in sorted(np.argsort(work)[-MOST_RESOURCES:])]
    jobs, job_names = jobs_of(plan)
    reading = f"{plan.summary}. Each row is a {'machine' if bars.is_by_machine else 'task'}"
    reading += ", and only some are named" * (len(bars.rows) > NAMED_ROWS) + "."
    reading += " Tasks that wait for each other share a colour." * bool(jobs.any())
    if shared:
        which = "each shared resource" if len(shared) == len(busiest) else f"the {len(busiest)} busiest resources"
        reading += f" Beneath is the use of {which}; the dashed line is the capacity."
    picture = Gantt(starts, finishes, plan.starts.dtype.is_temporal(), names, jobs, job_names, bars, busiest)
    return Chart(f"Gantt chart of {plan.source}", reading, partial(draw_gantt, picture))


class Gantt(NamedTuple):
    starts: Floats
    finishes: Floats
    is_clock: bool
    names: list[str]
    jobs: Ints
    job_names: list[str]
    bars: Bars
    resources: list[pl.DataFrame]


def machine_bars(plan: SchedulePlan, starts: Floats, finishes: Floats) -> Bars:
    groups = [(own["name"][0], own["task"].to_numpy()) for own in plan.machines.partition_by("resource")]
    if len(loose := np.setdiff1d(np.arange(len(starts)), plan.machines["task"])):
        groups.append(("no machine", loose))
    tasks, lanes, rows, first = [], [], [], 0
    for name, own in groups:
        free = np.full(len(own), -np.inf)
        for task in own[starts[own].argsort(kind="stable")]:
            lane = int((free <= starts[task]).argmax())
            free[lane] = finishes[task]
            tasks.append(task)
            lanes.append(first + lane)
        rows.append((name, first))
        first += int(np.isfinite(free).sum())
    return Bars(np.array(tasks), np.array(lanes), rows, True)


def jobs_of(plan: SchedulePlan) -> tuple[Ints, list[str]]:
    """Tasks that predecessors link are a job. Jobs have names if one of the user's columns tells just them apart."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size, arcs = plan.table.height, [plan.given[end].to_numpy() for end in ("successor", "predecessor")]
    count, components = connected_components(coo_array((np.ones(len(arcs[0])), (arcs[0], arcs[1])), (size, size)))
    _, firsts, jobs = np.unique(components, return_index=True, return_inverse=True)
    if 1 < count < size:
        for cells in plan.table.drop(plan.name):
            if cells.n_unique() == count and cells.gather(firsts[jobs]).equals(cells):
                prefix = f"{cells.name} " * cells.dtype.is_numeric()
                return jobs, [prefix + shown(name) for name in cells.gather(firsts)]
    return jobs * (2 * count <= size and 2 * np.bincount(jobs).max() <= size), []


def draw_gantt(gantt: Gantt, width: float) -> Figure:
    lanes = int(gantt.bars.lanes.max()) + 1
    height = np.clip(LANE * min(lanes, 14), THIN_LANE * lanes, None) if lanes <= NAMED_ROWS else 7
    heights = [height, *[USE_HEIGHT] * len(gantt.resources)]
    figure = Figure(figsize=(width, sum(heights) + AXIS_HEIGHT + 0.2 * len(gantt.resources)), layout="constrained")
    axes, *below = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    draw_bars(axes, gantt, width)
    for plot, needs in zip(below, gantt.resources, strict=True):
        draw_use(plot, gantt, needs)
    time_axis(axes, gantt, width)
    axes.tick_params(labeltop=height > 4, labelbottom=True)
    if len(gantt.job_names) <= len(PALETTE):
        add_legend(figure, {Patch(color=colour): name for name, colour in zip(gantt.job_names, PALETTE, strict=False)})
    if gantt.bars.is_by_machine and lanes <= NAMED_ROWS:
        name_bars(figure, axes, gantt)
    return figure


def draw_bars(axes: Axes, gantt: Gantt, width: float) -> None:
    tasks, lanes, rows, is_by_machine = gantt.bars
    left, right, count = gantt.starts[tasks], gantt.finishes[tasks], lanes.max() + 1
    corners = np.array([(left, lanes - 0.4), (right, lanes - 0.4), (right, lanes + 0.4), (left, lanes + 0.4)])
    colours, is_thin = np.array(PALETTE)[gantt.jobs[tasks] % len(PALETTE)], count > NAMED_ROWS
    edges = {"edgecolors": "face" if is_thin else "white", "linewidths": 0.6 if len(tasks) < 30 * width else 0.3}
    shapes = PolyCollection(corners.transpose(2, 0, 1), facecolors=colours, **edges)  # type: ignore[arg-type]
    axes.add_collection(shapes).set_rasterized(len(tasks) > MOST_SHAPES)
    is_instant = left == right
    axes.scatter(left[is_instant], lanes[is_instant], 4 if is_thin else 20, colours[is_instant], marker="D")
    named = rows[:: -(-len(rows) // SAMPLED_ROWS)] if is_thin else rows
    axes.set_yticks([lane for _, lane in named], [short(name, int(3.5 * width)) for name, _ in named])
    axes.set_ylim(count - 0.4, -0.6)
    axes.tick_params(left=False)
    axes.yaxis.grid(not is_by_machine)


def draw_use(axes: Axes, gantt: Gantt, needs: pl.DataFrame) -> None:
    tasks, capacity = needs["task"].to_numpy(), needs["capacity"][0]
    times, used = usage(gantt.starts[tasks], gantt.finishes[tasks], needs["amount"].to_numpy())
    axes.fill_between(times, used, step="post", color=BLUE, alpha=0.45, lw=0, rasterized=len(times) > MOST_SHAPES)
    top = capacity if np.isfinite(capacity) else used.max()
    axes.axhline(capacity, color=RED, linewidth=1, linestyle="--")
    axes.set_ylim(0, 1.1 * top)
    axes.set_yticks([0, top], ["0", shown(top)])
    axes.set_title(short(needs["name"][0]), loc="left", fontsize="medium", pad=3)


def time_axis(axes: Axes, gantt: Gantt, width: float) -> None:
    first, last = gantt.starts.min(), gantt.finishes.max()
    length = last - first or 1
    axes.set_xlim(first, first + 1.01 * length)
    if gantt.is_clock:
        least = length / (1.3 * width)
        step = next((step for step in CLOCK_STEPS if step >= least), np.ceil(least / 86_400) * 86_400)
        axes.xaxis.set_major_locator(MultipleLocator(step))
        axes.xaxis.set_major_formatter(lambda seconds, _: span_text(seconds))
    else:
        axes.locator_params("x", nbins=int(width) + 1)
        axes.xaxis.set_major_formatter("{x:,.10g}")


def name_bars(figure: Figure, axes: Axes, gantt: Gantt) -> None:
    """Those that have room for it."""
    figure.draw_without_rendering()
    points_per_unit = axes.bbox.width * 72 / figure.dpi / np.ptp(axes.get_xlim())
    for task, lane in zip(gantt.bars.tasks, gantt.bars.lanes, strict=True):
        start, finish, name = gantt.starts[task], gantt.finishes[task], gantt.names[task]
        if text_width(name, BAR_TEXT) + 1 < (finish - start) * points_per_unit:
            look = {"size": BAR_TEXT, "color": "white", "ha": "center", "va": "center_baseline", "in_layout": False}
            axes.text((start + finish) / 2, lane, name, **look)  # type: ignore[arg-type]
