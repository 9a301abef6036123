"""Works out an SQL expression for rows that depend on the candidate.

On cases DuckDB does the work, so any of its functions is read. Only logic and arithmetic are built as nodes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import polars as pl

from tabga.model.graph import FALSE, TRUE, Unreadable
from tabga.model.reading import arithmetic, times
from tabga.model.reading.columns import (
    MAX_EXPANSION,
    Attribute,
    Cases,
    Computed,
    Lists,
    Relation,
    each_both,
    each_either,
    each_not,
    is_plain,
    series_of,
)
from tabga.model.reading.conversions import (
    MAX_CASES,
    as_cases,
    chosen,
    chosen_or_null,
    flags_equal,
    has_few_values,
    merged,
    null_flags,
    pays_to_list,
    stacked,
    truth,
)
from tabga.model.reading.formulas import Formula, column_at
from tabga.model.reading.workbench import Workbench, dtype_of
from tabga.table import Ints

FEW_COMBINATIONS = 64
"""A row whose arguments have no more combinations of cases than this is worked out for each, and so stays linear."""
EQUALITIES = ("=", "<>", "is distinct from", "is not distinct from")
SPOILED = ("+", "-", "*", "abs", "cast")
INDEXING = ("array_extract", "list_extract", "list_element")


def evaluate(bench: Workbench, formula: Formula, rows: Relation) -> Attribute:
    if formula.name == "column":
        return rows.columns[formula.index]
    if formula.name == "single":
        return bench.tables.single(formula.text, rows.height)
    if formula.name == "error":
        bench.avoid(rows, np.full(rows.height, TRUE))
        return Cases.plain(pl.repeat(None, rows.height, eager=True))
    leaves = {leaf: evaluate(bench, leaf, rows) for leaf in formula.leaves}
    if has_one_selector(list(leaves.values())) and '"error"(' not in formula.sql:
        return tabulated(bench, formula, leaves, rows)
    if formula.name in ("case", "coalesce"):
        return branched(bench, formula, rows)
    if formula.name in ("and", "or"):
        return connected(bench, formula, rows)
    arguments = [evaluate(bench, argument, rows) for argument in formula.arguments]
    if formula.name == "is null":
        return truth(bench.graph, null_flags(bench.graph, arguments[0]))
    if formula.name in INDEXING and isinstance(arguments[0], Lists):
        return indexed(bench, arguments[0], as_cases(bench.graph, arguments[1], pl.Int64()))
    are_few = partial(can_list_all, bench, formula, arguments)
    if formula.name == "unpivot_list" or (formula.name == "list_value" and not are_few()):
        width = len(arguments)
        items = stacked(bench.graph, arguments).take(np.arange(width * rows.height).reshape(width, -1).T.ravel())
        return Lists(width * np.arange(rows.height), np.full(rows.height, width), items)
    if times.is_time_arithmetic(formula) and not are_few():
        bench.inspect(*arguments)
        return times.time_arithmetic(bench, formula, arguments, rows)
    return applied(bench, formula, arguments, rows)


def can_list_all(bench: Workbench, formula: Formula, arguments: Sequence[Attribute]) -> bool:
    """Whether each argument has few enough values to be worked out case by case."""
    return all(
        argument.type not in times.TIME_TYPES and all(has_few_values(bench.graph, node) for node in set(column.nodes))
        for argument, column in zip(formula.arguments, arguments, strict=True)
        if isinstance(column, Computed)
    )


def holds(bench: Workbench, condition: Formula, rows: Relation) -> Ints:
    """The flag that a condition is true."""
    return flags_equal(bench.graph, cases_of(bench, condition, rows), True)


def cases_of(bench: Workbench, formula: Formula, rows: Relation) -> Cases:
    bench.inspect(column := evaluate(bench, formula, rows))
    return as_cases(bench.graph, column, dtype_of(formula))


def with_plain(bench: Workbench, formulas: Sequence[Formula], rows: Relation) -> tuple[Relation, Ints]:
    """A row for each combination of some formulas' values, which become its last columns; and the rows' origins."""
    origins = np.arange(rows.height)
    for formula in formulas:
        rows = with_listed(bench, formula, rows)
        rows, own = rows.showing(*rows.columns, cases_of(bench, formula, rows)).expanded(len(rows.columns))
        origins = origins[own]
    return rows, origins


def with_listed(bench: Workbench, formula: Formula, rows: Relation) -> Relation:
    """The one column that a formula reads, as cases. It is then plain where the formula is, and not split again."""
    if len(formula.leaves) != 1 or not formula.indexes:
        return rows
    (leaf,), columns = formula.leaves, list(rows.columns)
    if isinstance(column := columns[leaf.index], Computed) and (leaf == formula or pays_to_list(bench.graph, column)):
        columns[leaf.index] = cases_of(bench, leaf, rows)
    return rows.showing(*columns)


def selectors(columns: Sequence[Attribute]) -> list[Cases]:
    """One of each set of columns that go together."""
    found: list[Cases] = []
    for column in columns:
        if isinstance(column, Cases) and not column.is_plain and not any(map(column.goes_with, found)):
            found.append(column)
    return found


def has_one_selector(columns: Sequence[Attribute]) -> bool:
    return all(isinstance(column, Cases) for column in columns) and len(selectors(columns)) < 2


def tabulated(bench: Workbench, formula: Formula, leaves: Mapping[Formula, Attribute], rows: Relation) -> Cases:
    """DuckDB works a formula out for every combination of its leaves' cases."""
    table, origins = Relation(rows.height, tuple(leaves.values())), np.arange(rows.height)
    for index in range(len(leaves)):
        table, own = table.expanded(index)
        origins = origins[own]
    fields = {leaf.field: series_of(column) for leaf, column in zip(leaves, table.columns, strict=True)}
    values, failed = bench.compute(formula, table.height, fields)
    if values.dtype == pl.Float64 and table.conditions and (odd := ~values.is_finite().fill_null(True)).any():
        own = odd.arg_true().to_numpy().astype(np.int64)
        bench.avoid(rows.take(origins[own]), table.take(own).presence(bench.graph), "a value can be infinite or NaN")
        values = values.set(odd, None)
    if failed.any():
        bench.avoid(rows.take(origins[failed]), table.take(np.flatnonzero(failed)).presence(bench.graph))
    if len(table.conditions) > 1 or (table.conditions and values.dtype == pl.Boolean):
        return merged(bench.graph, rows.height, origins, table.showing(), values)
    return Cases.of(rows.height, origins, table.presence(bench.graph), values)


def applied(bench: Workbench, formula: Formula, arguments: list[Attribute], rows: Relation) -> Attribute:
    """A function of arguments of which one is a number, or several have cases of their own."""
    graph, is_linear = bench.graph, arithmetic.is_linear(formula, arguments)
    # An infinite argument of these gives no finite result, unless it is a divisor.
    if formula.name not in SPOILED or formula.type != "DOUBLE":
        bench.inspect(*arguments[formula.name == "/" :])
    # A constant stays in the SQL, since some functions take no other.
    parts = [column_at(k, each.type) if each.leaves else each for k, each in enumerate(formula.arguments)]
    call = replace(formula, arguments=tuple(parts))

    def listed(wanted: Sequence[bool]) -> list[Attribute]:
        listings = zip(arguments, parts, wanted, strict=True)
        return [as_cases(graph, column, dtype_of(part)) if is_so else column for column, part, is_so in listings]

    if not is_linear:
        options = listed([isinstance(column, Computed) and pays_to_list(graph, column) for column in arguments])
        sizes = [column.sizes for column in selectors(options)]
        combinations = reduce(np.multiply, sizes, np.ones(rows.height, np.int64))
        is_cheap = len(sizes) < 2 or combinations.max(initial=0) <= FEW_COMBINATIONS
        is_cheap |= formula.name in EQUALITIES and combinations.sum() <= MAX_EXPANSION
        arguments = options if is_cheap else arguments
        is_linear = not is_cheap
    if all(isinstance(column, Cases) for column in arguments) and (not is_linear or has_one_selector(arguments)):
        return tabulated(bench, call, {leaf: arguments[leaf.index] for leaf in call.leaves}, rows)
    if not arithmetic.knows(formula, arguments):
        if not can_list_all(bench, formula, arguments):
            part = f"it uses {formula.name}() on a real, or on a number or time with over {MAX_CASES:,} values"
            raise Unreadable(part, "Write that with arithmetic and comparisons, or give the variable fewer values")
        arguments = listed([True] * len(arguments))
        return tabulated(bench, call, {leaf: arguments[leaf.index] for leaf in call.leaves}, rows)
    if formula.name in ("*", "/") and (few := selectors(arguments)) and few[0].sizes.max() <= FEW_COMBINATIONS:
        # A number times each of a few cases is linear.
        spread, origins = rows.showing(*arguments).expanded(arguments.index(few[0]))
        products = arithmetic.calculate(bench, formula, spread)
        return chosen(graph, rows.height, origins, few[0].flags[few[0].spread()[1]], products)
    return arithmetic.calculate(bench, formula, rows.showing(*arguments))


def taken_branches(
    bench: Workbench, formula: Formula, rows: Relation
) -> Iterator[tuple[Ints, Ints, Formula, Attribute | None]]:
    """For each branch of a CASE or a coalesce: the rows that may take it, their flags, and it, or else its value."""
    graph, parts = bench.graph, formula.arguments
    tests, results = (parts[:-1:2], [*parts[1::2], parts[-1]]) if formula.name == "case" else ((), list(parts))
    left, reached = np.arange(rows.height), np.full(rows.height, TRUE)
    for index, result in enumerate(results):
        here, value = rows.take(left).given(reached), None
        taken = holds(bench, tests[index], here) if index < len(tests) else np.full(len(left), TRUE)
        if formula.name == "coalesce" and index + 1 < len(results):
            value = evaluate(bench, result, here)
            taken = each_not(graph, null_flags(graph, value))
            value = Computed.of(value.nodes) if isinstance(value, Computed) else value
        flags = each_both(graph, reached, taken)
        own = np.flatnonzero(flags != FALSE)
        yield left[own], flags[own], result, value and value.take(own)
        reached = each_both(graph, reached, each_not(graph, taken))
        left, reached = left[reached != FALSE], reached[reached != FALSE]
        if not len(left):
            return


def branched(bench: Workbench, formula: Formula, rows: Relation) -> Attribute:
    owners, flags, options = [], [], []
    for own, taken, result, value in taken_branches(bench, formula, rows):
        owners.append(own)
        flags.append(taken)
        options.append(value or evaluate(bench, result, rows.take(own).given(taken)))
    graph = bench.graph
    return chosen(graph, rows.height, np.concatenate(owners), np.concatenate(flags), stacked(graph, options))


def connected(bench: Workbench, formula: Formula, rows: Relation) -> Cases:
    """AND and OR, in SQL's logic of three values. One value of an operand decides the whole."""
    graph, deciding = bench.graph, formula.name == "or"
    decided, passed, has_nulls = np.full(rows.height, FALSE), [], False
    for argument in formula.arguments:
        operand = cases_of(bench, argument, rows.given(each_not(graph, decided)))
        decided = each_either(graph, decided, flags_equal(graph, operand, deciding))
        passed.append(operand)
        has_nulls |= operand.values.has_nulls()
    if has_nulls:
        others = reduce(partial(each_both, graph), (flags_equal(graph, operand, not deciding) for operand in passed))
        return truth(graph, decided, others) if deciding else truth(graph, others, decided)
    return truth(graph, decided if deciding else each_not(graph, decided))


def indexed(bench: Workbench, lists: Lists, indexes: Cases) -> Attribute:
    """An item of each list: from 1, or from -1 at the end."""
    rows, entries = indexes.spread()
    wanted, sizes = indexes.values.fill_null(0).to_numpy()[entries], lists.sizes[rows]
    offsets = np.where(wanted < 0, sizes + wanted, wanted - 1)
    found = (offsets >= 0) & (offsets < sizes)
    items = lists.items.take((lists.first[rows] + offsets)[found])
    return chosen_or_null(bench.graph, len(lists.sizes), rows[found], indexes.flags[entries[found]], items)


def plain_fields(bench: Workbench, formulas: Sequence[Formula], rows: Relation) -> dict[str, pl.Series] | None:
    """What DuckDB needs to work some formulas out by itself; None if they depend on the candidate."""
    leaves = {leaf.field: evaluate(bench, leaf, rows) for formula in formulas for leaf in formula.leaves}
    if not all(map(is_plain, leaves.values())):
        return None
    return {field: series_of(column) for field, column in leaves.items()}
