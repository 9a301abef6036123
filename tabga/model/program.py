"""A model's linear program as arrays, scaled for a solver, and the smaller ones that are left when cells are held."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tabga.model.linear import ONE, Form, Linear, NotLinear
from tabga.model.model import Model
from tabga.model.switches import Switches
from tabga.table import Floats, Ints, Mask
from tabga.variables.quantity import Quantity

WIDEST_RATIO = 1e8
"""A row is scaled so that no weight is much above this."""
TRUSTED_RATIO, TRUSTED_COST_RATIO = 1e7, 1e11
"""If a row's numbers or the costs are further apart than this, the solver is too coarse to prove anything."""
SLACK, DUST = 1e-9, 1e-11


@dataclass(frozen=True)
class Matrix:
    """Minimise `costs @ x + offset`, with each x within its bounds, and each row's sum within its own."""

    costs: Floats
    offset: float
    lower: Floats
    upper: Floats
    is_whole: Mask
    row: Ints
    column: Ints
    weight: Floats
    low: Floats
    high: Floats

    def reduced(self) -> tuple["Matrix", Ints]:
        """Without the fixed columns, and the rows that then cannot break; and the columns that are left."""
        is_free = self.lower < self.upper
        fixed, is_open = np.where(is_free, 0, self.lower), is_free[self.column]
        taken = np.bincount(self.row, self.weight * fixed[self.column], len(self.low))
        row, column, weight = self.row[is_open], self.column[is_open], self.weight[is_open]
        ends = weight * self.lower[column], weight * self.upper[column]
        least, most = (taken + np.bincount(row, end(*ends), len(taken)) for end in (np.minimum, np.maximum))
        can_break = (least < self.low - SLACK) | (most > self.high + SLACK)
        kept, columns = can_break[row], np.flatnonzero(is_free)
        entries = (can_break.cumsum() - 1)[row[kept]], (is_free.cumsum() - 1)[column[kept]], weight[kept]
        bounds = self.lower[columns], self.upper[columns], self.is_whole[columns]
        sides = (self.low - taken)[can_break], (self.high - taken)[can_break]
        offset = self.offset + float(self.costs @ fixed)
        return Matrix(self.costs[columns], offset, *bounds, *entries, *sides), columns

    def with_row(self, weights: Floats, high: float) -> "Matrix":
        columns = np.flatnonzero(weights)
        return replace(
            self,
            row=np.append(self.row, np.full(len(columns), len(self.low))),
            column=np.append(self.column, columns),
            weight=np.append(self.weight, weights[columns]),
            low=np.append(self.low, -np.inf),
            high=np.append(self.high, high),
        )


class LinearProgram:
    """If the objectives are not linear it has only the rows, and finds what is feasible."""

    def __init__(self, model: Model) -> None:
        self.cell_count = len(model.graph.cells)
        try:
            linear = Linear(model.graph, model.rows, model.costs)
        except NotLinear:
            linear = Linear(model.graph, model.rows, ())
        self.has_costs = bool(linear.costs)
        lower, upper, is_whole = np.array(linear.columns, float).reshape(-1, 3).T
        size = np.maximum(np.abs(lower), np.abs(upper))
        self.units = np.where((is_whole == 0) & (size < 1), power_of_two(size), 1)
        """A column holds its value in these units."""
        self.costs = np.array([self.dense(form) for form in linear.costs]).reshape(-1, len(lower))
        self.offsets = np.array([form.get(ONE, 0.0) for form in linear.costs])
        row, column, weight, constants = self.sparse([form for form, _, _ in linear.rows])
        self.index_cells(model, linear)
        self.switches = Switches(linear, model.encoding.is_held)
        self.origins = self.whole_origins(model)
        """A column counts from this value."""
        self.offsets += self.costs @ self.origins
        constants += np.bincount(row, weight * self.origins[column], len(constants))
        sides = np.array([sides for _, *sides in linear.rows], float).reshape(-1, 2).T - constants
        scales, has_modest_rows = row_scales(row, weight, sides)
        self.is_well_scaled = has_modest_rows and all(map(are_alike, self.costs))
        columns = lower / self.units - self.origins, upper / self.units - self.origins, is_whole > 0
        self.matrix = Matrix(np.zeros(len(lower)), 0.0, *columns, row, column, weight * scales[row], *(sides * scales))

    def whole_origins(self, model: Model) -> Floats:
        """The codes of an int without a lower bound are too large for the solver, so its column counts from its 0."""
        cells, origins = np.zeros(self.cell_count), np.zeros(len(self.units))
        for stretch in model.encoding.stretches:
            if isinstance(domain := stretch.block.domain, Quantity) and domain.far and stretch.holds_codes:
                cells[stretch.cells] = domain.codes(domain.origin)
        origins[self.columns] = cells[self.cells] * np.isnan(self.codes)
        return origins

    def dense(self, form: Form) -> Floats:
        _, columns, weights, _ = self.sparse([form])
        return np.bincount(columns, weights, len(self.units)).astype(float)

    def sparse(self, forms: list[Form]) -> tuple[Ints, Ints, Floats, Floats]:
        """The row, column and weight of each entry, and each form's constant."""
        row = np.arange(len(forms)).repeat([len(form) for form in forms])
        column = np.fromiter(chain.from_iterable(forms), np.int64)
        weight = np.fromiter(chain.from_iterable(form.values() for form in forms), float)
        own = column != ONE
        constants = np.bincount(row[~own], weight[~own], len(forms)).astype(float)
        return row[own], column[own], weight[own] * self.units[column[own]], constants

    def index_cells(self, model: Model, linear: Linear) -> None:
        """For each column of a cell: it, its cell, and the code for which it is 1, or NaN if it is the cell itself."""
        found: list[tuple[int, int, float]] = []
        for index, cell in enumerate(model.graph.cells):
            if cell in linear.literals:
                found += [(column, index, code) for code, column in enumerate(linear.literals[cell])]
            else:
                found.append((next(iter(linear.forms[cell])), index, np.nan))
        columns, cells, self.codes = np.array(found, float).T
        self.columns, self.cells = columns.astype(np.int64), cells.astype(np.int64)

    def weighted(self, weights: Floats, limits: Floats | None = None) -> Matrix:
        """The whole program for a weighted sum of the costs, each of which may have an upper limit."""
        if not self.has_costs:
            return self.matrix
        matrix = replace(self.matrix, costs=weights @ self.costs, offset=float(weights @ self.offsets))
        for index, limit in enumerate(() if limits is None else limits):
            if np.isfinite(limit):
                scale = 1 / power_of_two(np.abs(self.costs[index]).max())
                matrix = matrix.with_row(self.costs[index] * scale, float((limit - self.offsets[index]) * scale))
        return matrix

    def solution_of(self, cells: Floats) -> Floats:
        """The values of `columns` for a candidate."""
        own = cells[self.cells]
        return np.asarray(
            np.where(
                np.isnan(self.codes), own / self.units[self.columns] - self.origins[self.columns], own == self.codes
            )
        )

    def start_at(self, cells: Floats) -> Floats:
        """A candidate as a solution, with NaN for the helper columns that are not switches."""
        start = np.full(len(self.units), np.nan)
        start[self.columns], start[self.switches.columns] = self.solution_of(cells), self.switches.values(cells)
        return start

    def cells_of(self, solution: Floats) -> Floats:
        own = np.where(self.matrix.is_whole, np.rint(solution) + self.origins, solution * self.units)[self.columns]
        own[np.abs(own) < DUST * self.units[self.columns]] = 0
        return np.bincount(self.cells, own * np.nan_to_num(self.codes, nan=1), self.cell_count).astype(float)

    def restricted(self, matrix: Matrix, parents: Floats, is_free: Mask) -> Matrix:
        """Each cell that is not free must be as in one of the parents, or for a number between them."""
        solutions = np.array([self.solution_of(parent) for parent in parents])
        lower, upper, is_held = matrix.lower.copy(), matrix.upper.copy(), ~is_free[self.cells]
        lower[self.columns[is_held]] = solutions.min(axis=0)[is_held]
        upper[self.columns[is_held]] = solutions.max(axis=0)[is_held]
        return replace(matrix, lower=lower, upper=upper)


def power_of_two(sizes: Floats) -> Floats:
    """The nearest, or 1 for 0. Scaling by it rounds nothing."""
    return np.asarray(2.0 ** np.rint(np.log2(np.where((sizes > 0) & (sizes < np.inf), sizes, 1))))


def are_alike(costs: Floats) -> bool:
    sizes = np.abs(costs[costs != 0])
    return bool(sizes.max(initial=0) <= TRUSTED_COST_RATIO * sizes.min(initial=np.inf))


def row_scales(row: Ints, weight: Floats, sides: Floats) -> tuple[Floats, bool]:
    """Factors that bring each row's least weight or bound to about 1, and whether its greatest is then modest."""
    bounds = np.where(np.abs(sides) > SLACK**2, np.abs(sides), np.inf).min(axis=0, initial=np.inf)
    least, most = np.full(sides.shape[1], np.inf), np.zeros(sides.shape[1])
    np.minimum.at(least, row, np.abs(weight))
    np.maximum.at(most, row, np.abs(weight))
    least = np.where(bounds > SLACK * 1e-4 * most, np.minimum(least, bounds), least)
    return 1 / power_of_two(np.maximum(least, most / WIDEST_RATIO)), bool((most <= TRUSTED_RATIO * least).all())
