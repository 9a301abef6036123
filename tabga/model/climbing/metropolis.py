"""Simulated annealing, with a price for each row. A row's price rises while it is broken."""

from tabga.compiling import entry, inline, inner
from tabga.model.climbing.chains import LONGEST_CHAIN, any_broken, any_unmet, mend, newly_broken
from tabga.model.climbing.edits import below, uniform
from tabga.model.climbing.layout import NONE, Climber, Cooling, Record
from tabga.model.climbing.moves import CHAIN, GRANT, MEND, make
from tabga.model.climbing.propagation import propagate, refresh
from tabga.model.climbing.trials import begin_trial, is_taken, keep_trial, reprice, trial_loss, undo_trial
from tabga.table import Array, Floats

TRIAL_WORK = 30
"""What a trial costs beside the nodes that it reaches."""
LARGEST_GAIN, LEVEL_GAIN = 10, 0.01
"""A move is credited with the change that it makes, up to so many temperatures; and with this for making any."""


@entry
def anneal(climber: Climber, cooling: Cooling, losses: Floats) -> None:
    """`losses` gets a row for each of the latest trials: what it would have added to the cost, and to that with prices.

    Its length is a power of 2.
    """
    board, network, moves, _, broken, best, states = climber
    cells, nodes, log, state = board.cells, network.nodes, network.log, states[0]
    refresh(network, cells, broken, state)
    begin, repricing, temperature = state.work, state.work + cooling.period, cooling.hot
    state.at_best = state.broken == 0 and state.cost < state.best_cost
    while state.work < begin + cooling.work and not (cooling.stops_if_feasible and state.broken == 0):
        move, cost, before = drawn(moves, state), state.cost, state.work
        begin_trial(state)
        attempt(climber, state, move)
        state.trials, state.work = state.trials + 1, state.work + TRIAL_WORK
        move.work += state.work - before
        loss = trial_loss(state)
        sample = state.trials & (len(losses) - 1)
        losses[sample, 0], losses[sample, 1] = state.cost - cost, loss
        if is_taken(loss, temperature, state):
            move.gain += min(abs(loss), LARGEST_GAIN * temperature) + LEVEL_GAIN * temperature * (state.logged > 0)
            state.taken += loss > 0
            keep_trial(climber, state)
            if state.at_best and (state.broken or state.cost > cost):
                keep_best(cells, log, best, state, cost)
            state.at_best |= state.broken == 0 and state.cost < state.best_cost
        else:
            undo_trial(climber, state)
        if state.work >= repricing:
            repricing = state.work + cooling.period
            temperature = cooling.hot * (cooling.cold / cooling.hot) ** ((state.work - begin) / cooling.work)
            reprice(nodes, broken, state, cooling)
    if state.at_best:
        state.logged = 0
        keep_best(cells, log, best, state, state.cost)


@inline
def attempt(climber: Climber, state: Record, move: Record) -> None:
    """Make a move. A chain goes on from a row that it has made worse."""
    board, network = climber.board, climber.network
    if move.kind == GRANT:
        row, last = any_unmet(network.nodes, climber.wishes, state), NONE
    elif move.kind == MEND:
        row, last = any_broken(climber.broken, state), NONE
    else:
        row, last = NONE, make(board, state, move)
    for link in range(1 if move.kind > CHAIN else 1 + (move.kind == CHAIN) + below(state, LONGEST_CHAIN)):
        if link:
            row = newly_broken(network.nodes, network.log, state)
        if row != NONE:
            last = mend(board, network, state, row, last)
        if last == NONE or (link and row == NONE):
            break
        propagate(network, board.cells, state)


@inline
def drawn(moves: Array, state: Record) -> Record:
    point, index = uniform(state), 0
    while moves[index].edge <= point:
        index += 1
    return moves[index]


@inner
def keep_best(cells: Array, log: Array, best: Floats, state: Record, cost: float) -> None:
    """Copy the best candidate, the one before the logged move. It is copied only when the climber leaves it."""
    for index in range(len(best)):
        best[index] = cells[index].value
    for place in range(state.logged - 1, -1, -1):
        if log[place].node < len(best):
            best[log[place].node] = log[place].value
    state.at_best, state.best_cost = False, cost
    state.work += len(best) // 8
