"""Where a route's places go on its map."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tabga.database import identifier
from tabga.history.answers import Run
from tabga.history.reader import History
from tabga.outputs.plans import RoutePlan
from tabga.table import Floats
from tabga.variables.base import constants_name
from tabga.variables.route.travel import LATITUDE, LONGITUDE, Axes, has_word

LANDMARKS = 24
"""A layout keeps the distances from this many places to all the others."""


class Locations(NamedTuple):
    points: Floats
    """East and north, for each place."""
    axes: Axes | None
    """None if they were laid out from the distances."""


def locations(history: History, run: Run, plan: RoutePlan) -> Locations:
    axes = Axes(**plan.variable["axes"]) if plan.variable["axes"] else likely_axes(plan.places)
    if axes is None:
        table = f"{identifier(run['problem_schema'])}.{identifier(constants_name(plan.name))}"
        distances = history.connection.sql(f"select unnest(distance) as distance from {table}").fetchnumpy()["distance"]
        return Locations(laid_out(np.asarray(distances).reshape(plan.places.height, -1)), None)
    points = plan.places.select(pl.col(axes.east, axes.north).cast(pl.Float64)).to_numpy(writable=True)
    if axes.in_degrees:  # Places on both sides of the date line stay together.
        points[:, 0] = (points[:, 0] - points[0, 0] + 180) % 360 - 180 + points[0, 0]
    return Locations(points, axes)


def likely_axes(places: pl.DataFrame) -> Axes | None:
    """The columns that are named as coordinates, though the distances come from a table."""
    full = [
        cells for cells in places if cells.dtype.is_numeric() and cells.cast(pl.Float64).is_finite().sum() == len(cells)
    ]
    for east, north, in_degrees in ((LONGITUDE, LATITUDE, True), ("x|east(ing)?", "y|north(ing)?", False)):
        easts, norths = ([cells for cells in full if has_word(cells.name, form)] for form in (east, north))
        if len(easts) == len(norths) == 1 and easts[0] is not norths[0]:
            return Axes(easts[0].name, norths[0].name, in_degrees and bool(norths[0].is_between(-90, 90).all()))
    return None


def laid_out(distances: Floats) -> Floats:
    """Landmark multidimensional scaling, of shortest paths, so that a leg that is barred pushes nothing apart."""
    from scipy.sparse.csgraph import dijkstra

    landmarks = np.unique(np.linspace(0, len(distances) - 1, LANDMARKS).astype(int))
    squares = np.nan_to_num(dijkstra(distances, directed=False, indices=landmarks), posinf=0) ** 2
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    squares -= squares.mean(axis=0)
    values, vectors = np.linalg.eigh(-squares[:, landmarks] / 2)
    spreads = np.where(values > 1e-9 * values[-1], values, np.inf)[:-3:-1] ** 0.5
    return np.asarray(-squares.T @ vectors[:, :-3:-1] / spreads / 2)
