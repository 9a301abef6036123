"""`schedule`: each task's start, such that tasks keep their order and no resource is overdrawn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError

import numpy as np
import polars as pl

from tabga.checks import about, check_range
from tabga.errors import TabgaError
from tabga.inputs import InputTable
from tabga.table import Array, Floats, Ints, Table
from tabga.variables.base import Variable
from tabga.variables.cells import Cells
from tabga.variables.clock import Clock, quantities
from tabga.variables.row_keys import RowKeys
from tabga.variables.schedule.tables import Resources, filled, needed_amounts, own_table, read_precedences, task_rows
from tabga.variables.schedule.tasks import Tasks, empty_table, usage
from tabga.variables.schedule.timescale import Timescale
from tabga.variables.schedule.timetable import Timetable

MAX_TASKS = 10_000
SPANS = (pl.Time, pl.Duration)


@dataclass(frozen=True, kw_only=True)
class Schedule(Variable):
    duration: float | str | None = None
    release: str | None = None
    after: str | None = None
    needs: str | None = None
    resources: str | None = None
    key: str | None = None
    unit: str | None = None

    @property
    def tables(self) -> list[str]:
        return [*super().tables, *filter(None, (self.after, self.needs, self.resources))]

    @property
    def lists(self) -> list[str]:
        return [self.after, "predecessor", "predecessors"] if self.after else []

    def bind(self, cells: Cells) -> Timetable:
        if cells.table is None:
            raise TabgaError('a schedule needs per = "a table of tasks".')
        if cells.count > MAX_TASKS:
            raise TabgaError(f"it has {cells.count:,} tasks, and the limit is {MAX_TASKS:,}. Schedule them in parts.")
        return TaskReader(self, cells, cells.table).timetable()


class TaskReader:
    """From the user's tables to tasks in ticks, and back to their names in what is refused."""

    def __init__(self, variable: Schedule, cells: Cells, table: InputTable) -> None:
        self.variable, self.cells, self.table = variable, cells, table
        self.is_clock = any(self.holds_clock_times(key) for key in (variable.duration, variable.release))
        durations, releases = self.durations(), self.moments(variable.release)
        given = [self.moments(variable.fixed), self.start_moments()]
        self.scale = Timescale.fitting(self.is_clock, durations, releases, *given)
        ticks, arcs, self.resources = self.scale.covering(durations), self.precedences(), self.read_resources()
        needs = self.resources.needs.filter(ticks[self.resources.needs["task"]] > 0)
        arcs = arcs.add(lag=ticks[arcs["predecessor"]])
        self.tasks = Tasks(ticks, self.scale.covering(releases), arcs, needs, self.resources.capacities)

    @cached_property
    def keys(self) -> RowKeys:
        first = self.table.frame.to_series()
        if self.variable.key is None and first.has_nulls():
            reason = 'it is empty, but it names the task. Fill it in, or give key = "the column that does".'
            raise self.cells.error(first.is_null().arg_true()[0], first.name, reason)
        return RowKeys(self.table, self.variable.key)

    def label(self, task: int) -> str:
        """Tasks need no key of their own unless something names them."""
        column = self.table.column(self.variable.key or self.table.frame.columns[0])
        return f"{column.name} {column[int(task)]}"

    def holds_clock_times(self, key: float | str | None) -> bool:
        return isinstance(key, str) and self.table.column(key).dtype in SPANS

    def durations(self) -> Floats:
        key = self.variable.duration
        if isinstance(key, str):
            numbers = self.numbers(key, filled)
        else:
            numbers = self.cells.numbers("duration", key)
            check_range(0, np.inf, duration=key)
        if self.holds_clock_times(key) or not self.is_clock:
            return numbers
        clock = Clock([self.table.column(self.variable.release or "")], self.variable.unit)
        return clock.spans(numbers, key if isinstance(key, str) else "duration")

    def moments(self, key: str | None) -> Floats:
        """A column of times, whose empty cells are 0."""
        if key is None or not (column := self.table.column(key)).count():
            return np.zeros(self.cells.count)
        numbers = np.nan_to_num(self.numbers(key, lambda table, _: quantities(table, column)))
        if self.holds_clock_times(key) != self.is_clock and numbers.any():
            row = int(numbers.argmax())
            wanted = "as clock times, such as 1:30" if self.is_clock else "as numbers"
            raise self.cells.error(row, key, f"{column[row]} is not written {wanted}, as the other times are. Do so.")
        return numbers

    def start_moments(self) -> Floats:
        if isinstance(start := self.variable.start, str) and self.table.find(start):
            return self.moments(start)
        with about("start"):
            given = [] if start is None or self.is_clock else self.cells.given_start()
        return np.array([each for each in given if isinstance(each, float) and np.isfinite(each)])

    def numbers(self, key: str, read: Callable[[InputTable, str], Floats]) -> Floats:
        column = self.table.column(key)
        if column.dtype in (pl.Date, pl.Datetime):
            raise TabgaError(
                f"the column {column.name} of {self.table.name} holds dates, but a schedule counts from 0. Give the "
                f"time since the start, as in a derived table with date_diff('day', DATE '2030-05-01', {column.name})."
            )
        numbers = read(self.table, key)
        self.cells.refuse(np.isinf(numbers), key, "it is infinite. Give a number.".format)
        return numbers

    def precedences(self) -> Table:
        if (after := self.variable.after) is None:
            return empty_table("task", "predecessor")
        return read_precedences(own_table(self.cells, self.table, "after", after), after, self.keys)

    def read_resources(self) -> Resources:
        needs, count = self.variable.needs, self.cells.count
        listed = None if self.variable.resources is None else self.cells.lookup(self.variable.resources)
        if needs is None and listed:
            raise TabgaError("it has resources, but no task needs them. Give needs a table or a column.")
        if needs is None:
            nothing = InputTable("needs", pl.DataFrame(schema={"resource": pl.String}))
            return Resources(nothing, np.zeros(0, np.int64), "resource", np.zeros(0), None)
        if (table := own_table(self.cells, self.table, "needs", needs)) is None:
            return Resources(self.table, np.arange(count), needs, np.ones(count), listed)
        amounts = needed_amounts(table, self.keys)
        return Resources(table, task_rows(table, self.keys), "resource", amounts, listed)

    def timetable(self) -> Timetable:
        cells, tasks = self.cells, self.tasks
        self.refuse_cycle()
        pins = np.zeros(cells.count, np.int64)
        pins[~cells.free] = self.scale.codes(np.array(cells.fixed(self.scale.parse), self.scale.numpy_type))
        if (loose := tasks.arcs.filter(~cells.free[tasks.arcs["task"]] & cells.free[tasks.arcs["predecessor"]])).height:
            task, predecessor = loose["task"][0], loose["predecessor"][0]
            reason = f"{self.label(task)} is fixed, but {self.label(predecessor)}, which comes before it, is not."
            raise cells.error(int(task), cells.fixed_column, f"{reason} Fix that too, or use a constraint.")
        self.refuse_clash(pins)
        with about("start"):
            given = [] if self.variable.start is None else cells.given_start()
            starts = cells.parsed(given, self.variable.start, self.scale.parse)
        latest = self.scale.codes(np.array(starts, self.scale.numpy_type)).max(initial=pins.max())
        return Timetable(tasks.around(pins, ~cells.free), self.scale, int(latest), self.given())

    def given(self) -> pl.DataFrame:
        """One row of lists, in the user's units. Clock times are microseconds, and rows count from 0."""
        tasks, resources = self.tasks, self.resources
        lists: dict[str, pl.Series | Array] = {
            "key": pl.Series([self.table.column(self.variable.key).name] if self.variable.key else [], dtype=pl.String),
            "duration": pl.Series(self.scale.values(tasks.durations)).to_physical(),
            "successor": tasks.arcs["task"],
            "predecessor": tasks.arcs["predecessor"],
            "holder": resources.needs["task"],
            "resource": resources.needs["resource"],
            "amount": resources.needs["amount"] / resources.per_unit,
            "name": pl.Series(resources.names, dtype=pl.String),
            "capacity": resources.stated,
        }
        return pl.DataFrame({name: pl.Series(values).implode() for name, values in lists.items()})

    def refuse_cycle(self) -> None:
        try:
            _ = self.tasks.topological
        except CycleError as error:
            names = " -> ".join(str(self.keys.values[task]) for task in error.args[1])
            raise TabgaError(
                f"{self.variable.after} has a cycle, in which each task must finish before the next: {names}. "
                "Remove one of these predecessors."
            ) from None

    def refuse_clash(self, starts: Ints) -> None:
        """Refuse the starts of the fixed tasks, if they are no valid schedule."""
        tasks, text, are_placed = self.tasks, self.scale.text, ~self.cells.free

        def clash(task: int, reason: str) -> TabgaError:
            said = f"{self.label(task)} starts at {text(starts[task])}, {reason}. Move one of them."
            return self.cells.error(int(task), self.cells.fixed_column, said)

        for task in np.flatnonzero(are_placed & (starts < tasks.releases)).tolist():
            raise clash(task, f"before its release at {text(tasks.releases[task])}")
        arcs = tasks.arcs.add(ready=starts[tasks.arcs["predecessor"]] + tasks.arcs["lag"])
        for arc in np.flatnonzero(are_placed[arcs["task"]] & (starts[arcs["task"]] < arcs["ready"])):
            predecessor, ready = self.label(arcs["predecessor"][arc]), text(arcs["ready"][arc])
            raise clash(arcs["task"][arc], f"before its predecessor, {predecessor}, finishes at {ready}")
        bookings = tasks.bookings_of(starts, are_placed).sort("start")
        for resource in np.unique(bookings["resource"]).tolist():
            own = bookings.filter(bookings["resource"] == resource)
            times, used = usage(own["start"], own["finish"], own["amount"])
            for time in times[used > tasks.capacities[resource]]:
                *others, task = own["task"][(own["start"] <= time) & (time < own["finish"])]
                holders = ", ".join(map(self.label, others))
                raise clash(task, f"while {self.resources.names[resource]} is taken by {holders}")
