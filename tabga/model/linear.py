"""The graph as a mixed-integer linear program.

Every valid candidate has a solution here with the same objective, so a bound on the program is one on the problem.
A helper column is held only on the side towards which the objective or a row would push it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from tabga.model.circuit import reachable
from tabga.model.graph import Graph, WeightedTerms
from tabga.model.operations import ABS, ALL, FLOOR, LITERAL, MAXIMUM, PRODUCT, RELU, STEP, SUM, TABLE, output
from tabga.model.ranges import narrowed_ranges

Form: TypeAlias = dict[int, float]
"""A weight for each column; ONE stands for the constant 1."""

ONE = -1
NO_LOWER, NO_HIGHER = 1, 2
"""A node's column must not fall below its true value, or not rise above it."""
BOTH = NO_LOWER | NO_HIGHER
OPPOSITE = (0, NO_HIGHER, NO_LOWER, BOTH)
MAX_VALUES = 2048
"""A function or a product of a whole number is linearised if that has no more values than this."""
MAX_ENTRIES = 3_000_000
MAX_TABLE_ENTRIES = 3000
SHARED_SUM = 8
"""A sum of more terms than this gets a column of its own if several nodes use it."""


class NotLinear(Exception):
    pass


class Linear:
    def __init__(self, graph: Graph, rows: Mapping[int, tuple[float, float]], costs: Sequence[int]) -> None:
        """`costs` are nodes to be minimised."""
        self.graph = graph
        self.columns: list[tuple[float, float, bool]] = []
        self.rows: list[tuple[Form, float, float]] = []
        self.forms: dict[int, Form] = {}
        self.literals: dict[int, list[int]] = {}
        """The columns of the cells that have one for each code."""
        self.size = self.table_entries = 0
        nodes = sorted(reachable([*rows, *costs], [node.terms for node in graph.nodes]))
        self.uses = Counter(child for node in nodes for child, _ in graph.nodes[node].terms)
        self.low, self.high = narrowed_ranges(graph, nodes, rows)
        self.add_cells(nodes)
        sides = self.sides(nodes, rows, costs)
        for node in nodes:
            if node not in self.forms:
                self.forms[node] = self.form(node, sides[node])
        for node, (low, high) in rows.items():
            self.row(self.forms[node], low, high)
        self.costs = [self.forms[node] for node in costs]

    def column(self, low: float, high: float, whole: bool) -> Form:
        self.columns.append((low, high, whole))
        return {len(self.columns) - 1: 1.0}

    def row(self, form: Form, low: float = -math.inf, high: float = math.inf) -> None:
        self.size += len(form)
        if self.size > MAX_ENTRIES or not all(map(math.isfinite, form.values())):
            raise NotLinear
        if len(self.rows) % 2**12 == 0:
            self.graph.poll()
        self.rows.append((form, low, high))

    def one_of(self, count: int) -> list[int]:
        """New binary columns that add up to 1."""
        columns = [column for _ in range(count) for column in self.column(0, 1, True)]
        self.row(dict.fromkeys(columns, 1.0), 1, 1)
        return columns

    def add_cells(self, nodes: Iterable[int]) -> None:
        graph = self.graph
        listed = {c for n in nodes if graph.nodes[n].operation in (LITERAL, TABLE) for c, _ in graph.nodes[n].terms}
        slots = {slot for place in graph.places.values() if place.index_ == 0 for slot in place.slots}
        if sum(graph.levels(cell) for cell in listed | graph.places.keys()) > MAX_ENTRIES / 4:
            raise NotLinear
        for cell in graph.cells:
            if cell in graph.places or (cell in listed and cell not in slots):
                self.literals[cell] = self.one_of(graph.levels(cell))
            elif cell not in slots:
                self.forms[cell] = self.column(graph.low[cell], graph.high[cell], graph.whole[cell])
        for cell, place in graph.places.items():
            for slot, column in zip(place.slots, self.literals[cell], strict=True):
                self.literals.setdefault(slot, []).append(column)
        for slot in sorted(slots):
            self.row(dict.fromkeys(self.literals[slot], 1.0), 1, 1)
        for cell, columns in self.literals.items():
            self.forms[cell] = {column: float(code) for code, column in enumerate(columns) if code}

    def sides(
        self, nodes: Sequence[int], rows: Mapping[int, tuple[float, float]], costs: Sequence[int]
    ) -> dict[int, int]:
        graph, sides = self.graph, dict.fromkeys(nodes, 0)
        for node, (low, high) in rows.items():
            sides[node] = NO_LOWER * (high < math.inf) + NO_HIGHER * (low > -math.inf)
        for node in costs:
            sides[node] |= NO_LOWER
        for node in reversed(nodes):
            operation, terms, _, _ = graph.nodes[node]
            side, opposite = sides[node], OPPOSITE[sides[node]]
            for index, (child, weight) in enumerate(terms):
                if operation == PRODUCT:
                    other = terms[1 - index][0]
                    sides[child] |= side if graph.low[other] >= 0 else opposite if graph.high[other] <= 0 else BOTH
                elif operation in (SUM, ALL, STEP, RELU, MAXIMUM, FLOOR):
                    sides[child] |= side if weight > 0 else opposite
                else:
                    sides[child] = BOTH
        return sides

    def form(self, node: int, side: int) -> Form:
        graph = self.graph
        operation, terms, constant, parameter = graph.nodes[node]
        children = [child for child, _ in terms]
        if operation == LITERAL:
            return {self.literals[children[0]][int(parameter)]: 1.0}
        if operation == SUM:
            total = combined([*((self.forms[child], weight) for child, weight in terms), ({ONE: 1.0}, constant)])
            return self.named(total) if len(total) > SHARED_SUM and self.uses[node] > 1 else total
        if operation == PRODUCT:
            return self.product(children[0], children[1], side)
        if operation == TABLE:
            return self.table(children[0], children[1], int(parameter))
        if operation not in (ALL, STEP, FLOOR, RELU, ABS, MAXIMUM):
            return self.function(operation, children[0], parameter, side)
        own = self.column(graph.low[node], graph.high[node], graph.whole[node])
        if operation == ALL:
            self.conjunction(own, [self.forms[child] for child in children], side)
        elif operation == STEP:
            self.step(own, children[0], side)
        elif operation == FLOOR:
            self.floor(own, children[0], side)
        else:
            pieces = [(self.forms[child], self.low[child]) for child in children]
            pieces += [({}, 0.0)] * (operation == RELU)
            pieces += [(combined([(pieces[0][0], -1)]), -self.high[children[0]])] * (operation == ABS)
            self.maximum(own, pieces, self.high[node], side)
        return own

    def named(self, total: Form) -> Form:
        """A column that equals a form. Its bounds are left open, since the form's helpers may be off on one side."""
        own = self.column(-math.inf, math.inf, False)
        self.row(minus(total, own), 0, 0)
        return own

    def conjunction(self, own: Form, flags: list[Form], side: int) -> None:
        if side & NO_LOWER:
            self.row(combined([*((flag, 1) for flag in flags), (own, -1)]), high=len(flags) - 1)
        for flag in flags if side & NO_HIGHER else ():
            self.row(minus(own, flag), high=0)

    def step(self, own: Form, node: int, side: int) -> None:
        """A number that need not be whole may count as above 0 when it is 0."""
        low, high, least = min(self.low[node], 0), max(self.high[node], 0), float(self.graph.whole[node])
        if side & NO_LOWER:
            self.row(combined([(self.forms[node], 1), (own, -high)]), high=0)
        if side & NO_HIGHER:
            self.row(combined([(self.forms[node], 1), (own, low - least)]), low=low)

    def floor(self, own: Form, node: int, side: int) -> None:
        self.row(minus(self.forms[node], own), 0 if side & NO_HIGHER else -math.inf, 1 if side & NO_LOWER else math.inf)

    def maximum(self, own: Form, pieces: list[tuple[Form, float]], high: float, side: int) -> None:
        """Each piece comes with its least value."""
        for piece, _ in pieces if side & NO_LOWER else ():
            self.row(minus(piece, own), high=0)
        if side & NO_HIGHER:
            for (piece, low), chosen in zip(pieces, self.one_of(len(pieces)), strict=True):
                self.row(combined([(own, 1), (piece, -1), ({chosen: 1.0}, high - low)]), high=high - low)

    def product(self, one: int, other: int, side: int) -> Form:
        """One factor must be a sum of whole numbers with few values. The one with fewer bits switches the other."""
        (count, parts, constant), rest = min((self.whole_parts(one), other), (self.whole_parts(other), one))
        if math.isinf(count):
            raise NotLinear
        pieces = [(self.times_whole(part, rest, side if size > 0 else OPPOSITE[side]), size) for part, size in parts]
        return combined([(self.forms[rest], constant), *pieces])

    def whole_parts(self, node: int) -> tuple[float, WeightedTerms, float]:
        """The bits that a node takes as a sum of whole numbers, and the terms and constant of that sum."""
        graph = self.graph

        def bits(part: int) -> float:
            span = graph.high[part] - graph.low[part]
            return int(span).bit_length() if graph.whole[part] and span <= MAX_VALUES else math.inf

        options = ((((node, 1.0),), 0.0), graph.form(node))
        counted = [(sum(bits(part) for part, _ in terms), terms, constant) for terms, constant in options]
        return min(counted, key=lambda option: option[0])

    def times_whole(self, whole: int, rest: int, side: int) -> Form:
        """The whole factor is written in binary, and each bit switches the other factor on or off."""
        graph = self.graph
        if graph.is_flag(whole):
            return self.switched(self.forms[whole], rest, side)
        least, span = graph.low[whole], graph.high[whole] - graph.low[whole]
        bits = [(self.column(0, 1, True), 2.0**power) for power in range(int(span).bit_length())]
        self.row(minus(self.forms[whole], combined(bits)), least, least)
        return combined([(self.forms[rest], least), *((self.switched(bit, rest, side), size) for bit, size in bits)])

    def switched(self, flag: Form, node: int, side: int) -> Form:
        """McCormick's envelope, which is exact for a flag times a number."""
        low, high, number = self.low[node], self.high[node], self.forms[node]
        own = self.column(min(low, 0), max(high, 0), False)
        for wanted, sign, near, far in ((NO_LOWER, 1, low, high), (NO_HIGHER, -1, high, low)):
            if side & wanted:
                self.row(combined([(own, sign), (flag, -sign * near)]), low=0)
                self.row(combined([(own, sign), (number, -sign), (flag, -sign * far)]), low=-sign * far)
        return own

    def function(self, operation: int, node: int, parameter: float, side: int) -> Form:
        """Any function of a number with few values: by its secants if it is convex, and else value by value."""
        graph = self.graph
        is_stepped = all(graph.whole[child] and weight.is_integer() for child, weight in graph.form(node)[0])
        if not is_stepped or graph.high[node] - graph.low[node] > MAX_VALUES:
            raise NotLinear
        points = graph.low[node] + np.arange(round(graph.high[node] - graph.low[node]) + 1)
        with np.errstate(all="ignore"):
            values = np.nan_to_num(output(operation, points, parameter), posinf=0, neginf=0)
        sign = {NO_LOWER: 1, NO_HIGHER: -1}.get(side, 0)
        if sign and (sign * np.diff(values, 2) >= 0).all():
            own, number = self.column(values.min(), values.max(), False), self.named(self.forms[node])
            for point, (value, following) in zip(points.tolist(), pairwise(values.tolist()), strict=False):
                slope = following - value
                self.row(combined([(own, sign), (number, -sign * slope)]), low=sign * (value - slope * point))
            return own
        columns = self.one_of(len(points))
        self.row(minus(dict(zip(columns, points.tolist(), strict=True)), self.forms[node]), 0, 0)
        return dict(zip(columns, values.tolist(), strict=True))

    def table(self, one: int, other: int, index: int) -> Form:
        """A column for each entry. Those of a row or a column of the table add up to its literal."""
        entries = np.frombuffer(list(self.graph.table_indexes)[index])
        self.table_entries += len(entries)
        if self.table_entries > MAX_TABLE_ENTRIES:
            raise NotLinear
        columns = [column for _ in entries for column in self.column(0, 1, False)]
        grid = np.reshape(columns, (len(self.literals[one]), -1))
        for cell, lines in ((one, grid), (other, grid.T)):
            for literal, line in zip(self.literals[cell], lines.tolist(), strict=True):
                self.row(dict.fromkeys(line, 1.0) | {literal: -1.0}, 0, 0)
        return dict(zip(grid.ravel().tolist(), entries.tolist(), strict=True))


def combined(parts: Iterable[tuple[Form, float]]) -> Form:
    total: Form = {}
    for form, factor in parts:
        for column, weight in form.items():
            total[column] = total.get(column, 0.0) + factor * weight
    return {column: weight for column, weight in total.items() if weight}


def minus(one: Form, other: Form) -> Form:
    return combined([(one, 1), (other, -1)])
