"""A schedule's answer as a foreman reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tabga.outputs.exhibit import Exhibit, free_name, key_columns
from tabga.outputs.text import counted, shown
from tabga.table import Array

DECIMALS = 9
"""Times have no more, so the rest of a sum is rounding."""


@dataclass(frozen=True)
class SchedulePlan:
    name: str
    source: str
    table: pl.DataFrame
    """The user's tasks, with every variable of theirs filled in."""
    given: dict[str, pl.Series]
    """The variable's constants."""

    @property
    def starts(self) -> pl.Series:
        return self.table[self.name]

    @cached_property
    def finishes(self) -> pl.Series:
        finishes = self.starts + self.given["duration"].cast(self.starts.dtype)
        return finishes.round(DECIMALS) if finishes.dtype.is_float() else finishes

    @cached_property
    def keys(self) -> list[str]:
        """The columns that name a task."""
        return self.given["key"].to_list() or key_columns(self.table.drop(self.name)) or self.table.columns[:1]

    @cached_property
    def needs(self) -> pl.DataFrame:
        """A row for each task and resource. A machine serves one task at a time, or is all that its tasks need."""
        given = self.given
        needs = pl.DataFrame({"task": given["holder"], "resource": given["resource"], "amount": given["amount"]})
        needs = needs.with_columns(given[name].gather(needs["resource"]) for name in ("name", "capacity"))
        is_shared = (pl.col("capacity") >= 2 * pl.col("amount").min()).over("resource")
        takes_one = needs["task"].is_unique().all() and needs["resource"].n_unique() > 1
        is_machine = (pl.col("amount") == 1).all().over("resource") & (~is_shared | takes_one)
        return needs.with_columns(is_shared=is_shared, is_machine=is_machine)

    @cached_property
    def machines(self) -> pl.DataFrame:
        """The needs of machines, in the natural order of their names; none unless most tasks take one."""
        needs = self.needs.filter("is_machine")
        padded = pl.col("name").str.replace_all(r"\d+", "0" * 20 + "$0").str.replace_all(r"0*(\d{20})", "$1")
        return needs.sort(padded, "resource") if 2 * needs["task"].n_unique() > self.table.height else needs.clear()

    @property
    def summary(self) -> str:
        span = f"from {shown(self.starts.min())} to {shown(self.finishes.max())}"
        return f"{counted(self.table.height, 'task')}, {span}"

    def exhibits(self) -> list[Exhibit]:
        """By machine if no task takes several, and else in order of start."""
        table, machines = self.table, self.machines
        is_by_machine = machines.height > 0 and machines["task"].is_unique().all()
        finish = self.finishes.alias(free_name("finish", table.columns))
        others = self.needs.join(machines, ["task", "resource"], "anti") if is_by_machine else self.needs
        amounts = pl.Series([f"{shown(amount)} " * (amount != 1) for amount in others["amount"]], dtype=pl.String)
        needs = self.by_task(others.with_columns(name=amounts + others["name"]), "needs")
        columns = [*table[self.keys], self.starts, finish, *[needs] * bool(needs.count()), *table]
        order, group = self.starts.to_physical().to_numpy().argsort(kind="stable"), None
        if is_by_machine:
            columns.insert(0, machine := self.by_task(machines, "machine"))
            order, group = order[self.machine_ranks()[order].argsort(kind="stable")], machine.name
        frame = pl.DataFrame({cells.name: cells for cells in columns})[order]
        title = f"{self.source}: {self.summary}, {f'by {group}' if group else f'in order of {self.name}'}"
        return [Exhibit("Timetable", title, frame, [self.name, finish.name], self.source, group)]

    def by_task(self, needs: pl.DataFrame, name: str) -> pl.Series:
        """The resources of each task: the user's own column, if one says just that."""
        named = needs.group_by("task").agg(pl.col("name").str.join(", "))
        tasks = pl.Series(range(self.table.height))
        cells = tasks.replace_strict(named["task"], named["name"], default=None, return_dtype=pl.String)
        plain = (own for own in self.table.drop(self.name) if own.dtype == pl.String or own.dtype.is_integer())
        same = (own for own in plain if cells.count() and own.cast(pl.String).equals(cells))
        return next(same, cells.alias(free_name(name, self.table.columns)))

    def machine_ranks(self) -> Array:
        """Tasks that take no machine come last."""
        ranks = np.full(self.table.height, self.machines.height)
        ranks[self.machines["task"].to_numpy()] = self.machines["resource"].rle_id().to_numpy()
        return ranks
