"""Moves for a schedule: the operators of its own searcher, which here know nothing of the user's measures."""

from functools import lru_cache, partial

import numpy as np

from tabga.cancelling import NEVER_HALTED
from tabga.model.climbing.layout import first_state
from tabga.model.scheduling.shop import Shop
from tabga.search.moves.kind import Kind, Move, Part
from tabga.search.moves.numbers import nudge
from tabga.search.moves.sampler import OPTIONS, Sampler
from tabga.table import Ints
from tabga.variables import Domain
from tabga.variables.schedule.timetable import Timetable
from tabga.variables.space import Codes

MOVES_A_TASK = 4
"""About how many different moves there are."""
LONGEST_SHIFT = 30
"""In mean durations."""
TABU_WORK = 40_000


@lru_cache(maxsize=8)
def shop_of(domain: Domain | None) -> Shop:
    assert isinstance(domain, Timetable)
    return Shop(domain.tasks)


def listed_move(parents: Codes, owners: Ints, part: Part, sampler: Sampler, direction: int) -> Ints:
    """A task goes earlier, along its critical path, or later. With no direction, two tasks change their order."""
    from tabga.model.scheduling.list_moves import floor_for, listing_for, move_each  # It brings in numba.

    shop, starts = shop_of(part.domain), parents[owners].astype(np.int64)
    options = sampler.below(shop.count, len(owners), OPTIONS)
    tasks = options.take(sampler.choose(options))
    ticks = direction * (LONGEST_SHIFT * shop.tasks.durations.mean() + 2) ** sampler.rng.random(len(owners))
    state = first_state(int(sampler.rng.integers(2**62)))
    move_each(floor_for(shop, shop.project), listing_for(shop), starts, tasks, ticks.astype(np.int64), state)
    return starts


def compacted(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Ints:
    """Any move, and then a short search for an early finish."""
    shop, starts = shop_of(part.domain), listed_move(parents, owners, part, sampler, 0)
    if not shop.is_job_shop:
        return shop.improved(starts)
    from tabga.model.scheduling.tabu_search import sequences_for, tabu_search  # It brings in numba.

    sequences, state = sequences_for(shop.tasks), first_state(int(sampler.rng.integers(2**62)))
    for row in starts:
        tabu_search(shop.project, shop.mirror, sequences, row, TABU_WORK, state, NEVER_HALTED)
    return starts


def within_levels(move: Move) -> Move:
    return lambda parents, owners, part, sampler: np.minimum(
        move(parents, owners, part, sampler), part.levels - 1
    ).astype(parents.dtype)


OWN_MOVES: dict[str, Move] = {
    "hasten": partial(listed_move, direction=-1),
    "delay": partial(listed_move, direction=1),
    "overtake": partial(listed_move, direction=0),
    "compact": compacted,
}
SCHEDULE_MOVES = Kind(
    {"nudge": nudge, **{name: within_levels(move) for name, move in OWN_MOVES.items()}},
    neighbours=lambda levels: MOVES_A_TASK * len(levels),
)
