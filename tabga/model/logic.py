"""Flags, and how they combine. Whatever is said of one cell alone stays a sum of its literals, and so stays linear."""

from collections.abc import Iterable

from tabga.model.graph import FALSE, TRUE, Graph, GraphNode
from tabga.model.operations import ALL, LITERAL

SHORT_CONJUNCTION = 8
"""A conjunction of up to this many flags is written out in those that use it."""
LONG_DISJUNCTION = 256
"""A longer one is not searched for what it shares with the flags beside it."""


def has_code(graph: Graph, cell: int, code: int) -> int:
    return subset(graph, cell, 1 << code)


def subset(graph: Graph, cell: int, mask: int) -> int:
    """The flag that a cell holds one of the codes in a mask."""
    if (flag := graph.subset_flags.get((cell, mask))) is not None:
        return flag
    levels = graph.levels(cell)
    others = mask ^ ((1 << levels) - 1)
    if not mask or not others:
        return TRUE if mask else FALSE
    if levels == 2 and cell not in graph.places:
        flag = cell if mask == 2 else graph.scaled(cell, -1, 1)
    elif mask.bit_count() == 1:
        flag = graph.add(GraphNode(LITERAL, ((cell, 1.0),), 0.0, mask.bit_length() - 1), 0.0, 1.0, True)
    elif mask.bit_count() <= others.bit_count():
        flag = graph.sum((has_code(graph, cell, code), 1.0) for code in range(levels) if mask >> code & 1)
    else:
        flag = graph.scaled(subset(graph, cell, others), -1, 1)
    graph.subsets[flag], graph.subset_flags[cell, mask] = (cell, mask), flag
    return flag


def negation(graph: Graph, flag: int) -> int:
    if flag not in graph.negations:
        if flag in graph.subsets:
            cell, mask = graph.subsets[flag]
            opposite = subset(graph, cell, mask ^ ((1 << graph.levels(cell)) - 1))
        else:
            opposite = graph.as_flag(graph.scaled(flag, -1, 1))
        graph.negations[flag] = opposite
        graph.negations.setdefault(opposite, flag)
    return graph.negations[flag]


def one_of(graph: Graph, flags: Iterable[int]) -> int:
    """The flag that one of some flags holds, which exclude each other."""
    parts = [flag for flag in flags if flag != FALSE]
    if len(parts) < 2:
        return parts[0] if parts else FALSE
    if len(parts) == 2 and graph.negations.get(parts[0]) == parts[1]:
        return TRUE
    subsets = [graph.subsets.get(part, (part, 0)) for part in parts]
    if all(mask and cell == subsets[0][0] for cell, mask in subsets):
        return subset(graph, subsets[0][0], sum(mask for _, mask in subsets))
    count = len(graph.nodes)
    flag = graph.as_flag(graph.sum((part, 1.0) for part in parts))
    if flag >= count:
        graph.alternatives[flag] = parts
    return flag


def both(graph: Graph, one: int, other: int) -> int:
    if one == TRUE or (one, other) in graph.gated:
        return other
    if other == TRUE or (other, one) in graph.gated:
        return one
    if one in graph.subsets and other in graph.subsets and graph.subsets[one][0] != graph.subsets[other][0]:
        return conjoined(graph, sorted((one, other)))
    return all_of(graph, (one, other))


def any_of(graph: Graph, flags: Iterable[int]) -> int:
    distinct = set(flags)
    distinct -= {flag for flag in distinct if graph.implied.get(flag) in distinct}
    if TRUE in distinct or len(distinct) == 1:
        return TRUE if TRUE in distinct else distinct.pop()
    return negation(graph, all_of(graph, [negation(graph, flag) for flag in distinct], longest=len(graph.nodes)))


def all_of(graph: Graph, flags: Iterable[int], longest: int = SHORT_CONJUNCTION) -> int:
    conjunction, pending = Conjunction(graph), list(flags)
    for flag in pending:
        node = graph.nodes[flag]
        if node.operation == ALL and len(node.terms) <= longest:
            pending += [child for child, _ in node.terms]
        elif not conjunction.add(flag):
            return FALSE
    for flag in list(conjunction.others):
        # Such a flag denies that all of some others hold, which the rest of the conjunction may already decide.
        denied = graph.nodes[graph.negations.get(flag, FALSE)]
        if denied.operation == ALL and len(denied.terms) <= max(LONG_DISJUNCTION, len(pending)):
            if all(conjunction.implies(child) for child, _ in denied.terms):
                return FALSE
            if any(conjunction.denies(child) for child, _ in denied.terms):
                conjunction.others.remove(flag)
    return conjoined(graph, conjunction.flags())


def conjoined(graph: Graph, flags: list[int]) -> int:
    """Sorted flags that cannot be simplified."""
    if len(flags) < 2:
        return flags[0] if flags else TRUE
    return graph.add(GraphNode(ALL, tuple([(flag, 1.0) for flag in flags]), 0.0, len(flags) - 0.5), 0.0, 1.0, True)


class Conjunction:
    """Flags that hold together: the codes that are left to each cell, and the other flags."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.masks: dict[int, int] = {}
        self.others: set[int] = set()

    def add(self, flag: int) -> bool:
        """Says whether they can still all hold."""
        if flag in self.graph.subsets:
            cell, mask = self.graph.subsets[flag]
            self.masks[cell] = left = self.masks.get(cell, mask) & mask
            return left != 0
        if flag != TRUE:
            self.others.add(flag)
        return flag != FALSE and self.graph.negations.get(flag) not in self.others

    def implies(self, flag: int) -> bool:
        cell, mask = self.graph.subsets.get(flag, (FALSE, 0))
        return not self.masks[cell] & ~mask if cell in self.masks else flag in self.others

    def denies(self, flag: int) -> bool:
        cell, mask = self.graph.subsets.get(flag, (FALSE, 0))
        return not self.masks[cell] & mask if cell in self.masks else self.graph.negations.get(flag) in self.others

    def flags(self) -> list[int]:
        return sorted([*self.others, *(subset(self.graph, cell, mask) for cell, mask in self.masks.items())])
