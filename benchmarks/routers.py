"""Delivery models for PyVRP and CP-SAT, written by hand. Each takes an instance's tables by name, as lists of rows."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from solvers import cpsat_model

TENTHS = 10
"""Both solvers count in whole numbers."""


@dataclass
class Routing:
    """PyVRP's data, and how many of its units make one of the problem's."""

    data: object
    scale: int


def straight_lines(stops):
    points = np.array([(row.x, row.y) for row in stops], float)
    return np.sqrt(((points[:, None] - points) ** 2).sum(axis=2))


def tenths(stops):
    return np.floor(TENTHS * straight_lines(stops) + 0.5).astype(int)


def routing(stops, vans, distances, scale, fixed_cost=0, most_stops=None):
    """The depot is the first stop, and the vans are alike. A limit on stops is a second kind of load."""
    import pyvrp

    def window(row):
        return {"tw_early": scale * row.opens, "tw_late": scale * row.closes} if hasattr(row, "opens") else {}

    counted = [] if most_stops is None else [1]
    clients = [
        pyvrp.Client(at, [row.demand, *counted], service_duration=scale * getattr(row, "service", 0), **window(row))
        for at, row in enumerate(stops)
    ]
    capacity = [vans[0].capacity, *[most_stops] * len(counted)]
    fleet = pyvrp.VehicleType(len(vans), capacity, fixed_cost=scale * fixed_cost, **window(stops[0]))
    locations, depot = [pyvrp.Location(row.x, row.y) for row in stops], pyvrp.Depot(0, **window(stops[0]))
    return Routing(pyvrp.ProblemData(locations, clients[1:], [depot], [fleet], [distances], [distances]), scale)


def vrptw(stops, vans):
    return routing(stops, vans, np.floor(TENTHS * straight_lines(stops)).astype(int), TENTHS)


def cvrp(stops, vans):
    return routing(stops, vans, np.floor(straight_lines(stops) + 0.5).astype(int), 1)


def distance(stops, vans):
    return routing(stops, vans, tenths(stops), TENTHS)


def fixed_cost(stops, vans):
    return routing(stops, vans, tenths(stops), TENTHS, fixed_cost=vans[0].cost)


def seven_stops(stops, vans, constraints):
    return routing(stops, vans, tenths(stops), TENTHS, most_stops=constraints["stops_a_round"]["max"])


def lateness(stops, vans):
    """PyVRP has no cost for lateness, so this is CP-SAT's. A van that is home late counts too."""
    model, lengths, depot = cpsat_model(), tenths(stops).tolist(), stops[0]
    horizon = TENTHS * (depot.closes + sum(row.service for row in stops)) + sum(map(max, lengths))
    starts = [model.new_int_var(TENTHS * row.opens, horizon, "") for row in stops]
    loads = [model.new_int_var(row.demand, vans[0].capacity, "") for row in stops]
    late, late_home = ([model.new_int_var(0, horizon, "") for _ in stops] for _ in range(2))
    arcs = {pair: model.new_bool_var("") for pair in permutations(range(len(stops)), 2)}
    model.add_multiple_circuit([(*pair, is_driven) for pair, is_driven in arcs.items()])
    fewest = math.ceil(sum(row.demand for row in stops) / vans[0].capacity)
    model.add_linear_constraint(sum(arcs[0, other] for other in range(1, len(stops))), fewest, len(vans))
    for start, own, row in zip(starts, late, stops, strict=True):
        model.add(own >= start - TENTHS * row.closes)
    for (one, other), is_driven in arcs.items():
        arrival = starts[one] + TENTHS * stops[one].service + lengths[one][other]
        if other == 0:
            model.add(late_home[one] >= arrival - TENTHS * depot.closes).only_enforce_if(is_driven)
        else:
            model.add(starts[other] >= arrival).only_enforce_if(is_driven)
            model.add(loads[other] >= loads[one] + stops[other].demand).only_enforce_if(is_driven)
    costs = [*late, *late_home, *(lengths[one][other] * is_driven for (one, other), is_driven in arcs.items())]
    model.minimize(sum(costs) * (1 / TENTHS))
    return model


ROUTING_MODELS = {
    "pyvrp": {"vrptw": vrptw, "cvrp": cvrp, "distance": distance, "fixed-cost": fixed_cost, "seven-stops": seven_stops},
    "cpsat": {"lateness": lateness},
}
