"""The serial schedule generation scheme, compiled: each task of a list in turn starts as early as it can."""

from tabga.compiling import entry, inline, inner
from tabga.table import Array, Ints
from tabga.variables.project import UNPLACED, Profiles, Project


@inline
def first_room(steps: Array, first: int, end: int, guards: int, amount: int, start: int, duration: int) -> int:
    """The first time from `start` on when a pool has that amount free for so long."""
    step = end - 1
    while step > first and steps[step].time > start:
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
    tasks, arcs, needs, pools, booked, _ = project
    steps, ends = profiles
    for pool in range(len(pools)):
        ends[pool] = pools[pool].first_step + pools[pool].last_booked - pools[pool].first_booked
        for step in range(pools[pool].first_booked, pools[pool].last_booked):
            own = steps[pools[pool].first_step + step - pools[pool].first_booked]
            own.time, own.free = booked[step].time, booked[step].free
    for index in range(len(starts)):
        starts[index] = UNPLACED
    for index in order:
        task = tasks[index]
        start = max(task.release, earliest[index])
        for arc in range(task.first_arc, task.last_arc):
            start = max(start, starts[arcs[arc].task] + arcs[arc].lag)
        need, unsure = task.first_need, task.last_need - task.first_need
        while unsure:
            pool, asked = pools[needs[need].pool], start
            end = ends[needs[need].pool]
            start = first_room(steps, pool.first_step, end, pool.guards, needs[need].amount, start, task.duration)
            unsure = (unsure if start == asked else task.last_need - task.first_need) - 1
            need = need + 1 if need + 1 < task.last_need else task.first_need
        for need in range(task.first_need, task.last_need):
            pool = needs[need].pool
            ends[pool] = book(steps, ends[pool], needs[need].amount, start, start + task.duration)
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
