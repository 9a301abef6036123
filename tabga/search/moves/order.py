"""Moves for an order, whose codes are its items' positions."""

from functools import partial

import numpy as np

from tabga.search.moves.kind import Kind, Move, Part, edited
from tabga.search.moves.sampler import OPTIONS, Sampler
from tabga.table import Array, Ints
from tabga.variables.space import Codes

LONGEST_SEGMENT = 8


def swap_items(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """Two items exchange their positions."""
    count = len(part.cells)
    ones = sampler.below(count, len(owners), OPTIONS)
    others = sampler.other_than(ones, count, len(owners), OPTIONS)
    ones_placed = ones * count + parents[owners[:, None], others]
    others_placed = others * count + parents[owners[:, None], ones]
    chosen = sampler.choose(ones_placed, others_placed)
    one, other = ones.take(chosen), others.take(chosen)
    return edited(parents, owners, (one, parents[owners, other]), (other, parents[owners, one]))


def new_neighbours(parents: Codes, owners: Ints, sampler: Sampler) -> tuple[Array, Array]:
    """The positions, as columns, of two items that are to become neighbours."""
    count = parents.shape[1]
    one = sampler.below(count, len(owners), 1)
    others = sampler.other_than(one, count, len(owners), OPTIONS)
    edges = np.minimum(one, others) * count + np.maximum(one, others)
    other = others.take(sampler.choose(edges))
    return parents[owners, one[:, 0]][:, None], parents[owners, other][:, None]


def reverse(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """2-opt: a segment turns round."""
    one, other = new_neighbours(parents, owners, sampler)
    low, high = np.minimum(one, other), np.maximum(one, other)
    # Of two items that are apart, one stays where it is, just outside the segment.
    low_stays = sampler.rng.random(low.shape) < 0.5
    are_apart = high > low + 1
    low = low + (low_stays & are_apart)
    high = high - (~low_stays & are_apart)
    old = parents.take(owners, axis=0)
    return np.asarray(np.where((low <= old) & (old <= high), high - old + low, old))


def insert(parents: Codes, owners: Ints, part: Part, sampler: Sampler, longest: int = 1) -> Codes:
    """Or-opt: an item, with a segment of up to `longest` on one side of it, moves next to another."""
    one, other = new_neighbours(parents, owners, sampler)
    old = parents.take(owners, axis=0)
    one_leads, lands_after = sampler.rng.random((2, len(owners), 1)) < 0.5
    extra = np.floor(longest ** sampler.rng.random(one.shape)).astype(np.int64) - (longest == 1)
    # The segment, low to high, stops short of the other item.
    least = np.where(other < one, other + 1, 0)
    most = np.where(other > one, other - 1, len(part.cells) - 1)
    low = np.maximum(one - extra * ~one_leads, least).astype(old.dtype)
    high = np.minimum(one + extra * one_leads, most).astype(old.dtype)
    is_there_already = (other + lands_after == low) | (other + lands_after == high + 1)
    lands_after ^= is_there_already
    gap, size = other + lands_after, high - low + 1
    first = np.where(gap > high, gap - size, gap)
    segment: Array = first + np.where(one_leads == lands_after, old - low, high - old)
    closed_up = old - size * (old > high)
    rest = closed_up + size * (closed_up >= first)
    return np.where((low <= old) & (old <= high), segment, rest).astype(old.dtype)


def inverse(orders: Codes) -> Codes:
    inverted = np.empty_like(orders)
    inverted[np.arange(len(orders))[:, None], orders] = np.arange(orders.shape[1])
    return inverted


def listed(move: Move) -> Move:
    """The move for an order that is read as a list of items, not as each item's position."""
    return lambda parents, owners, part, sampler: inverse(move(inverse(parents), owners, part, sampler))


SHIFTS: dict[str, Move] = {"reverse": reverse, "insert": insert, "relocate": partial(insert, longest=LONGEST_SEGMENT)}
ORDER_MOVES = Kind(
    {"swap": swap_items, **SHIFTS, **{f"list-{name}": listed(move) for name, move in SHIFTS.items()}},
    neighbours=lambda levels: len(levels) ** 2 // 2,
    fewest_cells=2,
)
