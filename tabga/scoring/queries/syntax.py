"""DuckDB's parse trees: walking them, and their expressions. Only this file and clauses.py know the keys of a node."""

import json
from collections.abc import Callable, Iterator, Sequence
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


def is_expression(node: Node) -> bool:
    return "class" in node


def is_query(node: Node) -> bool:
    return "cte_map" in node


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
        if is_expression(child):
            found += [child] * (kind(child) != "TYPE")
        elif not is_query(child):
            pending += children(child)
    return found


def with_operands(node: Node, new: Sequence[Node]) -> Node:
    swaps = dict(zip(map(id, operands(node)), new, strict=True))
    return rebuilt(node, lambda part: swaps.get(id(part)))


def rebuilt(tree: Node, swap: Callable[[Node], Node | None]) -> Node:
    """A copy in which each node that `swap` has another for is that one."""

    def made(part: Any) -> Any:
        if type(part) is dict:
            return swap(part) or {key: made(value) for key, value in part.items()}
        return list(map(made, part)) if type(part) is list else part

    return dict(made(tree))


def conjuncts(condition: Node | None) -> list[Node]:
    """The parts that AND joins."""
    if condition and operation(condition) == "CONJUNCTION_AND":
        return [part for operand in operands(condition) for part in conjuncts(operand)]
    return [condition] if condition else []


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


def is_descending(order: Node) -> bool:
    return kind(order) == "DESCENDING"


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
