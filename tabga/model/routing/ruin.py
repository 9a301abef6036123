"""The first half of a trial: which stops are taken out. Those that go straight to another place are put there too."""

from tabga.compiling import inline, inner
from tabga.model.climbing.edits import below, uniform
from tabga.model.climbing.layout import NONE, Record
from tabga.model.routing.layout import Roads, Routing
from tabga.model.routing.rings import link, take_out
from tabga.table import Array

SPLIT, SPLIT_END = 0.5, 0.1
"""That share of the strings leave some stops in their middle, whose number ends at each with this chance."""
NEAR_STOPS = 10


@inline
def remove_strings(routing: Routing, roads: Roads, state: Record, size: int) -> None:
    """A string from each of a few rounds that pass near one stop. `size` is the longest, and the mean of their sum."""
    visits, rounds, stops = routing.visits, routing.rounds, routing.tally[0].stops
    driven = 0
    for own in rounds:
        driven += own.size > 0
    longest = min(size, stops / driven)
    strings = 1 + int(uniform(state) * (4 * size / (1 + longest) - 1))
    seed = below(state, stops)
    for index in range(roads.neighbours.shape[1]):
        row = roads.neighbours[seed, index]
        if visits[row].vehicle == NONE or rounds[visits[row].vehicle].ruined_at == state.trials:
            continue
        own = rounds[visits[row].vehicle]
        own.ruined_at = state.trials
        length, kept = 1 + int(uniform(state) * min(own.size, longest)), 0
        if length > 1 and uniform(state) < SPLIT:
            while length + kept < own.size and (kept == 0 or uniform(state) > SPLIT_END):
                kept += 1
        row, split = string_around(visits, stops, row, length + kept, state), 1 + below(state, length - 1)
        for step in range(length + kept):
            following = visits[row].next
            if not split <= step < split + kept:
                take_out(routing, roads.distance, row)
            row = following
        strings -= 1
        if strings == 0:
            break


@inline
def string_around(visits: Array, stops: int, row: int, length: int, state: Record) -> int:
    """The first stop of a random string that holds this one."""
    first, last, lean = row, row, uniform(state)
    for _ in range(length - 1):
        if visits[last].next >= stops or (visits[first].previous < stops and uniform(state) < lean):
            first = visits[first].previous
        else:
            last = visits[last].next
    return first


@inner
def remove_stretch(routing: Routing, distance: Array, after: int, last: int) -> None:
    """The stops after one row, up to and with another, or else to the end of the round."""
    row = after
    while row != last and routing.visits[after].next < routing.tally[0].stops:
        row = routing.visits[after].next
        take_out(routing, distance, row)


@inline
def any_round(routing: Routing, state: Record) -> Record:
    """One that is driven; the shorter of two."""
    rounds = routing.rounds
    found, draws = rounds[routing.visits[0].vehicle], 0
    while draws < 2:
        own = rounds[below(state, len(rounds))]
        if own.size:
            found, draws = own if draws == 0 or own.size < found.size else found, draws + 1
    return found


@inline
def exchange_tails(routing: Routing, distance: Array, one: int, other: int) -> None:
    """2-opt*: what follows one row changes places with what follows another. In one round it is 2-opt."""
    visits, rounds, removals, tally = routing.visits, routing.rounds, routing.removals, routing.tally[0]
    is_one_round = visits[one].vehicle == visits[other].vehicle
    if is_one_round and not comes_before(visits, tally.stops, one, other):
        one, other = other, one
    remove_stretch(routing, distance, one, other)
    middle = tally.removed
    if not is_one_round:
        remove_stretch(routing, distance, other, one)
    for step in range(tally.removed):
        index = step if is_one_round else tally.removed - 1 - step
        after = one if is_one_round or index >= middle else other
        link(visits, rounds, tally, distance, removals[index].row, after)


@inline
def comes_before(visits: Array, stops: int, one: int, other: int) -> bool:
    row = one
    while row != other and visits[row].next < stops:
        row = visits[row].next
    return row == other


@inline
def near_cuts(routing: Routing, roads: Roads, state: Record) -> tuple[int, int]:
    """Two rows whose tails, once exchanged, bring two near stops together."""
    visits, one = routing.visits, below(state, routing.tally[0].stops)
    other = roads.neighbours[one, below(state, min(NEAR_STOPS, roads.neighbours.shape[1]))]
    return one, other if visits[one].vehicle == visits[other].vehicle else visits[other].previous
