"""Tasks laid out for compiled code.

Resources are packed side by side into the bits of a *pool*, so that one subtraction tests them all: each has a spare
top bit, its *guard*, which is cleared if more is taken than is free. What is free is a list of *steps* in time.
"""

from typing import NamedTuple

import numpy as np

from tabga.table import Array, Ints, concat
from tabga.variables.schedule.tasks import Tasks, usage

UNPLACED, FOREVER = -(2**60), 2**60
POOL_BITS = 62


def record_of(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names])


TASK_RECORD = record_of(
    "duration", "release", "first_arc", "last_arc", "last_gap", "first_need", "last_need", "first_ban", "last_ban"
)
"""A task's gaps are in the list of arcs, after its own."""
ARC_RECORD = record_of("task", "lag")
"""The task that has the arc starts at least `lag` after this one does."""
NEED_RECORD = record_of("pool", "amount")
POOL_RECORD = record_of("guards", "first_step", "first_booked", "last_booked")
"""A pool without guards is a *queue*: a machine that takes its tasks in the order of the list."""
BAN_RECORD = record_of("first", "end")
STEP_RECORD = record_of("time", "free")


class Project(NamedTuple):
    tasks: Array
    arcs: Array
    needs: Array
    bans: Array
    pools: Array
    booked: Array
    """Each pool's steps before any task is placed."""
    topological: Ints


class Profiles(NamedTuple):
    """The decoder's own memory: each pool's steps, and where they end or when a queue is free."""

    steps: Array
    ends: Ints


def records(dtype: np.dtype[np.void], *columns: Array) -> Array:
    return np.stack(columns, axis=1).astype(np.int64).view(dtype)[:, 0]


def row_ranges(owners: Ints, count: int) -> tuple[Ints, Ints]:
    """The first row of each owner in a sorted column, and the row after its last."""
    edges = owners.searchsorted(np.arange(count + 1))
    return edges[:-1], edges[1:]


def packing(capacities: Ints) -> tuple[Ints, Ints, Ints]:
    """Each resource's pool, its lowest bit and its guard. A machine has a pool to itself, whose steps are few."""
    pools, shifts, guards = np.zeros((3, len(capacities)), np.int64)
    pool, used = -1, POOL_BITS
    for resource in np.argsort(-capacities, kind="stable").tolist():
        width = int(capacities[resource]).bit_length()
        if used + width >= POOL_BITS or capacities[resource] == 1:
            pool, used = pool + 1, 0
        pools[resource], shifts[resource], guards[resource] = pool, used, 1 << (used + width)
        used += width + 1
    return pools, shifts, guards


def project_of(tasks: Tasks, has_queues: bool = False) -> Project:
    """With queues, decoding is much quicker, but a task never fills an idle time that is before an earlier one."""
    count, needs, bookings = len(tasks.durations), tasks.needs, tasks.bookings
    pool_of, shifts, guard_of = packing(tasks.capacities)
    pools = pool_of.max(initial=-1) + 1
    pairs, pair_of = np.unique(needs["task"] * pools + pool_of[needs["resource"]], return_inverse=True)
    owners, needed = np.divmod(pairs, pools)
    amounts = whole_sums(pair_of, needs["amount"] << shifts[needs["resource"]], len(pairs))
    guards, full = whole_sums(pool_of, guard_of, pools), whole_sums(pool_of, tasks.capacities << shifts, pools)
    booked = [np.zeros(0, STEP_RECORD)]
    for pool in range(pools):
        own = bookings.filter(pool_of[bookings["resource"]] == pool)
        times, used = usage(own["start"], own["finish"], own["amount"] << shifts[own["resource"]])
        booked.append(records(STEP_RECORD, np.append(times, FOREVER), guards[pool] + full[pool] - np.append(used, 0)))
    edges = np.cumsum([len(steps) for steps in booked])
    room = np.diff(edges) + 2 * np.bincount(needed, minlength=pools)
    if has_queues:
        guards[np.setdiff1d(pool_of[tasks.capacities == 1], pool_of[bookings["resource"]])] = 0
    arcs = concat([tasks.arcs, tasks.gaps]).sort("task")
    first_arc, last_gap = row_ranges(arcs["task"], count)
    own_arcs = first_arc, first_arc + np.bincount(tasks.arcs["task"], minlength=count), last_gap
    ranges = *own_arcs, *row_ranges(owners, count), *row_ranges(tasks.bans["task"], count)
    return Project(
        records(TASK_RECORD, tasks.durations, tasks.releases, *ranges),
        records(ARC_RECORD, arcs["predecessor"], arcs["lag"]),
        records(NEED_RECORD, needed, amounts),
        records(BAN_RECORD, tasks.bans["first"], tasks.bans["end"]),
        records(POOL_RECORD, guards, room.cumsum() - room, edges[:-1], edges[1:]),
        np.concatenate(booked),
        tasks.topological,
    )


def whole_sums(groups: Ints, values: Ints, count: int) -> Ints:
    found = np.zeros(count, np.int64)
    np.add.at(found, groups, values)
    return found


def profiles_for(project: Project) -> Profiles:
    steps = np.zeros(len(project.booked) + 2 * len(project.needs), STEP_RECORD)
    return Profiles(steps, np.zeros(len(project.pools), np.int64))


def decoded(project: Project, keys: Array, earliest: Array | None = None) -> Ints:
    """For each row, the schedule in which tasks are placed in the order of their keys, each as early as it can."""
    from tabga.variables.schedule.serial_decoder import decode_keys  # It brings in numba.

    starts = np.array(keys, np.int64, order="C")
    earliest = np.zeros_like(starts) if earliest is None else np.array(earliest, np.int64, order="C")
    decode_keys(project, profiles_for(project), np.empty(len(project.tasks), np.int64), starts, earliest)
    return starts
