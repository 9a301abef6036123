"""Follows each column of a query back through its joins, subqueries and derived tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from tabga.errors import TabgaError
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.aggregates import COUNTS, MEANS, SUMS, Aggregates, is_aggregate
from tabga.scoring.queries.catalog import Catalog
from tabga.scoring.queries.groups import (
    Condition,
    Definition,
    Origin,
    QueryGroups,
    Term,
    refuse_lost_sums,
    supplies_of,
    terms_after,
    with_all_rows,
)
from tabga.scoring.queries.keys import Keys, refuse_near_misses
from tabga.scoring.queries.parser import Parser
from tabga.scoring.queries.scopes import (
    Scope,
    ScopeColumn,
    chosen_by,
    conditions_of,
    linked,
    sifted,
    with_names,
    without_terms,
)
from tabga.scoring.queries.syntax import Node
from tabga.scoring.queries.traces import Nulls, Trace, either, origins_of
from tabga.scoring.queries.winners import of_rank_one, picking_keys, with_winners

MATCHES = {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN"}
MATCHES |= {"COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM"}
MATCHES |= {"contains", "list_contains", "array_contains", "list_has", "array_has"}


class Lineage:
    def __init__(self, parser: Parser, catalog: Catalog) -> None:
        self.parser, self.catalog, self.aggregates = parser, catalog, Aggregates(parser)
        self.scope = Scope({name: scope_columns(catalog.traces(sheet)) for name, sheet in catalog.sheets.items()})
        self.references: dict[int, Definition] = {}
        """What each reference to a step or a derived table stands for, if variables choose its rows."""
        self.matches: list[tuple[Trace, Trace]] = []
        self.texts: set[str] = set()

    def define(self, table: str, query: Node, traces: Mapping[str, Trace]) -> None:
        self.scope = self.scope.with_table(table.lower(), scope_columns(traces), Definition(query, list(traces)))

    def trace(self, query: Node, names: Sequence[str]) -> dict[str, Trace]:
        """The columns of a whole query. It is refused if it compares keys that only nearly match."""
        self.matches, self.texts = [], set()
        found = [column.trace for column in self.query(query, self.scope)]
        for left, right in self.matches:
            refuse_near_misses(left.keys, right.keys, self.texts)
        return dict(zip(names, found if len(found) == len(names) else [Trace()] * len(names), strict=True))

    def query(self, query: Node, scope: Scope) -> list[ScopeColumn]:
        for name, aliases, step in clauses.steps(query):
            scope = scope.with_table(name, self.query(step, scope), Definition(step, aliases))
        if clauses.branches(query):
            return self.combined(query, scope)
        sources = sifted(self.table(clauses.from_clause(query), scope), clauses.where(query))
        sources = of_rank_one(sources, clauses.where(query))
        calls = [node for item in clauses.items(query) for node in syntax.nodes(item, nested=False)]
        if any(syntax.function_name(call) in COUNTS for call in calls):  # It knows that groups may be missing.
            sources = without_terms(sources)
        is_grouped = bool(clauses.group_keys(query)) and not clauses.has_grand_total(query)
        if clauses.groups_by_all(query):
            is_grouped = any(map(syntax.column_path, clauses.items(query)))
        scope, columns = replace(scope, query=query, grouping=QueryGroups(), is_grouped=is_grouped), list[ScopeColumn]()
        items: list[Node] = []
        for item in clauses.items(query):
            columns += (found := self.item(item, sources, scope.within([*sources, *columns])))
            items += [item] * len(found)
        columns = with_winners(columns, items, query, scope.grouping)
        inside = scope.within([*sources, *columns])
        conditions = [*conditions_of(sources), *self.conditions(clauses.where(query), inside)]
        # A key that is only a name stays as it is, since the other clauses may test it for NULL.
        groups = [key for key in clauses.group_keys(query) if not syntax.column_path(key)]
        for expression in filter(None, [clauses.having(query), clauses.qualification(query), *groups]):
            self.expression(expression, inside)
        for order in clauses.orders(query):
            self.expression(syntax.sort_key(order), scope.within([*columns, *sources]))
        columns = linked(columns, self.matches)
        if (keys := key_expressions(query)) and not clauses.having(query):
            named = scope.within([*linked(sources, self.matches), *columns])
            scope.grouping.describe({o for key in keys for t in named.mentioned(key) for o in t.origins}, conditions)
        return chosen_by(columns, conditions)

    def conditions(self, clause: Node | None, scope: Scope) -> list[Condition]:
        """Trace a WHERE or an ON, and give the parts of it that use variables."""
        found = [Condition(part, origins_of([self.expression(part, scope)])) for part in syntax.conjuncts(clause)]
        return [condition for condition in found if any(origin.is_variable for origin in condition.origins)]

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
                if conditions_of(columns):
                    self.references[id(table)] = scope.definitions[clauses.table_name(table)]
                columns = [column._replace(trace=column.trace.via(table)) for column in columns]
            case "EXPRESSION_LIST":
                rows = [[self.expression(cell, scope) for cell in row] for row in clauses.listed_rows(table)]
                columns = [ScopeColumn("", f"col{n}", either(cells)) for n, cells in enumerate(zip(*rows, strict=True))]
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
        conditions = self.conditions(join.condition, scope.within([*left, *right]))
        shared = [column.name for column in left if column.name in {other.name for other in right}]
        using = shared if join.using is None else join.using
        for name in using:
            self.matches.append(pair := (Scope({}, left).find([name]), Scope({}, right).find([name])))
            if any(trace.stand_in == 0 for trace in pair):
                raise TabgaError(
                    f"it joins on {name}, a sum or a count that an outer join may lose. USING and NATURAL would "
                    f"match that with nothing, and not with 0. Write the join as ON a.{name} = b.{name}."
                )
        if join.side in ("RIGHT", "FULL"):
            left = [column._replace(trace=column.trace.or_missing()) for column in left]
        if join.side in ("LEFT", "FULL"):
            right = [column._replace(trace=column.trace.or_missing()) for column in right]
        right = [column._replace(is_hidden=True) if column.name in using else column for column in right]
        conditions = [*conditions_of(left + right), *(() if join.side in ("LEFT", "RIGHT", "FULL") else conditions)]
        columns = left if join.side in ("SEMI", "ANTI") else left + right
        return chosen_by(sifted(columns, join.condition), conditions)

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
                trace = replace(self.subquery(node, columns), origins=origins_of([*parts, *columns]), terms=())
            else:
                trace = self.value(node, parts, scope)
                trace = replace(trace, origins=trace.origins.union(*(part.origins for part in parts)))
            traces[id(node)] = replace(trace, conditions=())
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
            name = self.catalog.parameters[syntax.parameter_key(node)].block.name
            return replace(self.catalog.variable_traces[name], origins=frozenset([Origin((), name, True)]))
        if (text := syntax.constant_text(node, "STRING")) is not None:
            self.texts.add(text)
            return Trace(Nulls.NEVER, keys=(Keys(pl.Series([text]), lambda _: "in the SQL", True),), is_data=True)
        if (number := syntax.constant_text(node, "INTEGER", "NUMERIC")) is not None:
            return Trace(Nulls.NEVER, is_data=True, number=float(number))
        if is_aggregate(node):
            return self.aggregate(node, parts, scope)
        if not parts:
            return Trace()
        tests = set(map(id, syntax.cases(node)[0]))
        pairs = zip(parts, syntax.operands(node), strict=True)
        terms = terms_after(syntax.operation(node), [part.terms for part, each in pairs if id(each) not in tests])
        return replace(self.aggregates.scalar(node, parts), terms=terms)

    def aggregate(self, call: Node, parts: Sequence[Trace], scope: Scope) -> Trace:
        """A total over a min has no value if one of the min's groups has lost its rows."""
        trace, name = self.aggregates.aggregate(call, parts, scope.is_grouped), syntax.function_name(call)
        if syntax.kind(call) == "WINDOW":
            return trace
        value = parts[0] if syntax.arguments(call) else Trace()
        refuse_lost_sums(value.terms, (1, -1), is_fixed_lost=False)
        if name in {*SUMS, *MEANS, "max"} and (supplies := supplies_of(value.terms)):
            found = "sum(count(*)) over ()" if scope.is_grouped else "count(*)"
            expected = with_all_rows(self.parser, scope.query, supplies, self.references)
            trace = self.aggregates.unskipped(call, trace, self.parser.expression(f"{found} < it", it=expected))
        is_term = trace.is_high or name in SUMS | COUNTS
        return replace(trace, terms=(Term(scope.grouping, trace.is_high),) * is_term)


def scope_columns(traces: Mapping[str, Trace]) -> list[ScopeColumn]:
    return [ScopeColumn("", name.lower(), trace) for name, trace in traces.items()]


def key_expressions(query: Node) -> list[Node]:
    """What a query gives one row for each of."""
    items = clauses.items(query)
    if clauses.groups_by_all(query):
        return [item for item in items if not any(map(is_aggregate, syntax.nodes(item)))]
    keys = clauses.group_keys(query) or picking_keys(query)
    places = dict(enumerate(items, 1))
    return [places.get(int(syntax.constant_text(key, "INTEGER") or 0), key) for key in keys]


def tuple_parts(node: Node) -> list[Node]:
    """The two of `(nurse, day)`, or else the expression itself."""
    return syntax.arguments(node) if syntax.operation(node) == "row" else [node]
