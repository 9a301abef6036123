"""A trial, as every compiled searcher makes it: set cells, `propagate`, read the loss, and keep or undo it."""

import math

from tabga.compiling import inline
from tabga.model.climbing.edits import put, uniform
from tabga.model.climbing.layout import Climber, Cooling, Record
from tabga.model.climbing.propagation import note, undo
from tabga.problem.constraints import MAX_PRICE
from tabga.table import Array

HOPELESS_LOSS = 30
"""A loss of this many temperatures is never taken."""


@inline
def begin_trial(state: Record) -> None:
    state.logged, state.penalty, state.earlier_cost = 0, 0.0, state.cost


@inline
def set_cell(cells: Array, state: Record, index: int, value: float) -> None:
    """Nothing is recomputed for a cell that has the value already."""
    if cells[index].value != value:
        put(cells[index], state, index, value)


@inline
def trial_loss(state: Record) -> float:
    """What the trial has added to the cost, and to the price of the broken rows."""
    return float(state.cost - state.earlier_cost + state.price_scale * state.penalty)


@inline
def is_taken(loss: float, temperature: float, state: Record) -> bool:
    """Metropolis's rule."""
    return loss <= 0 or (loss < HOPELESS_LOSS * temperature and loss < -temperature * math.log(uniform(state)))


@inline
def keep_trial(climber: Climber, state: Record) -> None:
    """After this `state.broken` counts the broken rows."""
    network = climber.network
    for place in range(state.logged):
        note(network.nodes, network.details, climber.broken, state, network.log[place].node)


@inline
def undo_trial(climber: Climber, state: Record) -> None:
    undo(climber.network.nodes, climber.board.cells, climber.network.log, state.logged)
    state.cost = state.earlier_cost


@inline
def reprice(nodes: Array, broken: Array, state: Record, cooling: Cooling) -> None:
    for place in range(state.broken):
        row = nodes[broken[place]]
        row.price = min(row.price * cooling.rise, MAX_PRICE)
    scale = state.price_scale * (cooling.drift if state.broken else cooling.fall)
    state.price_scale = min(max(scale, 1 / MAX_PRICE), MAX_PRICE)
