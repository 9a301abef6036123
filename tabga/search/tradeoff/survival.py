"""Who lives on in a trade-off: whole fronts while they fit, and then the least crowded of the next one."""

import moocore
import numpy as np

from tabga.table import Array, Floats, Ints, Table

BEHIND = 0.2
"""How much it counts towards a distance to be behind in an objective. A little keeps the front's long flat tails."""
STRAGGLER_PARTS = 20
"""An objective's spread leaves out the worst of this many parts of the points."""
VAST = 1e150
"""Scores are cut off here: an infeasible candidate may lack its objectives, and a user's own penalty may be vast."""
FAR = 1e3
"""Scaled scores are cut off here."""
LAST_FEW = 8
"""A round of thinning looks at half of the excess, and this many more."""


def fronts(points: Table) -> Ints:
    """Each row's rank: the feasible by non-dominated sorting, and after them the others by their violation."""
    feasible = points["violation"] == 0
    ranks = points.height + np.sort(points["violation"]).searchsorted(points["violation"])
    if feasible.any():
        ranks[feasible] = moocore.pareto_rank(-points["objectives"][feasible])
    return ranks


def scaled(scores: Floats, like: Floats) -> Array:
    """Scores in units of each objective's spread among `like`, whose best is 0. Stragglers do not stretch the unit."""
    ordered = np.sort(np.clip(like, -VAST, VAST), axis=0)
    best = ordered[-1]
    span = best - ordered[len(like) // STRAGGLER_PARTS]
    units = np.maximum(np.where(span > 0, span, best - ordered[0]), 1 / VAST)
    near: Array = np.clip((np.clip(scores, -VAST, VAST) - best) / units, -FAR, FAR).astype(np.float32)
    return near


def leads(ones: Array, others: Array, behind: float = BEHIND) -> Array:
    """The squared distance from each row to each of the others, counted mostly where the row is ahead.

    This is the shift-based density of Li, Yang and Liu: a point that lags is crowded, however far away it lies.
    """
    total = np.zeros((len(ones), len(others)), np.float32)
    for one, other in zip(ones.T, others.T.copy(), strict=True):
        gaps = one[:, None] - other
        total += np.maximum(gaps, -behind * gaps) ** 2
    return total


def rivalry(scores: Array) -> Array:
    distances = leads(scores, scores)
    np.fill_diagonal(distances, np.inf)
    return distances


def survivors(points: Table, count: int) -> Ints:
    """The rows that live on, in order."""
    if points.height <= count:
        return np.arange(points.height)
    ranks = fronts(points)
    last = np.partition(ranks, count)[count]
    safe, rivals = np.flatnonzero(ranks < last), np.flatnonzero(ranks == last)
    if room := count - len(safe):
        scores = points["objectives"][rivals]
        safe = np.concatenate([safe, rivals[thinned(scaled(scores, scores), room)]])
    return np.sort(safe)


def thinned(scores: Array, count: int) -> Ints:
    """That many rows of a front, its ends among them. The most crowded go a few at a time, making room for the rest.

    Of equals the later row stays, so that a population drifts over a plateau.
    """
    size = len(scores)
    # Many copies of one point would go one at a time below.
    order = np.lexsort(scores.T)
    copies = np.sort(order[:-1][(scores[order[:-1]] == scores[order[1:]]).all(axis=1)])
    alive, ends = np.ones(size, bool), np.zeros(size, bool)
    alive[copies[: size - count]] = False
    ends[size - 1 - scores[::-1].argmax(axis=0)] = True
    distances = rivalry(scores)
    distances[:, ~alive] = np.inf
    while (excess := len(rows := alive.nonzero()[0]) - count) > 0:
        rival = distances.argmin(axis=1)
        crowded_first = rows[np.lexsort((distances[rows, rival[rows]], ends[rows]))]
        queue = crowded_first[: min(excess, excess // 2 + LAST_FEW)]
        turn = np.full(size, size)
        turn[queue] = np.arange(len(queue))
        # A row waits if its closest rival may go before it, since it then has more room than it seems to.
        going = queue[turn[rival[queue]] > turn[queue]]
        alive[going], distances[:, going] = False, np.inf
    return rows
