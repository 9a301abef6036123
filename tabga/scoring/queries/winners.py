"""Finds a min or a max that is written as the first row of an order: by LIMIT 1, DISTINCT ON or a rank of 1."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.groups import QueryGroups, Term
from tabga.scoring.queries.scopes import Scope, ScopeColumn
from tabga.scoring.queries.syntax import Node
from tabga.scoring.queries.traces import Nulls, Trace

RANKS = {"row_number", "rank", "dense_rank"}


def with_winners(
    columns: Sequence[ScopeColumn], items: Sequence[Node], query: Node, grouping: QueryGroups
) -> list[ScopeColumn]:
    """A query's columns, each of which comes from one of `items`, with the one that picks its rows as a min or a max.

    A rank only says which that is, since it is for an outer query to keep the rows of rank 1.
    """

    def winners(orders: list[Node]) -> dict[int, Trace]:
        return {
            index: as_winner(column.trace, order, grouping)
            for order in orders[:1]
            for index, (column, item) in enumerate(zip(columns, items, strict=True))
            if column.trace.nulls is Nulls.NEVER and is_sort_key(order, column.name, item)
        }

    traces = winners(picking_orders(query))
    for index, item in enumerate(items):
        if syntax.function_name(item) in RANKS:
            named = tuple((columns[at].name, trace) for at, trace in winners(syntax.window(item).orders).items())
            traces[index] = replace(columns[index].trace, winners=named)
    return [column._replace(trace=traces.get(index, column.trace)) for index, column in enumerate(columns)]


def of_rank_one(columns: Sequence[ScopeColumn], condition: Node | None) -> list[ScopeColumn]:
    """The columns that a query reads, where its WHERE may keep only those rows."""
    ranks = [rank for part in syntax.conjuncts(condition) if (rank := equal_to_one(part))]
    traces = {name: trace for rank in ranks for name, trace in Scope({}, columns).find(path_of(rank)).winners}
    return [
        column._replace(trace=replace(traces[column.name], conditions=column.trace.conditions))
        if column.name in traces
        else column
        for column in columns
    ]


def path_of(node: Node) -> list[str]:
    return syntax.column_path(node) or [""]


def as_winner(trace: Trace, order: Node, grouping: QueryGroups) -> Trace:
    if syntax.is_descending(order):
        return Trace(Nulls.NEVER, -math.inf, keys=trace.keys, origins=trace.origins)
    return Trace(Nulls.NEVER, math.inf, keys=trace.keys, origins=trace.origins, terms=(Term(grouping, is_min=True),))


def is_sort_key(order: Node, name: str, item: Node) -> bool:
    key = syntax.sort_key(order)
    if syntax.kind(item) == "STAR":
        return path_of(key)[-1].lower() == name
    return is_same(key, item) or (bool(name) and syntax.bare_name(key) == name)


def equal_to_one(condition: Node | None) -> Node | None:
    """The left side of `rank = 1`."""
    sides = syntax.operands(condition) if condition and syntax.operation(condition) == "COMPARE_EQUAL" else []
    return sides[0] if len(sides) == 2 and is_one(sides[1]) else None


def top_window(query: Node) -> syntax.Window | None:
    """The window of a QUALIFY that keeps the first row of each partition."""
    rank = equal_to_one(clauses.qualification(query))
    if rank and (name := syntax.bare_name(rank)):
        rank = next((item for item in clauses.items(query) if syntax.alias(item).lower() == name), None)
    return syntax.window(rank) if rank and syntax.function_name(rank) in RANKS else None


def picking_keys(query: Node) -> list[Node]:
    """The keys for each of which the query picks a first row, or ranks its rows."""
    if window := top_window(query):
        return window.partitions
    ranks = [item for item in clauses.items(query) if syntax.function_name(item) in RANKS]
    return clauses.distinct_keys(query) or [key for rank in ranks for key in syntax.window(rank).partitions]


def picking_orders(query: Node) -> list[Node]:
    if window := top_window(query):
        return window.orders
    if keys := clauses.distinct_keys(query):
        return [order for order in clauses.orders(query) if not any(is_same(syntax.sort_key(order), k) for k in keys)]
    limit = clauses.limit_clause(query)
    is_first = limit and limit.size and is_one(limit.size) and not (limit.offset or limit.is_percent)
    return clauses.orders(query) if is_first else []


def is_one(node: Node) -> bool:
    return syntax.constant_text(node, "INTEGER") == "1"


def is_same(one: Node, other: Node) -> bool:
    return syntax.essence(one) == syntax.essence(other)
