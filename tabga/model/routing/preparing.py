"""Lays a route out for its searcher."""

from functools import lru_cache

import numpy as np

from tabga.model.climbing import layout
from tabga.model.climbing.layout import NONE, Board, Climber, Network
from tabga.model.routing.layout import (
    GAP_RECORD,
    NO_GRAPH,
    REMOVAL_RECORD,
    ROUND_RECORD,
    TALLY_RECORD,
    VISIT_RECORD,
    Roads,
    Routing,
)
from tabga.table import Array, Ints
from tabga.variables.route.fleet import Fleet
from tabga.variables.ticks import NO_LIMIT

NEIGHBOUR_COUNT, NEAREST = 200, 5


@lru_cache(maxsize=2)
def roads_of(fleet: Fleet) -> Roads:
    places = fleet.place[: fleet.stops]
    there_and_back = fleet.distance + fleet.distance.T
    among = there_and_back[np.ix_(places, places)]
    np.fill_diagonal(among, -np.inf)
    neighbours = np.argsort(among, axis=1, kind="stable")[:, :NEIGHBOUR_COUNT].copy()
    from_depot = there_and_back[np.ix_(np.unique(fleet.depots), places)].min(axis=0)
    demand, opens, closes = (each[: fleet.stops] for each in (fleet.demand, fleet.opens, fleet.closes))
    priorities = [*[0 * demand] * 4, *[-demand] * 4, *[-from_depot] * 2, from_depot]
    if (closes < NO_LIMIT).any():
        priorities += [closes - opens, opens, -closes] * 2
    return Roads(
        *with_transpose(fleet.distance), *with_transpose(fleet.duration), neighbours, np.array(priorities, float)
    )


def with_transpose(matrix: Array) -> tuple[Array, Array]:
    matrix = np.require(matrix, requirements=["C", "W"])
    return matrix, matrix if np.array_equal(matrix, matrix.T) else matrix.T.copy()


def empty_routing(fleet: Fleet, tactics: Array) -> Routing:
    """With every stop out, and no graph."""
    stops, rows = fleet.stops, len(fleet.place)
    visits = np.zeros(rows, VISIT_RECORD)
    for name in ("place", "demand", "service", "opens", "closes"):
        visits[name] = getattr(fleet, name)
    visits["next"] = visits["previous"] = np.arange(rows)
    visits["vehicle"] = np.maximum(np.arange(rows) - stops, NONE)
    visits["departure"], visits["latest"] = fleet.opens + fleet.service, fleet.closes
    rounds = np.zeros(rows - stops, ROUND_RECORD)
    rounds["home"], rounds["capacity"], rounds["ruined_at"] = np.arange(stops, rows), fleet.capacity, NONE
    rounds["like"] = like_vehicles(fleet)
    tally = np.zeros(1, TALLY_RECORD)
    tally["stops"], tally["is_timed"], tally["first_leaf"] = stops, (fleet.closes < NO_LIMIT).any(), NO_GRAPH
    tally["per_load"], tally["per_unit"], tally["step"] = fleet.per_load, fleet.clock.per_unit, 1
    removals, gaps = np.zeros(stops, REMOVAL_RECORD), np.zeros(tactics["gaps"].max() + 1, GAP_RECORD)
    return Routing(visits, rounds, removals, gaps, tactics, np.zeros(rows, np.int64), tally)


def like_vehicles(fleet: Fleet) -> Ints:
    """For each vehicle, the first with the same depot, capacity and shift."""
    kinds = np.column_stack([fleet.depots, fleet.capacity, fleet.opens[fleet.stops :], fleet.closes[fleet.stops :]])
    _, firsts, kind_of = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    return firsts[kind_of.ravel()]


def to_nearest(fleet: Fleet, matrix: Array) -> float:
    """The mean entry from a stop to its nearest few, or else to any place."""
    near = matrix[fleet.place[: fleet.stops, None], fleet.place[roads_of(fleet).neighbours[:, 1 : 1 + NEAREST]]]
    return float(near.mean() if near.any() else matrix.mean() or 1)


def typical_leg(fleet: Fleet) -> float:
    return to_nearest(fleet, fleet.distance)


def typical_drive(fleet: Fleet) -> float:
    return to_nearest(fleet, fleet.duration)


def price_excesses(routing: Routing, fleet: Fleet, price: float) -> None:
    """Of overload and time warp, given that of a typical stop's in typical legs."""
    routing.tally["load_price"] = price * typical_leg(fleet) / max(fleet.demand[: fleet.stops].mean(), 1)
    routing.tally["time_price"] = price * typical_leg(fleet) / typical_drive(fleet)


def blank_climber(seed: int) -> Climber:
    """For a search that has no graph. It has the types of any other, and so the same compiled code."""
    ints, floats, edges = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, layout.EDGE_RECORD)
    board = Board(np.zeros(0, layout.CELL_RECORD), np.zeros(0, layout.GRID_RECORD), ints)
    nodes, details, log = (np.zeros(0, each) for each in (layout.NODE_RECORD, layout.DETAIL_RECORD, layout.UNDO_RECORD))
    network = Network(nodes, details, edges, edges, floats, ints, ints, log)
    return Climber(board, network, np.zeros(0, layout.MOVE_RECORD), ints, ints, floats, layout.first_state(seed))
