"""Nodes that are not sums: comparisons, products, maxima and functions. None is more general than it must be."""

import math
from collections.abc import Iterable

import numpy as np

from tabga.model.graph import FALSE, TRUE, Graph, GraphNode
from tabga.model.logic import all_of, any_of, both, negation
from tabga.model.operations import ABS, FLOOR, MAXIMUM, POWER, PRODUCT, RELU, SIN, STEP, TIE_WIDTH, output

RANGE_ERROR = 1e-12
"""Rounding may have moved the end of a range by this share of the numbers that add up to it."""


def subtract(graph: Graph, one: int, other: int) -> int:
    return graph.sum([(one, 1.0), (other, -1.0)])


def is_positive(graph: Graph, node: int) -> int:
    """The flag that a node is above 0."""
    low, high = graph.low[node], graph.high[node]
    if high <= 0:
        return FALSE
    if low > 0 and (graph.whole[node] or low > RANGE_ERROR * size_at_least(graph, node)):
        return TRUE
    if graph.is_flag(node):
        return node
    terms, _ = graph.form(node)
    if all(graph.is_flag(child) for child, _ in terms):
        least, most = graph.loose_span(node)
        needs_any, needs_all = least == 0, graph.whole[node] and most <= min(abs(weight) for _, weight in terms)
        if needs_any or needs_all:
            raisers = [child if weight > 0 else negation(graph, child) for child, weight in terms]
            return any_of(graph, raisers) if needs_any else all_of(graph, raisers)
    if graph.whole[node] and terms[0][1] < 0:  # So that x > 4 and x < 5 share a node.
        return negation(graph, is_positive(graph, graph.scaled(node, -1, 1)))
    threshold = 0.5 if graph.whole[node] else TIE_WIDTH * min(high - low, 1)
    return graph.add(GraphNode(STEP, ((node, 1.0),), 0.0, threshold), 0.0, 1.0, True)


def size_at_least(graph: Graph, node: int) -> float:
    """How large the numbers are that add up to the least value of a node."""
    terms, constant = graph.form(node)
    addends = (weight * (graph.low[child] if weight > 0 else graph.high[child]) for child, weight in terms)
    return abs(constant) + sum(map(abs, addends))


def is_zero(graph: Graph, node: int) -> int:
    above, below = is_positive(graph, node), is_positive(graph, graph.scaled(node, -1))
    return both(graph, negation(graph, above), negation(graph, below))


def product(graph: Graph, one: int, other: int) -> int:
    for factor, rest in ((one, other), (other, one)):
        if graph.is_constant(factor):
            return graph.scaled(rest, graph.low[factor])
        if (factor, rest) in graph.gated:
            return rest
    if graph.is_flag(one) and graph.is_flag(other):
        return both(graph, one, other)
    if one == other:
        return apply(graph, POWER, one, 2)
    corners = [a * b if a and b else 0.0 for a in ends(graph, one) for b in ends(graph, other)]
    terms = tuple((factor, 1.0) for factor in sorted((one, other)))
    node = graph.add(GraphNode(PRODUCT, terms), min(corners), max(corners), graph.whole[one] and graph.whole[other])
    graph.gated.update((factor, node) for factor in (one, other) if graph.is_flag(factor))
    return node


def quotient(graph: Graph, numerator: int, denominator: int) -> int:
    return product(graph, numerator, apply(graph, POWER, denominator, -1))


def ends(graph: Graph, node: int) -> tuple[float, float]:
    return graph.low[node], graph.high[node]


def maximum(graph: Graph, nodes: Iterable[int]) -> int:
    options = sorted(set(nodes))
    surest = max(options, key=lambda node: (graph.low[node], graph.high[node]))
    floor = graph.low[surest]
    options = [node for node in options if graph.high[node] > floor or node == surest]
    varying = [node for node in options if not graph.is_constant(node)]
    if len(options) == 1:
        return surest
    if all(map(graph.is_flag, options)):
        return any_of(graph, options)
    if len(varying) == 1:
        return graph.scaled(apply(graph, RELU, graph.scaled(varying[0], 1, -floor)), 1, floor)
    high, whole = max(graph.high[node] for node in options), all(graph.whole[node] for node in options)
    return graph.add(GraphNode(MAXIMUM, tuple((node, 1.0) for node in options)), floor, high, whole)


def minimum(graph: Graph, nodes: Iterable[int]) -> int:
    return graph.scaled(maximum(graph, [graph.scaled(node, -1) for node in nodes]), -1)


def apply(graph: Graph, operation: int, node: int, parameter: float = 0.0) -> int:
    """A function of one node. Where it has no finite value, the node is 0."""
    low, high = ends(graph, node)
    whole = graph.whole[node]
    if operation == ABS and (low >= 0 or high <= 0):
        return node if low >= 0 else graph.scaled(node, -1)
    if operation == FLOOR and whole:
        return node
    if operation == POWER and (parameter == 1 or (parameter > 0 and graph.is_flag(node))):
        return node
    # Each function but the sine is monotonic on either side of 0, as far as it is defined.
    points = np.clip([low, -1, 0, 1, high], low, high)
    with np.errstate(all="ignore"):
        values = output(operation, points, float(parameter))
    at_pole = np.isinf(values) & (points == 0)
    values = np.where(np.isnan(values) | (at_pole & (whole or low == high)), 0, values)
    least, most = float(values.min()), float(values.max())
    if at_pole.any() and low < high and not whole:
        least, most = (-math.inf, math.inf) if low < 0 else (min(least, 0.0), max(most, 0.0))
    if operation == SIN and low < high:
        least, most = -1.0, 1.0
    if least == most and math.isfinite(least):
        return graph.constant(least)
    keeps_whole = operation in (RELU, ABS) or (operation == POWER and parameter >= 0 and float(parameter).is_integer())
    whole = operation == FLOOR or (whole and keeps_whole)
    return graph.add(GraphNode(operation, ((node, 1.0),), 0.0, float(parameter)), least, most, whole)


def ceiling(graph: Graph, node: int) -> int:
    return graph.scaled(apply(graph, FLOOR, graph.scaled(node, -1)), -1)


def away_from_zero(graph: Graph, node: int, offset: float) -> int:
    """The whole part of a node whose size has been raised by `offset`: 0 truncates, and a half rounds."""
    above = apply(graph, FLOOR, graph.scaled(maximum(graph, [node, FALSE]), 1, offset))
    below = apply(graph, FLOOR, graph.scaled(minimum(graph, [node, FALSE]), -1, offset))
    return subtract(graph, above, below)
