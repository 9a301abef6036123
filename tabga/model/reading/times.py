"""Dates, timestamps and intervals with too many values to list. As a node, a date is days and the others seconds."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tabga.model.algebra import apply, away_from_zero, subtract
from tabga.model.graph import Graph, Unreadable
from tabga.model.operations import FLOOR
from tabga.model.reading.arithmetic import COMPARISONS, calculate
from tabga.model.reading.columns import Attribute, Cases, Computed, Relation, each_either, per_row
from tabga.model.reading.conversions import as_numbers
from tabga.model.reading.formulas import Formula, column_at, held_type
from tabga.model.reading.workbench import Workbench
from tabga.scoring.queries.shapes import DAY

TIME_TYPES = ("DATE", "TIMESTAMP", "INTERVAL", "TIME")
SECONDS = {"to_seconds": 1, "to_minutes": 60, "to_hours": 3600, "to_days": DAY, "to_weeks": 7 * DAY, "epoch": 1}
CLOCK_PARTS = {"second": (1, 60), "minute": (60, 3600), "hour": (3600, DAY)}
"""The seconds in each, and in the next larger one."""
TIME_DIFFERENCES = ("date_diff", "datediff", "date_sub", "datesub")
AS_FOR_NUMBERS = ("+", "-", "*", "/", "greatest", "least", *COMPARISONS)


def is_time_arithmetic(formula: Formula) -> bool:
    types = [each.type for each in (*formula.arguments, formula)]
    if not any(type_ in TIME_TYPES for type_ in types):
        return False
    if formula.name in TIME_DIFFERENCES:
        return part_of_day(formula) is not None and set(types[1:3]) <= {"TIME", "TIMESTAMP"}
    if formula.name in CLOCK_PARTS:
        return types[0] in ("TIME", "TIMESTAMP")
    is_widening = (formula.name, *types) == ("cast", "DATE", "TIMESTAMP")
    is_known = is_widening or formula.name in (*SECONDS, *AS_FOR_NUMBERS)
    return is_known and all(type_ in TIME_TYPES or held_type(type_) != "VARCHAR" for type_ in types)


def part_of_day(difference: Formula) -> str | None:
    """The unit of a `date_diff`, if it is one of CLOCK_PARTS."""
    text = difference.arguments[0].text.lower()
    return next((part for part in CLOCK_PARTS if f"'{part}'" in text or f"'{part}s'" in text), None)


def in_units(bench: Workbench, column: Attribute, type_: str, unit: int = 1) -> Attribute:
    """A time as a number of units, each of so many seconds."""
    if not isinstance(column, Cases) or type_ not in TIME_TYPES:
        return multiple(bench.graph, column, DAY / unit) if type_ == "DATE" else column
    values = column.values.cast(pl.String)
    if values.str.contains("month|year").any():
        raise Unreadable("it calculates with months or years, which differ in length", "Work in days")
    epoch = Formula("epoch", "DOUBLE", (column_at(0, type_),))
    seconds = bench.compute(epoch, len(values), {"c0": values})[0]
    return replace(column, values=seconds // unit if unit > 1 else seconds)


def time_arithmetic(bench: Workbench, formula: Formula, arguments: Sequence[Attribute], rows: Relation) -> Attribute:
    types = [each.type for each in formula.arguments]
    has_seconds = any(type_ in TIME_TYPES and type_ != "DATE" for type_ in (*types, formula.type))
    unit = DAY if formula.name in AS_FOR_NUMBERS and not has_seconds else 1
    columns = [in_units(bench, column, type_, unit) for column, type_ in zip(arguments, types, strict=True)]
    if formula.name in TIME_DIFFERENCES:
        return units_between(bench.graph, formula, *(as_numbers(bench.graph, column) for column in columns[1:]))
    if formula.name in CLOCK_PARTS:
        return on_clock(bench.graph, columns[0], *CLOCK_PARTS[formula.name])
    if formula.name in AS_FOR_NUMBERS:
        found = calculate(bench, formula, rows.showing(*columns))
        return on_clock(bench.graph, found, None, DAY) if formula.type == "TIME" and "INTERVAL" in types else found
    return multiple(bench.graph, columns[0], SECONDS.get(formula.name, 1))


def whole_units(graph: Graph, node: int, seconds: int) -> int:
    """Half a second is added to whole ones, so that the end of a unit is no tie."""
    return apply(graph, FLOOR, graph.scaled(node, 1 / seconds, graph.whole[node] / (2 * seconds)))


def on_clock(graph: Graph, column: Attribute, unit: int | None, period: int) -> Computed:
    """The seconds since the last whole period, or else the whole units in those."""

    def shown(graph: Graph, node: int) -> int:
        rest = graph.sum([(node, 1.0), (whole_units(graph, node, period), -period)])
        return whole_units(graph, rest, unit) if unit else rest

    numbers = as_numbers(graph, column)
    return Computed(per_row(shown, graph, numbers.nodes), numbers.null)


def units_between(graph: Graph, formula: Formula, start: Computed, end: Computed) -> Computed:
    """`date_diff` counts the ends of units that are passed, and `date_sub` the whole units."""
    unit = CLOCK_PARTS[part_of_day(formula) or ""][0]

    def between(graph: Graph, start: int, end: int) -> int:
        if "sub" in formula.name:
            return away_from_zero(graph, graph.scaled(subtract(graph, end, start), 1 / unit), 0)
        return subtract(graph, whole_units(graph, end, unit), whole_units(graph, start, unit))

    return Computed(per_row(between, graph, start.nodes, end.nodes), each_either(graph, start.null, end.null))


def multiple(graph: Graph, column: Attribute, factor: float) -> Computed:
    numbers = as_numbers(graph, column)
    return Computed(per_row(lambda graph, node: graph.scaled(node, factor), graph, numbers.nodes), numbers.null)
