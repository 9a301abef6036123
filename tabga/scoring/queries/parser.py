"""From SQL text to DuckDB's parse trees, and back."""

import json
import re
from typing import Any

from tabga.database import Connection
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.syntax import PREFIX, Node

MAX_DEPTH = 80


class Parser:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.replies: dict[str, str] = {}

    def reply(self, sql: str) -> dict[str, Any]:
        """The statements of a text, or the error in it."""
        if sql not in self.replies:
            [(self.replies[sql],)] = self.connection.execute("select json_serialize_sql(?)", [sql]).fetchall()
        return dict(json.loads(self.replies[sql]))

    def parse(self, sql: str) -> Node:
        return dict(self.reply(sql)["statements"][0]["node"])

    def render(self, tree: Node) -> str:
        """SQL for a query. DuckDB reads no tree as deep as that of a long sum, so deep operands are printed apart."""
        parts, pending = dict[str, str](), [(tree := syntax.copy(tree), 0)]
        for node, depth in pending:
            if depth > MAX_DEPTH and syntax.is_operator(node):
                name = f"{PREFIX}part_{len(parts)}_"
                parts[name] = self.text(node)
                syntax.replace(node, self.expression(name))
            pending += [(child, depth + 1) for child in syntax.children(node)]
        statements = json.dumps({"error": False, "statements": [{"node": tree}]})
        [(sql,)] = self.connection.execute("select json_deserialize_sql(?)", [statements]).fetchall()
        return re.sub(rf"{PREFIX}part_\d+_", lambda match: parts[match[0]], sql)

    def text(self, expression: Node) -> str:
        query = clauses.with_items(self.parse("select 0"), [syntax.aliased(expression, "")])
        return self.render(query).removeprefix("SELECT ")

    def expression(self, sql: str, **parts: Node) -> Node:
        """An expression in which each named part stands for a tree."""
        [tree] = clauses.items(self.parse(f"select {sql}"))
        for node in list(syntax.nodes(tree)):
            if (name := syntax.bare_name(node)) in parts:
                syntax.replace(node, parts[name])
        return tree
