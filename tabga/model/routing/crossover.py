"""Nagata and Kobayashi's selective route exchange (SREX)."""

import numpy as np

from tabga.model.routing.preparing import like_vehicles
from tabga.table import Ints
from tabga.variables.route.fleet import Fleet


def exchanged_rounds(fleet: Fleet, mother: Ints, father: Ints, rng: np.random.Generator) -> Ints:
    """The mother's sequence, with some of the father's rounds that lie together in place of those most like them.

    It lacks the stops that only her replaced rounds had.
    """
    stops, likes = fleet.stops, like_vehicles(fleet)
    (hers, her_vehicles), (his, his_vehicles) = (visits_in(sequence, stops) for sequence in (mother, father))
    nearness = fleet.distance[fleet.place[rng.integers(stops)], fleet.place[his]]
    near = list(dict.fromkeys(his_vehicles[nearness.argsort(kind="stable")].tolist()))
    given = near[: rng.integers(1, len(near) // 2 + 2)]
    is_given = np.isin(his_vehicles, given)
    is_taken = np.isin(hers, his[is_given])
    shares = np.bincount(her_vehicles, is_taken, len(likes)) / np.bincount(her_vehicles, None, len(likes)).clip(1)
    is_kept = ~is_taken & ~np.isin(her_vehicles, np.argsort(-shares, kind="stable")[: len(given)])
    free, heirs = np.setdiff1d(np.arange(len(likes)), her_vehicles[is_kept]).tolist(), np.arange(len(likes))
    for vehicle in given:
        heirs[vehicle] = max(free, key=lambda each: (each == vehicle, likes[each] == likes[vehicle]))
        free.remove(heirs[vehicle])
    rows = np.concatenate([hers[is_kept], his[is_given], stops + np.arange(len(likes))])
    vehicles = np.concatenate([her_vehicles[is_kept], heirs[his_vehicles[is_given]], np.arange(len(likes))])
    return rows[vehicles.argsort(kind="stable")]


def visits_in(sequence: Ints, stops: int) -> tuple[Ints, Ints]:
    """The stops in order, and their vehicles."""
    is_home = sequence >= stops
    return sequence[~is_home], is_home.cumsum()[~is_home]
