"""Window functions. Rows with the same partition and order are *peers*, and each set of peers has one value."""

from dataclasses import replace

import numpy as np
import polars as pl

from tabga.model import logic
from tabga.model.graph import FALSE, TRUE, TooLarge, Unreadable
from tabga.model.reading.aggregates import AGGREGATES, aggregate, call_sql, formulas_in, order_sql
from tabga.model.reading.columns import (
    MAX_NEW_NODES,
    Attribute,
    Cases,
    Computed,
    Relation,
    per_row,
    repeated,
    series_of,
)
from tabga.model.reading.conversions import as_numbers, chosen, chosen_or_null, stacked, without_repeats
from tabga.model.reading.expressions import evaluate, plain_fields
from tabga.model.reading.formulas import Formula, column_at, constant_of, held_type
from tabga.model.reading.grouping import Grouping
from tabga.model.reading.operators import PlanStep, SortKey, Summary
from tabga.model.reading.workbench import Workbench
from tabga.table import Ints, places

RUNNING = ("count", "count_star", "sum", "fsum", "count_if")
"""These are built on their value for the row before."""
RANKINGS = ("row_number", "rank", "dense_rank", "rank_dense")


def windows(bench: Workbench, step: PlanStep, rows: Relation) -> Relation:
    for summary in step.summaries:
        fields = plain_fields(bench, formulas_in(summary), rows) if rows.is_plain else None
        if fields is None:
            peers = Peers(bench, summary, rows)
            rows = peers.rows.showing(*peers.rows.columns[: len(rows.columns)], peers.values().take(peers.of_row))
        else:
            value = f"({call_sql(summary)} {over_sql(summary)})::{held_type(summary.call.type)}"
            numbered = fields | {"row": pl.Series(np.arange(rows.height))}
            (values,) = bench.query(f"select {value} from rows order by row", rows=numbered)
            rows = rows.showing(*rows.columns, Cases.plain(values))
    return rows


def over_sql(summary: Summary) -> str:
    partition = "partition by " * bool(summary.partitions) + ", ".join(each.sql for each in summary.partitions)
    return f"over ({partition}{order_sql(summary.window_orders)} {frame_sql(summary)})"


def frame_sql(summary: Summary) -> str:
    """DuckDB's plan has a RANGE's offset as the key plus or minus it."""
    offsets = [each.arguments[-1] if summary.frame.startswith("range") else each for each in summary.offsets]
    return summary.frame.format(*(offset.sql for offset in offsets))


class Peers:
    """The sets of peers, in the window's order. `rows` has a row for each case of a key that uses variables."""

    def __init__(self, bench: Workbench, summary: Summary, rows: Relation) -> None:
        self.bench, self.graph, self.summary, self.name = bench, bench.graph, summary, summary.call.name
        keys = [*map(SortKey, summary.partitions), *summary.window_orders]
        everything = Grouping(bench, rows, np.zeros(rows.height, np.int64), np.array([TRUE]))
        self.groups, sets = everything.split(keys)
        self.rows, self.of_row, self.there = self.groups.rows, self.groups.of_row, self.groups.there
        self.count, self.keys = sets.rows.height, list(zip(sets.rows.columns, keys, strict=True))
        self.partition = bench.ranks(self.keys[: len(summary.partitions)], self.count)
        self.is_first = places(self.partition) == 0

    def values(self) -> Attribute:
        if self.name in ("lag", "lead"):
            return self.shifted()
        if self.name in RANKINGS:
            return self.ranks()
        name = self.name.removesuffix("_value")
        if name not in AGGREGATES:
            raise Unreadable(f"it uses {self.name}() over a window", "Use lag, lead, row_number, rank or an aggregate")
        first, last = self.frames()
        is_from_start = "between unbounded" in self.summary.frame
        if name in RUNNING and is_from_start and not self.summary.distinct:
            return self.running(self.each_alone(self.summary), last)
        if name in ("first", "last"):  # An end of the frame that is always there hides the rest.
            end = first if name == "first" else last
            first, last = np.where((self.there[end] == TRUE) & (not self.summary.orders), end, [first, last])
        return self.framed(replace(self.summary, call=replace(self.summary.call, name=name)), first, last)

    def each_alone(self, summary: Summary) -> Computed:
        """An aggregate of each set of peers by itself."""
        always = replace(self.groups, there=np.full(self.count, TRUE))
        return as_numbers(self.graph, aggregate(summary, always))

    def require_no_ties(self) -> None:
        if self.groups.can_be_several():
            name = "row_number(), LIMIT or DISTINCT ON" if self.name == "row_number" else f"{self.name}()"
            advice = "Give it an ORDER BY that tells all rows apart"
            raise Unreadable(f"{name} depends on the order of tied rows", advice)

    def frames(self) -> tuple[Ints, Ints]:
        """The first and the last set in each one's frame; -1 if it is empty."""
        summary, unit = self.summary, self.summary.frame.split()[0]
        if (unit == "rows" and summary.frame.count("unbounded") < 2) or self.name.endswith("_value"):
            self.require_no_ties()
        if any(offset.arguments[-1].leaves if unit == "range" else offset.leaves for offset in summary.offsets):
            raise Unreadable("a window's frame has no fixed size", "Write a number before PRECEDING and FOLLOWING")
        if summary.offsets and unit != "range" and (self.there != TRUE).any():
            raise Unreadable(
                "a window counts ROWS that variables take in or leave out",
                "Use RANGE, or keep all the rows and put the condition in the aggregate",
            )
        fields = {"c0": pl.Series(self.partition), "row": pl.Series(np.arange(self.count))}
        orders = []
        for index, (column, key) in enumerate(self.keys[len(summary.partitions) :], 1):
            fields[f"c{index}"] = series_of(column)
            orders.append(SortKey(column_at(index, key.formula.type), key.direction))
        over = over_sql(replace(summary, partitions=(column_at(0, "BIGINT"),), window_orders=tuple(orders)))
        first, last = self.bench.indexes(f"select min(row) {over}, max(row) {over} from rows order by row", rows=fields)
        return first, last

    def running(self, own: Computed, last: Ints) -> Computed:
        """The sum of each partition's sets up to `last`."""
        graph, sums, nulls = self.graph, [], []
        total, null = FALSE, TRUE
        for node, is_null, is_first in zip(own.nodes.tolist(), own.null.tolist(), self.is_first.tolist(), strict=True):
            total = node if is_first else graph.sum([(total, 1.0), (node, 1.0)])
            null = is_null if is_first else logic.both(graph, null, is_null)
            sums.append(total)
            nulls.append(null)
        graph.gated.update((logic.negation(graph, null), total) for null, total in zip(nulls, sums, strict=True))
        empty = FALSE if self.name.startswith("count") or self.name in RANKINGS else TRUE
        return Computed(np.array([*sums, FALSE])[last], np.array([*nulls, empty])[last])

    def framed(self, summary: Summary, first: Ints, last: Ints) -> Attribute:
        """An aggregate over the rows of each different frame."""
        frames, frame_of = np.unique(np.stack([first, last], axis=1), axis=0, return_inverse=True)
        order = np.argsort(self.of_row, kind="stable")
        begin, end = self.of_row[order].searchsorted([frames[:, 0], frames[:, 1] + 1])
        owners = repeated(np.where(frames[:, 0] < 0, 0, end - begin))
        members = self.rows.take(order[begin[owners] + places(owners)])
        orders = summary.orders or summary.window_orders
        summary = replace(summary, orders=orders, window_orders=(), partitions=(), offsets=())
        groups = Grouping(self.bench, members, owners, np.full(len(frames), TRUE))
        return aggregate(summary, groups).take(frame_of.ravel())

    def ranks(self) -> Computed:
        if self.name == "row_number":
            self.require_no_ties()
        sizes = Computed.of(self.there if "dense" in self.name else self.groups.sizes())
        before = self.running(sizes, np.where(self.is_first, -1, np.arange(self.count) - 1))
        return Computed.of(per_row(lambda graph, node: graph.scaled(node, 1, 1), self.graph, before.nodes))

    def shifted(self) -> Attribute:
        """lag and lead, a step at a time."""
        self.require_no_ties()
        graph, (argument, *rest) = self.graph, self.summary.call.arguments
        offset = rest[0] if rest else constant_of("1", "BIGINT")
        steps = None if offset.leaves else series_of(evaluate(self.bench, offset, Relation(1)))[0]
        if steps is None:
            raise Unreadable(f"{self.name}() has no fixed offset", "Write a number, or join the table to itself")
        steps *= -1 if self.name == "lag" else 1
        values = self.of_each_set(argument)
        sets, flags = np.arange(self.count), np.full(self.count, TRUE)
        owners, others, nearest = self.neighbours(1 if steps > 0 else -1)
        reached: Attribute = Cases(sets, np.ones(self.count, np.int64), flags, pl.Series(sets))
        for _ in range(min(abs(steps), self.count)):
            reached = chosen_or_null(graph, self.count, owners, nearest, reached.take(others))
        assert isinstance(reached, Cases)
        owners, entries = reached.spread()
        targets = reached.values.fill_null(-1).to_numpy()[entries].astype(np.int64)
        default = self.of_each_set(rest[1] if rest[1:] else constant_of("null", argument.type))
        options = stacked(graph, [values, default]).take(np.where(targets < 0, self.count + owners, targets))
        found = chosen(graph, self.count, owners, reached.flags[entries], options)
        return found if (self.there == TRUE).all() else without_repeats(graph, found)

    def of_each_set(self, formula: Formula) -> Attribute:
        """A value of the one row of each set that is there."""
        if not formula.leaves:
            return evaluate(self.bench, formula, Relation(self.count))
        values = evaluate(self.bench, formula, self.rows)
        if len(self.of_row) == self.count:
            return values.take(np.argsort(self.of_row))
        return chosen_or_null(self.graph, self.count, self.of_row, self.rows.presence(self.graph), values)

    def neighbours(self, direction: int) -> tuple[Ints, Ints, Ints]:
        """Pairs of sets, and the flag that the second is the nearest one that is there, that way from the first."""
        if (np.bincount(self.partition, self.there != TRUE) ** 2).sum() / 2 > MAX_NEW_NODES:
            raise TooLarge
        graph, there, partition = self.graph, self.there.tolist(), self.partition.tolist()
        found = []
        for own in range(self.count):
            other, none_yet = own + direction, TRUE
            while none_yet != FALSE and 0 <= other < self.count and partition[other] == partition[own]:
                found.append((own, other, logic.both(graph, none_yet, there[other])))
                none_yet = logic.both(graph, none_yet, logic.negation(graph, there[other]))
                other += direction
        owners, others, flags = np.array(found, np.int64).reshape(-1, 3).T
        return owners, others, flags
