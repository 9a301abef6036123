"""Derived tables: those that use no variable are worked out here, once."""

import graphlib
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing

import polars as pl

from tabga.database import identifier
from tabga.errors import TabgaError
from tabga.inputs import InputTable
from tabga.inputs.columns import as_times
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.batching import Translation, unbatched
from tabga.scoring.queries.binding import Binder, Query
from tabga.scoring.queries.catalog import Catalog, ComputedTable
from tabga.scoring.queries.clocks import past_midnight
from tabga.scoring.queries.confinement import Source
from tabga.scoring.queries.engine import Engine
from tabga.scoring.queries.failures import about_sql
from tabga.scoring.queries.guards import protect
from tabga.scoring.queries.statement import Statement
from tabga.scoring.queries.syntax import bare_name, kind, nodes
from tabga.variables import Choice, Variable
from tabga.variables.space import Space


def derive(
    tables: Mapping[str, InputTable],
    queries: Mapping[str, str],
    variables: Mapping[str, Variable],
    parameters: Mapping[str, object],
) -> tuple[dict[str, InputTable], dict[str, str]]:
    """Gives all the fixed tables, and the SQL of those that use variables, each after those that it reads."""
    fixed, varying = dict(tables), dict[str, str]()
    sources = ordered(tables, queries, variables) if queries else {}
    grounds = grounds_of(variables, sources)
    # The tables that variables stand on come first, and see no variable.
    for name in [name for name in sources if name.lower() in grounds]:
        with about_sql(f"Table {name}"), closing(Binder(Catalog(fixed, [], parameters))) as binder:
            fixed[name] = worked_out(name, binder, grounded(binder, sources.pop(name), variables))
    blocks = Space(variables, fixed, parameters).blocks if sources else []
    for name, source in sources.items():
        with about_sql(f"Table {name}"), closing(Binder(Catalog(fixed, blocks, parameters))) as binder:
            query = binder.bind(source) if source.tables <= binder.catalog.sheets.keys() else None
            if query is None or varies(binder, query):
                varying[name] = source.text
            else:
                fixed[name] = worked_out(name, binder, query)
    return fixed, varying


def ordered(
    tables: Mapping[str, InputTable], queries: Mapping[str, str], variables: Mapping[str, Variable]
) -> dict[str, Source]:
    sources, sized = {}, [name for name, variable in variables.items() if variable.size or variable.is_table]
    with closing(Binder(Catalog(tables, [], {}))) as binder:
        for name, text in queries.items():
            with about_sql(f"Table {name}"):
                sources[name] = binder.admit(text, [*queries, *sized])
    graph = {name: [other for other in queries if other.lower() in source.tables] for name, source in sources.items()}
    try:
        return {name: sources[name] for name in graphlib.TopologicalSorter(graph).static_order()}
    except graphlib.CycleError as error:
        cycle = " reads ".join(reversed(error.args[1]))
        raise TabgaError(f"Table {cycle}: a table cannot be built from itself. Break the cycle.") from None


def grounds_of(variables: Mapping[str, Variable], sources: Mapping[str, Source]) -> set[str]:
    """The tables that variables are per or chosen from, and those that these are built from."""
    choices = [variable for variable in variables.values() if isinstance(variable, Choice)]
    grounds = {name.lower() for variable in variables.values() for name in variable.tables}
    grounds |= {str(choice.from_).partition(".")[0].lower() for choice in choices if choice.from_}
    for name, source in reversed(list(sources.items())):
        grounds |= source.tables if name.lower() in grounds else set()
    return grounds


def grounded(binder: Binder, source: Source, variables: Collection[str]) -> Query:
    try:
        return binder.bind(source)
    except TabgaError:
        unmet = {bare_name(node) for node in nodes(source.tree)} - binder.names
        unmet |= source.tables - binder.catalog.sheets.keys()
        if used := [name for name in variables if name.lower() in unmet]:
            raise TabgaError(f"it uses the variable {used[0]}, so no variable can be per it or from it.") from None
        raise


def varies(binder: Binder, query: Query) -> bool:
    return bool(query.parameters) or binder.catalog.has_variable(binder.reads(query, query.columns))


def worked_out(name: str, binder: Binder, query: Query) -> ComputedTable:
    copies = copied(binder, query)
    for trace in query.traces.values():
        if trace.is_bare and trace.empty == 0:
            trace.test()
    times = [column for column, type_ in query.columns.items() if type_ == "TIME"]
    complete(binder, {}, [query])
    with closing(Engine(binder.catalog, binder.types, {}, as_written=False)) as engine:
        frame = with_durations(
            Statement(engine, [with_plain_types(binder, query)]).frame(binder.catalog.examples), query
        )
    frame = frame.with_columns(as_times(frame[column]) for column in times if query.columns[column] == "INTERVAL")
    if not has_order(query):
        read = [table for key, table in binder.catalog.inputs.items() if key in query.tables]
        namesakes = {name: [(table, name) for table in read if name in table.frame] for name in frame.columns}
        origins = {name: found[0] for name, found in (namesakes | copies).items() if found}
        frame = naturally(frame, {name: table.frame[old] for name, (table, old) in origins.items()})
    faults = {name: table.faults[old] for name in copies for table, old in copies[name] if old in table.faults}
    formulas = tuple(name for name in copies for table, old in copies[name] if old in table.formula_columns)
    return ComputedTable(
        name,
        with_zeros(frame, query),
        faults=faults,
        formula_columns=formulas,
        copies=copies,
        traces=query.traces,
        with_nulls=frame,
    )


def complete(binder: Binder, tables: Mapping[str, Query], others: Sequence[Query]) -> None:
    """Change the queries to mean what was written, once all that could test them for NULL are bound."""
    queries = [*tables.values(), *others]
    binder.lineage.aggregates.apply([query.tree for query in queries])
    past_midnight(binder, tables, queries)
    for query in queries:
        protect(binder, query.tree)


def copied(binder: Binder, query: Query) -> dict[str, list[tuple[InputTable, str]]]:
    """The input columns behind each column that is a mere copy, which matter only if it is used. Requires the rest."""
    binder.require(base := binder.reads(query, []))
    items = [item for node in nodes(query.tree) for item in clauses.items(node) if syntax.alias(item)]
    renamed = {syntax.alias(item) for item in items if kind(item) == "COLUMN_REF"}
    computed = {syntax.alias(item) for item in items if kind(item) != "COLUMN_REF"}
    computed |= {name for node in nodes(query.tree) if kind(node) == "STAR" for name in syntax.star(node).replaced}
    copies, inputs = {}, binder.catalog.inputs
    for name in query.columns:
        reads = sorted(binder.reads(query, [name]) - base)
        if {name, name.lower()} & computed or not (
            name in renamed or all(old.lower() == name.lower() for _, old in reads)
        ):
            binder.require(reads)
        elif found := [(inputs[table], old) for table, old in reads if table in inputs and old in inputs[table].frame]:
            copies[name] = found
    return copies


def with_plain_types(binder: Binder, query: Query) -> Translation:
    """A whole table, in the types that the input tables have."""
    plain = dict.fromkeys(("HUGEINT", "UHUGEINT", "INTERVAL"), "bigint")
    plain |= {"DECIMAL": "double", "ENUM": "varchar", "UUID": "varchar"}
    columns = []
    for name, type_ in query.columns.items():
        if "INTERVAL" in type_ and type_ != "INTERVAL":
            raise TabgaError(f"column {name} holds INTERVALs. Make them numbers, with epoch().")
        value = f"(epoch({identifier(name)}) * 1e6)" if type_ == "INTERVAL" else identifier(name)
        element = re.sub(r"(\[\d*\])+$", "", type_)
        cast = plain.get(element.partition("(")[0], element) + type_.removeprefix(element)
        columns.append(f"{value}::{cast} as {identifier(name)}")
    return unbatched(binder, binder.wrap(query, f"select {', '.join(columns)} from"))


def with_durations(frame: pl.DataFrame, query: Query) -> pl.DataFrame:
    """Polars cannot read an INTERVAL, so `with_plain_types` gives its microseconds."""
    return frame.with_columns(
        frame[name].cast(pl.Duration("us")) for name in frame.columns if query.columns[name] == "INTERVAL"
    )


def with_zeros(frame: pl.DataFrame, query: Query) -> pl.DataFrame:
    """The sums over nothing that were left NULL, as 0."""
    return frame.with_columns(frame[name].fill_null(0) for name, trace in query.traces.items() if trace.stand_in == 0)


def has_order(query: Query) -> bool:
    """Whether the rows come in an order that the user chose: by ORDER BY, or as they stand in one table."""
    return query.is_sorted or not any(
        kind(node) in ("JOIN", "WINDOW", "PIVOT", "DISTINCT_MODIFIER")
        or syntax.subquery_type(node)
        or clauses.group_keys(node)
        or clauses.groups_by_all(node)
        or clauses.set_operation(node) not in ("", "UNION ALL")
        for node in nodes(query.tree)
    )


def naturally(frame: pl.DataFrame, origins: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Sorted by the columns from the left. Values keep the order of their origin, so Monday precedes Friday."""
    keys = []
    for cells in [cells for cells in frame if not cells.dtype.is_nested()]:
        if cells.name in origins and origins[cells.name].dtype == cells.dtype:
            values = origins[cells.name].drop_nulls().unique(maintain_order=True)
            keys.append(cells.replace_strict(values, range(len(values)), default=len(values)))
        keys.append(cells)
    return frame.sort(keys, nulls_last=True, maintain_order=True) if keys else frame
