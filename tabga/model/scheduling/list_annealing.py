"""Simulated annealing of a schedule's list. The graph gives each trial's cost, and says which task to move."""

import math
from typing import NamedTuple

from tabga.compiling import entry, inner
from tabga.model.climbing.chains import any_broken, helpful_term
from tabga.model.climbing.edits import below, uniform
from tabga.model.climbing.layout import NONE, Climber, Cooling, Network, Record
from tabga.model.climbing.propagation import propagate, refresh
from tabga.model.climbing.trials import (
    begin_trial,
    is_taken,
    keep_trial,
    reprice,
    set_cell,
    trial_loss,
    undo_trial,
)
from tabga.model.operations import ABS, MAXIMUM
from tabga.model.scheduling.goal import ScheduleGoal
from tabga.model.scheduling.list_moves import Floor, TaskList, copy_numbers, floor_for, list_schedule, listing_for, move
from tabga.model.scheduling.rules import TICK_ROUNDING
from tabga.table import Floats, Ints, Mask
from tabga.variables.schedule.project import FOREVER
from tabga.variables.schedule.serial_decoder import sort_by


class Course(NamedTuple):
    """What one annealer works on."""

    floor: Floor
    current: TaskList
    trial: TaskList
    first_cell: int
    horizon: int
    costs: Ints
    """The nodes that are to fall."""
    blind: float
    trial_work: int


def course_for(goal: ScheduleGoal, costs: Ints, blind: float) -> Course:
    shop, horizon = goal.shop, int(goal.domain.levels[0]) - 1
    floor, work = floor_for(shop, shop.queued), shop.decoding_work(shop.queued) + shop.count
    return Course(floor, listing_for(shop), listing_for(shop), goal.cells.start, horizon, costs, blind, work)


@inner
def pressed_cell(network: Network, cells: int, index: int, state: Record) -> tuple[int, float]:
    """A cell under a broken row or a cost, found by a random way down, and the change in it that would help."""
    nodes, node = network.nodes, network.nodes[index]
    need = node.low - node.value if node.value < node.low else node.high - node.value
    need = need if node.value < node.low or node.value > node.high else -float(FOREVER)
    while index >= cells:
        node, detail = nodes[index], network.details[index]
        need = min(max(need, detail.least - node.value), detail.most - node.value)
        if detail.operation == MAXIMUM:
            ties = 0
            for edge in range(detail.first_term, detail.last_term):
                if nodes[network.terms[edge].node].value == node.value:
                    ties += 1
                    index = network.terms[edge].node if below(state, ties) == 0 else index
            index = index if ties else NONE
        else:
            need = -need if detail.operation == ABS and node.total < 0 else need
            index, need = helpful_term(network, state, index, need, NONE)
    return index, need


@inner
def wanted_move(course: Course, climber: Climber, state: Record) -> tuple[int, int]:
    """A task and the ticks for `move`. Half the time they are all that the graph asks for, and else fewer."""
    if uniform(state) < course.blind:
        return 0, 0
    is_mending = state.broken > 0 and (len(course.costs) == 0 or below(state, 2) == 0)
    root = any_broken(climber.broken, state) if is_mending else course.costs[below(state, len(course.costs))]
    cell, need = pressed_cell(climber.network, len(climber.board.cells), root, state)
    if not 0 <= cell - course.first_cell < len(course.trial.order):
        return 0, 0
    ticks = abs(need) if below(state, 2) else min(abs(need), 2.0 * course.floor.longest) ** uniform(state)
    whole = max(math.ceil(min(ticks, course.horizon) - TICK_ROUNDING), 1)
    return cell - course.first_cell, whole if need > 0 else -whole


@inner
def is_kept(course: Course, climber: Climber, temperature: float, losses: Floats) -> bool:
    """Judge the trial, and let the graph keep it or undo it."""
    cells, starts, state, latest = climber.board.cells, course.trial.starts, climber.state[0], 0
    begin_trial(state)
    for task in range(len(starts)):
        set_cell(cells, state, course.first_cell + task, starts[task])
        latest = max(latest, starts[task])
    propagate(climber.network, cells, state)
    state.trials, state.work = state.trials + 1, state.work + course.trial_work
    losses[state.trials % len(losses)] = loss = trial_loss(state)
    if latest > course.horizon or not is_taken(loss, temperature, state):
        undo_trial(climber, state)
        return False
    keep_trial(climber, state)
    return True


@inner
def copy_listing(source: TaskList, target: TaskList) -> None:
    copy_numbers(source.order, target.order)
    copy_numbers(source.waits, target.waits)
    copy_numbers(source.starts, target.starts)


@entry
def anneal_list(course: Course, climber: Climber, cooling: Cooling, starts: Ints, losses: Floats, halt: Mask) -> None:
    """Replace a schedule by the best feasible one that is found, or else the last. `losses` gets the latest losses."""
    current, trial, network, state = course.current, course.trial, climber.network, climber.state[0]
    list_schedule(course.floor, current, starts, state)
    for task in range(len(starts)):
        climber.board.cells[course.first_cell + task].value = current.starts[task]
    refresh(network, climber.board.cells, climber.broken, state)
    begin, repricing, temperature, least = state.work, state.work, cooling.hot, math.inf
    while True:
        if least == math.inf or (state.broken == 0 and state.cost < least):
            least = math.inf if state.broken else state.cost
            copy_numbers(current.starts, starts)
        if halt[0] or state.work >= begin + cooling.work or (cooling.stops_if_feasible and least < math.inf):
            return
        copy_listing(current, trial)
        task, ticks = wanted_move(course, climber, state)
        move(course.floor, trial, task, ticks, state)
        if is_kept(course, climber, temperature, losses):
            sort_by(trial.order, trial.starts)
            copy_listing(trial, current)
        if state.work >= repricing:
            repricing = state.work + cooling.period
            temperature = cooling.hot * (cooling.cold / cooling.hot) ** ((state.work - begin) / cooling.work)
            reprice(network.nodes, climber.broken, state, cooling)
