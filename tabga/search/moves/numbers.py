"""Moves for numbers: ints and reals."""

import numpy as np

from tabga.search.moves.kind import Kind, Part, edited
from tabga.search.moves.sampler import OPTIONS, Sampler
from tabga.table import Array, Floats, Ints
from tabga.variables.numbers import Range
from tabga.variables.reach import reach
from tabga.variables.space import Codes

STEP_SIZES = 8
"""A number counts as having no more neighbours than this."""
NEAR_STEPS = 0.5
"""Between generous bounds, this share of the blind steps go by the number's own size."""
WHOLE_GIFTS = 0.3
"""In a wide range, this share of the transfers leave the giver with nothing, which may save a fixed charge."""


def signed_steps(cells: Ints, codes: Array, part: Part, sampler: Sampler) -> Ints:
    """A signed step from each cell's code, of any order of magnitude that its levels allow."""
    room = part.levels.take(cells)
    normal = sampler.rng.standard_normal(len(cells))
    fewest: Floats | float = 0
    if part.reaches is not None:
        is_near = sampler.rng.random(len(cells)) < NEAR_STEPS
        fewest = np.where(is_near, np.log2(room / reach(part.reaches.take(cells), codes)), 0)
    step = normal * room * 0.5 ** (sampler.halvings(cells, fewest, np.log2(room)) + 1)
    whole: Ints = np.copysign(np.ceil(np.abs(step)), step).astype(np.int64)
    return whole


def nonzero_cells(parents: Codes, owners: Ints, sampler: Sampler) -> Ints:
    """For each child a random cell: one that is not 0, if a few tries find any."""
    cells = sampler.below(parents.shape[1], len(owners), OPTIONS)
    first = (parents[owners[:, None], cells] > 0).argmax(axis=1)
    return np.asarray(cells[np.arange(len(owners)), first])


def nudge(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """One number goes up or down."""
    cells = sampler.below(len(part.cells), len(owners))
    old, top = parents[owners, cells], part.levels.take(cells) - 1
    step = signed_steps(cells, old, part, sampler)
    is_blocked = old == np.where(step > 0, top, 0)
    return edited(parents, owners, (cells, np.clip(old + np.where(is_blocked, -step, step), 0, top)))


def transfer(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """One number gives some of itself to another."""
    giver = nonzero_cells(parents, owners, sampler)
    taker = sampler.other_than(giver, len(part.cells), len(owners))
    has, gets = parents[owners, giver], parents[owners, taker]
    most = np.minimum(has, part.levels.take(taker) - 1 - gets)
    amount = np.minimum(np.abs(signed_steps(giver, has, part, sampler)), most)
    total = gets + amount
    if isinstance(part.domain, Range) and part.domain.is_wide:
        zero = part.domain.codes(part.domain.origin)[part.domain.levels > 1][giver]
        amount = np.where(sampler.rng.random(len(owners)) < WHOLE_GIFTS, has - zero, amount)
        total = topped_up(part.domain, (giver, taker), np.array([has, gets]), amount)
    return edited(parents, owners, (giver, has - amount), (taker, total))


def topped_up(domain: Range, cells: tuple[Ints, Ints], codes: Ints, amount: Ints) -> Ints:
    """The takers' new codes in a wide range. Its codes are logarithms, so it is the values that must add up."""
    own = np.flatnonzero(domain.levels > 1)[np.array(cells)]
    left, step = domain.left[own], (domain.right - domain.left)[own] / domain.top
    points, curve = left + codes * step, domain.curve
    total = curve.function(points).sum(axis=0) - curve.function(points[0] - amount * step[0])
    return np.asarray(np.clip(np.rint((curve.inverse(total) - left[1]) / step[1]), 0, domain.top), np.int64)


def swap_numbers(parents: Codes, owners: Ints, part: Part, sampler: Sampler) -> Codes:
    """Two cells exchange their codes."""
    count, top = len(part.cells), part.levels - 1
    one = nonzero_cells(parents, owners, sampler)
    others = sampler.other_than(one[:, None], count, len(owners), OPTIONS)
    other = others.take(sampler.choose(one[:, None] * count + others))
    to_one = np.minimum(parents[owners, other], top[one])
    to_other = np.minimum(parents[owners, one], top[other])
    return edited(parents, owners, (one, to_one), (other, to_other))


NUMBER_MOVES = Kind(
    {"nudge": nudge, "transfer": transfer, "swap": swap_numbers},
    neighbours=lambda levels: int(np.minimum(levels - 1, STEP_SIZES).sum()),
    is_numeric=True,
    is_cellwise=True,
)
