"""Every candidate of a small space, by number, so that a search which has run dry can visit those that are left."""

import math

import numpy as np

from tabga.search.moves.parts import Codes, narrow
from tabga.table import Ints
from tabga.variables import Domain
from tabga.variables.flags import Flags
from tabga.variables.order import Positions
from tabga.variables.share import Shares
from tabga.variables.space import Space


def is_countable(space: Space) -> bool:
    return space.magnitude < 7 and not any(isinstance(block.domain, Shares) for block in space.blocks)


def numbered(space: Space, numbers: Ints) -> Codes:
    """The candidates with these numbers, which wrap round."""
    blocks = []
    for block in space.blocks:
        numbers, own = np.divmod(numbers, round(10**block.domain.magnitude))
        blocks.append(narrow(space, spelled(block.domain, own)))
    return np.concatenate(blocks, axis=1)


def spelled(domain: Domain, numbers: Ints) -> Codes:
    size = len(domain.levels)
    if isinstance(domain, Flags) and domain.coupled:
        return subsets(size, domain.fewest, domain.most, numbers)
    is_order = isinstance(domain, Positions)
    bases = np.arange(1, size + 1) if is_order else domain.levels
    digits: Ints = numbers[:, None] // (bases.cumprod() // bases) % bases
    for cell in range(size * is_order):
        digits[:, :cell] += digits[:, :cell] >= digits[:, cell, None]
    return digits


def subsets(size: int, fewest: int, most: int, numbers: Ints) -> Codes:
    """The combinatorial number system, for each count in turn."""
    if fewest + most > size:
        return 1 - subsets(size, size - most, size - fewest, numbers)
    edges = np.cumsum([0, *(math.comb(size, count) for count in range(fewest, most + 1))])
    counts = edges.searchsorted(numbers, "right") - 1
    numbers, flags = numbers - edges[counts], np.zeros((len(numbers), size), np.int8)
    for count in range(most, 0, -1):
        rows = np.flatnonzero(counts + fewest >= count)
        ways = np.array([math.comb(cell, count) for cell in range(size)])
        cells = ways.searchsorted(numbers[rows], "right") - 1
        flags[rows, cells] = 1
        numbers[rows] -= ways[cells]
    return flags
