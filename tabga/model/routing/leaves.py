"""Shows the rounds to the graph, by setting the leaves that some measure uses."""

from tabga.compiling import inner
from tabga.model.climbing.edits import put
from tabga.model.climbing.layout import NONE, Climber, Record
from tabga.model.climbing.propagation import propagate
from tabga.model.climbing.trials import begin_trial, keep_trial, trial_loss
from tabga.model.legs import LEAF_FIELDS
from tabga.model.routing.layout import NO_GRAPH, Routing
from tabga.table import Array

VEHICLE, ORIGIN, POSITION, DISTANCE, ARRIVAL, LOAD, IS_DRIVEN, MILEAGE, EXCESS = range(len(LEAF_FIELDS) + 1)


@inner
def set_leaf(cells: Array, state: Record, index: int, value: float) -> None:
    """A value past an end of the leaf's range counts as that end."""
    cell = cells[index]
    if cell.value != value:
        put(cell, state, index, min(max(value, cell.least), cell.most))


@inner
def publish_round(visits: Array, own: Record, tally: Record, duration: Array, cells: Array, state: Record) -> None:
    rows, is_used, load = len(visits), tally.is_used, own.load
    visit = visits[own.home]
    departure, mileage = visit.departure, 0.0
    for position in range(1, own.size + 2):
        leaf, previous, visit = tally.first_leaf + visit.next, visit, visits[visit.next]
        mileage += visit.leg
        if is_used[VEHICLE]:
            set_leaf(cells, state, leaf + VEHICLE * rows, float(visit.vehicle))
        if is_used[ORIGIN]:
            set_leaf(cells, state, leaf + ORIGIN * rows, float(previous.place))
        if is_used[POSITION]:
            set_leaf(cells, state, leaf + POSITION * rows, float(position * (own.size > 0)))
        if is_used[DISTANCE]:
            set_leaf(cells, state, leaf + DISTANCE * rows, visit.leg)
        if is_used[ARRIVAL]:
            arrival = departure + duration[previous.place, visit.place]
            departure = max(arrival, visit.opens) + visit.service
            set_leaf(cells, state, leaf + ARRIVAL * rows, arrival / tally.per_unit)
        if is_used[LOAD]:
            set_leaf(cells, state, leaf + LOAD * rows, load / tally.per_load)
            load -= visit.demand
    set_leaf(cells, state, tally.first_leaf + own.home + IS_DRIVEN * rows, float(min(own.size, 1)))
    if is_used[MILEAGE]:
        set_leaf(cells, state, tally.first_leaf + own.home + MILEAGE * rows, mileage)
    state.work += own.size


@inner
def publish_all(routing: Routing, duration: Array, climber: Climber) -> float:
    """Bring the graph up to date, and give what that adds to its cost and its rows' prices.

    A stop that is out has no vehicle, and its other leaves are as low as they can be.
    """
    visits, tally, cells, state = routing.visits, routing.tally[0], climber.board.cells, climber.state[0]
    if tally.first_leaf == NO_GRAPH:
        state.broken = (tally.overload > 0) + (tally.warp > 0)
        return 0.0
    begin_trial(state)
    for own in routing.rounds:
        if not own.is_published:
            publish_round(visits, own, tally, duration, cells, state)
            own.is_published = True
    for index in range(tally.removed):
        row = routing.removals[index].row
        for field in range(IS_DRIVEN * (visits[row].vehicle == NONE)):
            if tally.is_used[field]:
                set_leaf(
                    cells,
                    state,
                    tally.first_leaf + row + field * len(visits),
                    len(routing.rounds) * (field == VEHICLE) * 1.0,
                )
    set_leaf(cells, state, tally.first_leaf + EXCESS * len(visits), float(tally.overload))
    set_leaf(cells, state, tally.first_leaf + EXCESS * len(visits) + 1, float(tally.warp))
    propagate(climber.network, cells, state)
    keep_trial(climber, state)
    return trial_loss(state)
