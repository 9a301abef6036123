"""DuckDB's own parse trees: reading, walking, building and printing them."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from tabga.database import Connection
from tabga.errors import TabgaError

Node: TypeAlias = dict[str, Any]

PREFIX = "_tabga_"
"""Starts every name that tabga adds to a query."""
MAX_DEPTH = 80


class Parser:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def reply(self, sql: str) -> Node:
        """The statements of a text, or the error in it."""
        [(text,)] = self.connection.execute("select json_serialize_sql(?)", [sql]).fetchall()
        reply: Node = json.loads(text)
        return reply

    def parse(self, sql: str) -> Node:
        tree: Node = self.reply(sql)["statements"][0]["node"]
        return tree

    def render(self, tree: Node) -> str:
        """SQL for a query. DuckDB reads no tree as deep as that of a long sum, so deep operands are printed apart."""
        parts, pending = dict[str, str](), [(tree := copy(tree), 0)]
        for node, depth in pending:
            if depth > MAX_DEPTH and node.get("is_operator"):
                name = f"{PREFIX}part_{len(parts)}_"
                parts[name] = self.render(self.parse("select 0") | {"select_list": [node | {"alias": ""}]})[
                    len("SELECT ") :
                ]
                replace(node, self.expression(name))
            pending += [(child, depth + 1) for child in children(node)]
        statements = json.dumps({"error": False, "statements": [{"node": tree}]})
        [(sql,)] = self.connection.execute("select json_deserialize_sql(?)", [statements]).fetchall()
        return re.sub(rf"{PREFIX}part_\d+_", lambda match: parts[match[0]], sql)

    def expression(self, sql: str, **parts: Node) -> Node:
        """An expression in which each named part stands for a tree."""
        tree: Node = self.parse(f"select {sql}")["select_list"][0]
        for node in list(nodes(tree)):
            if bare_name(node) in parts:
                replace(node, parts[bare_name(node)])
        return tree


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


def table_references(tree: Node) -> Iterator[Node]:
    """The references to tables, but not those to the query's own named steps."""
    pending: list[tuple[Node, set[str]]] = [(tree, set())]
    while pending:
        node, steps = pending.pop()
        steps = steps | {node["cte_name"].lower()} if "cte_name" in node else steps
        for step in node["cte_map"]["map"] if is_query(node) else ():
            pending.append((step["value"], steps))
            steps = steps | {step["key"].lower()}
        if kind(node) == "BASE_TABLE":
            *schema, name = (part.lower() for part in node["qualified_name"]["path"])
            if schema not in ([], ["recurring"]) or name not in steps:
                yield node
        pending += [(child, steps) for child in children(node) if child is not node.get("cte_map")]


def kind(node: Node) -> str:
    return found if isinstance(found := node.get("class", node.get("type")), str) else ""


def is_query(node: Node) -> bool:
    return "cte_map" in node


def bare_name(node: Node) -> str:
    """The name of an unqualified column, or nothing."""
    return str(node["column_names"][0]).lower() if len(node.get("column_names", ())) == 1 else ""


def function_name(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def arguments(node: Node) -> list[Node]:
    return [argument["expression"] for argument in node["arguments"]]


def replace(node: Node, new: Node) -> None:
    """Change an expression in place; it keeps its alias."""
    new = {**new, "alias": node["alias"]}
    node.clear()
    node.update(new)


def copy(tree: Node) -> Node:
    twin: Node = json.loads(json.dumps(tree))
    return twin


def pointed(message: str, sql: str, position: int) -> TabgaError:
    """An error that marks a byte of the user's text."""
    if not 0 <= position <= len(sql.encode()):
        return TabgaError(message)
    before = sql.encode()[:position].decode(errors="ignore")
    start = max(before.rfind("\n") + 1, len(before) - 60)
    label = f"line {before.count(chr(10)) + 1}: "
    line = sql[start : start + 110].partition("\n")[0].replace("\t", " ")
    return TabgaError(f"{message}\n{label}{line}\n{' ' * (len(label) + len(before) - start)}^")
