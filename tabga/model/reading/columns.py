"""Tables whose rows and values depend on the candidate.

A value with a few possibilities is held as *cases*: plain values, each under a flag. Any other is a node.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.model import logic
from tabga.model.graph import FALSE, TRUE, Graph, TooLarge
from tabga.table import Array, Ints, Mask, places

MAX_EXPANSION = 8_000_000
"""The rows of a table once each value of its variables has its own."""
MAX_NEW_NODES, MAX_NEW_TERMS = 500_000, 2_000_000
"""One step of a query may make this many."""


@dataclass(frozen=True, eq=False)
class Cases:
    """Row i has `sizes[i]` cases, from `first[i]` on in `flags` and `values`. Exactly one of them holds."""

    first: Ints
    sizes: Ints
    flags: Ints
    values: pl.Series

    @classmethod
    def plain(cls, values: pl.Series) -> "Cases":
        return cls(np.arange(len(values)), np.ones(len(values), np.int64), np.full(len(values), TRUE), values)

    @classmethod
    def of(cls, height: int, rows: Ints, flags: Ints, values: pl.Series) -> "Cases":
        """From cases in any order, each with its row."""
        order = np.argsort(rows, kind="stable")
        order = order[flags[order] != FALSE]
        sizes = np.bincount(rows[order], minlength=height)
        flags = np.where(sizes[rows[order]] == 1, TRUE, flags[order])
        return cls(sizes.cumsum() - sizes, sizes, flags, values.gather(order))

    @cached_property
    def is_plain(self) -> bool:
        return bool((self.sizes == 1).all())

    def take(self, rows: Ints) -> "Cases":
        return replace(self, first=self.first[rows], sizes=self.sizes[rows])

    def spread(self) -> tuple[Ints, Ints]:
        """Each case's row, and its index in `flags` and `values`."""
        rows = repeated(self.sizes)
        return rows, self.first[rows] + places(rows)

    def picked(self, entries: Ints) -> "Cases":
        """A plain column of those cases."""
        return Cases(entries, np.ones(len(entries), np.int64), np.full(len(self.flags), TRUE), self.values)

    def goes_with(self, other: "Cases") -> bool:
        """Whether the two have the same flags, so that a case of one decides the other."""
        if not np.array_equal(self.sizes, other.sizes):
            return False
        if self.flags is other.flags and np.array_equal(self.first, other.first):
            return True
        return np.array_equal(self.flags[self.spread()[1]], other.flags[other.spread()[1]])


@dataclass(frozen=True, eq=False)
class Computed:
    """Each row's node, and the flag under which its value is NULL instead."""

    nodes: Ints
    null: Ints

    @classmethod
    def of(cls, nodes: Ints) -> "Computed":
        return cls(nodes, np.full(len(nodes), FALSE))

    def take(self, rows: Ints) -> "Computed":
        return Computed(self.nodes[rows], self.null[rows])


@dataclass(frozen=True, eq=False)
class Lists:
    """Row i is the list of `sizes[i]` rows of `items`, from `first[i]` on."""

    first: Ints
    sizes: Ints
    items: "Attribute"

    def take(self, rows: Ints) -> "Lists":
        return Lists(self.first[rows], self.sizes[rows], self.items)


Attribute: TypeAlias = Cases | Computed | Lists


@dataclass(frozen=True, eq=False)
class Relation:
    """A row is there if its flag in each of `conditions` holds. They are kept apart until one flag is needed."""

    height: int
    columns: tuple[Attribute, ...] = ()
    conditions: tuple[Ints, ...] = ()
    is_sorted: bool = True
    """False after an ORDER BY that uses variables."""

    @property
    def is_plain(self) -> bool:
        """Whether every candidate has these rows, in this order."""
        return self.is_sorted and not self.conditions

    def take(self, rows: Ints) -> "Relation":
        columns = tuple(column.take(rows) for column in self.columns)
        conditions = (flags[rows] for flags in self.conditions)
        return Relation(
            len(rows), columns, tuple(flags for flags in conditions if (flags != TRUE).any()), self.is_sorted
        )

    def showing(self, *columns: Attribute) -> "Relation":
        return replace(self, columns=columns)

    def given(self, flags: Ints) -> "Relation":
        """The same rows, under a further condition."""
        return replace(self, conditions=(*self.conditions, flags)) if (flags != TRUE).any() else self

    def where(self, flags: Ints) -> "Relation":
        return self.given(flags).take(np.flatnonzero(flags != FALSE))

    def presence(self, graph: Graph) -> Ints:
        return reduce(partial(each_both, graph), self.conditions, np.full(self.height, TRUE))

    def expanded(self, index: int) -> tuple["Relation", Ints]:
        """A row for each case of a column, in which it and those that go with it are plain; and the rows' origins."""
        cases = self.columns[index]
        assert isinstance(cases, Cases)
        if cases.is_plain:
            return self, np.arange(self.height)
        rows, entries = cases.spread()
        taken, offsets = self.take(rows), entries - cases.first[rows]
        columns = (
            old.picked(old.first[rows] + offsets) if isinstance(old, Cases) and cases.goes_with(old) else new
            for old, new in zip(self.columns, taken.columns, strict=True)
        )
        return taken.showing(*columns).given(cases.flags[entries]), rows


def is_plain(column: Attribute) -> bool:
    return isinstance(column, Cases) and column.is_plain


def series_of(column: Attribute) -> pl.Series:
    """The values of a plain column."""
    assert isinstance(column, Cases)
    return column.values.gather(column.first)


def repeated(counts: Ints) -> Ints:
    """Each index, as often as its count says."""
    if counts.sum() > MAX_EXPANSION:
        raise TooLarge
    return np.arange(len(counts)).repeat(counts)


def per_row(function: Callable[..., int], graph: Graph, *columns: Array) -> Ints:
    """A function of the graph, row by row."""
    if len(columns[0]) > MAX_NEW_NODES and pl.DataFrame(list(columns)).n_unique() > MAX_NEW_NODES:
        raise TooLarge
    rows = map(cache(partial(function, graph)), *(column.tolist() for column in columns))
    return np.fromiter(rows, np.int64, len(columns[0]))


def each_both(graph: Graph, ones: Ints, others: Ints) -> Ints:
    flags = np.where(ones == TRUE, others, np.where(others == TRUE, ones, FALSE))
    open_: Mask = (ones > TRUE) & (others > TRUE)
    flags[open_] = per_row(logic.both, graph, ones[open_], others[open_])
    return flags


def each_either(graph: Graph, ones: Ints, others: Ints) -> Ints:
    flags = np.where(ones == FALSE, others, np.where(others == FALSE, ones, TRUE))
    open_: Mask = (ones > TRUE) & (others > TRUE)
    flags[open_] = per_row(lambda graph, *pair: logic.any_of(graph, pair), graph, ones[open_], others[open_])
    return flags


def each_not(graph: Graph, flags: Ints) -> Ints:
    return per_row(logic.negation, graph, flags)


def per_group(function: Callable[..., int], graph: Graph, count: int, groups: Ints, *columns: Array) -> Ints:
    """A function of the graph for each of `count` groups, given lists of its rows' values."""
    if len(groups) > MAX_NEW_TERMS:
        raise TooLarge
    order = np.argsort(groups, kind="stable")
    edges = groups[order].searchsorted(np.arange(count + 1)).tolist()
    lists = [column[order].tolist() for column in columns]
    found = (function(graph, *(values[edges[group] : edges[group + 1]] for values in lists)) for group in range(count))
    return np.fromiter(found, np.int64, count)


def weighted_sum(graph: Graph, nodes: Sequence[int], weights: Sequence[float]) -> int:
    return graph.sum(zip(nodes, weights, strict=True))
