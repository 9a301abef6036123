"""A *switch* is a whole number that follows from a sum of amounts: a set-up, or a count of loads.

The switches are what makes such a program hard. So exact breeding holds them and leaves the amounts free, as a
fix-and-optimise heuristic does, and whole amounts are solved for as reals and then rounded.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tabga.model.linear import Linear
from tabga.model.operations import FLOOR, STEP
from tabga.table import Floats, Mask

if TYPE_CHECKING:
    from tabga.model.program import Matrix

AMOUNT_SPAN = 50
"""A whole number is an amount if its range is wider than this. A real always is one."""
ROUNDING_ROOM = 2
"""How far a whole amount may move as it is rounded."""


class Switches:
    def __init__(self, linear: Linear, is_held: Mask) -> None:
        """A cell that only its own searcher moves is no amount."""
        graph = linear.graph
        switches: list[tuple[float, ...]] = []
        entries: list[tuple[int, int, float]] = []
        cells = {cell: index for index, cell in enumerate(graph.cells) if not is_held[index]}
        amounts = {cell for cell in cells if not graph.whole[cell] or graph.high[cell] - graph.low[cell] > AMOUNT_SPAN}
        amounts -= linear.literals.keys()
        for node in (node for node in linear.forms if graph.nodes[node].operation in (STEP, FLOOR)):
            terms, constant = graph.form(graph.nodes[node].terms[0][0])
            if all(cell in amounts for cell, _ in terms):
                entries += [(len(switches), cells[cell], weight) for cell, weight in terms]
                switches.append((*linear.forms[node], graph.nodes[node].operation, constant))
        columns, self.operations, self.constants = np.array(switches).reshape(-1, 3).T
        owners, own_cells, self.weights = np.array(entries).reshape(-1, 3).T
        self.columns, self.owners, self.cells = (each.astype(np.int64) for each in (columns, owners, own_cells))
        switched = [graph.cells[index] for index in np.unique(self.cells)]
        self.whole_amounts = [column for cell in switched if graph.whole[cell] for column in linear.forms[cell]]
        """The columns of those that have a switch."""

    def values(self, cells: Floats) -> Floats:
        sums = self.constants + np.bincount(self.owners, self.weights * cells[self.cells], len(self.columns))
        return np.asarray(np.where(self.operations == STEP, sums > 0, np.floor(sums)))

    def held(self, matrix: "Matrix", parents: Floats, is_free: Mask) -> "Matrix":
        """Each switch that has no free cell must be as in one of the parents, or between them."""
        is_held = np.bincount(self.owners, is_free[self.cells], len(self.columns)) == 0
        values = np.array([self.values(parent)[is_held] for parent in parents])
        lower, upper = matrix.lower.copy(), matrix.upper.copy()
        lower[self.columns[is_held]], upper[self.columns[is_held]] = values.min(axis=0), values.max(axis=0)
        return replace(matrix, lower=lower, upper=upper)

    def relaxed(self, matrix: "Matrix") -> "Matrix":
        is_whole = matrix.is_whole.copy()
        is_whole[self.whole_amounts] = False
        return replace(matrix, is_whole=is_whole)

    def near(self, matrix: "Matrix", solution: Floats) -> "Matrix":
        """Only whole amounts that are close to those of a relaxed solution, with its other whole numbers."""
        room = np.where(matrix.is_whole, 0, np.inf)
        room[self.whole_amounts] = ROUNDING_ROOM
        lower, upper = np.rint(solution) - room, np.rint(solution) + room
        return replace(matrix, lower=np.maximum(matrix.lower, lower), upper=np.minimum(matrix.upper, upper))
