"""Simulated annealing, with a price for each row. The prices of broken rows rise, and all fall while none is."""

import math

from tabga.model.climbing.chains import LONGEST_CHAIN, mend, newly_broken
from tabga.model.climbing.compiling import entry, inline, inner
from tabga.model.climbing.edits import below, uniform
from tabga.model.climbing.layout import NONE, Climber, Record
from tabga.model.climbing.moves import CHAIN, MEND, make
from tabga.model.climbing.propagation import note, propagate, refresh, undo
from tabga.table import Array, Floats

TRIAL_WORK = 30
"""What a trial costs beside the nodes that it reaches."""
MAX_PRICE = 1e100


@entry
def anneal(
    climber: Climber,
    work: int,
    hot: float,
    cold: float,
    period: int,
    rise: float,
    fall: float,
    drift: float,
    losses: Floats,
) -> None:
    """Cool from `hot` to `cold` in that much work. If `cold` is 0, stop at the first feasible candidate.

    Prices move once a `period` of work. `losses` is filled with what the latest trials would have added to the cost.
    """
    board, network, moves, broken, best, states = climber
    cells, nodes, log, state = board.cells, network.nodes, network.log, states[0]
    refresh(network, cells, broken, state)
    begin, repricing, temperature = state.work, state.work + period, hot
    state.at_best = state.broken == 0 and state.cost < state.best_cost
    while state.work < begin + work and not (cold == 0 and state.broken == 0):
        move, cost, before = drawn(moves, state), state.cost, state.work
        state.logged, state.penalty, row = 0, 0.0, NONE
        last = NONE if move.kind == MEND else make(board, state, move)
        for link in range(1 if move.kind > CHAIN else 1 + move.kind + below(state, LONGEST_CHAIN)):
            if link or move.kind == MEND:
                row = (
                    newly_broken(nodes, log, state)
                    if link
                    else broken[below(state, state.broken)]
                    if state.broken
                    else NONE
                )
                if row == NONE:
                    break
                last = mend(board, network, state, row, last)
            propagate(network, cells, state)
        state.trials, state.work = state.trials + 1, state.work + TRIAL_WORK
        move.work += state.work - before
        losses[state.trials & (len(losses) - 1)] = state.cost - cost
        loss = state.cost - cost + state.price_scale * state.penalty
        if loss <= 0 or (loss < 30 * temperature and loss < -temperature * math.log(uniform(state))):
            move.gain += min(abs(loss), 10 * temperature) + 0.01 * temperature * (state.logged > 0)
            state.taken += loss > 0
            for place in range(state.logged):
                note(nodes, network.details, broken, state, log[place].node)
            if state.at_best and (state.broken or state.cost > cost):
                keep_best(cells, log, best, state, cost)
            state.at_best |= state.broken == 0 and state.cost < state.best_cost
        else:
            undo(nodes, cells, log, state.logged)
            state.cost = cost
        if state.work >= repricing:
            repricing = state.work + period
            temperature = hot * (cold / hot) ** ((state.work - begin) / work) if cold > 0 else hot
            for place in range(state.broken):
                nodes[broken[place]].price = min(nodes[broken[place]].price * rise, MAX_PRICE)
            state.price_scale = min(
                max(state.price_scale * (drift if state.broken else fall), 1 / MAX_PRICE), MAX_PRICE
            )
    if state.at_best:
        state.logged = 0
        keep_best(cells, log, best, state, state.cost)


@inline
def drawn(moves: Array, state: Record) -> Record:
    point, index = uniform(state), 0
    while moves[index].edge <= point:
        index += 1
    return moves[index]


@inner
def keep_best(cells: Array, log: Array, best: Floats, state: Record, cost: float) -> None:
    """Copy the best candidate, which is the one before the logged move. It is copied only when the climber leaves it."""
    for index in range(len(best)):
        best[index] = cells[index].value
    for place in range(state.logged - 1, -1, -1):
        if log[place].node < len(best):
            best[log[place].node] = log[place].value
    state.at_best, state.best_cost = False, cost
    state.work += len(best) // 8
