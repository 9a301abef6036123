"""Sums over rows that may or may not be there.

Many terms over the same two cells become one lookup table. A tour of n cities would otherwise have n^3 nodes.
"""

import numpy as np

from tabga.model import algebra, logic
from tabga.model.graph import TRUE, Graph, GraphNode, TooLarge
from tabga.model.operations import LITERAL, TABLE
from tabga.model.reading.bundles import bundled
from tabga.model.reading.columns import MAX_EXPANSION, Relation, per_group, per_row, weighted_sum
from tabga.table import Floats, Ints, Table

MIN_TABLE_TERMS = 24
"""Tables pay if they stand for this many terms each."""
ENTRIES_A_TERM = 12
"""They may have this many entries for each term."""


def totals(graph: Graph, count: int, groups: Ints, rows: Relation, weights: Floats) -> Ints:
    """For each of `count` groups, the sum of the weights of its rows that are there."""
    kept = np.flatnonzero(weights)
    rows, groups, weights = rows.showing().take(kept), groups[kept], weights[kept]
    if pairs := Pairs.of(graph, groups, rows):
        return tabled_totals(graph, count, groups, rows, weights, pairs)
    return gated_totals(
        graph, count, Table(group=groups, flag=rows.presence(graph), node=np.full(len(groups), TRUE), weight=weights)
    )


def gated_totals(graph: Graph, count: int, terms: Table) -> Ints:
    """For each group, the sum of its terms' `weight` times `node`, where their `flag` holds."""
    terms = bundled(graph, terms)
    gated, own = terms["flag"].copy(), terms["node"] != TRUE
    gated[own] = per_row(algebra.product, graph, gated[own], terms["node"][own])
    return per_group(weighted_sum, graph, count, terms["group"], gated, terms["weight"])


def tabled_totals(graph: Graph, count: int, groups: Ints, rows: Relation, weights: Floats, pairs: "Pairs") -> Ints:
    owners, tables = pairs.tables(graph, weights)
    rest = np.flatnonzero(~pairs.is_pair)
    nodes = np.concatenate([tables, rows.take(rest).presence(graph)])
    factors = np.concatenate([np.ones(len(tables)), weights[rest]])
    return per_group(weighted_sum, graph, count, np.concatenate([owners, groups[rest]]), nodes, factors)


def any_there(graph: Graph, count: int, groups: Ints, rows: Relation) -> Ints:
    """For each group, the flag that any of its rows is there."""
    if pairs := Pairs.of(graph, groups, rows):
        counts = tabled_totals(graph, count, groups, rows.showing(), np.ones(rows.height), pairs)
        return per_row(algebra.is_positive, graph, counts)
    return per_group(any_held, graph, count, groups, rows.presence(graph))


def any_held(graph: Graph, flags: list[int]) -> int:
    """Only a sum knows that each position of an order is held by exactly one cell."""
    if graph.places and all(graph.nodes[flag].operation == LITERAL for flag in flags):
        count = graph.sum((flag, 1.0) for flag in flags)
        if graph.is_flag(count):
            return count
    return logic.any_of(graph, flags)


class Pairs:
    """Rows that are there if each of two cells holds a certain code. `cells` and `codes` have a row for each."""

    def __init__(self, groups: Ints, cells: Ints, codes: Ints, nodes: int) -> None:
        self.is_pair = (cells[0] > 0) & (cells[1] > 0) & (cells[0] != cells[1])
        own = slice(None) if self.is_pair.all() else np.flatnonzero(self.is_pair)
        cells, codes, groups = cells[:, own], codes[:, own], groups[own]
        is_turned = cells[0] > cells[1]
        cells, self.codes = np.where(is_turned, cells[::-1], cells), np.where(is_turned, codes[::-1], codes)
        keys = (groups * nodes + cells[0]) * nodes + cells[1]
        _, examples, self.table_of = np.unique(keys, return_index=True, return_inverse=True)
        self.groups, self.cells = groups[examples], cells[:, examples]

    @classmethod
    def of(cls, graph: Graph, groups: Ints, rows: Relation) -> "Pairs | None":
        """None unless tables pay. An order's literals are also those of its slots, which may need fewer tables."""
        if len(rows.conditions) != 2 or rows.height < MIN_TABLE_TERMS:
            return None
        conditions = np.array(rows.conditions)
        views = np.zeros((4, len(graph.nodes)), np.int64)
        for flag in np.flatnonzero(np.bincount(conditions.ravel())).tolist():
            cell, mask = graph.subsets.get(flag, (0, 0))
            if mask.bit_count() == 1:
                code, place = mask.bit_length() - 1, graph.places.get(cell)
                views[:, flag] = cell, code, *((place.slots[code], place.index_) if place else (cell, code))
        options = [views[:2], views[2:]] if graph.places else [views[:2]]
        candidates = (cls(groups, cells[conditions], codes[conditions], len(graph.nodes)) for cells, codes in options)
        pairs = min(candidates, key=lambda pairs: len(pairs.groups) + np.count_nonzero(~pairs.is_pair))
        terms, entries = len(pairs.table_of), pairs.shapes(graph).prod(axis=0).sum()
        return pairs if terms >= max(MIN_TABLE_TERMS * len(pairs.groups), entries / ENTRIES_A_TERM, 1) else None

    def shapes(self, graph: Graph) -> Ints:
        return per_row(Graph.levels, graph, self.cells.ravel()).reshape(2, -1)

    def tables(self, graph: Graph, weights: Floats) -> tuple[Ints, Ints]:
        """Each table's group, and its node."""
        shapes = self.shapes(graph)
        ends = shapes.prod(axis=0).cumsum()
        if ends[-1] > 2 * MAX_EXPANSION:
            raise TooLarge
        first = ends - shapes.prod(axis=0)
        entries = first[self.table_of] + self.codes[0] * shapes[1, self.table_of] + self.codes[1]
        flat, nodes = np.bincount(entries, weights[self.is_pair], ends[-1]).astype(float, copy=False), []
        for (one, other), start, end in zip(self.cells.T.tolist(), first, ends, strict=True):
            nodes.append(table_node(graph, one, other, flat[start:end]))
        return self.groups, np.array(nodes, np.int64)


def table_node(graph: Graph, one: int, other: int, entries: Floats) -> int:
    """Equal tables are kept once, which keeps a tour's in the processor's cache."""
    index = graph.table_indexes.setdefault(entries.tobytes(), len(graph.table_indexes))
    node = GraphNode(TABLE, ((one, 1.0), (other, 1.0)), 0.0, index)
    return graph.add(node, float(entries.min()), float(entries.max()), bool((entries % 1 == 0).all()))
