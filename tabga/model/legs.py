"""A route's table as *leaves*: cells that hold what its codes decode to, so that SQL is read over them as over others.

A stop's row stays the same row wherever the stop goes, so a join on `destination` is plain.
"""

from itertools import cycle

import numpy as np
import polars as pl

from tabga.model import logic
from tabga.model.algebra import subtract
from tabga.model.graph import TRUE, Bundle, Graph, TooLarge
from tabga.model.reading.columns import MAX_NEW_NODES, Attribute, Cases, Computed
from tabga.model.reading.conversions import held_series, stacked
from tabga.model.rows import RowBounds
from tabga.table import Array, Floats, Ints
from tabga.variables.route.rounds import Rounds

LEAF_FIELDS = ("vehicle", "origin", "position", "distance", "arrival", "load", "is_driven", "mileage")
"""Each has a leaf for each row, though the last two matter only for a leg home, whose `mileage` is all of its round's.

After them come two more leaves: the total overload, and the total time past closing.
"""


class Legs:
    def __init__(self, graph: Graph, domain: Rounds) -> None:
        self.graph, self.domain, self.first = graph, domain, len(graph.cells)
        fleet, stops = domain.fleet, domain.stops
        longest = fleet.opens.max() + fleet.service.sum() + fleet.duration.max(axis=0)[fleet.place].sum()
        self.latest = min(longest, fleet.clock.end) / fleet.clock.per_unit
        heaviest = fleet.demand.sum() / fleet.per_load
        ranges = (
            (0, domain.vehicles, True),  # The last code is for a stop that a searcher has taken out.
            (0, len(fleet.places) - 1, True),
            (0, stops + 1, True),
            (0, fleet.distance.max(), False),
            (fleet.opens[stops:].min() / fleet.clock.per_unit, self.latest, not fleet.clock.is_plain),
            (0, heaviest, fleet.per_load == 1),
            (0, 1, True),
            (0, fleet.distance.max(axis=0)[fleet.place].sum(), False),
        )
        self.nodes = {
            name: np.array([graph.cell(float(low), float(high), whole) for _ in range(domain.rows)])
            for name, (low, high, whole) in zip(LEAF_FIELDS, ranges, strict=True)
        }
        self.first_excess = len(graph.cells)
        self.excesses = [graph.cell(0.0, float(high), False) for high in (fleet.demand.sum(), longest * domain.rows)]
        self.cells = slice(self.first, len(graph.cells))
        self.there = np.where(np.arange(domain.rows) < stops, TRUE, self.nodes["is_driven"])
        for name in ("position", "distance", "load", "mileage"):
            graph.gated.update(zip(self.there[stops:].tolist(), self.nodes[name][stops:].tolist(), strict=True))
        self.note_bundles()

    def note_bundles(self) -> None:
        """What a leg home tells of its vehicle's stops."""
        graph, stops = self.graph, self.domain.stops
        visits = {name: nodes[:stops].tolist() for name, nodes in self.nodes.items()}
        homes = {name: nodes[stops:].tolist() for name, nodes in self.nodes.items()}
        for members, whole, own in (
            ([TRUE] * stops, "position", "is_driven"),
            (visits["distance"], "mileage", "distance"),
        ):
            totals = [subtract(graph, *pair) for pair in zip(homes[whole], homes[own], strict=True)]
            graph.totals.append(Bundle(visits["vehicle"], members, totals))
        graph.peaks += [Bundle(visits["vehicle"], visits[name], homes[name]) for name in ("position", "arrival")]

    def cells_of(self, name: str) -> slice:
        start = self.first + LEAF_FIELDS.index(name) * self.domain.rows
        return slice(start, start + self.domain.rows)

    def column(self, name: str) -> Attribute:
        fleet, stops = self.domain.fleet, self.domain.stops
        places, vehicles = held_series(fleet.places.values), held_series(fleet.vehicles.values)
        if name == "destination":
            return Cases.plain(places.gather(fleet.place))
        if name == "origin":
            return self.keys(self.nodes[name], places)
        if name == "vehicle":
            visits = self.keys(self.nodes[name][:stops], vehicles)
            if len(vehicles) > 1:
                self.graph.implied.update(zip(visits.flags.tolist(), cycle(self.there[stops:].tolist())))
            return stacked(self.graph, [visits, Cases.plain(vehicles)])
        return Computed.of(self.nodes[name])

    def keys(self, cells: Ints, keys: pl.Series) -> Cases:
        """A column whose cells each hold the index of a key."""
        if len(cells) * len(keys) > MAX_NEW_NODES:
            raise TooLarge
        flags = [logic.has_code(self.graph, cell, code) for cell in cells.tolist() for code in range(len(keys))]
        rows, codes = np.divmod(np.arange(len(flags)), len(keys))
        return Cases.of(len(cells), rows, np.array(flags), keys.gather(codes))

    def require_limits(self, rows: RowBounds) -> None:
        """They stand for the variable's own constraints, whose SQL would have a row for each stop and vehicle."""
        for excess in self.excesses:
            rows.require(excess, -np.inf, 0)

    def values(self, codes: Array) -> Floats:
        """One row of the leaves' values for each row of codes."""
        fleet, legs = self.domain.fleet, self.domain.values(codes)
        legs = np.take_along_axis(legs, legs["row"].argsort(axis=1), axis=1)
        is_driven = legs["position"] > 0
        distances, mileages = legs["distance"] * is_driven, np.zeros(legs.shape)
        np.add.at(mileages, (np.arange(len(legs))[:, None], fleet.stops + legs["vehicle"]), distances)
        found = {
            "distance": distances,
            "mileage": mileages,
            "arrival": np.minimum(legs["arrival"] / fleet.clock.per_unit, self.latest),
            "load": legs["load"] / fleet.per_load,
            "is_driven": is_driven,
        }
        overloads = (legs["load"] - fleet.capacity[legs["vehicle"]]) * (legs["position"] == 1)
        delays = (legs["arrival"] - fleet.closes) * is_driven
        excesses = [np.maximum(each, 0).sum(axis=1, keepdims=True) for each in (overloads, delays)]
        return np.hstack([*(found[name] if name in found else legs[name] for name in LEAF_FIELDS), *excesses])
