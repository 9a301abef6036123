"""Holds the graph against the queries themselves, row by row."""

from collections.abc import Mapping

import numpy as np

from tabga.model.circuit import Circuit
from tabga.model.encoding import Encoding
from tabga.model.operations import CELL, FLOOR, STEP, TIE_WIDTH
from tabga.model.reading.measures import Sketch
from tabga.scoring.queries import Queries
from tabga.scoring.readings import Reading
from tabga.table import Array, Floats, Mask
from tabga.variables.space import Space

PRECISION = 1e-6
"""Two values agree if they differ by this share of the largest that the measure has."""
POWERS = (1, 0.1, 10, 1, 1e-12, 1e9, 0.4, 3, 1, 1, 30, 1)
"""Uniform numbers are raised to these, to give codes that are even, mostly high, mostly low, all highest, and so on."""
FEWEST_CHECKS, TERMS = 3, 3_000_000
"""A large graph is tried on fewer candidates: about that many terms in all."""


def varied_codes(space: Space, size: int) -> Array:
    powers = np.array(POWERS[: max(TERMS // size, FEWEST_CHECKS)])[:, None]
    rng = np.random.default_rng(0)
    return space.codes(space.sample(lambda cells: rng.random((len(powers), cells)) ** powers * (1 - 1e-12)))


class Checker:
    def __init__(self, encoding: Encoding, queries: Queries, sketches: Mapping[str, Sketch]) -> None:
        self.encoding, self.queries, self.sketches = encoding, queries, dict(sketches)
        columns = [column for each in sketches.values() for name, column in each.rows.items() if "odd" not in name]
        roots = {*np.concatenate(columns).tolist(), *(each.hazard for each in sketches.values())}
        self.circuit = Circuit(encoding.graph, roots, inline=False)

    def mismatches(self, codes: Array) -> list[str]:
        space = self.encoding.space
        readings = self.queries.read(space.decode(space.genomes(codes)), len(codes))
        totals, values = self.circuit.evaluate(self.encoding.cells_of(codes))
        is_clear = ~self.has_tie(totals)
        return [
            name
            for name, sketch in self.sketches.items()
            if (is_clear & ~self.agrees(sketch, values, readings[name])).any()
        ]

    def has_tie(self, totals: Floats) -> Mask:
        """Whether a candidate has a fraction so close to a threshold that rounding decides on which side it is."""
        circuit = self.circuit
        steps = (circuit.operation == STEP) & (circuit.parameter < 0.5)
        floors = totals[circuit.operation == FLOOR]
        # A bare cell that is exactly 0 is no tie: nothing was rounded.
        first = circuit.first[:-1][steps]
        is_bare = circuit.operation[circuit.child[first]] == CELL
        is_near = (np.abs(totals[steps]) <= 2 * TIE_WIDTH) & ~(is_bare[:, None] & (totals[steps] == 0))
        is_near_whole = np.abs(floors - np.rint(floors)) <= 2 * TIE_WIDTH
        return np.asarray(is_near.any(axis=0) | is_near_whole.any(axis=0))

    def agrees(self, sketch: Sketch, values: Floats, reading: Reading) -> Mask:
        """For each candidate. One whose query fails agrees with anything: a model may allow too much."""
        rows, count = sketch.rows, values.shape[1]
        owners = np.arange(count) if reading.candidates is None else reading.candidates
        wanted = {"value": reading.values, "low": reading.low, "high": reading.high, "price": reading.prices}
        there = values[self.circuit.index[rows["there"]]] > 0.5
        found = np.ones(count, bool)
        for name in wanted.keys() & rows.keys():
            modelled = values[self.circuit.index[rows[name]]] + rows[f"{name}_odd"][:, None]
            real = np.broadcast_to(wanted[name], owners.shape)
            size = np.abs(real[np.isfinite(real)]).max(initial=0)
            for candidate in range(count):
                one, other = np.sort(modelled[there[:, candidate], candidate]), np.sort(real[owners == candidate])
                found[candidate] &= len(one) == len(other) and np.allclose(one, other, 0, PRECISION * (size or 1), True)
        found[list(reading.errors)] = True
        return np.asarray(found | (values[self.circuit.index[sketch.hazard]] > 0.5))
