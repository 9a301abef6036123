"""Lets a time go on past midnight. In SQL 23:00 and two hours is 01:00, which looks early; here it is 25:00.

A time that is added to or compared becomes an interval, and turns back into a time for any other function.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache

import duckdb

from tabga.errors import TabgaError
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.aggregates import is_aggregate
from tabga.scoring.queries.binding import Binder, Query
from tabga.scoring.queries.failures import details
from tabga.scoring.queries.syntax import Node

AS_SPAN = "to_seconds(epoch(it))"
AS_TIME, AS_MOMENT = f"time '00:00' + {AS_SPAN}", f"date '1970-01-01' + {AS_SPAN}"
MIXING = {"+", "-", "CASE_EXPR", "OPERATOR_COALESCE", "if", "nullif", "greatest", "least", "lag", "lead"}
"""With comparisons, the operations whose times must all be of one type."""
DIFFERENCES = {"date_diff", "datediff", "date_sub", "datesub"}


def past_midnight(binder: Binder, tables: Mapping[str, Query], queries: Sequence[Query]) -> None:
    """Change the queries in place, with the types of their columns. `tables` has those that the others may read."""
    late = [query for query in queries if adds_to_time(binder, query)]
    for node, template in [edit for query in late for edit in time_edits(binder, query)]:
        syntax.replace(node, binder.expression(template, it=node))
    try:
        for name, query in tables.items() if late else ():
            binder.create_view(name, query)
        for query in late:
            types = binder.describe(binder.plain(query.tree)).values()
            query.columns.update(zip(query.columns, types, strict=True))
    except duckdb.Error as error:
        raise TabgaError(
            f"A time plus an interval may pass midnight, so it is an INTERVAL, and then: {details(error)[0]}\n"
            "Use the seconds of both times, with epoch()."
        ) from None


def adds_to_time(binder: Binder, query: Query) -> bool:
    """Whether the query, or a derived table that it reads, adds to a time or takes from one."""
    sql = binder.plain(query.tree)
    # DuckDB works out epoch() of a constant as it binds, which would hide a sum inside.
    forms = {sql, re.sub(r"CAST\('[\d:.]+' AS TIME\)", r"(select \g<0>)", sql)}
    return any(
        node["qname"]["path"][-1] in ("+", "-") and node["return_type"]["id"] == "TIME"
        for form in forms
        for node in syntax.nodes(binder.plan(form, optimize=False))
        if syntax.kind(node) == "BOUND_FUNCTION"
    )


def time_edits(binder: Binder, query: Query) -> list[tuple[Node, str]]:
    """Each time that is an operand, with what it must become. Inner ones come first."""

    @cache
    def is_time(essence: str) -> bool:
        """Expressions that are spelled alike are tried together, since a GROUP BY must still know them."""
        tree = syntax.copy(query.tree)
        expressions = filter(syntax.is_expression, syntax.nodes(tree))
        for node in [node for node in expressions if syntax.essence(node) == essence]:
            syntax.replace(node, binder.expression("coalesce(it, null::time)", it=node))
        return binder.binds(tree) is not None

    edits = []
    for node in reversed(list(syntax.nodes(query.tree))):
        if syntax.is_expression(node) and (template := form_for(node)):
            operands = syntax.operands(node)
            if syntax.subquery_type(node) == "ANY":
                operands += clauses.items(clauses.inner_query(node))
            times = [each for each in operands if syntax.kind(each) != "CONSTANT" and is_time(syntax.essence(each))]
            edits += [(each, template) for each in times]
    return edits


def form_for(node: Node) -> str | None:
    """What an operation needs its times to be; None if it takes a time and an interval alike."""
    if (name := syntax.operation(node)) in MIXING or name.startswith("COMPARE_"):
        return AS_SPAN
    if name in DIFFERENCES:
        return AS_MOMENT
    return None if name == "epoch" or is_aggregate(node) or syntax.kind(node) in ("WINDOW", "STAR") else AS_TIME
