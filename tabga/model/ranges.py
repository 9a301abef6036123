"""Narrows the nodes' ranges by what the rows allow. A switch in a linear program is only as sharp as its range."""

import math
from collections.abc import Mapping, Sequence

from tabga.model.graph import ROUNDING_ERROR, Graph
from tabga.model.operations import RELU, SUM

ROUNDS = 12
WORTHWHILE = 1e-3
"""A range is narrowed only if that takes this share off it."""
PADDING = 1e-9
LEAST_END = 1e-5


def narrowed_ranges(
    graph: Graph, nodes: Sequence[int], rows: Mapping[int, tuple[float, float]]
) -> tuple[list[float], list[float]]:
    """Each node's least and greatest value in a feasible candidate, or something beyond."""
    lows, highs = list(graph.low), list(graph.high)
    sums = [node for node in nodes if graph.nodes[node].operation in (SUM, RELU)]
    sums = [node for node in sums if not all(graph.is_flag(child) for child, _ in graph.nodes[node].terms)]

    def narrow(node: int, low: float, high: float, size: float) -> bool:
        low, high = max(low - PADDING * size, lows[node]), min(high + PADDING * size, highs[node])
        if graph.whole[node] and math.isfinite(high - low):
            low, high = math.ceil(low), math.floor(high)
        if is_narrower := 0 <= high - low < (1 - WORTHWHILE) * (highs[node] - lows[node]):
            lows[node], highs[node] = float(low), float(high)
        return is_narrower

    def revise(node: int) -> bool:
        operation, terms, constant, _ = graph.nodes[node]
        ends = [sorted((weight * lows[child], weight * highs[child])) for child, weight in terms]
        least, most = (constant + math.fsum(side) for side in zip(*ends, strict=True))
        if operation == RELU:
            return narrow(node, max(least, 0), max(most, 0), 0)
        changed = narrow(node, least, most, 0)
        if not math.isfinite(most - least):
            return changed
        for (child, weight), (own_least, own_most) in zip(terms, ends, strict=True):
            above, below = highs[node] - (least - own_least), lows[node] - (most - own_most)
            size_above, size_below = abs(highs[node]) + abs(least), abs(lows[node]) + abs(most)
            for bound, size, side in ((above, size_above, 1), (below, size_below, -1)):
                limits = (-math.inf, bound / weight) if side * weight > 0 else (bound / weight, math.inf)
                changed |= narrow(child, *limits, size / abs(weight))
        return changed

    for node, (low, high) in rows.items():
        narrow(node, low, high, 0)
    for _ in range(ROUNDS):
        if not sum(map(revise, [*reversed(sums), *sums])):
            break
        graph.poll()
    for node in nodes:
        if not graph.whole[node]:
            lows[node], highs[node] = blunted(lows[node], highs[node]), -blunted(-highs[node], -lows[node])
    return lows, highs


def blunted(low: float, high: float) -> float:
    """The lower end of a range, moved out if it is so near 0 that it would be a weight too small for a solver."""
    if not abs(low) < LEAST_END * abs(high) < math.inf:
        return low
    return 0.0 if low > -ROUNDING_ERROR * high else -LEAST_END * high
