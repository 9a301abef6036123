"""The part of a graph that some nodes need, as arrays. Its nodes are numbered afresh, level by level."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from tabga.model.graph import POLL_EVERY, Graph, WeightedTerms
from tabga.model.operations import CELL, LITERAL, MAXIMUM, PRODUCT, SUM, TABLE, output
from tabga.table import Floats, Ints, starts

ALWAYS_INLINED, INLINED_TWICE = 3, 64
"""A sum is written into those that use it if it is used once, if it is this short, or if used twice and this short."""


class Circuit:
    """It starts with all the graph's cells, in their order."""

    def __init__(self, graph: Graph, roots: Collection[int], inline: bool = True) -> None:
        """To `inline` sums takes time, and pays only in a circuit that is much used."""
        terms, constants = [node.terms for node in graph.nodes], [node.constant for node in graph.nodes]
        if inline:
            inline_sums(graph, roots, terms, constants)
        nodes = sorted({*reachable(roots, terms), *graph.cells})
        depth = [0] * len(terms)
        for node in nodes:
            depth[node] = 1 + max([depth[child] for child, _ in terms[node]], default=-1)
        operations = np.array([node.operation for node in graph.nodes])[nodes]
        nodes = np.array(nodes)[np.lexsort((operations, np.array(depth)[nodes]))].tolist()
        self.nodes: Ints = np.array(nodes)
        self.index = np.full(len(graph.nodes), -1)
        """Each node of the graph's number here."""
        self.index[self.nodes] = np.arange(len(nodes))
        self.depth = np.array([depth[node] for node in nodes])
        self.operation = np.array([graph.nodes[node].operation for node in nodes])
        self.constant = np.array([constants[node] for node in nodes])
        self.parameter = np.array([graph.nodes[node].parameter for node in nodes], float)
        self.first: Ints = np.cumsum([0, *(len(terms[node]) for node in nodes)])
        """Where each node's terms begin in `child` and `weight`."""
        flat = np.fromiter(chain.from_iterable(chain.from_iterable(terms[node] for node in nodes)), float)
        self.child, self.weight = self.index[flat[::2].astype(np.int64)], flat[1::2].copy()
        self.low, self.high = np.array(graph.low)[self.nodes], np.array(graph.high)[self.nodes]
        self.whole = np.array(graph.whole)[self.nodes]
        self.entries = self.lay_out_tables(list(graph.table_indexes))
        self.batches = list(pairwise([*starts(self.depth * 100 + self.operation).tolist(), len(nodes)]))

    def lay_out_tables(self, tables: Sequence[bytes]) -> Floats:
        """All their entries. A table's parameter becomes the place of its first, and its first weight its width."""
        own = np.flatnonzero(self.operation == TABLE)
        used, which = np.unique(self.parameter[own].astype(np.int64), return_inverse=True)
        entries = [np.frombuffer(tables[index]) for index in used]
        self.parameter[own] = np.cumsum([0, *map(len, entries)])[which]
        self.weight[self.first[own]] = self.high[self.child[self.first[own] + 1]] + 1
        return np.concatenate([np.zeros(0), *entries])

    @np.errstate(all="ignore")
    def evaluate(self, cells: Floats) -> tuple[Floats, Floats]:
        """Every node's total and value, with a column for each candidate; `cells` has a row for each."""
        totals = np.repeat(self.constant[:, None], len(cells), axis=1)
        values = totals.copy()
        values[: cells.shape[1]] = cells.T
        for start, end in self.batches:
            if not self.depth[start]:
                continue
            operation, parameter = int(self.operation[start]), self.parameter[start:end, None]
            edges, first = slice(self.first[start], self.first[end]), self.first[start:end] - self.first[start]
            inputs = values[self.child[edges]] * self.weight[edges, None]
            totals[start:end] += np.add.reduceat(inputs, first)
            if operation == PRODUCT:
                found = inputs[::2] * inputs[1::2]
            elif operation == MAXIMUM:
                found = np.maximum.reduceat(inputs, first)
            elif operation == TABLE:
                found = self.entries[(totals[start:end] + parameter).astype(np.int64)]
            else:
                found = output(operation, totals[start:end], parameter)
            values[start:end] = np.where(np.isfinite(found), found, 0)
        return totals, values


def reachable(roots: Iterable[int], terms: Sequence[WeightedTerms]) -> set[int]:
    found = set(roots)
    pending = list(found)
    for node in pending:
        for child, _ in terms[node]:
            if child not in found:
                found.add(child)
                pending.append(child)
    return found


def inline_sums(graph: Graph, roots: Collection[int], terms: list[WeightedTerms], constants: list[float]) -> None:
    """Rewrite the nodes' terms and constants, with fewer sums in between for a change to pass through."""
    nodes, kept = sorted(reachable(roots, terms)), set(roots)
    uses = Counter(child for node in nodes for child, _ in terms[node])
    vanishing: set[int] = set()
    for index in nodes:
        operation, own = graph.nodes[index].operation, terms[index]
        if operation not in (CELL, LITERAL, PRODUCT, MAXIMUM, TABLE) and any(child in vanishing for child, _ in own):
            weights: dict[int, float] = {}
            for child, weight in own:
                constants[index] += weight * constants[child] if child in vanishing else 0
                for inner, factor in terms[child] if child in vanishing else ((child, 1.0),):
                    weights[inner] = weights.get(inner, 0.0) + weight * factor
            terms[index] = own = tuple(term for term in weights.items() if term[1]) or tuple(weights.items())
        longest = {1: len(own), 2: INLINED_TWICE}.get(uses[index], ALWAYS_INLINED)
        if operation == SUM and 0 < len(own) <= (ALWAYS_INLINED if index in kept else longest):
            vanishing.add(index)
        if index % POLL_EVERY == 0:
            graph.poll()
