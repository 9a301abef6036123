"""Simulated annealing on rounds. Overload and time warp are allowed, at prices that rise while there is any."""

import math

from tabga.compiling import entry, inline
from tabga.model.climbing.edits import below
from tabga.model.climbing.layout import NONE, Climber, Cooling, Record
from tabga.model.climbing.metropolis import LARGEST_GAIN, drawn
from tabga.model.climbing.propagation import refresh
from tabga.model.climbing.trials import is_taken, reprice
from tabga.model.routing.layout import NEAR_STRINGS, VEHICLES, WHOLE_ROUND, Roads, Routing
from tabga.model.routing.leaves import publish_all
from tabga.model.routing.recreate import recreate
from tabga.model.routing.rings import link, put_back, retime, write_sequence
from tabga.model.routing.ruin import any_round, exchange_tails, near_cuts, remove_stretch, remove_strings
from tabga.problem.constraints import MAX_PRICE
from tabga.table import Floats, Ints

TRIAL_WORK_A_STOP = 30
LARGEST_MENDING = 1000


@entry
def anneal_rounds(
    routing: Routing, roads: Roads, climber: Climber, cooling: Cooling, sequence: Ints, changes: Floats
) -> None:
    """It starts from a `sequence`, which may lack stops, or else goes on. It makes one trial at least.

    `changes` gets a row for each of the latest trials: what it would have added to the cost, and to the distance.
    """
    visits, rounds, tally, state = routing.visits, routing.rounds, routing.tally[0], climber.state[0]
    refresh(climber.network, climber.board.cells, climber.broken, state)
    begin, repricing, temperature = state.work, state.work + cooling.period, cooling.hot
    is_loading = len(sequence) > 0
    while True:
        tactic, before, cost, distance = drawn(routing.tactics, state), state.work, state.cost, tally.distance
        loss, tally.removed = -surcharge(tally), 0
        if is_loading:
            load_rounds(routing, roads, sequence)
        if is_loading or ruin(routing, roads, state, tactic):
            loss += recreate(routing, roads, climber, tactic)
        retime(visits, rounds, tally, roads.duration, state)
        loss += publish_all(routing, roads.duration, climber) + surcharge(tally)
        sample = state.trials % len(changes)
        changes[sample, 0], changes[sample, 1] = state.cost - cost, tally.distance - distance
        merit = state.cost + tally.tie * tally.distance
        if state.broken == 0 and merit < state.best_cost:
            state.best_cost = merit
            write_sequence(visits, tally.stops, routing.best)
        if is_loading or is_taken(loss, temperature, state):
            tactic.gain += credit(state, loss, temperature)
        else:
            put_back(routing, roads.distance)
            retime(visits, rounds, tally, roads.duration, state)
            publish_all(routing, roads.duration, climber)
        state.trials, state.work = state.trials + 1, state.work + TRIAL_WORK_A_STOP * (tally.removed + 1)
        tactic.trials, tactic.work = tactic.trials + 1, tactic.work + state.work - before
        if is_loading:
            is_loading = False
            continue
        if state.work >= begin + cooling.work or (cooling.stops_if_feasible and state.best_cost < math.inf):
            break
        while state.work >= repricing:
            repricing += cooling.period
            temperature = cooling.hot * (cooling.cold / cooling.hot) ** ((state.work - begin) / cooling.work)
            reprice(climber.network.nodes, climber.broken, state, cooling)
            tally.load_price = repriced(tally, tally.load_price, tally.overload)
            tally.time_price = repriced(tally, tally.time_price, tally.warp)


@inline
def credit(state: Record, loss: float, temperature: float) -> float:
    """A tactic gains by any change that is taken; but until a candidate is feasible, only by those for the better."""
    if state.best_cost < math.inf:
        return float(min(abs(loss), LARGEST_GAIN * temperature))
    return float(min(max(-loss, 0), LARGEST_MENDING * temperature))


@inline
def surcharge(tally: Record) -> float:
    """What the search charges beside the graph."""
    return float(tally.guide * tally.distance + tally.load_price * tally.overload + tally.time_price * tally.warp)


@inline
def repriced(tally: Record, price: float, excess: int) -> float:
    return float(min(max(price * tally.step if excess else price / tally.step, 1 / MAX_PRICE), MAX_PRICE))


@inline
def load_rounds(routing: Routing, roads: Roads, sequence: Ints) -> None:
    """Fill empty rounds. The stops that the sequence lacks are out."""
    visits, tally, home = routing.visits, routing.tally[0], 0
    for index in range(len(sequence) - 1, -1, -1):
        if sequence[index] >= tally.stops:
            home = sequence[index]
        else:
            link(visits, routing.rounds, tally, roads.distance, sequence[index], home)
    for row in range(tally.stops):
        if visits[row].vehicle == NONE:
            routing.removals[tally.removed].row = routing.removals[tally.removed].queued = row
            tally.removed += 1


@inline
def ruin(routing: Routing, roads: Roads, state: Record, tactic: Record) -> bool:
    """Says whether the stops that it took are still out."""
    kind = tactic.ruin
    if kind == NEAR_STRINGS:
        remove_strings(routing, roads, state, tactic.size)
    elif kind == WHOLE_ROUND:
        home = any_round(routing, state).home
        remove_stretch(routing, roads.distance, home, routing.visits[home].previous)
    else:
        one, other = near_cuts(routing, roads, state)
        if kind == VEHICLES:
            one, other = any_round(routing, state).home, routing.rounds[below(state, len(routing.rounds))].home
        exchange_tails(routing, roads.distance, one, other)
    return bool(kind <= WHOLE_ROUND)
