"""The serial schedule generation scheme, compiled: each task of a list in turn starts as early as it can."""

from tabga.compiling import entry, inline, inner
from tabga.table import Array, Ints
from tabga.variables.schedule.project import UNPLACED, Profiles, Project


@inline
def first_room(steps: Array, end: int, guards: int, amount: int, start: int, duration: int) -> int:
    """The first time from `start` on when a pool has that amount free for so long."""
    step = end - 1
    while steps[step].time > start:
        step -= 1
    while steps[step].time < start + duration:
        step += 1
        start = start if (steps[step - 1].free - amount) & guards == guards else steps[step].time
    return start


@inline
def book(steps: Array, end: int, amount: int, start: int, finish: int) -> int:
    """Take an amount from a pool between two times. Gives the new end of its steps."""
    last = end - 1
    while steps[last].time > finish:
        last -= 1
    first = last
    while steps[first].time > start:
        first -= 1
    splits_first, splits_last = int(steps[first].time < start), int(steps[last].time < finish)
    added = splits_first + splits_last
    for step in range(end - 1, last - 1, -1):
        steps[step + added].time, steps[step + added].free = steps[step].time, steps[step].free
    steps[last + added].time = finish
    for step in range(last + splits_last - 1, first - 1, -1):
        steps[step + splits_first].time = max(steps[step].time, start)
        steps[step + splits_first].free = steps[step].free - amount
    return end + added


@inner
def decode(project: Project, profiles: Profiles, order: Ints, earliest: Ints, starts: Ints) -> None:
    """Fill in `starts`. The list `order` has each task after its predecessors; none starts before its `earliest`."""
    tasks, arcs, needs, bans, pools, booked, _ = project
    steps, ends = profiles
    for index in range(len(pools)):
        pool = pools[index]
        ends[index] = pool.first_step + pool.last_booked - pool.first_booked if pool.guards else 0
        for step in range(pool.first_step, ends[index]):
            given = booked[pool.first_booked + step - pool.first_step]
            steps[step].time, steps[step].free = given.time, given.free
    for index in range(len(starts)):
        starts[index] = UNPLACED
    for place in range(len(order)):
        index, task, asked = order[place], tasks[order[place]], UNPLACED
        start = max(task.release, earliest[index])
        for arc in range(task.first_arc, task.last_gap):
            start = max(start, starts[arcs[arc].task] + arcs[arc].lag)
        while start != asked:
            asked = start
            for need in range(task.first_need, task.last_need):
                pool, end = pools[needs[need].pool], ends[needs[need].pool]
                if pool.guards:
                    start = first_room(steps, end, pool.guards, needs[need].amount, start, task.duration)
                else:
                    start = max(start, end)
                asked = start if need == task.first_need else asked
            for ban in range(task.first_ban, task.last_ban):
                if bans[ban].first > start:
                    break
                start = max(start, bans[ban].end)
        for need in range(task.first_need, task.last_need):
            own, finish = needs[need].pool, start + task.duration
            ends[own] = book(steps, ends[own], needs[need].amount, start, finish) if pools[own].guards else finish
        starts[index] = start


@inner
def sort_by(order: Ints, keys: Ints) -> None:
    """An insertion sort, since lists are nearly sorted as a rule. It is stable."""
    for end in range(1, len(order)):
        task, place = order[end], end
        while place and keys[order[place - 1]] > keys[task]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = task


@inner
def list_by(project: Project, order: Ints, keys: Ints) -> None:
    """List the tasks by their keys, each of which is first raised to those of the task's predecessors."""
    for place in range(len(order)):
        order[place] = index = project.topological[place]
        for arc in range(project.tasks[index].first_arc, project.tasks[index].last_arc):
            keys[index] = max(keys[index], keys[project.arcs[arc].task])
    sort_by(order, keys)


@entry
def decode_keys(project: Project, profiles: Profiles, order: Ints, keys: Ints, earliest: Ints) -> None:
    """Each row of keys becomes the starts that listing the tasks by them gives."""
    for row in range(len(keys)):
        list_by(project, order, keys[row])
        decode(project, profiles, order, earliest[row], keys[row])
