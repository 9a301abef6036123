"""What is to be scheduled, in whole ticks: tasks, the order among them, and the resources that they need."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from tabga.table import Array, Floats, Ints, Mask, Table

ARC_COLUMNS, BOOKING_COLUMNS = ("task", "predecessor", "lag"), ("resource", "amount", "start", "finish")


def empty_table(*columns: str) -> Table:
    return Table(dict.fromkeys(columns, np.zeros(0, np.int64)))


@dataclass(frozen=True, eq=False)
class Tasks:
    durations: Ints
    releases: Ints
    arcs: Table
    """A `task` starts at least `lag` after its `predecessor` starts."""
    needs: Table
    """A `task` holds an `amount` of a `resource` while it lasts. Neither that amount nor its duration is 0."""
    capacities: Ints
    bookings: Table = field(default_factory=lambda: empty_table(*BOOKING_COLUMNS))
    """What is taken before any of these tasks is placed."""
    gaps: Table = field(default_factory=lambda: empty_table(*ARC_COLUMNS))
    """Arcs that hold only if the predecessor is placed first, as between two tasks that may not overlap."""
    bans: Table = field(default_factory=lambda: empty_table("task", "first", "end"))
    """A `task` does not start from `first` until `end`. They are sorted."""

    @cached_property
    def topological(self) -> Ints:
        """The tasks, each after its predecessors. Raises `CycleError` if there is no such order."""
        sorter = TopologicalSorter[int](dict.fromkeys(range(len(self.durations)), ()))
        for task, predecessor in zip(self.arcs["task"].tolist(), self.arcs["predecessor"].tolist(), strict=True):
            sorter.add(task, predecessor)
        return np.array(list(sorter.static_order()), np.int64)

    @cached_property
    def heads(self) -> Ints:
        """When each task could start if it needed no resource."""
        heads, arcs = self.releases.tolist(), self.arcs.take(self.topological.argsort()[self.arcs["task"]].argsort())
        for task, predecessor, lag in zip(*(arcs[name].tolist() for name in ARC_COLUMNS), strict=True):
            heads[task] = max(heads[task], heads[predecessor] + lag)
        return np.array(heads, np.int64)

    def mirrored(self, releases: Ints) -> "Tasks":
        """The same backwards in time, without bookings and bans. A start is then the time from a finish to the end."""

        def turned(arcs: Table) -> Table:
            early, late = arcs["predecessor"], arcs["task"]
            return Table(task=early, predecessor=late, lag=arcs["lag"] - self.durations[early] + self.durations[late])

        return Tasks(self.durations, releases, turned(self.arcs), self.needs, self.capacities, gaps=turned(self.gaps))

    def urgencies(self, uniform: Floats) -> Floats:
        """Of a mirror: random keys, by which tasks with long chains behind them tend to come first."""
        tails = self.heads + self.durations
        return np.asarray(uniform * (np.ptp(tails) + self.durations.max() if len(tails) else 0) - tails)

    def bookings_of(self, starts: Ints, are_placed: Mask) -> Table:
        needs = self.needs.filter(are_placed[self.needs["task"]])
        return needs.add(start=starts[needs["task"]], finish=(starts + self.durations)[needs["task"]])

    def around(self, starts: Ints, are_fixed: Mask) -> "Tasks":
        """The other tasks, given the starts of some whose predecessors are fixed too."""
        index, releases = np.cumsum(~are_fixed) - 1, self.releases.copy()
        behind = self.arcs.filter(are_fixed[self.arcs["predecessor"]])
        np.maximum.at(releases, behind["task"], starts[behind["predecessor"]] + behind["lag"])
        arcs = self.arcs.filter(~are_fixed[self.arcs["predecessor"]])
        needs = self.needs.filter(~are_fixed[self.needs["task"]])
        return replace(
            self,
            durations=self.durations[~are_fixed],
            releases=releases[~are_fixed],
            arcs=arcs.add(task=index[arcs["task"]], predecessor=index[arcs["predecessor"]]),
            needs=needs.add(task=index[needs["task"]]),
            bookings=self.bookings_of(starts, are_fixed).select(*BOOKING_COLUMNS),
        )


def usage(starts: Array, finishes: Array, amounts: Array) -> tuple[Array, Array]:
    """The times, from 0, at which the amount in use may change, and that amount from each of them on."""
    times = np.unique(np.concatenate([[0], starts, finishes]))
    changes = np.zeros(len(times), amounts.dtype)
    np.add.at(changes, times.searchsorted(starts), amounts)
    np.add.at(changes, times.searchsorted(finishes), -amounts)
    return times, changes.cumsum()
