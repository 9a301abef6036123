"""The constraints as the searchers see them: bounds on nodes, each as close to the cells as it can be put.

"The count of bad things is 0" becomes a row for each bad thing, which then has its own price and no helper variable.
"""

import math
from itertools import product

from tabga.model import algebra, logic
from tabga.model.graph import FALSE, TRUE, Graph
from tabga.model.operations import ABS, ALL, MAXIMUM, POWER, PRODUCT, RELU, STEP, SUM, TIE_WIDTH
from tabga.problem.constraints import ROUNDING

Cube = tuple[int, ...]
"""Flags that hold together, in order."""

MAX_CUBES, MAX_NESTING = 24, 40
"""A forbidden flag is spelled out as up to this many cubes, through so many levels of AND and OR."""


class RowBounds:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.bounds: dict[int, tuple[float, float]] = {}
        self.denied: set[int] = set()
        self.forbidden: set[Cube] = set()
        self.spelled: dict[int, list[Cube]] = {}

    def require_if(self, flag: int, node: int, low: float, high: float) -> None:
        graph = self.graph
        is_sure = flag == TRUE or graph.negations.get(flag) in self.denied
        is_gated = (flag, node) in graph.gated
        if is_sure or (is_gated and low <= 0 <= high):
            self.require(node, low, high)
            return
        for side, bound in finite_sides(low, high):
            lead = self.cleared(flag, graph.scaled(node, side, -side * bound))
            if is_gated and not ratio_in(graph, node):
                self.require(graph.sum([(node, side), (flag, -side * bound)]), 0, math.inf)
            elif graph.whole[lead] and graph.low[lead] >= -1:
                self.forbid(logic.both(graph, flag, algebra.is_positive(graph, graph.scaled(lead, -1))))
            else:
                self.require(algebra.product(graph, flag, lead), 0, math.inf)

    def cleared(self, flag: int, lead: int) -> int:
        """If what must be 0 or more under a flag is a ratio plus a constant: that times its denominator.

        A mean of no rows is 0 in the graph, so the denominator may be 0 only if the constant alone would do.
        """
        graph = self.graph
        if not (ratio := ratio_in(graph, lead)):
            return lead
        (numerator, denominator), (((_, weight),), constant) = ratio, graph.form(lead)
        if constant < 0 and graph.whole[denominator]:
            self.require_if(flag, denominator, 1, math.inf)
        return graph.sum([(numerator, weight), (denominator, constant)])

    def require(self, node: int, low: float, high: float) -> None:
        graph, pending = self.graph, [(node, low, high)]
        while pending:
            node, low, high = pending.pop()
            if graph.whole[node]:
                low, high = -whole_part(-low), whole_part(high)
            low, high = low if low > graph.low[node] else -math.inf, high if high < graph.high[node] else math.inf
            if (low, high) == (-math.inf, math.inf):
                continue
            if graph.is_flag(node) and low <= 1 and high >= 0:
                self.forbid(node if high < 1 else FALSE)
                self.forbid(logic.negation(graph, node) if low > 0 else FALSE)
            elif parts := self.pushed_down(node, low, high):
                pending += reversed(parts)
            else:
                self.bound(node, low, high)

    def bound(self, node: int, low: float, high: float) -> None:
        old_low, old_high = self.bounds.get(node, (low, high))
        self.bounds[node] = max(low, old_low), min(high, old_high)

    def pushed_down(self, node: int, low: float, high: float) -> list[tuple[int, float, float]]:
        """Bounds on the node's terms that say the same, if there are such."""
        graph = self.graph
        operation, terms, constant, _ = graph.nodes[node]
        if ratio_in(graph, node):
            leads = (graph.scaled(node, side, -side * bound) for side, bound in finite_sides(low, high))
            return [(self.cleared(TRUE, lead), 0, math.inf) for lead in leads]
        if operation == SUM and len(terms) == 1:
            ((child, weight),) = terms
            if graph.whole[child] and not graph.whole[node]:  # The division must not round a value out.
                low, high = low - ROUNDING * abs(low), high + ROUNDING * abs(high)
            ends = (low - constant) / weight, (high - constant) / weight
            return [(child, *(ends if weight > 0 else ends[::-1]))]
        least, most = graph.loose_span(node)
        if operation == SUM and low <= high and (high == least or low == most):
            rising, falling = (graph.low, graph.high) if high == least else (graph.high, graph.low)
            extremes = [(child, rising[child] if weight > 0 else falling[child]) for child, weight in terms]
            return [(child, end, end) for child, end in extremes]
        if operation in (MAXIMUM, RELU, ABS) and low == -math.inf and high >= graph.low[node]:
            return [(child, -high if operation == ABS else -math.inf, high) for child, _ in terms]
        return []

    def forbid(self, flag: int) -> None:
        pending = [flag]
        while pending:
            if (flag := pending.pop()) not in self.denied:
                self.denied.add(flag)
                if (parts := self.disjuncts(flag)) == [flag]:
                    self.forbidden.update(self.cubes(flag))
                else:
                    pending += parts

    def disjuncts(self, flag: int) -> list[int]:
        """Flags of which one holds exactly when this one does."""
        graph = self.graph
        denied = graph.nodes[graph.negations.get(flag, FALSE)]
        if flag not in graph.subsets and denied.operation == ALL:
            return [logic.negation(graph, child) for child, _ in denied.terms]
        return [] if flag == FALSE else [flag] if flag in graph.subsets else graph.alternatives.get(flag, [flag])

    def conjuncts(self, flag: int) -> list[int]:
        graph = self.graph
        if graph.nodes[flag].operation == ALL:
            return [child for child, _ in graph.nodes[flag].terms]
        if flag not in graph.subsets and (parts := graph.alternatives.get(graph.negations.get(flag, FALSE))):
            return [logic.negation(graph, part) for part in parts]
        return [flag]

    def cubes(self, flag: int, depth: int = 0) -> list[Cube]:
        """A flag in disjunctive normal form, as far as that stays short."""
        operation, terms, _, _ = self.graph.nodes[flag]
        if operation == ALL and all(child in self.graph.subsets for child, _ in terms):
            return [tuple([child for child, _ in terms])]
        if depth > MAX_NESTING:
            return [(flag,)]
        if flag not in self.spelled:
            found: list[Cube] = [(flag,)]
            if (parts := self.disjuncts(flag)) != [flag]:
                if len(parts) <= MAX_CUBES:
                    found = [cube for part in parts for cube in self.cubes(part, depth + 1)]
            elif (parts := self.conjuncts(flag)) != [flag]:
                factors = [self.cubes(part, depth + 1) for part in parts]
                found = [tuple(sorted(parts))]
                if math.prod(map(len, factors)) <= MAX_CUBES:
                    found = [cube for cubes in product(*factors) for cube in self.joined(cubes)]
            self.spelled[flag] = list(dict.fromkeys(found))
        return self.spelled[flag]

    def joined(self, cubes: tuple[Cube, ...]) -> list[Cube]:
        conjunction = logic.Conjunction(self.graph)
        return [tuple(conjunction.flags())] if all(conjunction.add(f) for cube in cubes for f in cube) else []

    def finish(self) -> dict[int, tuple[float, float]]:
        """Each row's node and bounds."""
        while self.forbidden:
            cubes, self.forbidden = sorted(self.forbidden), set()
            for cube in self.widened(self.widened(cubes, 0), 1):
                self.forbid_cube(cube)
        return self.bounds

    def forbid_cube(self, cube: Cube) -> None:
        """A comparison alone becomes a bound on what it compares."""
        graph = self.graph
        if len(cube) == 1:
            own, denied = graph.nodes[cube[0]], graph.nodes[graph.negations.get(cube[0], FALSE)]
            if own.operation == STEP:
                return self.require(own.terms[0][0], -math.inf, 0)
            if denied.operation == STEP and graph.whole[denied.terms[0][0]]:
                return self.require(denied.terms[0][0], 1, math.inf)
        total = graph.sum([(flag, 1.0) for flag in cube])
        if graph.high[total] >= len(cube):
            self.bound(total, -math.inf, len(cube) - 1)

    def widened(self, cubes: list[Cube], side: int) -> list[Cube]:
        """Pairs that differ only in the codes of one of their cells become one pair."""
        subsets, others = self.graph.subsets, []
        masks: dict[tuple[int, int], int] = {}
        for cube in cubes:
            if len(cube) == 2 and cube[0] in subsets and cube[1] in subsets:
                kept, other = cube if (subsets[cube[0]] > subsets[cube[1]]) == side else cube[::-1]
                cell, mask = subsets[other]
                masks[kept, cell] = masks.get((kept, cell), 0) | mask
            else:
                others.append(cube)
        return others + [(flag, logic.subset(self.graph, cell, mask)) for (flag, cell), mask in masks.items()]


def whole_part(bound: float) -> float:
    return float(math.floor(bound + TIE_WIDTH)) if math.isfinite(bound) else bound


def finite_sides(low: float, high: float) -> list[tuple[int, float]]:
    """Each finite bound, after 1 if it is the lower one and else -1."""
    return [(side, bound) for side, bound in ((1, low), (-1, high)) if math.isfinite(bound)]


def ratio_in(graph: Graph, node: int) -> tuple[int, int] | None:
    """The numerator and denominator, if a node is a multiple of a ratio plus a constant, and the latter not below 0."""
    terms, _ = graph.form(node)
    if len(terms) == 1 and (ratio := graph.nodes[terms[0][0]]).operation == PRODUCT:
        for (numerator, _), (reciprocal, _) in (ratio.terms, ratio.terms[::-1]):
            operation, inner, _, exponent = graph.nodes[reciprocal]
            if operation == POWER and exponent == -1 and graph.low[inner[0][0]] >= 0:
                return numerator, inner[0][0]
    return None
