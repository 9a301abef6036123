"""What a route's searcher finds out about the graph before it starts."""

import numpy as np

from tabga.model.circuit import Circuit
from tabga.model.legs import LEAF_FIELDS, Legs
from tabga.model.operations import ABS, MAXIMUM, PRODUCT, RELU, SUM
from tabga.model.routing.preparing import typical_drive, typical_leg
from tabga.table import Floats, Ints

STRETCH = 0.01
"""The slope is measured by making every leg longer by this share."""


def used_fields(circuit: Circuit, legs: Legs, roots: Ints) -> list[str]:
    is_used = np.zeros(len(circuit.nodes), bool)
    is_used[circuit.child] = is_used[roots] = True
    return [name for name in LEAF_FIELDS if is_used[legs.cells_of(name)].any()]


def slopes(circuit: Circuit, legs: Legs, cells: Floats) -> Floats:
    """What a unit of distance adds to each node, if nothing else changes."""
    both = np.array([cells, cells])
    for name in ("distance", "mileage"):
        both[1, legs.cells_of(name)] *= 1 + STRETCH
    changes: Floats = np.diff(circuit.evaluate(both)[1])[:, 0]
    return changes / (STRETCH * float(cells[legs.cells_of("distance")].sum()) or 1)


def stop_sizes(circuit: Circuit, legs: Legs) -> Floats:
    """About how much one stop does to each node. The range of a leaf says little of that."""
    fleet, sizes = legs.domain.fleet, np.ones(len(circuit.nodes))
    sizes[legs.cells_of("distance")] = sizes[legs.cells_of("mileage")] = typical_leg(fleet)
    sizes[legs.cells_of("arrival")] = (
        typical_drive(fleet) + fleet.service[: fleet.stops].mean()
    ) / fleet.clock.per_unit
    sizes[legs.cells_of("load")] = max(fleet.demand[: fleet.stops].mean(), 1) / fleet.per_load
    for start, end in circuit.batches:
        edges, first = slice(circuit.first[start], circuit.first[end]), circuit.first[start : end + 1]
        terms = np.abs(circuit.weight[edges]) * sizes[circuit.child[edges]]
        if circuit.operation[start] == PRODUCT:
            sizes[start:end] = terms[::2] * terms[1::2]
        elif circuit.operation[start] in (SUM, RELU, ABS, MAXIMUM) and circuit.depth[start]:
            sizes[start:end] = np.add.reduceat(terms, first[:-1] - first[0]) / np.diff(first)
    return np.where(sizes > 0, sizes, 1)
