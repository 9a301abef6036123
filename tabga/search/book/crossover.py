"""Crossover. Each kind is a choice of mask: the loci that a pair exchanges."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from tabga.search.engine.rng import Draws
from tabga.table import Ints
from tabga.variables.genomes import Genomes, words
from tabga.variables.space import Space

ONES = np.uint64(2**64 - 1)


class Layout(NamedTuple):
    bits: int
    middle: int
    """The locus at which the second half of the genes starts."""

    @classmethod
    def of(cls, space: Space) -> "Layout":
        widths = np.concatenate([np.full(block.fields.count, block.fields.width) for block in space.blocks])
        return cls(space.bits, int(widths[: len(widths) // 2].sum()))


Crossover: TypeAlias = Callable[[Layout, Draws], Genomes]


def exchange(own: Genomes, mates: Genomes, mask: Genomes) -> Genomes:
    """Each genome, with the masked bits of its mate."""
    return own ^ ((own ^ mates) & mask)


def tails(cuts: Ints, bits: int) -> Genomes:
    """Masks of the loci from each cut to the end."""
    masks, steps = tail_words(words(bits))
    return masks.take(cuts[:, None] + steps, mode="clip")


@cache
def tail_words(count: int) -> tuple[Genomes, Ints]:
    return ONES >> np.arange(65, dtype=np.uint64), -64 * np.arange(count)


def arcs(first: Ints, lengths: Ints, bits: int) -> Genomes:
    """Masks of arcs of the ring."""
    wraps, ends = np.divmod(first + lengths, bits)
    return tails(first, bits) ^ tails(ends, bits) ^ (-wraps).view(np.uint64)[:, None]


def one_point(layout: Layout, draws: Draws) -> Genomes:
    return tails(1 + draws.below(layout.bits - 1), layout.bits)


def two_point(layout: Layout, draws: Draws) -> Genomes:
    """The book's annular crossover."""
    first, lengths = (draws.uniform(2) * (layout.bits, layout.bits - 1)).astype(np.int64).T
    return arcs(first, lengths + 1, layout.bits)


def uniform(layout: Layout, draws: Draws) -> Genomes:
    return draws.words(words(layout.bits))


def middle(layout: Layout, draws: Draws) -> Genomes:
    return tails(np.full(draws.rows, layout.middle), layout.bits)


def none(layout: Layout, draws: Draws) -> Genomes:
    return np.zeros((draws.rows, words(layout.bits)), np.uint64)


CROSSOVERS: dict[str, Crossover] = {
    "one-point": one_point,
    "two-point": two_point,
    "uniform": uniform,
    "middle": middle,
    "none": none,
}
