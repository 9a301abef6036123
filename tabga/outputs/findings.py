"""What a run found, laid out in the user's own tables. The terminal and the workbook both show these."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from tabga.database import identifier
from tabga.history import answers
from tabga.history.answers import Answer, Run
from tabga.history.breakdown import Derived, derived_tables
from tabga.history.errands import Errands
from tabga.history.founders import carried, matched_rows
from tabga.history.reader import History
from tabga.history.twins import distinct_front, distinct_others
from tabga.outputs.derived import derived_exhibits
from tabga.outputs.exhibit import Exhibit, row_labels
from tabga.outputs.layouts import Display, best_shape
from tabga.outputs.layouts.key_tables import KeyTable, key_tables
from tabga.outputs.limits import limits_frame
from tabga.outputs.plans import Plan, RoutePlan, SchedulePlan
from tabga.outputs.text import counted
from tabga.table import Array
from tabga.variables.base import constants_name
from tabga.variables.changes import cell_array, changed_cells, span_in


class Change(NamedTuple):
    variable: str
    row: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Findings:
    path: Path
    run: Run
    best: Answer
    start: Answer | None
    """What changes are counted against: the problem's start, or the answer of the run that this one came from."""
    others: list[Answer]
    """The next best that were tried; for a trade-off, members of the front in its order, the best among them."""
    front_size: int
    inputs: dict[str, pl.DataFrame]
    """The user's tables that have variables."""
    plans: dict[str, Plan] = field(default_factory=dict)
    key_tables: dict[str, KeyTable] = field(default_factory=dict)
    derived: dict[str, Derived] = field(default_factory=dict)
    errands: Errands = field(default_factory=Errands)

    @classmethod
    def read(cls, history: History, run_id: int | None, top: int | None = None, front: int | None = None) -> Self:
        """`top` individuals in all. Without it: one, or of a trade-off's front `front`, or else the whole front."""
        run = history.run(run_id)
        best, description, ids = answers.answer(history, run["run_id"]), run["description"], []
        if len(best.objectives) > 1 and best.feasible:
            ids = distinct_front(history, run)
            others = answers.answers(history, run, spread_around(ids, best.individual_id, top or front or len(ids)))
        else:
            others = distinct_others(history, run, best, top - 1) if top and top > 1 else []
        inputs = {
            name: stored_table(history, run, name)
            for name in description["tables"]
            if any(variable["per"] == name for variable in description["variables"].values())
        }
        for name, columns in description.get("headings", {}).items():
            inputs[name] = pl.DataFrame(columns).drop(name, strict=False)
        found = cls(history.path, run, best, answers.start(history, run), others, len(ids), inputs)
        found = replace(found, errands=Errands.read(history, run))
        plans = {plan.name: plan for plan in found.read_plans(history)}
        settings = run["settings"]
        if settings.get("from_run") and (found.start is None or "max_changes" in settings):
            found = replace(found, start=found.carried(history, settings["from_run"]))
        return replace(found, plans=plans, key_tables=key_tables(history, run), derived=derived_tables(history, run))

    def read_plans(self, history: History) -> Iterator[Plan]:
        for name, variable in self.variables.items():
            if variable["type"] == "route":
                fleet = stored_lists(history, self.run, name, "exclude (distance, duration)")
                legs = pl.DataFrame(self.best.variables[name].tolist(), infer_schema_length=None)
                yield RoutePlan(name, variable, stored_table(history, self.run, variable["places"]), fleet, legs)
            elif variable["type"] == "schedule":
                given = stored_lists(history, self.run, name)
                yield SchedulePlan(name, variable["per"], self.table(variable["per"]), given)

    @property
    def variables(self) -> dict[str, dict[str, Any]]:
        """One that fills a workbook's cells is shown as if it were per a table of their headings."""
        variables, headed = self.run["description"]["variables"], self.run["description"].get("headings", ())
        return dict(variables) | {name: variables[name] | {"per": name} for name in headed}

    @property
    def senses(self) -> dict[str, str]:
        return dict(self.run["description"]["objectives"])

    @property
    def series(self) -> list[str]:
        """The variables with a `size`."""
        own = [name for name, variable in self.variables.items() if not variable["single"] and variable["per"] is None]
        return [name for name in own if name not in self.plans]

    def tables(self) -> list[Exhibit]:
        """Every table of the answer, whole and in the user's order. `layouts` gives each its shape."""
        filled = [self.filled(name) for name in self.inputs]
        return [*filled, *derived_exhibits(self.derived, filled, helpers=False)]

    def helpers(self) -> list[Exhibit]:
        """The derived tables that are no part of the plan."""
        return derived_exhibits(self.derived, [self.filled(name) for name in self.inputs], helpers=True)

    def exhibits(self) -> list[Display]:
        """The plans, and in their best shape the tables that none of those shows."""
        plans = [exhibit for plan in self.plans.values() for exhibit in plan.exhibits()]
        sources = {exhibit.source for exhibit in plans}
        return [*plans, *(best_shape(self.ordered(table)) for table in self.tables() if table.source not in sources)]

    def filled(self, name: str) -> Exhibit:
        frame, types = self.table(name), self.variables_of(name)
        if types.get(name) == "order" and name in self.run["description"].get("workbook", {}).get("changing", ()):
            types[name] = "int"  # Its cells may list the items, and not their places, so they stay as on the sheet.
        pins = {key: column for key in types if (column := self.variables[key].get("fixed"))}
        title = f"{name}: {counted(frame.height, 'row')}"
        return Exhibit(name, title, frame, list(types), name, types=types, fixed=pins)

    def ordered(self, table: Exhibit) -> Exhibit:
        """With the order that the user gives to each choice's options, and what their tables say of each key."""
        known = {name: self.key_tables[name.lower()] for name in table.frame.columns if name.lower() in self.key_tables}
        options = {name: each["choices"] for name, each in self.variables.items() if "choices" in each}
        orders = {name: each.keys for name, each in known.items()} | options
        return table._replace(orders=orders, aliases={name: each.aliases for name, each in known.items()})

    def series_exhibit(self, name: str) -> Exhibit:
        frame = pl.DataFrame({"value": self.best.variables[name].tolist()}).with_row_index("i", 1)
        return Exhibit(name, name, frame, ["value"], name)

    def variables_of(self, table: str) -> dict[str, str]:
        """The type of each variable that is a column of the table."""
        return {name: variable["type"] for name, variable in self.variables.items() if variable["per"] == table}

    def table(self, name: str) -> pl.DataFrame:
        """One of the user's tables, with the chosen values filled in."""
        columns = [pl.Series(key, self.best.variables[key].tolist()) for key in self.variables_of(name)]
        return self.inputs[name].hstack(columns)

    def labels(self, name: str) -> list[str]:
        """What to call each of a variable's values: its name, its row's key, or its `i`."""
        variable = self.variables[name]
        if variable["single"] or variable["names"]:
            return list(variable["names"]) or [""]
        if (frame := self.inputs.get(variable["per"])) is None:
            return [str(number) for number in range(1, len(self.best.variables[name]) + 1)]
        plan = self.plans.get(name)
        return row_labels(frame, plan.keys if isinstance(plan, SchedulePlan) else ())

    def carried(self, history: History, run_id: int) -> Answer:
        """Another run's answer in this one's rows, as `changes` takes it."""
        run, earlier = history.run(run_id), answers.answer(history, run_id)
        frames = {name: self.inputs[each["per"]] for name, each in self.variables.items() if each["per"]}
        matched, values = matched_rows(history, run, frames), {}
        for name, variable in self.variables.items():
            count = len(np.atleast_1d(self.best.variables[name]))
            cells = carried(earlier.variables.get(name), variable["type"], count, matched.get(name))
            cells = as_legs(cells) if variable["type"] == "route" else cells
            values[name] = cells[0] if variable["single"] else cell_array(cells)
        objectives = {name: earlier.objectives.get(name) for name in self.senses}
        return replace(earlier, variables=values, objectives=objectives)

    def former(self, plan: Answer, name: str) -> Array:
        """A plan's values, with None in a new row. The start's are as they were given, before any repair."""
        variable, values = self.variables[name], plan.variables[name]
        cells = cell_array([values]) if variable["single"] else values.astype(object)
        if plan is self.start and plan.run_id == self.best.run_id:
            if variable.get("visits") is not None:
                return cell_array(as_legs(variable["visits"]))
            for cell, value in variable.get("overruled", ()):
                cells[cell] = span_in(value) if isinstance(cells[cell], timedelta) else value
        return cells

    def changes(self, before: Answer, after: Answer) -> list[Change]:
        """New rows have not changed. A cell that is now fixed at another value has."""
        found = []
        for name, variable in self.variables.items():
            old, new = self.former(before, name), np.atleast_1d(after.variables[name])
            if isinstance(plan := self.plans.get(name), RoutePlan):
                found += [Change(name, *change) for change in plan.changes(old, new)]
            elif len(rows := changed_cells(variable["type"], old, new)):
                labels = self.labels(name)
                found += [Change(name, labels[row], old[row], new.item(row)) for row in rows.tolist()]
        return found

    def new_cells(self, before: Answer) -> int:
        """How many of the answer's values, or stops, an earlier plan had none for."""
        count = 0
        for name in self.variables:
            old, plan = self.former(before, name), self.plans.get(name)
            count += len(plan.new_stops(old)) if isinstance(plan, RoutePlan) else sum(cell is None for cell in old)
        return count

    def limits(self) -> pl.DataFrame:
        return limits_frame(self.best.constraints)

    def gains(self, start: Answer) -> dict[str, float | None]:
        """By how much each objective is better than at the start."""
        signs = {name: 1 if sense == "maximize" else -1 for name, sense in self.senses.items()}
        pairs = {name: (start.objectives[name], self.best.objectives[name]) for name in signs}
        return {name: None if a is None or b is None else signs[name] * (b - a) for name, (a, b) in pairs.items()}


def as_legs(visits: list[Any]) -> list[Any]:
    return [{"vehicle": vehicle, "destination": place} for vehicle, place in visits]


def stored_table(history: History, run: Run, name: str) -> pl.DataFrame:
    return history.own_table(run, run["description"]["tables"][name]["stored"])


def stored_lists(history: History, run: Run, variable: str, leaving: str = "") -> dict[str, pl.Series]:
    table = f"{identifier(run['problem_schema'])}.{identifier(constants_name(variable))}"
    return {cells.name: cells[0].alias(cells.name) for cells in history.query(f"select * {leaving} from {table}")}


def spread_around(ids: list[int], chosen: int, count: int) -> list[int]:
    """That many of the ids, evenly spaced and in their order, the chosen one among them."""
    rest = [each for each in ids if each != chosen]
    places = np.linspace(0, len(rest) - 1, min(count - 1, len(rest))).round().astype(int)
    kept = {chosen, *(rest[place] for place in places)}
    return [each for each in ids if each in kept]
