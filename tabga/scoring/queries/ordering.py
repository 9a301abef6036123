"""Finds where a query depends on the order of rows, which a batch changes.

A form that relies on the order in which rows arrive must be scored alone. One that sorts them gains a guard, which
raises TIE for a candidate whose sort leaves a choice open.
"""

from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.binding import Binder
from tabga.scoring.queries.syntax import PREFIX, Node, Window, bare_name, essence, function_name, kind, nodes

TIE = f"{PREFIX}tie"
COLLECTORS = {"list", "array_agg", "string_agg", "group_concat", "listagg"}
PICKERS = {
    *("first", "last", "any_value", "arbitrary", "argmax", "argmin", "max_by", "min_by"),
    *(f"arg_{end}{nulls}" for end in ("max", "min") for nulls in ("", "_null", "_nulls_last")),
}
STEPPERS = {"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value", "fill"}
UNBATCHABLE = {
    *("mode", "approx_quantile", "approx_top_k", "reservoir_quantile", "lttb"),
    *("json_group_array", "json_group_object", "json_group_structure", "variant_group_array", "variant_group_object"),
}


class Alone(Exception):
    """Names the form that cannot be batched."""


def guard(binder: Binder, tree: Node) -> None:
    outside = {id(node) for node in clauses.table_references(tree)}
    queries = [node for node in nodes(tree) if syntax.is_query(node)]
    for query in reversed([query for query in queries if not is_fixed(binder, query, outside)]):
        own = list(nodes(query, nested=False))
        for node in own:
            if form := unbatchable_form(node):
                raise Alone(form)
        ties = [tie for node in own if kind(node) == "WINDOW" and (tie := window_tie(binder, node))]
        for tie in [*ties, *cut_ties(binder, query)]:
            kept = clauses.qualification(query) or binder.expression("true")
            checked = binder.expression(f"case when tie then error('{TIE}') else kept end", tie=tie, kept=kept)
            clauses.qualify(query, checked)
        for node in own:
            if kind(node) == "FUNCTION" and function_name(node) in COLLECTORS | PICKERS:
                syntax.replace(node, guarded_aggregate(binder, node))


def is_fixed(binder: Binder, query: Node, outside: set[int]) -> bool:
    """Whether a subquery is the same for all candidates, so that DuckDB runs it just once."""
    tables = all(
        id(node) in outside and binder.catalog.is_fixed(clauses.table_name(node))
        for node in clauses.table_references(query)
    )
    return tables and not any(kind(node) == "PARAMETER" for node in nodes(query)) and binder.binds(query) is not None


def unbatchable_form(node: Node) -> str | None:
    name = function_name(node)
    if name in UNBATCHABLE:
        return f"{name}()"
    if kind(node) == "FUNCTION" and name in COLLECTORS and not syntax.own_orders(node):
        return f"{name}() without an ORDER BY of its own"
    if kind(node) == "WINDOW" and (name in PICKERS or syntax.own_orders(node)):
        return f"{name}() over a window"
    return "a grand total" if clauses.has_grand_total(node) else clauses.positional_form(node)


def tie(binder: Binder, over: Window, test: str) -> Node:
    """A test of `place`, the first place of a row's peers, and `own`, its own."""
    place, own = (syntax.with_window(binder.expression(f"{name}() over ()"), over) for name in ("rank", "row_number"))
    return binder.expression(test, place=place, own=own)


def window_tie(binder: Binder, call: Node) -> Node | None:
    name, over = function_name(call), syntax.window(call)
    if name not in STEPPERS | COLLECTORS and not syntax.counts_rows(call):
        return None
    if not over.orders:
        raise Alone(f"{name}() without an ORDER BY in its OVER ()")
    return tie(binder, over, "place < own")


def cut_ties(binder: Binder, query: Node) -> list[Node]:
    """The test for peers on both sides of the cut that LIMIT or DISTINCT ON makes."""
    limit, groups = clauses.limit_clause(query), clauses.distinct_keys(query)
    if not limit and not groups:
        return []
    form = "LIMIT" if limit else "DISTINCT ON"
    if not clauses.orders(query):
        raise Alone(f"{form} without an ORDER BY beside it")
    if not clauses.items(query) or (limit and groups):
        raise Alone(f"{form} after UNION or DISTINCT")
    orders = [syntax.with_sort_key(order, meant(query, syntax.sort_key(order))) for order in clauses.orders(query)]
    if set(map(essence, clauses.items(query))) <= {essence(syntax.sort_key(order)) for order in orders}:
        return []
    if not limit:
        return [tie(binder, Window([meant(query, group) for group in groups or ()], orders), "place = 1 and own > 1")]
    offset, count = (whole_number(number) if number else 0 for number in (limit.offset, limit.size))
    if groups is not None or offset is None or count is None or limit.is_percent:
        raise Alone("LIMIT after DISTINCT, or of no fixed size")
    test = " or ".join(f"place <= {cut} and own > {cut}" for cut in (offset, offset + count))
    return [tie(binder, Window([], orders), test)]


def meant(query: Node, key: Node) -> Node:
    """The expression behind a key of ORDER BY, where aliases and positions come first."""
    items, position = clauses.items(query), whole_number(key)
    parts = [node for item in items for node in nodes(item, nested=False)]
    stars = [syntax.star(node) for node in parts if kind(node) == "STAR"]
    renaming = any(star.is_pattern or star.replaced or star.renamed for star in stars)
    spreading = any(function_name(node) == "unnest" for node in parts)
    if renaming or spreading or (position and stars) or kind(key) in ("STAR", "COLLATE", "POSITIONAL_REFERENCE"):
        raise Alone("an ORDER BY whose keys are not spelled out")
    named = [item for item in items if bare_name(key) and syntax.alias(item).lower() == bare_name(key)]
    return syntax.aliased(items[position - 1] if position else named[-1] if named else key, "")


def guarded_aggregate(binder: Binder, call: Node) -> Node:
    """Ties broken by rising and by falling value give one result only if the ties do not matter."""
    [value] = syntax.arguments(call)[:1] or [binder.expression("null")]
    twins = {}
    for name, direction in (("rising", "asc nulls first"), ("falling", "desc nulls last")):
        last = syntax.own_orders(binder.expression(f"list(0 order by x {direction})", x=value))
        twins[name] = syntax.with_own_orders(call, syntax.own_orders(call) + last)
    return binder.expression(f"case when rising is distinct from falling then error('{TIE}') else rising end", **twins)


def whole_number(node: Node) -> int | None:
    return None if (text := syntax.constant_text(node, "INTEGER")) is None else int(text)
