"""Follows each column of a query back through its joins, subqueries and derived tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import polars as pl

from tabga.errors import TabgaError
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.aggregates import Aggregates, is_aggregate
from tabga.scoring.queries.catalog import Catalog
from tabga.scoring.queries.keys import Keys, refuse_near_misses
from tabga.scoring.queries.parser import Parser
from tabga.scoring.queries.syntax import Node
from tabga.scoring.queries.traces import Nulls, Trace, either
from tabga.scoring.queries.winners import end_of

MATCHES = {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN"}
MATCHES |= {"COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM"}


class ScopeColumn(NamedTuple):
    table: str
    name: str
    trace: Trace
    is_hidden: bool = False
    """USING leaves one column of two, and the other needs its table's name."""


@dataclass(frozen=True)
class Scope:
    """What an expression can name. Columns stand in the order in which SQL looks for them."""

    tables: Mapping[str, list[ScopeColumn]]
    columns: Sequence[ScopeColumn] = ()
    is_grouped: bool = False

    def within(self, columns: Sequence[ScopeColumn]) -> Self:
        return replace(self, columns=[*columns, *self.columns])

    def find(self, path: list[str]) -> Trace:
        *table, name = map(str.lower, path)
        for column in self.columns:
            if column.name == name and (table == [column.table] if table else not column.is_hidden):
                return column.trace
        return Trace()


class Lineage:
    def __init__(self, parser: Parser, catalog: Catalog) -> None:
        self.catalog, self.aggregates = catalog, Aggregates(parser)
        self.tables: dict[str, list[ScopeColumn]] = {}
        for name, sheet in catalog.sheets.items():
            self.define(name, catalog.traces(sheet))
        self.matches: list[tuple[Trace, Trace]] = []
        self.texts: set[str] = set()

    def define(self, table: str, traces: Mapping[str, Trace]) -> None:
        self.tables[table.lower()] = [ScopeColumn("", name.lower(), trace) for name, trace in traces.items()]

    def trace(self, query: Node, names: Sequence[str]) -> dict[str, Trace]:
        """The columns of a whole query. It is refused if it compares keys that only nearly match."""
        self.matches, self.texts = [], set()
        found = [column.trace for column in self.query(query, Scope(self.tables))]
        for left, right in self.matches:
            refuse_near_misses(left.keys, right.keys, self.texts)
        return dict(zip(names, found if len(found) == len(names) else [Trace()] * len(names), strict=True))

    def query(self, query: Node, scope: Scope) -> list[ScopeColumn]:
        for name, aliases, step in clauses.steps(query):
            scope = replace(scope, tables={**scope.tables, name: with_names(self.query(step, scope), aliases)})
        if clauses.branches(query):
            return self.combined(query, scope)
        sources = self.table(clauses.from_clause(query), scope)
        is_grouped = bool(clauses.group_keys(query)) and not clauses.has_grand_total(query)
        if clauses.groups_by_all(query):
            is_grouped = any(map(syntax.column_path, clauses.items(query)))
        scope, columns = replace(scope, is_grouped=is_grouped), list[ScopeColumn]()
        for item in clauses.items(query):
            columns += self.item(item, sources, scope.within([*sources, *columns]))
            if (end := end_of(item, query)) and columns[-1].trace.nulls is Nulls.NEVER:
                columns[-1] = columns[-1]._replace(trace=Trace(Nulls.NEVER, end, keys=columns[-1].trace.keys))
        # A key that is only a name stays as it is, since the other clauses may test it for NULL.
        groups = [key for key in clauses.group_keys(query) if not syntax.column_path(key)]
        for expression in [*clauses.conditions(query), *groups]:
            self.expression(expression, scope.within([*sources, *columns]))
        for order in clauses.orders(query):
            self.expression(syntax.sort_key(order), scope.within([*columns, *sources]))
        return columns

    def combined(self, query: Node, scope: Scope) -> list[ScopeColumn]:
        operation = clauses.set_operation(query)
        columns, *others = (self.query(branch, scope) for branch in clauses.branches(query))
        if not operation:  # A recursion's later rows may hold anything.
            return [column._replace(trace=Trace()) for column in columns]
        for other in others:
            if operation.startswith("UNION_BY_NAME"):
                names = dict.fromkeys(column.name for column in [*columns, *other])
                columns, other = (
                    [ScopeColumn("", name, Scope({}, side).find([name])) for name in names] for side in (columns, other)
                )
            pairs = list(zip(columns, other, strict=False))
            if operation.startswith("UNION"):
                columns = [left._replace(trace=either([left.trace, right.trace])) for left, right in pairs]
            else:
                self.matches += [(left.trace, right.trace) for left, right in pairs]
        return columns

    def item(self, item: Node, sources: Sequence[ScopeColumn], scope: Scope) -> list[ScopeColumn]:
        if syntax.kind(item) != "STAR":
            name = syntax.alias(item) or "".join(syntax.column_path(item)[-1:])
            return [ScopeColumn("", name.lower(), self.expression(item, scope))]
        star, columns = syntax.star(item), []
        for table, name, trace, is_hidden in () if star.is_pattern else sources:
            if name not in star.excluded and (table == star.table if star.table else not is_hidden):
                if name in star.replaced:
                    trace = self.expression(star.replaced[name], scope)
                columns.append(ScopeColumn("", star.renamed.get(name, name).lower(), trace))
        return columns

    def table(self, table: Node, scope: Scope) -> list[ScopeColumn]:
        columns: list[ScopeColumn] = []
        match syntax.kind(table):
            case "JOIN":
                return self.joined(clauses.join(table), scope)
            case "BASE_TABLE":
                columns = scope.tables.get(clauses.table_name(table), [])
            case "SUBQUERY":
                columns = self.query(clauses.inner_query(table), scope)
            case "PIVOT":
                source, aggregates = clauses.pivoted(table)
                scope = replace(scope.within(self.table(source, scope)), is_grouped=False)
                for aggregate in aggregates:
                    self.expression(aggregate, scope)
            case _:
                for expression in syntax.operands(table):
                    self.expression(expression, scope)
        name = syntax.alias(table).lower() or clauses.table_name(table)
        return [column._replace(table=name) for column in with_names(columns, clauses.column_aliases(table))]

    def joined(self, join: clauses.Join, scope: Scope) -> list[ScopeColumn]:
        left = self.table(join.left, scope)
        right = self.table(join.right, scope.within(left))
        if join.condition:
            self.expression(join.condition, scope.within([*left, *right]))
        shared = [column.name for column in left if column.name in {other.name for other in right}]
        using = shared if join.using is None else join.using
        for name in using:
            self.matches.append(pair := (Scope({}, left).find([name]), Scope({}, right).find([name])))
            if any(trace.stand_in == 0 for trace in pair):
                raise TabgaError(
                    f"it joins on {name}, a sum or a count that an outer join may lose. USING and NATURAL would "
                    f"match that with nothing, and not with 0. Write the join as ON a.{name} = b.{name}."
                )
        if join.side in ("SEMI", "ANTI"):
            return left
        if join.side in ("RIGHT", "FULL"):
            left = [column._replace(trace=column.trace.or_missing()) for column in left]
        if join.side in ("LEFT", "FULL"):
            right = [column._replace(trace=column.trace.or_missing()) for column in right]
        return left + [column._replace(is_hidden=True) if column.name in using else column for column in right]

    def expression(self, root: Node, scope: Scope) -> Trace:
        """Operands come first, and without recursion, since a long sum is deep."""
        pending, traces = [(root, syntax.operands(root))], dict[int, Trace]()
        for _, operands in pending:
            pending += [(operand, syntax.operands(operand)) for operand in operands]
        for node, operands in reversed(pending):
            parts = [traces[id(operand)] for operand in operands]
            sides = [[traces[id(cell)] for cell in tuple_parts(operand)] for operand in operands]
            if syntax.kind(node) == "SUBQUERY":
                columns = [column.trace for column in self.query(clauses.inner_query(node), scope)]
                sides.append(columns)
                traces[id(node)] = self.subquery(node, columns)
            else:
                traces[id(node)] = self.value(node, parts, scope)
            if syntax.operation(node) in MATCHES:
                self.matches += [(first, either(rest)) for first, *rest in zip(*sides, strict=False) if rest]
        return traces[id(root)]

    def subquery(self, node: Node, columns: Sequence[Trace]) -> Trace:
        if syntax.subquery_type(node) != "SCALAR" or not columns:
            return Trace()
        return self.aggregates.passed_on(node, replace(columns[0].or_missing(), over_nothing=None, is_data=False))

    def value(self, node: Node, parts: Sequence[Trace], scope: Scope) -> Trace:
        if path := syntax.column_path(node):
            return self.aggregates.passed_on(node, scope.find(path))
        if syntax.kind(node) == "PARAMETER":
            return self.catalog.variable_traces[self.catalog.parameters[syntax.parameter_key(node)].block.name]
        if (text := syntax.constant_text(node, "STRING")) is not None:
            self.texts.add(text)
            return Trace(Nulls.NEVER, keys=(Keys(pl.Series([text]), lambda _: "in the SQL", True),), is_data=True)
        if (number := syntax.constant_text(node, "INTEGER", "NUMERIC")) is not None:
            return Trace(Nulls.NEVER, is_data=True, number=float(number))
        if is_aggregate(node):
            return self.aggregates.aggregate(node, parts, scope.is_grouped)
        return self.aggregates.scalar(node, parts) if parts else Trace()


def tuple_parts(node: Node) -> list[Node]:
    """The two of `(nurse, day)`, or else the expression itself."""
    return syntax.arguments(node) if syntax.operation(node) == "row" else [node]


def with_names(columns: Sequence[ScopeColumn], names: Sequence[str]) -> list[ScopeColumn]:
    """The first columns under new names."""
    traces = [column.trace for column in columns] + [Trace()] * len(names)
    renamed = [ScopeColumn("", name.lower(), trace) for name, trace in zip(names, traces, strict=False)]
    return [*renamed, *columns[len(names) :]]
