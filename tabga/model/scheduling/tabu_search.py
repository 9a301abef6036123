"""Tabu search for the finish time of a job shop, with the moves N7 of Zhang, Li, Guan and Rao.

A *block* is a run of the critical path on one machine. A task moves to an end of its block, or from an end into it.
Each move's finish time is estimated as Balas and Vazacopoulos do. Time runs either way on the two *sides*, so that one
routine serves for a move forwards and a move backwards.
"""

from typing import NamedTuple

import numpy as np

from tabga.compiling import entry, inline, inner
from tabga.model.climbing.edits import below
from tabga.model.climbing.layout import Record
from tabga.table import Array, Ints, Mask
from tabga.variables.schedule.project import FOREVER, Project, record_of
from tabga.variables.schedule.serial_decoder import list_by
from tabga.variables.schedule.tasks import Tasks

SIDE_RECORD = record_of("duration", "previous", "head", "job_head")
"""`previous` is the task before it on its machine. `job_head` is when it could start if its machine were free."""
TABU_SLOTS = 2**15
TENURE = 5
"""A move may not be undone for one to two times this many moves."""
MOVE_WORK = 3


class Sequences(NamedTuple):
    """The order on each machine. Both sides end in a row that stands for no task."""

    forwards: Array
    backwards: Array
    machines: Ints
    order: Ints
    places: Ints
    path: Ints
    """The critical path, and between moves a spare list."""
    tabu: Ints
    """Until when each task may not be put before each other, by a hash of the two."""


def sequences_for(tasks: Tasks) -> Sequences:
    """A task that needs no machine has one to itself."""
    count = len(tasks.durations)
    side, machines = np.zeros(count + 1, SIDE_RECORD), len(tasks.capacities) + np.arange(count)
    side["duration"][:count], machines[tasks.needs["task"]] = tasks.durations, tasks.needs["resource"]
    lists = [np.zeros(size, np.int64) for size in (count, count + 1, count, TABU_SLOTS)]
    return Sequences(side, side.copy(), np.unique(machines, return_inverse=True)[1], *lists)


@inline
def slot(early: int, late: int) -> int:
    return (early * 181 + late) & (TABU_SLOTS - 1)


@inner
def time_side(project: Project, side: Array, order: Ints, first: int, end: int, step: int) -> None:
    for place in range(first, end, step):
        task, own = project.tasks[order[place]], side[order[place]]
        head = task.release
        for arc in range(task.first_arc, task.last_arc):
            head = max(head, side[project.arcs[arc].task].head + project.arcs[arc].lag)
        own.job_head, own.head = head, max(head, side[own.previous].head + side[own.previous].duration)


@inner
def critical_path(project: Project, mirror: Project, sequences: Sequences, state: Record) -> tuple[int, int]:
    """Fill in one at random. Gives its length in tasks, and in time."""
    forwards, backwards, path = sequences.forwards, sequences.backwards, sequences.path
    finish, ties, count, nobody = -1, 0, 0, len(sequences.order)
    task = nobody
    for index in range(nobody):
        length = forwards[index].head + forwards[index].duration + backwards[index].head
        if length >= finish and forwards[index].head == project.tasks[index].release:
            ties = ties + 1 if length == finish else 1
            finish, task = length, index if below(state, ties) == 0 else task
    while task != nobody:
        path[count], own, count, ties = task, backwards[task], count + 1, 0
        first, end = mirror.tasks[task].first_arc, mirror.tasks[task].last_arc
        task = own.previous if own.job_head < own.head else nobody
        for arc in range(first, end):
            if backwards[mirror.arcs[arc].task].head + mirror.arcs[arc].lag == own.head:
                ties += 1
                task = mirror.arcs[arc].task if ties == 1 or below(state, ties) == 0 else task
    return count, finish


@inline
def estimate(side: Array, other: Array, path: Ints, origin: int, target: int, step: int) -> int:
    """The longest path through the tasks that are reordered if the one at `origin` goes just past that at `target`."""
    task, before, behind = path[origin], side[side[path[origin]].previous], other[other[path[target]].previous]
    time, longest = before.head + before.duration, 0
    for place in range(origin + step, target + step, step):
        time = max(time, side[path[place]].job_head) + side[path[place]].duration
        longest = max(longest, time + other[path[place]].job_head)
    time = max(time, side[task].job_head) + side[task].duration
    return int(max(longest, time + max(other[task].job_head, behind.head + behind.duration)))


@inline
def is_tabu(tabu: Ints, path: Ints, origin: int, target: int, step: int, now: int) -> bool:
    for place in range(origin + step, target + step, step):
        if tabu[slot(path[max(place, origin)], path[min(place, origin)])] > now:
            return True
    return False


@inner
def best_move(sequences: Sequences, count: int, record: int, state: Record) -> tuple[int, int]:
    """Two places on the path; the same if there is no move. A tabu move is made for a record, or for want of others."""
    forwards, backwards, path = sequences.forwards, sequences.backwards, sequences.path
    least, ties, chosen, end = 2 * FOREVER, 0, (0, 0), 0
    while end < count:
        start, end = end, end + 1
        while end < count and backwards[path[end - 1]].job_head < backwards[path[end - 1]].head:
            end += 1
        for step in range(1, -2 if end - start > 2 else 0 if end - start == 2 else 1, -2):
            side, other = (forwards, backwards) if step > 0 else (backwards, forwards)
            first, last = (start, end - 1) if step > 0 else (end - 1, start)
            for option in range(2 * (end - start) - 3):
                origin = first + step * (option // 2) if option % 2 == 0 else first
                target = last if option % 2 == 0 else first + step * (option // 2 + 1)
                task, passed = path[origin], other[path[target]]
                may_gain = (origin == first and side[task].head > 0) or (target == last and passed.head > 0)
                may_cycle = passed.head + passed.duration <= other[task].job_head
                if may_cycle or not may_gain:
                    continue
                length = estimate(side, other, path, origin, target, step)
                state.work += MOVE_WORK + abs(target - origin)
                if record <= length <= least and is_tabu(sequences.tabu, path, origin, target, step, state.trials):
                    length = FOREVER
                if length <= least:
                    ties = ties + 1 if length == least else 1
                    least, chosen = length, (origin, target) if ties == 1 or below(state, ties) == 0 else chosen
    return chosen


@inline
def relink(side: Array, other: Array, task: int, passed: int) -> None:
    """Put a task just past another."""
    other[side[task].previous].previous, side[other[task].previous].previous = other[task].previous, side[task].previous
    side[task].previous, other[task].previous = passed, other[passed].previous
    side[other[passed].previous].previous, other[passed].previous = task, task


@inner
def keep_topological(project: Project, sequences: Sequences, first: int, last: int) -> None:
    """Keep the list topological after a move: the task at `first`, and those that now follow it, go behind the rest."""
    order, places, held = sequences.order, sequences.places, sequences.path
    count, kept = 0, first
    for place in range(first, last + 1):
        index = order[place]
        follows = place == first or places[sequences.forwards[index].previous] < 0
        for arc in range(project.tasks[index].first_arc, project.tasks[index].last_arc):
            follows |= places[project.arcs[arc].task] < 0
        if follows:
            held[count], places[index], count = index, -1, count + 1
        else:
            order[kept], places[index], kept = index, kept, kept + 1
    for place in range(count):
        order[kept + place], places[held[place]] = held[place], kept + place


@inner
def link_machines(project: Project, sequences: Sequences, starts: Ints) -> None:
    forwards, backwards, machines, order, places, latest, _ = sequences
    list_by(project, order, starts)
    nobody = len(order)
    for machine in range(len(latest)):
        latest[machine] = nobody
    for place in range(nobody):
        task = order[place]
        places[task], forwards[task].previous, backwards[task].previous = place, latest[machines[task]], nobody
        backwards[latest[machines[task]]].previous, latest[machines[task]] = task, task


@entry
def tabu_search(
    project: Project, mirror: Project, sequences: Sequences, starts: Ints, work: int, states: Array, halt: Mask
) -> None:
    """Replace a schedule by the best that is found with that much work."""
    forwards, backwards, _, order, places, path, tabu = sequences
    state, count, record = states[0], len(order), FOREVER
    link_machines(project, sequences, starts)
    first, last, until = 0, count - 1, state.work + work
    while True:
        time_side(project, forwards, order, first, count, 1)
        time_side(mirror, backwards, order, last, -1, -1)
        length, finish = critical_path(project, mirror, sequences, state)
        if finish < record:
            record = finish
            for task in range(count):
                starts[task] = forwards[task].head
        origin, target = best_move(sequences, length, record, state)
        state.trials, state.work = state.trials + 1, state.work + 2 * count + last - first
        if origin == target or state.work > until or halt[0]:
            return
        task, passed, step = path[origin], path[target], 1 if origin < target else -1
        expiry = state.trials + TENURE + below(state, TENURE)
        for place in range(origin + step, target + step, step):
            tabu[slot(path[min(place, origin)], path[max(place, origin)])] = expiry
        relink(forwards if step > 0 else backwards, backwards if step > 0 else forwards, task, passed)
        first, last = min(places[task], places[passed]), max(places[task], places[passed])
        keep_topological(project, sequences, first, last)
