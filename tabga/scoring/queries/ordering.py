"""Finds where a query depends on the order of rows, which a batch changes.

A form that relies on the order in which rows arrive must be scored alone. One that sorts them gains a guard, which
raises TIE for a candidate whose sort leaves a choice open.
"""

import json

from tabga.scoring.queries.binding import Binder
from tabga.scoring.queries.syntax import (
    PREFIX,
    Node,
    arguments,
    bare_name,
    copy,
    function_name,
    is_query,
    kind,
    nodes,
    replace,
    table_references,
)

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
    outside = {id(node) for node in table_references(tree)}
    queries = [node for node in nodes(tree) if is_query(node)]
    for query in reversed([query for query in queries if not is_fixed(binder, query, outside)]):
        own = list(nodes(query, nested=False))
        for node in own:
            if form := obstacle(node):
                raise Alone(form)
        ties = [tie for node in own if kind(node) == "WINDOW" and (tie := window_tie(binder, node))]
        for tie in [*ties, *cut_ties(binder, query)]:
            kept = query["qualify"] or binder.expression("true")
            query["qualify"] = binder.expression(f"case when tie then error('{TIE}') else kept end", tie=tie, kept=kept)
        for node in own:
            if kind(node) == "FUNCTION" and function_name(node) in COLLECTORS | PICKERS:
                replace(node, guarded_aggregate(binder, node))


def is_fixed(binder: Binder, query: Node, outside: set[int]) -> bool:
    """Whether a subquery is the same for all candidates, so that DuckDB runs it just once."""
    tables = all(
        id(node) in outside and binder.catalog.is_fixed(node["table_name"].lower()) for node in table_references(query)
    )
    return tables and not any(kind(node) == "PARAMETER" for node in nodes(query)) and binder.binds(query) is not None


def obstacle(node: Node) -> str | None:
    name = function_name(node)
    if name in UNBATCHABLE:
        return f"{name}()"
    if kind(node) == "FUNCTION" and name in COLLECTORS and not node["order_bys"]["orders"]:
        return f"{name}() without an ORDER BY of its own"
    if kind(node) == "WINDOW" and (name in PICKERS or node["arg_orders"]):
        return f"{name}() over a window"
    if node.get("ref_type") in ("POSITIONAL", "ASOF", "NEAREST"):
        return f"{node['ref_type']} JOIN"
    if node.get("with_ordinality") == "WITH_ORDINALITY":
        return "WITH ORDINALITY"
    if [] in node.get("group_sets", ()):
        return "a grand total"
    return "SAMPLE" if node.get("sample") else "USING KEY" if node.get("key_targets") else None


def tie(binder: Binder, partitions: list[Node], orders: list[Node], test: str) -> Node:
    """A test of `place`, the first place of a row's peers, and `own`, its own."""
    place, own = (binder.expression(f"{name}() over ()") for name in ("rank", "row_number"))
    window = {"partitions": partitions, "orders": orders}
    return binder.expression(test, place=place | window, own=own | window)


def window_tie(binder: Binder, window: Node) -> Node | None:
    name = function_name(window)
    if name not in STEPPERS | COLLECTORS and "ROWS" not in window["start"] + window["end"]:
        return None
    if not window["orders"]:
        raise Alone(f"{name}() without an ORDER BY in its OVER ()")
    return tie(binder, window["partitions"], window["orders"], "place < own")


def cut_ties(binder: Binder, query: Node) -> list[Node]:
    """The test for peers on both sides of the cut that LIMIT or DISTINCT ON makes."""
    modifiers = {kind(modifier): modifier for modifier in query["modifiers"]}
    limit, distinct = modifiers.get("LIMIT_MODIFIER"), modifiers.get("DISTINCT_MODIFIER")
    groups = distinct["distinct_on_targets"] if distinct else []
    if not limit and not groups:
        return []
    form = "LIMIT" if limit else "DISTINCT ON"
    if "ORDER_MODIFIER" not in modifiers:
        raise Alone(f"{form} without an ORDER BY beside it")
    if "select_list" not in query or (limit and groups):
        raise Alone(f"{form} after UNION or DISTINCT")
    orders = [
        {**order, "expression": meant(query, order["expression"])} for order in modifiers["ORDER_MODIFIER"]["orders"]
    ]
    if set(map(essence, query["select_list"])) <= {essence(order["expression"]) for order in orders}:
        return []
    if not limit:
        return [tie(binder, [meant(query, group) for group in groups], orders, "place = 1 and own > 1")]
    offset, count = (whole_number(limit[key]) if limit[key] else 0 for key in ("offset", "limit"))
    if distinct or offset is None or count is None or limit["limit_type"] != "ROW_COUNT":
        raise Alone("LIMIT after DISTINCT, or of no fixed size")
    return [tie(binder, [], orders, " or ".join(f"place <= {cut} and own > {cut}" for cut in (offset, offset + count)))]


def meant(query: Node, key: Node) -> Node:
    """The expression behind a key of ORDER BY, where aliases and positions come first."""
    items, position = query["select_list"], whole_number(key)
    stars = [node for item in items for node in nodes(item, nested=False) if kind(node) == "STAR"]
    renaming = any(star["columns"] or star["replace_list"] or star["rename_list"] for star in stars)
    spreading = any(function_name(node) == "unnest" for item in items for node in nodes(item, nested=False))
    if renaming or spreading or (position and stars) or kind(key) in ("STAR", "COLLATE", "POSITIONAL_REFERENCE"):
        raise Alone("an ORDER BY whose keys are not spelled out")
    named = [item for item in items if bare_name(key) and item["alias"].lower() == bare_name(key)]
    return {**(items[position - 1] if position else named[-1] if named else key), "alias": ""}


def guarded_aggregate(binder: Binder, call: Node) -> Node:
    """Ties broken by rising and by falling value give one result only if the ties do not matter."""
    twins = {}
    for name, direction in (("rising", "asc nulls first"), ("falling", "desc nulls last")):
        orders = list(call["order_bys"]["orders"])
        for value in arguments(call)[:1] or [binder.expression("null")]:
            orders += binder.expression(f"list(0 order by x {direction})", x=value)["order_bys"]["orders"]
        twins[name] = {**call, "order_bys": {**call["order_bys"], "orders": orders}}
    return binder.expression(f"case when rising is distinct from falling then error('{TIE}') else rising end", **twins)


def whole_number(node: Node) -> int | None:
    return int(node["literal"]["text"]) if node.get("literal", {}).get("kind") == "INTEGER" else None


def essence(expression: Node) -> str:
    """Equal for expressions that are spelled alike."""
    for node in nodes(expression := copy(expression)):
        for key in ("query_location", "query_location_length"):
            node.pop(key, None)
    return json.dumps({**expression, "alias": ""})
