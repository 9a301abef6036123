"""Takes stops out of rounds and puts them in, and keeps the totals true."""

from tabga.compiling import entry, inline, inner
from tabga.model.climbing.layout import NONE, Record
from tabga.model.routing.layout import Routing
from tabga.table import Array


@inline
def account(own: Record, tally: Record, stops: int, demand: int, distance: float) -> None:
    tally.overload += max(own.load + demand - own.capacity, 0) - max(own.load - own.capacity, 0)
    tally.distance += distance
    own.size, own.load = own.size + stops, own.load + demand
    own.is_retimed = own.is_published = False


@inner
def link(visits: Array, rounds: Array, tally: Record, distance: Array, row: int, after: int) -> None:
    visit, previous = visits[row], visits[after]
    following = visits[previous.next]
    visit.previous, visit.next, visit.vehicle = after, previous.next, previous.vehicle
    previous.next = following.previous = row
    direct = following.leg
    visit.leg, following.leg = distance[previous.place, visit.place], distance[visit.place, following.place]
    account(rounds[visit.vehicle], tally, 1, visit.demand, visit.leg + following.leg - direct)


@inner
def unlink(visits: Array, rounds: Array, tally: Record, distance: Array, row: int) -> None:
    visit = visits[row]
    previous, following = visits[visit.previous], visits[visit.next]
    previous.next, following.previous = visit.next, visit.previous
    around = visit.leg + following.leg
    following.leg = 0.0 if visit.previous == visit.next else distance[previous.place, following.place]
    account(rounds[visit.vehicle], tally, -1, -visit.demand, following.leg - around)
    visit.vehicle = NONE


@inline
def take_out(routing: Routing, distance: Array, row: int) -> None:
    """Unlink a stop, and note that for `put_back`."""
    tally = routing.tally[0]
    removal = routing.removals[tally.removed]
    removal.row, removal.queued, removal.after = row, row, routing.visits[row].previous
    tally.removed += 1
    unlink(routing.visits, routing.rounds, tally, distance, row)


@inline
def put_back(routing: Routing, distance: Array) -> None:
    """Undo the trial."""
    visits, rounds, removals, tally = routing.visits, routing.rounds, routing.removals, routing.tally[0]
    for index in range(tally.removed):
        unlink(visits, rounds, tally, distance, removals[index].row)
    for index in range(tally.removed - 1, -1, -1):
        link(visits, rounds, tally, distance, removals[index].row, removals[index].after)


@inner
def retime(visits: Array, rounds: Array, tally: Record, duration: Array, state: Record) -> None:
    """Work out the times of the rounds that have changed, forwards and then backwards."""
    for vehicle in range(len(rounds) * tally.is_timed):
        own, home = rounds[vehicle], visits[tally.stops + vehicle]
        if own.is_retimed:
            continue
        visit = home
        for _ in range(own.size):
            previous, visit = visit, visits[visit.next]
            arrival = previous.departure + duration[previous.place, visit.place]
            visit.warp_before = previous.warp_before + max(arrival - visit.closes, 0)
            visit.departure = max(min(arrival, visit.closes), visit.opens) + visit.service
        warp = visit.warp_before + max(visit.departure + duration[visit.place, home.place] - home.closes, 0)
        tally.warp += warp * (own.size > 0) - own.warp
        own.warp, own.is_retimed, visit = warp * (own.size > 0), True, home
        for _ in range(own.size):
            following, visit = visit, visits[visit.previous]
            latest = following.latest - duration[visit.place, following.place] - visit.service
            visit.warp_after = following.warp_after + max(visit.opens - latest, 0)
            visit.latest = max(min(latest, visit.closes), visit.opens)
        state.work += own.size


@entry
def write_sequence(visits: Array, stops: int, sequence: Array) -> None:
    home = row = stops
    for index in range(len(sequence)):
        sequence[index] = row = visits[row].next
        if row == home:
            home = row = home + 1
