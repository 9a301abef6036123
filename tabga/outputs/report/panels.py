"""The report's plots. Each gives a panel, or None if the run has nothing to show for it."""

from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tabga.history.answers import objective_name
from tabga.outputs.charts.canvas import BLUE, GREY, INK, ORANGE, canvas, fit_scale, label_axes, short
from tabga.outputs.report.series import Series
from tabga.search.engine.algorithm import ORIGINS, RATES


class Panel(NamedTuple):
    title: str
    reading: str
    """One sentence on how to read it."""
    figure: Figure
    is_of_search: bool = True
    """The others belong to the answer, and come first."""


def objective_titles(series: Series) -> list[str]:
    """Each objective's name, with its direction."""
    senses = series.run["description"]["objectives"]
    objectives = zip([objective_name(series.run), *list(senses)[1:]], senses.values(), strict=True)
    return [f"{name} ({'higher' if sense == 'maximize' else 'lower'} is better)" for name, sense in objectives]


def front_panel(series: Series) -> Panel | None:
    first, *others = objective_titles(series)
    if not others or (points := series.trade_off()).is_empty():
        return None
    figure, plots = canvas(len(others), 4 if len(others) == 1 else 3)
    marks = {
        "tried": {"label": "Others tried", "color": GREY, "s": 5, "alpha": 0.5, "rasterized": True},
        "front": {"label": "The front", "color": BLUE, "s": 10, "rasterized": True},
        "answer": {"label": "A balanced choice", "color": ORANGE, "s": 70, "marker": "D"},
    }
    for index, (axes, goal) in enumerate(zip(plots, others, strict=True), 1):
        for kind, mark in marks.items():
            dots = points.filter(kind=kind)
            axes.scatter(dots["objective_0"], dots[f"objective_{index}"], linewidths=0, **mark)  # type: ignore[arg-type]
        axes.set(xlabel=short(first), ylabel=short(goal))
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    reading = "Each blue dot is a choice that nothing tried beats on every count: to gain on one, you give up another."
    return Panel("The trade-off", reading, figure, is_of_search=False)


def hypervolume_panel(series: Series) -> Panel | None:
    rows = series.generations.drop_nulls("hypervolume")
    if rows.height < 2:
        return None
    figure, (axes,) = canvas(height=2.4)
    axes.plot(rows["generation"], rows["hypervolume"], color=BLUE, linewidth=2)
    label_axes(axes, "Generation", "Hypervolume")
    reading = "The hypervolume is the room that the front has won; once it is flat, more searching adds little."
    return Panel("Progress of the front", reading, figure)


def convergence_panel(series: Series) -> Panel | None:
    if len(objective_titles(series)) > 1 or series.generations.height < 2:
        return None
    repeats = series.repeats()
    rows = series.convergence(repeats)
    figure, (axes,) = canvas(height=3.2)
    spent, runs = rows["evaluations"], repeats.height
    if series.run["violation"] > 0:
        axes.plot(spent, rows["least_violation"], color=ORANGE, linewidth=2, label="Least violation so far")
        goal, reading = "violation (0 meets every rule)", "Nothing met every constraint; this is how near it came"
    else:
        axes.plot(spent, rows["best_so_far"], color=BLUE, linewidth=2, zorder=3, label="Best so far")
        axes.plot(spent, rows["mean"], color=GREY, linewidth=1, label="Mean of the population")
        goal, reading = objective_titles(series)[0], "A long flat end means that the search had stopped gaining"
        if runs > 1:
            axes.plot(spent, rows["median"], color=BLUE, linewidth=1, linestyle="--", label=f"Median of {runs:,} runs")
            axes.fill_between(
                spent, rows["low"], rows["high"], color=BLUE, alpha=0.15, lw=0, label="Middle 80% of runs"
            )
            reading += ", and a narrow band that repeated runs agree"
    is_long = spent[-1] > 1000 * spent[0]
    axes.set_xscale("log" if is_long else "linear")
    label_axes(axes, "Candidates tried" + " (log scale)" * is_long, goal)
    fit_scale(axes)
    figure.legend(loc="outside upper right", ncols=4)
    return Panel("Convergence", f"{reading}.", figure)


def diversity_panel(series: Series) -> Panel | None:
    rows = series.generations
    if rows.height < 2 or not rows["diversity"].sum():
        return None
    figure, (axes,) = canvas(height=2.2)
    axes.plot(rows["generation"], rows["diversity"], color=BLUE)
    axes.fill_between(rows["generation"], rows["diversity"], color=BLUE, alpha=0.1, linewidth=0)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    label_axes(axes, "Generation", "Bits that differ")
    reading = "This is how much two members of the population differ: 50% is as unlike as chance, and 0% is all alike."
    return Panel("Diversity", reading, figure)


def rates_panel(series: Series) -> Panel | None:
    rows = series.generations
    adapted = [name for name in RATES if rows[name].drop_nulls().round_sig_figs(9).n_unique() > 1]
    if not adapted:
        return None
    figure, plots = canvas(len(adapted), 2)
    for axes, name in zip(plots, adapted, strict=True):
        axes.plot(rows["generation"], rows[name], color=BLUE)
        label_axes(axes, "Generation", name.replace("_", " ").capitalize())
    return Panel("Adapted rates", "The search tuned these settings by itself as it went.", figure)


def operators_panel(series: Series) -> Panel | None:
    rows = series.operators().filter(~pl.col("origin").is_in(ORIGINS))  # Those have no parent to improve on.
    if rows.is_empty():
        return None
    figure, plots = canvas(2, 0.7 + 0.28 * rows.height)
    better = "Better than their parent" + ", on the first objective" * (len(objective_titles(series)) > 1)
    bars = (("evaluations", "Candidates made", "{:,.0f}", GREY), ("yield", better, "{:.1%}", BLUE))
    for axes, (column, title, form, colour) in zip(plots, bars, strict=True):
        axes.bar_label(axes.barh(rows["origin"].to_list(), rows[column], 0.65, color=colour), fmt=form, padding=4)
        axes.set(xticks=[], xlim=(0, 1.2 * rows[column].to_numpy().max() or 1), ylim=(rows.height - 0.5, -0.5))
        axes.set_title(title, loc="left", fontsize="medium")
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(left=False, labelleft=axes is plots[0])
        axes.grid(False)
    reading = "Each operator is a way to make a new candidate from old ones; a long blue bar means that it often paid."
    return Panel("What each operator yielded", reading, figure)


def loci_panel(series: Series) -> Panel | None:
    if series.generations.height < 2:
        return None
    rows = series.loci()
    generations, places = (rows[name].unique(maintain_order=True) for name in ("generation", "locus"))
    figure, (axes,) = canvas(height=3.4)
    image = axes.imshow(
        rows["share"].to_numpy().reshape(len(generations), -1).T,
        cmap=LinearSegmentedColormap.from_list("shares", [ORANGE, "#f7f7f7", BLUE]),
        clim=(0, 1),
        extent=(generations[0] - 0.5, generations[-1] + 0.5, places[-1] + 0.5, -0.5),
        aspect="auto",
        interpolation="nearest",
    )
    figure.colorbar(image, label="Members with a 1", format=PercentFormatter(1), pad=0.02).ax.set_frame_on(False)
    axes.grid(False)
    axes.locator_params("y", integer=True)
    label_axes(axes, "Generation", "Locus")
    reading = "Each row is a bit of the genome: solid blue or orange once the population agrees, pale while it is open."
    return Panel("When each bit converged", reading, figure)


def ancestry_panel(series: Series) -> Panel | None:
    line = series.ancestry()
    if line.height < 2:
        return None
    figure, (axes,) = canvas(height=3.2)
    axes.plot(line["step"], line["fitness"], color=GREY, linewidth=1, zorder=1)
    for index, ((origin,), births) in enumerate(line.group_by("origin", maintain_order=True)):
        colour, feasible = f"C{index}", births["violation"].to_numpy() == 0
        faces = np.where(feasible, colour, "white").tolist()
        axes.scatter(births["step"], births["fitness"], 16, faces, marker="os"[index // 10 % 2], edgecolors=colour)
        axes.plot([], [], "os"[index // 10 % 2], color=colour, markersize=4, label=origin)
    axes.scatter(line["step"][-1], line["fitness"][-1], 130, "none", edgecolors=INK, label="the answer")
    label_axes(axes, "Steps of descent", objective_titles(series)[0])
    fit_scale(axes)
    figure.legend(loc="outside right upper")
    reading = "The dots follow the answer's line of first parents, each coloured by the operator that made it"
    hollow = "; a hollow one broke a constraint" if (line["violation"] > 0).any() else ""
    return Panel("Where the answer came from", f"{reading}{hollow}.", figure)


PANELS = (
    front_panel,
    hypervolume_panel,
    convergence_panel,
    diversity_panel,
    rates_panel,
    operators_panel,
    loci_panel,
    ancestry_panel,
)
