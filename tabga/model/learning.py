"""Linear measures, learned from probes. A *column* is the cost, or the slack of one side of a row or a wish."""

import hashlib
from itertools import compress
from typing import NamedTuple

import numpy as np

from tabga.model import algebra, logic
from tabga.model.encoding import Encoding
from tabga.model.graph import FALSE
from tabga.model.probes import BASE, NO_LABEL
from tabga.scoring.sizes import MOST_LEEWAY
from tabga.table import Array, Floats, Ints, Mask, Table

AGREEMENT = 1e-7
"""A result may differ from its prediction by this share of the terms that make it up."""
RESULT_ROUNDING = 1e-15
"""The share of a result that may be rounding error."""
SHORT_DIGITS = (1, 2, 3, 4, 6, 8, 10)
"""A weight is taken to have the fewest of these significant digits that its rounding error allows."""
COST, RULE, WISH = range(3)
"""The roles of columns."""


class Learned(NamedTuple):
    """What stands in a model for the measures that were not read."""

    names: list[str]
    costs: list[int]
    rows: list[tuple[int, float, float]]
    """A node, and its bounds."""
    penalties: list[int]


NOT_LEARNED = Learned([], [], [], [])


class LinearFit:
    def __init__(self, encoding: Encoding, plan: Table, base: Ints, levels: Floats, changes: Table) -> None:
        """`levels` are the columns at the base, and `changes` has each `change` of a `column` at a `probe`."""
        from scipy.sparse import csr_array

        self.encoding, self.cell, self.label, self.levels = encoding, plan["cell"], plan["label"], levels
        moved = base.copy()
        moved[self.cell] = plan["codes"][:, 0]
        self.origin = self.features(base[None])[0]
        self.steps = np.where(self.label == NO_LABEL, self.features(moved[None])[0] - self.origin, 1)
        raw = csr_array((changes["change"], (changes["probe"], changes["column"])), (plan.height + 1, len(levels)))
        weights = (raw[:-1] - raw[np.where(plan["reference"] == BASE, plan.height, plan["reference"])]).tocoo()
        steps, sizes = self.steps[weights.row], np.abs(levels[weights.col]) + np.abs(weights.data)
        weights.data = shortened(weights.data / steps, 4 * RESULT_ROUNDING * sizes / np.abs(steps))
        self.weights = weights.T.tocsr()
        self.weights.eliminate_zeros()
        """For each column, those of the features."""
        self.sizes = abs(self.weights)
        parts = base, levels, self.weights.data, self.weights.indices, self.weights.indptr
        self.digest = hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()

    def features(self, codes: Array) -> Floats:
        cells = self.encoding.cells_of(codes)[:, self.cell]
        return np.where(self.label == NO_LABEL, cells, cells == self.label)

    def agrees(self, codes: Array, columns: Floats, is_slack: Mask) -> Mask:
        """Which columns are as predicted in some results. A row that is met, or very nearly, may give 0."""
        moves = self.features(codes) - self.origin
        predicted = self.levels + (self.weights @ moves.T).T
        noise = RESULT_ROUNDING * np.abs(self.levels) * (1 + np.abs(moves / self.steps).sum(axis=1, keepdims=True))
        room = AGREEMENT * (self.sizes @ np.abs(moves.T)).T + 8 * noise
        is_clamped = is_slack & (columns == 0) & (predicted >= -MOST_LEEWAY)
        return np.asarray((is_clamped | (np.abs(columns - predicted) <= room) | ~np.isfinite(room)).all(axis=0))

    def nodes(self, encoding: Encoding, names: list[str], roles: Ints, is_linear: Mask) -> Learned:
        """Those columns in a graph. The two sides of a row share a node."""
        graph, weights, rows = encoding.graph, self.weights, []
        features = [
            graph.cells[cell] if label == NO_LABEL else logic.has_code(graph, graph.cells[cell], label)
            for cell, label in zip(self.cell.tolist(), self.label.tolist(), strict=True)
        ]
        terms = np.abs(self.levels) + self.sizes @ np.abs(self.origin)
        constants = shortened(self.levels - weights @ self.origin, 4 * RESULT_ROUNDING * terms).tolist()
        costs, penalties = [], []
        for column, constant in compress(enumerate(constants), is_linear):
            own = slice(*weights.indptr[column : column + 2])
            nodes, factors = [features[row] for row in weights.indices[own]], weights.data[own]
            if roles[column] == COST:
                costs.append(graph.sum(zip(nodes, factors.tolist(), strict=True), constant))
            elif roles[column] == WISH:
                shortfall = graph.sum(zip(nodes, (-factors).tolist(), strict=True), -constant)
                penalties.append(algebra.maximum(graph, [shortfall, FALSE]))
            elif factors[:1].sum() >= 0:
                rows.append((graph.sum(zip(nodes, factors.tolist(), strict=True)), -constant, np.inf))
            else:
                rows.append((graph.sum(zip(nodes, (-factors).tolist(), strict=True)), -np.inf, constant))
        return Learned(names, costs, rows, penalties)


def shortened(numbers: Floats, errors: Floats) -> Floats:
    """Each as the shortest decimal within its error, as the data most likely had it; so whole numbers stay whole."""
    found = numbers.copy()
    with np.errstate(all="ignore"):
        for digits in reversed(SHORT_DIGITS):
            power = digits - 1 - np.floor(np.log10(np.abs(numbers)))
            up, down = 10 ** np.maximum(power, 0), 10 ** np.maximum(-power, 0)
            short = np.rint(numbers * up / down) * down / up
            found = np.where(np.abs(short - numbers) <= errors, short, found)
    return np.where(np.abs(numbers) <= errors, 0.0, found)
