"""Dates, timestamps and intervals with too many values to list. As a node, a date is days and the others seconds."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tabga.model.graph import Graph, Unreadable
from tabga.model.reading.arithmetic import COMPARISONS, calculate
from tabga.model.reading.columns import Attribute, Cases, Computed, Relation, per_row
from tabga.model.reading.conversions import as_numbers
from tabga.model.reading.formulas import Formula, column_at, held_type
from tabga.model.reading.workbench import Workbench

TIME_TYPES = ("DATE", "TIMESTAMP", "INTERVAL")
"""A time of day is not among them, since it wraps at midnight."""
DAY = 86_400
SECONDS = {"to_seconds": 1, "to_minutes": 60, "to_hours": 3600, "to_days": DAY, "to_weeks": 7 * DAY, "epoch": 1}
AS_FOR_NUMBERS = ("+", "-", "*", "/", "greatest", "least", *COMPARISONS)


def is_time_arithmetic(formula: Formula) -> bool:
    types = [each.type for each in (*formula.arguments, formula)]
    if not any(type_ in TIME_TYPES for type_ in types):
        return False
    is_widening = (formula.name, *types) == ("cast", "DATE", "TIMESTAMP")
    is_known = is_widening or formula.name in (*SECONDS, *AS_FOR_NUMBERS)
    return is_known and all(type_ in TIME_TYPES or held_type(type_) != "VARCHAR" for type_ in types)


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
    unit = DAY if formula.name in AS_FOR_NUMBERS and not {"TIMESTAMP", "INTERVAL"} & {*types, formula.type} else 1
    columns = [in_units(bench, column, type_, unit) for column, type_ in zip(arguments, types, strict=True)]
    if formula.name in AS_FOR_NUMBERS:
        return calculate(bench, formula, rows.showing(*columns))
    return multiple(bench.graph, columns[0], SECONDS.get(formula.name, 1))


def multiple(graph: Graph, column: Attribute, factor: float) -> Computed:
    numbers = as_numbers(graph, column)
    return Computed(per_row(lambda graph, node: graph.scaled(node, factor), graph, numbers.nodes), numbers.null)
