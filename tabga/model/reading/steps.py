"""Runs a plan on tables whose variables are unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tabga.model.graph import Unreadable
from tabga.model.reading import joins
from tabga.model.reading.aggregates import group_by
from tabga.model.reading.columns import Attribute, Cases, Lists, Relation, is_plain, series_of
from tabga.model.reading.conversions import nulls, stacked
from tabga.model.reading.expressions import evaluate, holds, with_plain
from tabga.model.reading.formulas import Formula, column_at, held_type
from tabga.model.reading.operators import PlanStep
from tabga.model.reading.windows import windows
from tabga.model.reading.workbench import Workbench, dtype_of, held

NUMBER_COLUMN = column_at(0, "BIGINT")


class Interpreter:
    def __init__(self, bench: Workbench) -> None:
        self.bench, self.tables = bench, bench.tables
        self.done: dict[PlanStep, Relation] = {}

    def __call__(self, step: PlanStep) -> Relation:
        if step not in self.done:
            self.done[step] = self.run(step, *map(self, step.inputs))
        return self.done[step]

    def run(self, step: PlanStep, *inputs: Relation) -> Relation:
        bench = self.bench
        match step.kind:
            case "scan":
                return self.scan(step)
            case "table":
                return self.fetch(step.source, step.formulas)
            case "project":
                return inputs[0].showing(*(evaluate(bench, formula, inputs[0]) for formula in step.formulas))
            case "filter":
                return self.filter(step, *inputs)
            case "aggregate":
                return group_by(bench, step, *inputs)
            case "window":
                return windows(bench, step, *inputs)
            case "union":
                return joins.all_rows(bench, list(inputs))
            case "sort":
                return self.sort(step, *inputs)
            case "unnest":
                return self.unnest(step, *inputs)
            case kind if kind in joins.JOIN_KINDS:
                return joins.joined_rows(bench, step, *inputs)
        raise Unreadable(f"it uses a {step.kind} join", "Use a plain join")

    def scan(self, step: PlanStep) -> Relation:
        rows = self.tables.rows(step.source)
        columns = [
            self.held_column(self.tables.column(step.source, name), formula) if name else nulls(rows.height)
            for name, formula in zip(step.names, step.formulas, strict=True)
        ]
        return rows.showing(*columns)

    def held_column(self, column: Attribute | pl.Series, formula: Formula) -> Attribute:
        if not isinstance(column, pl.Series):
            return column
        if column.dtype != dtype_of(formula):
            (column,) = self.bench.query(f"select {held(formula)} from rows", rows={formula.field: column})
        return Cases.plain(column)

    def fetch(self, sql: str, formulas: Sequence[Formula], **frames: Mapping[str, pl.Series]) -> Relation:
        casts = (f"#{index}::{held_type(formula.type)} as c{index}" for index, formula in enumerate(formulas, 1))
        columns = self.bench.query(f"select {', '.join(casts)} from ({sql})", **frames)
        return Relation(len(columns[0]), tuple(map(Cases.plain, columns)))

    def filter(self, step: PlanStep, rows: Relation) -> Relation:
        """Conditions on plain values go first, and leave fewer rows for the others."""
        columns = rows.columns
        for condition in sorted(step.formulas, key=lambda each: not all(is_plain(columns[k]) for k in each.indexes)):
            rows = rows.where(holds(self.bench, condition, rows))
        return rows

    def sort(self, step: PlanStep, rows: Relation) -> Relation:
        """It also drops the row number that stood for a LIMIT."""
        rows = rows.showing(*rows.columns[: step.width])
        keys = [(evaluate(self.bench, key.formula, rows), key) for key in step.orders]
        if not all(is_plain(column) for column, _ in keys):
            return replace(rows, is_sorted=False)
        return rows.take(np.argsort(self.bench.ranks(keys, rows.height), kind="stable"))

    def unnest(self, step: PlanStep, rows: Relation) -> Relation:
        """DuckDB unnests each plain list. For one that holds variables, it unnests the places of the items."""
        lists, width = [formula.arguments[0] for formula in step.formulas], len(rows.columns)
        values = [evaluate(self.bench, formula, rows) for formula in lists]
        plain = [formula for formula, value in zip(lists, values, strict=True) if not isinstance(value, Lists)]
        spread, origins = with_plain(self.bench, plain, rows)
        fields, selected, listed = {"row": pl.Series(np.arange(spread.height))}, ["row"], iter(spread.columns[width:])
        formulas = [NUMBER_COLUMN]
        for index, (formula, value) in enumerate(zip(step.formulas, values, strict=True)):
            if isinstance(value, Lists):
                fields[f"first{index}"] = pl.Series(value.first[origins])
                fields[f"end{index}"] = pl.Series((value.first + value.sizes)[origins])
                selected.append(f"unnest(range(first{index}, end{index}))")
            else:
                fields[f"c{index}"] = series_of(next(listed))
                selected.append(f"unnest({column_at(index, lists[index].type).sql})")
            formulas.append(NUMBER_COLUMN if isinstance(value, Lists) else formula)
        owners, *found = self.fetch(f"select {', '.join(selected)} from rows", formulas, rows=fields).columns
        taken = spread.take(series_of(owners).to_numpy())
        return taken.showing(*taken.columns[:width], *map(self.items_at, values, found))

    def items_at(self, lists: Attribute, found: Attribute) -> Attribute:
        """Past the end of a list that is shorter than another, an item is NULL."""
        if not isinstance(lists, Lists):
            return found
        padded = stacked(self.bench.graph, [nulls(1), lists.items])
        return padded.take(series_of(found).fill_null(-1).to_numpy() + 1)
