"""Moves for a route: single trials of its own searcher, by distance, and those of an order, which know no distance."""

from functools import partial

import numpy as np

from tabga.search.moves.kind import Kind, Part
from tabga.search.moves.order import ORDER_MOVES
from tabga.search.moves.sampler import Sampler
from tabga.table import Ints
from tabga.variables.route.rounds import Rounds
from tabga.variables.row_keys import RowKeys
from tabga.variables.space import Codes

TRIALS = ("rebuild", "shake", "swap-tails", "swap-vehicles")


def make_trials(parents: Codes, owners: Ints, part: Part, sampler: Sampler, name: str) -> Codes:
    from tabga.model.routing.moving import after_trials  # It brings in numba.

    domain = part.domain
    assert isinstance(domain, Rounds)
    if name == "swap-vehicles" and are_interchangeable(domain.fleet.vehicles):
        return parents[owners]  # It would pay for one plan under many names, and fill a front with it.
    sequences = after_trials(domain.fleet, domain.sequences(parents)[owners], name, int(sampler.rng.integers(2**62)))
    return np.asarray(domain.codes_of(sequences), parents.dtype)


def are_interchangeable(vehicles: RowKeys) -> bool:
    return all(column.n_unique() == 1 for column in vehicles.table.frame if column.name != vehicles.name)


ROUTE_MOVES = Kind(
    {
        **{name: ORDER_MOVES.moves[name] for name in ("swap", "insert")},
        **{name: partial(make_trials, name=name) for name in TRIALS},
    },
    ORDER_MOVES.neighbours,
    fewest_cells=2,
)
