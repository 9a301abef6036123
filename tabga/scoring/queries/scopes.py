"""The tables and columns that an expression can name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from tabga.scoring.queries import syntax
from tabga.scoring.queries.groups import Condition, Definition, Origin, QueryGroups, supplies_of
from tabga.scoring.queries.syntax import Node
from tabga.scoring.queries.traces import Trace


class ScopeColumn(NamedTuple):
    table: str
    name: str
    trace: Trace
    is_hidden: bool = False
    """USING leaves one column of two, and the other needs its table's name."""


@dataclass(frozen=True)
class Scope:
    """Columns stand in the order in which SQL looks for them."""

    tables: Mapping[str, list[ScopeColumn]]
    columns: Sequence[ScopeColumn] = ()
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """Those of the steps and the derived tables."""
    query: Node = field(default_factory=dict)
    grouping: QueryGroups = field(default_factory=QueryGroups)
    is_grouped: bool = False

    def within(self, columns: Sequence[ScopeColumn]) -> Self:
        return replace(self, columns=[*columns, *self.columns])

    def with_table(self, name: str, columns: Sequence[ScopeColumn], definition: Definition) -> Self:
        tables = {**self.tables, name: with_names(columns, definition.names)}
        return replace(self, tables=tables, definitions={**self.definitions, name: definition})

    def find(self, path: list[str]) -> Trace:
        *table, name = map(str.lower, path)
        for column in self.columns:
            if column.name == name and (table == [column.table] if table else not column.is_hidden):
                return column.trace
        return Trace()

    def mentioned(self, expression: Node) -> list[Trace]:
        return [self.find(path) for node in syntax.nodes(expression) if (path := syntax.column_path(node))]


def with_names(columns: Sequence[ScopeColumn], names: Sequence[str]) -> list[ScopeColumn]:
    """The first columns under new names."""
    traces = [column.trace for column in columns] + [Trace()] * len(names)
    renamed = [ScopeColumn("", name.lower(), trace) for name, trace in zip(names, traces, strict=False)]
    return [*renamed, *columns[len(names) :]]


def conditions_of(columns: Sequence[ScopeColumn]) -> tuple[Condition, ...]:
    return tuple(dict.fromkeys(condition for column in columns for condition in column.trace.conditions))


def chosen_by(columns: Sequence[ScopeColumn], conditions: Sequence[Condition]) -> list[ScopeColumn]:
    return [column._replace(trace=replace(column.trace, conditions=tuple(conditions))) for column in columns]


def linked(columns: Sequence[ScopeColumn], matches: Sequence[tuple[Trace, Trace]]) -> list[ScopeColumn]:
    """A column that is joined to another stands for that one too."""

    def origins(trace: Trace) -> frozenset[Origin]:
        pairs = [left.origins | right.origins for left, right in matches]
        return trace.origins.union(*(pair for pair in pairs if pair & trace.origins))

    return [column._replace(trace=replace(column.trace, origins=origins(column.trace))) for column in columns]


def sifted(columns: Sequence[ScopeColumn], condition: Node | None) -> list[ScopeColumn]:
    """A query that chooses groups by their min does not expect them all."""
    if condition and any(supplies_of(trace.terms) for trace in Scope({}, columns).mentioned(condition)):
        return without_terms(columns)
    return list(columns)


def without_terms(columns: Sequence[ScopeColumn]) -> list[ScopeColumn]:
    return [column._replace(trace=replace(column.trace, terms=())) for column in columns]
