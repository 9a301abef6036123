"""The second half of a trial: each stop that is out goes into its best gap, but for those that a blink hides."""

import math

from tabga.compiling import inline, inner
from tabga.model.climbing.edits import below, uniform
from tabga.model.climbing.layout import NONE, Climber, Record
from tabga.model.climbing.propagation import propagate
from tabga.model.climbing.trials import begin_trial, trial_loss, undo_trial
from tabga.model.routing.layout import Roads, Routing
from tabga.model.routing.leaves import publish_all, publish_round
from tabga.model.routing.rings import link, retime, unlink
from tabga.table import Array


@inline
def recreate(routing: Routing, roads: Roads, climber: Climber, tactic: Record) -> float:
    """Gives what the graph has been charged on the way."""
    visits, rounds, tally, state = routing.visits, routing.rounds, routing.tally[0], climber.state[0]
    queue(routing.removals, tally.removed, roads.priorities, state)
    loss = 0.0
    for index in range(tally.removed):
        row = routing.removals[index].queued
        retime(visits, rounds, tally, roads.duration, state)
        count, after = list_gaps(routing, roads, state, tactic, row), routing.gaps[0].after
        if tactic.gaps > 1:
            count = with_idle(routing, roads, state, row, count)
        if count > 1:
            loss += publish_all(routing, roads.duration, climber)
            after = judged_gap(routing, roads, climber, tactic, row, count)
        link(visits, rounds, tally, roads.distance, row, after)
    return loss


@inline
def queue(removals: Array, count: int, priorities: Array, state: Record) -> None:
    """Shuffle the stops, and then sort them by one of the priorities."""
    for index in range(1, count):
        one, other = removals[index], removals[below(state, index + 1)]
        one.queued, other.queued = other.queued, one.queued
    order = below(state, len(priorities))
    for index in range(1, count):
        row, place = removals[index].queued, index
        while place and priorities[order, removals[place - 1].queued] > priorities[order, row]:
            removals[place].queued = removals[place - 1].queued
            place -= 1
        removals[place].queued = row


@inline
def list_gaps(routing: Routing, roads: Roads, state: Record, tactic: Record, row: int) -> int:
    """Fill `gaps` with those of the lowest estimates, in order, and give their number."""
    visits, rounds, gaps, tally = routing.visits, routing.rounds, routing.gaps, routing.tally[0]
    visit, rate, first = visits[row], tally.slope + tally.guide, below(state, len(rounds))
    count, bar, place, work = 0, math.inf, visit.place, 0
    tally.offers += 1
    for index in range(min(tactic.reach, roads.neighbours.shape[1])):
        vehicle = visits[roads.neighbours[row, index]].vehicle
        if vehicle != NONE:
            rounds[vehicle].near_at = tally.offers
    for step in range(first, first + len(rounds)):
        own = rounds[step if step < len(rounds) else step - len(rounds)]
        if tactic.reach and count and own.size and own.near_at != tally.offers:
            continue
        fine = tally.load_price * max(min(own.load + visit.demand - own.capacity, visit.demand), 0)
        if fine >= bar or (own.size == 0 and tactic.is_lazy and is_offered(rounds[own.like], tally)):
            continue
        after, own_bar, own_place = own.home, bar, NONE
        for _ in range(own.size + 1):
            previous = visits[after]
            if tally.time_price * (previous.departure - visit.closes) >= own_bar + tally.time_price * own.warp:
                break
            following = visits[previous.next]
            detour = roads.distance_to[place, previous.place] + roads.distance[place, following.place] - following.leg
            estimate = fine + rate * detour
            if estimate < own_bar and tally.is_timed:
                estimate += tally.time_price * (warp_with(roads, previous, visit, following) - own.warp)
            if estimate < own_bar and (count == 0 or uniform(state) >= tactic.blink):
                if own_place == NONE or not tactic.is_one_a_round:
                    own_place, count = min(count, tactic.gaps - 1), min(count + 1, tactic.gaps)
                own_place = enlist(gaps, own_place, after, detour, estimate)
                bar = gaps[count - 1].estimate if count == tactic.gaps else math.inf
                own_bar = estimate if tactic.is_one_a_round else bar
            after, work = previous.next, work + 1
    state.work += work + (len(rounds) + tactic.reach) // 2
    return count


@inline
def with_idle(routing: Routing, roads: Roads, state: Record, row: int, count: int) -> int:
    """List an idle vehicle too, however far it must go: a rule may leave no room in the others."""
    visits, rounds, tally = routing.visits, routing.rounds, routing.tally[0]
    visit, first = visits[row], below(state, len(rounds))
    for step in range(first, first + len(rounds)):
        own = rounds[step if step < len(rounds) else step - len(rounds)]
        if own.size == 0 and own.capacity >= visit.demand:
            home = visits[own.home]
            detour = roads.distance_to[visit.place, home.place] + roads.distance[visit.place, home.place]
            estimate = (tally.slope + tally.guide) * detour + tally.time_price * warp_with(roads, home, visit, home)
            enlist(routing.gaps, count, own.home, detour, estimate)
            return count + 1
    return count


@inline
def is_offered(like: Record, tally: Record) -> bool:
    """Whether an idle vehicle of this kind has been offered to the stop already. From now on it has."""
    was_offered, like.offered_at = like.offered_at == tally.offers, tally.offers
    return bool(was_offered)


@inline
def warp_with(roads: Roads, previous: Record, visit: Record, following: Record) -> int:
    """The time warp of a round with a stop between two of its rows."""
    arrival = previous.departure + roads.duration_to[visit.place, previous.place]
    departure = max(min(arrival, visit.closes), visit.opens) + visit.service
    delay = departure + roads.duration[visit.place, following.place] - following.latest
    return int(previous.warp_before + max(arrival - visit.closes, 0) + max(delay, 0) + following.warp_after)


@inner
def enlist(gaps: Array, place: int, after: int, detour: float, estimate: float) -> int:
    """Put a gap in place of a worse one, and move it up to where it belongs."""
    while place and gaps[place - 1].estimate > estimate:
        gaps[place] = gaps[place - 1]
        place -= 1
    gaps[place].after, gaps[place].detour, gaps[place].estimate = after, detour, estimate
    return place


@inline
def judged_gap(routing: Routing, roads: Roads, climber: Climber, tactic: Record, row: int, count: int) -> int:
    """Of the listed gaps, the one where the stop costs least by the graph."""
    visits, rounds, tally = routing.visits, routing.rounds, routing.tally[0]
    cells, state = climber.board.cells, climber.state[0]
    least, after = math.inf, routing.gaps[0].after
    is_lazy = tactic.is_lazy and state.broken == (tally.overload > 0) + (tally.warp > 0)
    for index in range(count):
        gap = routing.gaps[index]
        if is_lazy and gap.estimate >= least:
            break
        begin_trial(state)
        link(visits, rounds, tally, roads.distance, row, gap.after)
        own = rounds[visits[row].vehicle]
        publish_round(visits, own, tally, roads.duration, cells, state)
        propagate(climber.network, cells, state)
        loss = trial_loss(state) + gap.estimate - tally.slope * gap.detour
        undo_trial(climber, state)
        unlink(visits, rounds, tally, roads.distance, row)
        own.is_retimed = own.is_published = True
        if loss < least:
            least, after = loss, gap.after
    return int(after)
