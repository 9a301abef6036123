"""Runs a plan on tables whose variables are unknown."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from tabga.model.graph import Unreadable
from tabga.model.reading import joins
from tabga.model.reading.aggregates import group_by
from tabga.model.reading.columns import Attribute, Cases, Relation, is_plain
from tabga.model.reading.conversions import nulls
from tabga.model.reading.expressions import evaluate, holds, with_plain
from tabga.model.reading.formulas import Formula, column_at, held_type
from tabga.model.reading.plan import PlanStep
from tabga.model.reading.windows import windows
from tabga.model.reading.workbench import Workbench, dtype_of, held

Tables = Callable[[str, str], tuple[int, Attribute | pl.Series | None]]
"""Gives a table's height and one of its columns, by their names."""


class Interpreter:
    def __init__(self, bench: Workbench, tables: Tables) -> None:
        self.bench, self.tables = bench, tables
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
            case "limit":
                return self.limit(step, *inputs)
            case "unnest":
                return self.unnest(step, *inputs)
            case kind if kind in joins.JOIN_KINDS:
                return joins.joined_rows(bench, step, *inputs)
        raise Unreadable(f"it uses a {step.kind} join", "Use a plain join")

    def scan(self, step: PlanStep) -> Relation:
        columns: list[Attribute] = []
        for name, formula in zip(step.names, step.formulas, strict=True):
            height, column = self.tables(step.source, name)
            if isinstance(column, pl.Series):
                is_held = column.dtype == dtype_of(formula)
                fetched = (
                    column
                    if is_held
                    else self.bench.query(f"select {held(formula)} from rows", rows={formula.field: column})[0]
                )
                column = Cases.plain(fetched)
            columns.append(column or nulls(height))
        return Relation(self.tables(step.source, "")[0], tuple(columns))

    def fetch(
        self, sql: str, formulas: tuple[Formula, ...] | list[Formula], **frames: Mapping[str, pl.Series]
    ) -> Relation:
        casts = ", ".join(
            f"#{index}::{held_type(formula.type)} as c{index}" for index, formula in enumerate(formulas, 1)
        )
        columns = self.bench.query(f"select {casts} from ({sql})", **frames)
        return Relation(len(columns[0]), tuple(map(Cases.plain, columns)))

    def filter(self, step: PlanStep, rows: Relation) -> Relation:
        """Conditions on plain values go first, and leave fewer rows for the others."""
        is_sorted, columns = rows.is_sorted, rows.columns
        for condition in sorted(step.formulas, key=lambda each: not all(is_plain(columns[k]) for k in each.indexes)):
            rows = rows.where(holds(self.bench, condition, rows))
        return replace(rows, is_sorted=is_sorted)

    def sort(self, step: PlanStep, rows: Relation) -> Relation:
        keys = [(evaluate(self.bench, key.formula, rows), key.formula.type, key.direction) for key in step.orders]
        plain = [(column, *rest) for column, *rest in keys if isinstance(column, Cases) and column.is_plain]
        if len(plain) < len(keys):
            return replace(rows, is_sorted=False)
        return rows.take(np.argsort(self.bench.ranks(plain, rows.height), kind="stable"))  # type: ignore[arg-type]

    def limit(self, step: PlanStep, rows: Relation) -> Relation:
        offset, count = (int(text) if text else None for text in step.names)
        if not offset and (count is None or count >= rows.height):
            return rows
        if rows.conditions or not rows.is_sorted:
            raise Unreadable("variables decide which rows its LIMIT keeps", "Use min, max or row_number()")
        return rows.take(np.arange(rows.height)[offset:][:count])

    def unnest(self, step: PlanStep, rows: Relation) -> Relation:
        lists = [formula.arguments[0] for formula in step.formulas]
        spread = with_plain(self.bench, lists, rows)[0]
        fields = {f"c{k}": c.series() for k, c in enumerate(spread.columns[-len(lists) :]) if isinstance(c, Cases)}
        items = ", ".join(f"unnest({column_at(index, formula.type).sql})" for index, formula in enumerate(lists))
        fields["row"] = pl.Series(np.arange(spread.height))
        found = self.fetch(f"select row, {items} from rows", [column_at(0, "BIGINT"), *step.formulas], rows=fields)
        origins, *columns = found.columns
        taken = spread.take(origins.series().to_numpy())  # type: ignore[union-attr]
        return taken.showing(*taken.columns[: len(rows.columns)], *columns)
