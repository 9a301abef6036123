"""Finds a min or a max that is written as the first row of an order: by LIMIT 1, DISTINCT ON or QUALIFY."""

import math

from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.syntax import Node

RANKS = {"row_number", "rank", "dense_rank"}


def end_of(item: Node, query: Node) -> float | None:
    """The value over no rows of a column whose least or greatest value picks the query's rows."""
    for order in picking_orders(query)[:1]:
        key = syntax.sort_key(order)
        if is_same(key, item) or (syntax.alias(item) and syntax.bare_name(key) == syntax.alias(item).lower()):
            return -math.inf if syntax.is_descending(order) else math.inf
    return None


def top_window(query: Node) -> syntax.Window | None:
    """The window of a QUALIFY that keeps the first row of each partition."""
    if (condition := clauses.qualification(query)) and syntax.operation(condition) == "COMPARE_EQUAL":
        rank, place = syntax.operands(condition)
        if syntax.function_name(rank) in RANKS and is_one(place):
            return syntax.window(rank)
    return None


def picking_keys(query: Node) -> list[Node]:
    """The keys for each of which the query picks a first row."""
    return window.partitions if (window := top_window(query)) else clauses.distinct_keys(query) or []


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
