"""The route searcher's memory. A round is a ring of rows: its leg home, and then its stops in order."""

from typing import NamedTuple

import numpy as np

from tabga.model.legs import LEAF_FIELDS
from tabga.table import Array

VISIT_RECORD = np.dtype(
    [
        *((name, np.int64) for name in ("next", "previous", "vehicle")),
        ("place", np.uint64),
        ("leg", np.float64),
        *((name, np.int64) for name in ("departure", "warp_before", "latest", "warp_after")),
        *((name, np.int64) for name in ("demand", "service", "opens", "closes")),
    ]
)
"""`leg` is the distance into a row. A late vehicle is put back to the closing time, and pays for that *time warp*.

`latest` is the last arrival that adds no warp to the rest of the round.
"""
ROUND_RECORD = np.dtype(
    [
        *(
            (name, np.int64)
            for name in ("home", "size", "load", "capacity", "warp", "like", "offered_at", "near_at", "ruined_at")
        ),
        *((name, np.bool_) for name in ("is_retimed", "is_published")),
    ],
    align=True,
)
"""`like` is the first vehicle with the same depot, capacity and shift."""
REMOVAL_RECORD = np.dtype([("row", np.int64), ("after", np.int64), ("queued", np.int64)])
"""A stop that the trial took out, and the row that it came after. `queued` lists the same stops, to be put back."""
GAP_RECORD = np.dtype([("after", np.int64), ("detour", np.float64), ("estimate", np.float64)])
"""A gap that a stop might go into. Its `estimate` is the detour, overload and time warp at their prices."""
TACTIC_RECORD = np.dtype(
    [
        *((name, np.int64) for name in ("ruin", "size", "reach", "gaps", "is_one_a_round", "is_lazy")),
        *((name, np.float64) for name in ("blink", "share", "edge", "gain", "work", "trials")),
    ]
)
"""A way to make a trial. The graph chooses among the `gaps` with the best estimates, if those are several.

One with a `reach` looks only at idle vehicles, and at the rounds of that many of a stop's nearest neighbours.
A lazy tactic does not ask about a gap whose estimate is above a loss that it has found, unless it might mend a row.
"""
TALLY_RECORD = np.dtype(
    [
        *((name, np.float64) for name in ("distance", "slope", "guide", "load_price", "time_price", "step")),
        *((name, np.float64) for name in ("tie", "per_load", "per_unit")),
        *((name, np.int64) for name in ("stops", "overload", "warp", "removed", "offers", "is_timed", "first_leaf")),
        ("is_used", np.int8, len(LEAF_FIELDS)),
    ],
    align=True,
)
"""A unit of distance adds `slope` to the user's cost, as a rule, and the search charges `guide` for it besides.

A price rises by the factor `step` while there is an excess, and else falls by it. Of two feasible candidates the better
has less cost plus `tie` times distance. `is_used` says which leaves the graph needs.
"""

NEAR_STRINGS, WHOLE_ROUND, TAILS, VEHICLES = range(4)
"""The kinds of ruin."""
NO_GRAPH = -1


class Roads(NamedTuple):
    """What all searches of a route share. The `_to` matrices are turned, so that a stop's gaps read one row."""

    distance: Array
    distance_to: Array
    duration: Array
    duration_to: Array
    neighbours: Array
    """For each stop, the nearest ones, from itself on."""
    priorities: Array
    """A row for each order in which stops may be put back: the lowest first."""


class Routing(NamedTuple):
    """One search's rounds."""

    visits: Array
    rounds: Array
    removals: Array
    gaps: Array
    tactics: Array
    best: Array
    """The sequence of the best feasible rounds."""
    tally: Array
