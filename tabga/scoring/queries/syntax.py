"""DuckDB's parse trees: walking, reading and changing them. No other file knows the keys of a node."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

Node: TypeAlias = dict[str, Any]

PREFIX = "_tabga_"
"""Starts every name that tabga adds to a query."""


def children(node: Node) -> list[Node]:
    found, pending = [], list(node.values())
    for item in pending:
        if type(item) is dict:
            found.append(item)
        elif type(item) is list:
            pending += item
    return found


def nodes(tree: Node, nested: bool = True) -> Iterator[Node]:
    """Every node, parents first. Without `nested`, those of the queries inside are left out."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        pending += [child for child in children(node) if nested or not is_query(child)]


def kind(node: Node) -> str:
    return found if isinstance(found := node.get("class", node.get("type")), str) else ""


def alias(node: Node) -> str:
    return str(node.get("alias", ""))


def aliased(node: Node, name: str) -> Node:
    return {**node, "alias": name}


def extent(node: Node) -> tuple[int, int]:
    """Where a node starts and ends, in bytes of the text."""
    start = node.get("query_location", -1)
    return start, start + node.get("query_location_length", 0)


def replace(node: Node, new: Node, name: str = "") -> None:
    """Change an expression in place. It keeps its alias, or gets `name` if it has none."""
    new = aliased(new, alias(node) or name)
    node.clear()
    node.update(new)


def copy(tree: Node) -> Node:
    twin: Node = json.loads(json.dumps(tree))
    return twin


def essence(expression: Node) -> str:
    """Equal for expressions that are spelled alike."""
    for node in nodes(expression := copy(expression)):
        for key in ("query_location", "query_location_length"):
            node.pop(key, None)
    return json.dumps(aliased(expression, ""))


# Expressions


def operands(node: Node) -> list[Node]:
    """The expressions directly inside a node, but for those of a subquery. A call's arguments come first."""
    found, pending = arguments(node), children({**node, "arguments": None})
    for child in pending:
        if "class" in child:
            found += [child] * (kind(child) != "TYPE")
        elif not is_query(child):
            pending += children(child)
    return found


def with_operands(node: Node, new: Sequence[Node]) -> Node:
    swaps = dict(zip(map(id, operands(node)), new, strict=True))

    def rebuilt(part: Any) -> Any:
        if type(part) is dict:
            return swaps.get(id(part)) or {key: rebuilt(value) for key, value in part.items()}
        return list(map(rebuilt, part)) if type(part) is list else part

    return dict(rebuilt(node))


def operation(node: Node) -> str:
    """A function's name, or else such as COMPARE_EQUAL or OPERATOR_CAST."""
    if node.get("try_cast"):
        return "TRY_CAST"
    return function_name(node) or str(node.get("comparison_type") or node["type"])


def column_path(node: Node) -> list[str]:
    return list(node.get("column_names", ()))


def bare_name(node: Node) -> str:
    """The name of an unqualified column, or nothing."""
    return path[0].lower() if len(path := column_path(node)) == 1 else ""


def parameter_key(node: Node) -> str:
    return str(node["identifier"])


def constant_text(node: Node, *kinds: str) -> str | None:
    """The text of a constant of one of these kinds, such as STRING or INTEGER."""
    return node["literal"]["text"] if node.get("literal", {}).get("kind") in kinds else None


def cases(node: Node) -> tuple[list[Node], list[Node]]:
    """The conditions of a CASE or an if(), and its results, which end with the ELSE."""
    if function_name(node) == "if":
        return arguments(node)[:1], arguments(node)[1:]
    checks = node.get("case_checks", ())
    results = [check["then_expr"] for check in checks] + [node["else_expr"]] if checks else []
    return [check["when_expr"] for check in checks], results


def lambda_parameters(node: Node) -> list[Node]:
    return list(nodes(node["lhs"])) if kind(node) == "LAMBDA" else []


def subquery_type(node: Node) -> str:
    """SCALAR, EXISTS or ANY for a subquery in an expression, or nothing."""
    return str(node.get("subquery_type", ""))


class Star(NamedTuple):
    table: str
    excluded: set[str]
    replaced: dict[str, Node]
    renamed: dict[str, str]
    is_pattern: bool


def star(node: Node) -> Star:
    excluded = {*node["exclude_list"], *(name["column"] for name in node.get("qualified_exclude_list", ()))}
    replaced = {pair["key"].lower(): pair["value"] for pair in node["replace_list"]}
    renamed = {pair["key"]["column"].lower(): pair["value"] for pair in node.get("rename_list", ())}
    return Star(node["relation_name"].lower(), set(map(str.lower, excluded)), replaced, renamed, node["columns"])


# Calls, aggregates and windows


def function_name(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def is_operator(node: Node) -> bool:
    return bool(node.get("is_operator"))


def arguments(node: Node) -> list[Node]:
    return [argument["expression"] for argument in node.get("arguments", ())]


def renamed(call: Node, name: str) -> Node:
    return {**call, "function_name": name, "qualified_name": {"path": [name]}}


def with_filter(call: Node, condition: Node) -> Node:
    return {**call, "filter": condition}


def is_filtered(call: Node) -> bool:
    return bool(call.get("filter") or call.get("filter_expr"))


def own_orders(call: Node) -> list[Node]:
    """The ORDER BY among a call's arguments."""
    return list(call["arg_orders"] if kind(call) == "WINDOW" else call["order_bys"]["orders"])


def with_own_orders(call: Node, orders: list[Node]) -> Node:
    return {**call, "order_bys": {**call["order_bys"], "orders": orders}}


def sort_key(order: Node) -> Node:
    return order["expression"]  # type: ignore[no-any-return]


def with_sort_key(order: Node, key: Node) -> Node:
    return {**order, "expression": key}


class Window(NamedTuple):
    partitions: list[Node]
    orders: list[Node]


def window(call: Node) -> Window:
    return Window(call["partitions"], call["orders"])


def with_window(call: Node, over: Window) -> Node:
    return call | over._asdict()


def counts_rows(call: Node) -> bool:
    return "ROWS" in call["start"] + call["end"]


def frames_own_row(call: Node) -> bool:
    begins_before = call["start"].startswith("CURRENT") or "PRECEDING" in call["start"]
    ends_after = call["end"].startswith("CURRENT") or "FOLLOWING" in call["end"]
    return bool(begins_before and ends_after and call["exclude_clause"] == "NO_OTHER")


# Queries


def is_query(node: Node) -> bool:
    return "cte_map" in node


def inner_query(node: Node) -> Node:
    return node["subquery"]["node"]  # type: ignore[no-any-return]


def steps(query: Node) -> list[tuple[str, list[str], Node]]:
    """Each step of the WITH: its name, the names that it gives to its columns, and its query."""
    found = query["cte_map"]["map"]
    return [(step["key"].lower(), step["value"]["aliases"], step["value"]["query_node"]) for step in found]


def inline_steps(node: Node) -> None:
    if "materialized" in node:
        node["materialized"] = "CTE_MATERIALIZE_NEVER"


def branches(query: Node) -> list[Node]:
    """The queries that a set operation or a recursion combines."""
    return [query["left"], query["right"]] if "cte_name" in query else list(query.get("children", ()))


def set_operation(query: Node) -> str:
    """Such as UNION, UNION ALL, UNION_BY_NAME or EXCEPT; nothing for other nodes."""
    return str(query.get("setop_type", "")) + " ALL" * bool(query.get("setop_all"))


def items(query: Node) -> list[Node]:
    return list(query.get("select_list", ()))


def with_items(query: Node, new: list[Node]) -> Node:
    return {**query, "select_list": new}


def from_clause(query: Node) -> Node:
    return query["from_table"]  # type: ignore[no-any-return]


def conditions(query: Node) -> list[Node]:
    return [query[key] for key in ("where_clause", "having", "qualify") if query[key]]


def qualification(query: Node) -> Node | None:
    return query.get("qualify")


def qualify(query: Node, condition: Node) -> None:
    query["qualify"] = condition


def group_keys(query: Node) -> list[Node]:
    return list(query.get("group_expressions", ()))


def groups_by_all(query: Node) -> bool:
    return query.get("aggregate_handling") == "FORCE_AGGREGATES"


def has_grand_total(query: Node) -> bool:
    return [] in query.get("group_sets", ())


def modifier(query: Node, name: str) -> Node:
    return next((each for each in query.get("modifiers", ()) if kind(each) == f"{name}_MODIFIER"), {})


def orders(query: Node) -> list[Node]:
    return list(modifier(query, "ORDER").get("orders", ()))


def distinct_keys(query: Node) -> list[Node] | None:
    """The keys of DISTINCT ON; none for a plain DISTINCT, and None without either."""
    return modifier(query, "DISTINCT").get("distinct_on_targets")


class Limit(NamedTuple):
    offset: Node | None
    size: Node | None
    is_percent: bool


def limit_clause(query: Node) -> Limit | None:
    found = modifier(query, "LIMIT")
    return Limit(found["offset"], found["limit"], found["limit_type"] != "ROW_COUNT") if found else None


def given_names(node: Node) -> list[str]:
    """The names that a node gives to a column or a table."""
    names = [alias(node), *node.get("aliases", ()), *column_aliases(node), *node.get("unpivot_names", ())]
    return names + [pair["value"] for pair in node.get("rename_list", ())]


def sample_seed(node: Node) -> int | None:
    """Below 0 for a SAMPLE without a seed, and None without a SAMPLE."""
    return node["sample"]["seed"] if node.get("sample") else None


def positional_form(node: Node) -> str | None:
    """The words of a table or a join whose rows depend on their order."""
    if node.get("ref_type") in ("POSITIONAL", "ASOF", "NEAREST"):
        return f"{node['ref_type']} JOIN"
    if node.get("with_ordinality") == "WITH_ORDINALITY":
        return "WITH ORDINALITY"
    return "SAMPLE" if node.get("sample") else "USING KEY" if node.get("key_targets") else None


# Tables


def table_references(tree: Node) -> Iterator[Node]:
    """The references to tables, but not those to the query's own named steps."""
    pending: list[tuple[Node, set[str]]] = [(tree, set())]
    while pending:
        node, known = pending.pop()
        known = known | {node["cte_name"].lower()} if "cte_name" in node else known
        for name, _, step in steps(node) if is_query(node) else ():
            pending.append((step, known))
            known = known | {name}
        if kind(node) == "BASE_TABLE":
            *schema, name = (part.lower() for part in table_path(node))
            if schema not in ([], ["recurring"]) or name not in known:
                yield node
        pending += [(child, known) for child in children(node) if child is not node.get("cte_map")]


def table_names(tree: Node) -> list[str]:
    return [table_name(node) for node in table_references(tree)]


def table_name(table: Node) -> str:
    return str(table.get("table_name", "")).lower()


def table_path(table: Node) -> list[str]:
    return list(table["qualified_name"]["path"])


def table_function(table: Node) -> str:
    return function_name(table["function"])


def column_aliases(table: Node) -> list[str]:
    return list(table.get("column_name_alias", ()))


def pivoted(table: Node) -> tuple[Node, list[Node]]:
    """The table under a PIVOT or an UNPIVOT, and the aggregates."""
    return table["source"], table["aggregates"]


class Join(NamedTuple):
    left: Node
    right: Node
    side: str
    """INNER, LEFT, RIGHT, FULL, SEMI or ANTI."""
    using: list[str] | None
    """None for a natural join."""
    condition: Node | None


def join(table: Node) -> Join:
    using = None if table["ref_type"] == "NATURAL" else [name.lower() for name in table["using_columns"]]
    side = "FULL" if table["join_type"] == "OUTER" or table["ref_type"] == "POSITIONAL" else table["join_type"]
    return Join(table["left"], table["right"], side, using, table["condition"])
