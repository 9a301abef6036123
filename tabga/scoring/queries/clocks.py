"""Adds intervals to a time in seconds, since 23:00 and two hours would be 01:00 and so look early."""

from dataclasses import replace

from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.binding import Binder, Query
from tabga.scoring.queries.syntax import Node

PLUS_AND_MINUS = {"+", "-"}
EXTREMES = {"min", "max", "least", "greatest"}


def past_midnight(binder: Binder, query: Query, name: str) -> Query:
    """The query with that column in seconds. A column of an inner query is left alone if it is needed as a time."""
    for is_deep in (True, False):
        tree = syntax.copy(query.tree)
        own = [item for item in clauses.items(tree) if syntax.alias(item) == name or len(query.columns) == 1]
        own = own or [item for item in clauses.items(tree) if syntax.column_path(item)[-1:] == [name]]
        inner = [item for node in syntax.nodes(tree) if node is not tree for item in clauses.items(node)]
        named = {syntax.alias(item).lower(): item for item in inner if is_deep and syntax.alias(item)}
        if to_seconds(binder, own, named) and (columns := binder.binds(tree)):
            others = zip(query.columns.items(), columns.values(), strict=True)
            if all(type_ == ("DOUBLE" if column == name else old) for (column, old), type_ in others):
                return replace(query, tree=tree, columns=query.columns | {name: "DOUBLE"})
    return query


def to_seconds(binder: Binder, terms: list[Node], named: dict[str, Node]) -> bool:
    """Change the terms of these expressions in place, following `named` columns. Says whether any is added."""
    has_sum, followed = False, set[str]()
    for term in terms:
        function, column = syntax.function_name(term), "".join(syntax.column_path(term)[-1:]).lower()
        if results := syntax.cases(term)[1]:
            terms += [result for result in results if syntax.constant_text(result, "NULL_LITERAL") is None]
        elif function in PLUS_AND_MINUS | EXTREMES:
            has_sum |= function in PLUS_AND_MINUS
            terms += syntax.arguments(term)
        elif column not in named or term is named[column]:
            syntax.replace(term, binder.expression("epoch(it)", it=term))
        elif column not in followed:
            followed.add(column)
            terms.append(named[column])
    return has_sum
