"""Makes a CASE protect the subqueries in its branches, which DuckDB works out whether or not they are chosen."""

from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.aggregates import is_aggregate
from tabga.scoring.queries.binding import Binder, own_names
from tabga.scoring.queries.syntax import Node

RISKY = {"//", "%", "mod", "divide", "error", "factorial"}
"""The operations that a guard usually keeps from raising an error. So is a cast of a calculation."""


def protect(binder: Binder, tree: Node) -> None:
    """Repeat the conditions of each branch around the risky operations in its subqueries."""
    for case in reversed(list(syntax.nodes(tree))):
        conditions, results = syntax.cases(case)
        for index, result in enumerate(results):
            for query in [node for node in syntax.nodes(result, nested=False) if syntax.subquery_type(node)]:
                if all(fits(binder, condition, query, tree) for condition in conditions[: index + 1]):
                    enclose(binder, query, conditions[:index], conditions[index : index + 1])


def enclose(binder: Binder, query: Node, refused: list[Node], chosen: list[Node]) -> None:
    for node in [node for node in syntax.nodes(query) if is_risky(node)]:
        for template, conditions in (("when test then it", chosen), ("when test then null else it", refused[::-1])):
            for condition in conditions:
                syntax.replace(node, binder.expression(f"case {template} end", test=syntax.copy(condition), it=node))


def is_risky(node: Node) -> bool:
    if syntax.kind(node) == "CAST":
        return syntax.kind(syntax.operands(node)[0]) == "FUNCTION"
    return syntax.function_name(node) in RISKY


def fits(binder: Binder, condition: Node, query: Node, tree: Node) -> bool:
    """Whether a condition means the same inside a subquery."""
    tables, known = clauses.table_names(query), binder.lineage.scope.tables
    columns = {column.name for table in tables for column in known.get(table, ())}
    if not known.keys() >= set(tables):  # A step of an outer WITH may have any column.
        columns = binder.names | own_names(tree)
    taken = {*own_names(query), *tables, *columns}
    parts = list(syntax.nodes(condition, nested=False))
    names = {name.lower() for node in parts for name in syntax.column_path(node)[:1]}
    return not names & taken and not any(is_aggregate(node) or syntax.kind(node) == "WINDOW" for node in parts)
