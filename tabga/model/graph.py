"""The graph: every figure of a problem as a node, known by its number, whose terms are earlier nodes.

A node is made only once, and knows the range of its values. A *flag* is a node that is 0 or 1, and a *literal* is the
flag that says that a cell holds a certain code.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from tabga.model.operations import ALL, CELL, LITERAL, SUM

WeightedTerms: TypeAlias = tuple[tuple[int, float], ...]

FALSE, TRUE = 0, 1
"""The nodes of the constants 0 and 1."""
MAX_TERMS = 6_000_000
SHORT_SUM = 24
"""A sum of up to this many terms is written out in the sums that use it."""
POLL_EVERY = 4096
ROUNDING_ERROR = 1e-14
"""What is left of two fractions that cancel is 0, if it is a smaller share of them than this."""


class Unreadable(Exception):
    """Names the part of a query that cannot go into the graph, and how to write it instead."""

    def __init__(self, part: str, advice: str) -> None:
        super().__init__(f"{part}. {advice}.")


class TooLarge(Unreadable):
    def __init__(self) -> None:
        advice = "Join on a key, or let fewer variables meet in a row"
        super().__init__("it has too many combinations of values", advice)


class GraphNode(NamedTuple):
    operation: int
    terms: WeightedTerms = ()
    constant: float = 0.0
    parameter: float = 0.0


class OrderCell(NamedTuple):
    """A cell of an order has a twin for each position, a *slot*, whose code is the index of the cell that is there."""

    index_: int
    slots: list[int]


class Bundle(NamedTuple):
    """Some cells that each have a member, and for each code a node that tells of the members whose cell holds it."""

    cells: list[int]
    members: list[int]
    by_code: list[int]


class Graph:
    def __init__(self, poll: Callable[[], None] = lambda: None) -> None:
        self.poll = poll
        """Called now and then, so that it can raise an error to end the work."""
        self.nodes: list[GraphNode] = []
        self.low: list[float] = []
        self.high: list[float] = []
        self.whole: list[bool] = []
        self.known: dict[GraphNode, int] = {}
        self.size = 0
        self.room: float = MAX_TERMS
        self.cells: list[int] = []
        self.places: dict[int, OrderCell] = {}
        self.table_indexes: dict[bytes, int] = {}
        """The entries of each lookup table, as the bytes of doubles."""
        self.subsets: dict[int, tuple[int, int]] = {}
        """For a flag that says that a cell holds one of some codes: the cell, and the codes as the bits of a mask."""
        self.subset_flags: dict[tuple[int, int], int] = {}
        self.negations: dict[int, int] = {FALSE: TRUE, TRUE: FALSE}
        self.alternatives: dict[int, list[int]] = {}
        """For a flag that is a sum of flags that exclude each other: those."""
        self.gated: set[tuple[int, int]] = set()
        """Pairs of a flag, and a node that is 0 unless the flag holds."""
        self.implied: dict[int, int] = {}
        """For a flag that holds only if another does: that one."""
        self.totals: list[Bundle] = []
        self.peaks: list[Bundle] = []
        """The node for a code is the sum of its members; or else none of them is above it."""
        self.stepped: set[int] = set()
        """The nodes that are a variable with steps."""
        self.constant(0)
        self.constant(1)

    def add(self, node: GraphNode, low: float, high: float, whole: bool) -> int:
        index = self.known.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
            self.low.append(low)
            self.high.append(high)
            self.whole.append(whole)
            self.size += 1 + len(node.terms)
            if self.size > self.room:
                raise TooLarge
            if index % POLL_EVERY == 0:
                self.poll()
        return index

    def truncate(self, count: int) -> None:
        """Forget all nodes but the first `count`."""
        self.size -= sum(1 + len(node.terms) for node in self.nodes[count:])
        del self.nodes[count:], self.low[count:], self.high[count:], self.whole[count:]
        self.known = {node: index for index, node in enumerate(self.nodes)}
        self.subset_flags = {subset: flag for subset, flag in self.subset_flags.items() if flag < count}
        self.subsets = {flag: subset for subset, flag in self.subset_flags.items()}
        self.negations = {one: other for one, other in self.negations.items() if max(one, other) < count}
        self.alternatives = {flag: parts for flag, parts in self.alternatives.items() if flag < count}
        self.gated = {pair for pair in self.gated if max(pair) < count}
        self.implied = {one: other for one, other in self.implied.items() if max(one, other) < count}
        self.stepped = {node for node in self.stepped if node < count}

    def constant(self, value: float) -> int:
        return self.add(GraphNode(SUM, (), float(value)), float(value), float(value), float(value).is_integer())

    def cell(self, low: float, high: float, whole: bool) -> int:
        """A value that the search sets. A whole one is a code, from 0."""
        self.cells.append(self.add(GraphNode(CELL, parameter=len(self.cells)), low, high, whole))
        return self.cells[-1]

    def levels(self, cell: int) -> int:
        return int(self.high[cell]) + 1

    def is_constant(self, node: int) -> bool:
        return self.low[node] == self.high[node]

    def is_flag(self, node: int) -> bool:
        return self.whole[node] and self.low[node] >= 0 and self.high[node] <= 1

    def form(self, node: int) -> tuple[WeightedTerms, float]:
        """A node as a sum."""
        found = self.nodes[node]
        return (found.terms, found.constant) if found.operation == SUM else (((node, 1.0),), 0.0)

    def scaled(self, node: int, factor: float, offset: float = 0.0) -> int:
        if factor == 1 and offset == 0:
            return node
        if factor == -1 and offset == 1 and self.nodes[node].operation in (LITERAL, ALL):  # By far the most common.
            return self.add(GraphNode(SUM, ((node, -1.0),), 1.0), 0.0, 1.0, True)
        return self.sum([(node, factor)], offset)

    def sum(self, terms: Iterable[tuple[int, float]], constant: float = 0.0) -> int:
        weights: dict[int, float] = {}
        low = high = constant
        nodes, lows, highs = self.nodes, self.low, self.high
        for child, weight in terms:
            if weight > 0:
                low, high = low + weight * lows[child], high + weight * highs[child]
            elif weight < 0:
                low, high = low + weight * highs[child], high + weight * lows[child]
            else:
                continue
            operation, inner, offset, _ = nodes[child]
            if operation != SUM or len(inner) > SHORT_SUM:
                weights[child] = added(weights[child], weight) if child in weights else float(weight)
                continue
            constant = added(constant, weight * offset) if offset else constant
            for grandchild, factor in inner:
                share = weight * factor
                weights[grandchild] = added(weights[grandchild], share) if grandchild in weights else share
        kept = tuple(sorted([term for term in weights.items() if term[1]]))
        if len(kept) == 1 and kept[0][1] == 1 and not constant:
            return kept[0][0]
        node = GraphNode(SUM, kept, float(constant))
        if node in self.known:
            return self.known[node]
        least, most = self.span(kept)
        low, high = max(low, constant + least), min(high, constant + most)
        if least == most or low >= high:
            return self.constant(constant + least if least == most else low)
        whole = not constant % 1 and all(self.whole[child] and not weight % 1 for child, weight in kept)
        return self.add(node, low, high, whole)

    def span(self, terms: WeightedTerms) -> tuple[float, float]:
        """The range of a sum, given that a cell holds one code, and a position of an order one cell."""
        low = high = 0.0
        by_cell: dict[int, list[float]] = {}
        by_slot: dict[int, list[float]] = {}
        for child, weight in terms:
            node = self.nodes[child]
            if node.operation == LITERAL:
                cell = node.terms[0][0]
                by_cell.setdefault(cell, []).append(weight)
                if self.places:
                    slot = self.places[cell].slots[int(node.parameter)] if cell in self.places else cell
                    by_slot.setdefault(slot, []).append(weight)
            elif weight > 0:
                low, high = low + weight * self.low[child], high + weight * self.high[child]
            else:
                low, high = low + weight * self.high[child], high + weight * self.low[child]
        if not by_cell:
            return low, high
        spans = [self.span_of_one_each(groups) for groups in ((by_cell, by_slot) if self.places else (by_cell,))]
        return low + max(least for least, _ in spans), high + min(most for _, most in spans)

    def span_of_one_each(self, groups: dict[int, list[float]]) -> tuple[float, float]:
        low = high = 0.0
        for cell, weights in groups.items():
            if len(weights) <= self.high[cell]:  # It may hold a code that is not among these.
                weights.append(0.0)
            low, high = low + min(weights), high + max(weights)
        return low, high

    def loose_span(self, node: int) -> tuple[float, float]:
        """The range of a sum if its terms had nothing to do with each other."""
        terms, constant = self.form(node)
        ends = [(weight * self.low[child], weight * self.high[child]) for child, weight in terms]
        return constant + sum(map(min, ends)), constant + sum(map(max, ends))

    def as_flag(self, node: int) -> int:
        """Note that a node is known to be 0 or 1."""
        self.low[node], self.high[node] = max(self.low[node], 0.0), min(self.high[node], 1.0)
        return node


def added(one: float, other: float) -> float:
    total = one + other
    return 0.0 if abs(total) < ROUNDING_ERROR * abs(other) and total % 1 else total
