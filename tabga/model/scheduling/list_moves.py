"""Moves on a schedule that is held as a list of its tasks, in the order of their starts, and a *wait* for each.

A task does not start before its wait, which is 0 unless it has been put off on purpose.
"""

from typing import NamedTuple

import numpy as np

from tabga.compiling import entry, inline, inner
from tabga.model.climbing.edits import below, uniform
from tabga.model.climbing.layout import NONE, Record
from tabga.model.scheduling.shop import Shop
from tabga.table import Array, Ints
from tabga.variables.schedule.project import Profiles, Project, profiles_for
from tabga.variables.schedule.serial_decoder import decode, list_by

PULLS = 0.7
"""The share of the moves on a path that begins with a wait which shorten the wait."""
FURTHER = 0.3
"""The chance that a move on the critical path reaches one task further along its block."""
PASSING = 0.8
"""The chance that a random move passes one task more."""


class TaskList(NamedTuple):
    order: Ints
    waits: Ints
    starts: Ints


class Floor(NamedTuple):
    """What the moves need of a shop, and their own memory."""

    project: Project
    mirror: Project
    profiles: Profiles
    uses: Ints
    """The resources of each task, as bits. Two may share a bit."""
    longest: int
    path: Ints
    is_moving: Ints


def floor_for(shop: Shop, project: Project) -> Floor:
    needs, (uses, path, is_moving) = shop.tasks.needs, np.zeros((3, shop.count), np.int64)
    np.bitwise_or.at(uses, needs["task"], 1 << needs["resource"] % 63)
    longest = int(shop.tasks.durations.max())
    return Floor(project, shop.mirror, profiles_for(project), uses, longest, path, is_moving)


def listing_for(shop: Shop) -> TaskList:
    return TaskList(*np.zeros((3, shop.count), np.int64))


@inline
def place_of(order: Ints, task: int) -> int:
    place = 0
    while order[place] != task:
        place += 1
    return place


@inner
def blocker(floor: Floor, listing: TaskList, place: int, state: Record) -> tuple[int, int, bool]:
    """What the task at a place had to wait for last: that one's place, until when, and whether it could go first."""
    tasks, arcs, (order, _, starts) = floor.project.tasks, floor.project.arcs, listing
    index = order[place]
    ready, found, ties, is_firm = tasks[index].release, NONE, 0, False
    for arc in range(tasks[index].first_arc, tasks[index].last_gap):
        time = starts[arcs[arc].task] + arcs[arc].lag
        if ready <= time <= starts[index]:
            ties = ties + 1 if time == ready else 1
            if ties == 1 or below(state, ties) == 0:
                ready, found, is_firm = time, arcs[arc].task, arc < tasks[index].last_arc
    for before in range(place - 1, -1, -1):
        other = order[before]
        time = starts[other] + tasks[other].duration
        if floor.uses[other] & floor.uses[index] and ready <= time <= starts[index] and other != found:
            ties = ties + 1 if time == ready else 1
            if ties == 1 or below(state, ties) == 0:
                ready, found, is_firm = time, other, False
        if starts[other] + floor.longest < ready:
            break
    while place >= 0 and order[place] != found:
        place -= 1
    return place, ready, not is_firm


@inner
def carry_past(floor: Floor, order: Ints, origin: int, target: int) -> None:
    """Move a task just past another. Those in between that must stay beyond it go along."""
    step = 1 if origin < target else -1
    project, is_moving, held = floor.project if step > 0 else floor.mirror, floor.is_moving, floor.path
    count, kept = 0, origin
    for place in range(origin, target + step, step):
        index = order[place]
        follows = place == origin
        for arc in range(project.tasks[index].first_arc, project.tasks[index].last_arc):
            follows |= is_moving[project.arcs[arc].task] > 0
        if follows:
            held[count], is_moving[index], count = index, 1, count + 1
        else:
            order[kept], kept = index, kept + step
    for place in range(count):
        order[kept + step * place], is_moving[held[place]] = held[place], 0


@inline
def overtake(floor: Floor, listing: TaskList, early: int, late: int, state: Record) -> None:
    """Of the tasks at two places, the later goes first. Where either waits, it takes the other's time."""
    order, waits, starts = listing
    if waits[order[early]] or waits[order[late]]:
        waits[order[late]] = starts[order[early]] if below(state, 4) else 0
    goes_back = below(state, 2) == 0
    carry_past(floor, order, late if goes_back else early, early if goes_back else late)


@inner
def hasten(floor: Floor, listing: TaskList, task: int, ticks: int, state: Record) -> bool:
    """Change the critical path that ends in a task: reverse two tasks of a block, or bring its waits forward.

    Says whether there is such a move.
    """
    order, waits, starts = listing
    place, count, options, early, late = place_of(order, task), 0, 0, NONE, NONE
    has_waits = is_reaching = False
    while place != NONE:
        floor.path[count], count, index = order[place], count + 1, order[place]
        before, ready, can_yield = blocker(floor, listing, place, state)
        has_waits |= 0 < waits[index] == starts[index]
        if ready < waits[index] == starts[index]:
            break
        if before != NONE and can_yield:
            options += 1
            if below(state, options) == 0:
                early, late, is_reaching = before, place, True
            elif is_reaching and uniform(state) < FURTHER:
                early = before
            else:
                is_reaching = False
        else:
            is_reaching = False
        place = before
    if has_waits and (not options or uniform(state) < PULLS):
        for step in range(count):
            index = floor.path[step]
            waits[index] = max(min(waits[index], starts[index] - ticks), 0)
    elif options:
        overtake(floor, listing, early, late, state)
    return has_waits or options > 0


@inline
def delay(floor: Floor, listing: TaskList, task: int, ticks: int, state: Record) -> None:
    """Put a task off. It pushes the later ones before it, or else lets them pass."""
    order, waits, starts = listing
    waits[task] = starts[task] + ticks
    origin = target = place_of(order, task)
    while target + 1 < len(order) and starts[order[target + 1]] < waits[task]:
        target += 1
    carry_past(floor, order, origin, target if below(state, 2) else origin)


@inline
def reinsert(floor: Floor, listing: TaskList, state: Record) -> None:
    """Any task changes its order with one that it shares a resource with. As a rule that is a near one."""
    order = listing.order
    place, step = below(state, len(order)), 1 - 2 * below(state, 2)
    other, chosen = place + step, place
    while 0 <= other < len(order):
        if floor.uses[order[other]] & floor.uses[order[place]]:
            chosen = other
            if uniform(state) > PASSING:
                break
        other += step
    overtake(floor, listing, min(place, chosen), max(place, chosen), state)


@inner
def copy_numbers(source: Ints, target: Ints) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inner
def list_schedule(floor: Floor, listing: TaskList, starts: Ints, state: Record) -> None:
    """A task waits if it could start earlier, and no other task is in its way."""
    order, waits, own = listing
    for index in range(len(order)):
        waits[index], own[index] = 0, starts[index]
    list_by(floor.project, order, own)
    decode(floor.project, floor.profiles, order, waits, floor.path)
    for place in range(len(order)):
        index = order[place]
        if floor.path[index] < own[index] and blocker(floor, listing, place, state)[1] < own[index]:
            waits[index] = own[index]
    decode(floor.project, floor.profiles, order, waits, own)


@inner
def move(floor: Floor, listing: TaskList, task: int, ticks: int, state: Record) -> None:
    """Try to start a task so many ticks later, or earlier if they are negative. With 0, make any move."""
    if ticks > 0:
        delay(floor, listing, task, ticks, state)
    elif ticks == 0 or not hasten(floor, listing, task, -ticks, state):
        reinsert(floor, listing, state)
    decode(floor.project, floor.profiles, listing.order, listing.waits, listing.starts)


@entry
def move_each(floor: Floor, listing: TaskList, starts: Ints, tasks: Ints, ticks: Ints, states: Array) -> None:
    """`move`, with a row for each schedule."""
    for row in range(len(starts)):
        list_schedule(floor, listing, starts[row], states[0])
        move(floor, listing, tasks[row], ticks[row], states[0])
        copy_numbers(listing.starts, starts[row])
