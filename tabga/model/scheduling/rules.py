"""Finds the user's rules that the decoder can keep by itself, so that the search need not pay for breaking them.

The rows stay in the graph, which judges every schedule. Releases and arcs follow from a row's form, and so are exact.
Gaps and bans are found by trying a row at some times, so they serve no proof.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from graphlib import CycleError

import numpy as np

from tabga.model.circuit import Circuit, reachable
from tabga.model.graph import Graph
from tabga.model.model import Model
from tabga.model.operations import CELL, MAXIMUM, RELU, SUM
from tabga.table import Array, Ints, Mask, Table, concat
from tabga.variables.schedule.tasks import ARC_COLUMNS, Tasks

TICK_ROUNDING = 1e-6
"""In ticks. A bound this close to a tick is on it."""
MAX_PROBES = 30_000_000
"""The nodes that may be worked out for one kind of rule, each at one time."""
BAN_LENGTHS, MAX_BAN_TICKS = 5, 100_000
"""Bans are looked for up to that many times the length of doing all tasks in turn."""
SPOT_CHECKS = 6


class Rules:
    """A model's rows, as they bear on the tasks of one schedule."""

    def __init__(self, model: Model, cells: slice, tasks: Tasks, length: int) -> None:
        self.model, self.graph, self.given, self.length = model, model.graph, tasks, length
        self.task_at = {node: task for task, node in enumerate(self.graph.cells[cells])}
        self.first_cell = cells.start
        self.releases, self.latest = tasks.releases.copy(), np.full(len(tasks.releases), np.inf)
        self.arcs: list[tuple[int, int, int]] = []
        self.others: dict[tuple[int, ...], list[int]] = defaultdict(list)
        """The other rows on one task or two."""
        cells_under = supports(self.graph, list(model.rows))
        for row, (low, high) in model.rows.items():
            if (under := cells_under[row]) and under <= self.task_at.keys() and not self.take_linear(row, low, high):
                self.others[tuple(sorted(self.task_at[node] for node in under))].append(row)

    def take_linear(self, row: int, low: float, high: float) -> bool:
        """Note a bound on a start, or on the difference of two."""
        terms, constant = self.graph.form(row)
        if not all(node in self.task_at for node, _ in terms) or (len(terms) == 2 and terms[0][1] != -terms[1][1]):
            return False
        tasks = [self.task_at[node] for node, _ in terms]
        least, most = sorted((bound - constant) / terms[0][1] for bound in (low, high))
        if len(tasks) == 1:
            self.releases[tasks[0]] = max(self.releases[tasks[0]], math.ceil(max(least - TICK_ROUNDING, 0)))
            self.latest[tasks[0]] = min(self.latest[tasks[0]], np.floor(most + TICK_ROUNDING))
        elif least > -TICK_ROUNDING:
            self.arcs.append((tasks[0], tasks[1], math.ceil(least - TICK_ROUNDING)))
        elif most < TICK_ROUNDING:
            self.arcs.append((tasks[1], tasks[0], math.ceil(-most - TICK_ROUNDING)))
        return True

    def exact_tasks(self) -> Tasks:
        """With the releases and arcs. Arcs that make a cycle are left to the graph."""
        tasks = replace(self.given, releases=self.releases, arcs=concat([self.given.arcs, arc_table(self.arcs)]))
        try:
            _ = tasks.topological
        except CycleError:
            return replace(self.given, releases=self.releases)
        return tasks

    def tasks(self) -> Tasks:
        pairs = [tasks for tasks in self.others if len(tasks) == 2]
        gaps = [gap for matching in matchings(pairs)[: MAX_PROBES // self.graph.size] for gap in self.gaps(matching)]
        return replace(self.exact_tasks(), gaps=arc_table(gaps), bans=self.bans())

    def tester(self, groups: Sequence[tuple[int, ...]]) -> tuple[Callable[[Array], Mask], int]:
        """A test of the rows of some groups of tasks, no two of which share a task; and the nodes that it works out.

        It takes starts by member of a group, group and trial, and says by group and trial whether the rows hold.
        """
        rows = [row for group in groups for row in self.others[group]]
        firsts = np.cumsum([0, *(len(self.others[group]) for group in groups)])[:-1]
        circuit, (low, high) = Circuit(self.graph, rows, inline=False), np.array([self.model.rows[r] for r in rows]).T

        def holds(starts: Array) -> Mask:
            cells = np.zeros((len(self.graph.cells), starts.shape[-1]))
            cells[self.first_cell + np.array(groups).T] = starts
            values = circuit.evaluate(cells.T)[1][circuit.index[rows]]
            return np.asarray(np.logical_and.reduceat((low[:, None] <= values) & (values <= high[:, None]), firsts))

        return holds, len(circuit.nodes)

    def bans(self) -> Table:
        """The times at which a task may not start, such as those that would have it run over a weekend."""
        singles = sorted(tasks for tasks in self.others if len(tasks) == 1)
        if not singles:
            return self.given.bans
        holds, size = self.tester(singles)
        times = np.arange(min(BAN_LENGTHS * self.length + 1, MAX_BAN_TICKS, MAX_PROBES // size))
        is_allowed = np.hstack([holds(part) for part in np.array_split(times, size * len(times) // 10**6 + 1)])
        which, edges = np.diff(is_allowed, prepend=True, append=True).nonzero()
        bans = Table(task=np.array(singles)[which[::2], 0], first=edges[::2], end=edges[1::2])
        return bans.filter(bans["end"] < len(times))

    def gaps(self, pairs: list[tuple[int, ...]]) -> list[tuple[int, int, int]]:
        """For tasks that may not start close together, whenever that is: how long each must wait for the other."""
        holds, far = self.tester(pairs)[0], 2 * self.length + 1

        def holds_at(lags: Ints, base: int = far) -> Mask:
            """Each of the two columns has another of the two tasks going first."""
            return holds(base + np.stack([lags * [0, 1], lags * [1, 0]]))

        broken = np.zeros((len(pairs), 2), np.int64)
        kept = broken + far
        is_gap = holds_at(kept) & ~holds_at(broken)
        for _ in range(far.bit_length()):
            is_kept = holds_at(middle := (broken + kept) // 2)
            broken, kept = np.where(is_kept, broken, middle), np.where(is_kept, middle, kept)
        for share in np.linspace(0, 1, SPOT_CHECKS):
            base = int(share * self.length)
            is_gap &= holds_at(kept, base) & ~holds_at((share * broken).astype(np.int64), base)
        found = zip(pairs, kept.tolist(), is_gap[:, 0] & is_gap[:, 1], strict=True)
        return [gap for (a, b), lags, is_one in found if is_one for gap in ((b, a, lags[0]), (a, b, lags[1]))]


def arc_table(arcs: list[tuple[int, int, int]]) -> Table:
    return Table(zip(ARC_COLUMNS, np.array(arcs, np.int64).reshape(-1, 3).T, strict=True))


def supports(graph: Graph, roots: list[int]) -> dict[int, frozenset[int] | None]:
    """The cells under each node, or None if they are more than two."""
    found: dict[int, frozenset[int] | None] = {}
    for node in sorted(reachable(roots, [each.terms for each in graph.nodes])):
        parts = [found[child] for child, _ in graph.nodes[node].terms]
        cells = frozenset([node] if graph.nodes[node].operation == CELL else []).union(*filter(None, parts))
        found[node] = None if None in parts or len(cells) > 2 else cells
    return found


def matchings(pairs: Sequence[tuple[int, ...]]) -> list[list[tuple[int, ...]]]:
    """The pairs, in sets in which no two share a task."""
    found: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    taken: dict[int, int] = defaultdict(int)
    for one, other in pairs:
        both = taken[one] | taken[other]
        first_free = ~both & (both + 1)
        found[first_free].append((one, other))
        taken[one], taken[other] = taken[one] | first_free, taken[other] | first_free
    return list(found.values())


def maximised_terms(graph: Graph, node: int, weight: float = 1, offset: float = 0) -> list[tuple[int, float, float]]:
    """A multiple of a node plus an offset, as the largest of other such. Constants are left out."""
    operation, terms, constant, _ = graph.nodes[node]
    if graph.is_constant(node):
        return []
    if operation == MAXIMUM:
        return [each for child, _ in terms for each in maximised_terms(graph, child, weight, offset)]
    if operation in (SUM, RELU) and len(terms) == 1 and terms[0][1] > 0:
        return maximised_terms(graph, terms[0][0], weight * terms[0][1], offset + weight * constant)
    return [(node, weight, offset)]
