"""How near 0 is near enough: a tiny share of the values that the row has, so that its units do not matter."""

from collections.abc import Sequence

import numpy as np

from tabga.problem.constraints import ROUNDING
from tabga.scoring.readings import Verdict
from tabga.table import Floats, Ints, Table, places
from tabga.variables.genomes import Genomes
from tabga.variables.space import Space

ROW_PRECISION = 1e-13
"""A row may miss 0 by this share of its largest value, unless the variables themselves are coarser."""
MOST_LEEWAY = 1e-6
"""A steep row has huge values far from its bound, which say nothing of its rounding there."""
VAST_RANGE = 1e4
"""So has any row, if a variable's range is this many times a sensible one."""
REFERENCES = 9


class Leeway:
    def __init__(self, space: Space) -> None:
        grids = [block.domain.levels.max(initial=1) for block in space.blocks if block.domain.continuous]
        self.precision = float(np.clip(1 / min(grids, default=np.inf), ROW_PRECISION, ROUNDING))
        is_vast = any(block.domain.is_wide for block in space.blocks)
        is_vast |= bool((space.reaches["levels"] > VAST_RANGE * space.reaches["least"]).any())
        self.most = ROUNDING if is_vast else MOST_LEEWAY

    def of(self, largest: Floats) -> Floats:
        return np.minimum(self.precision * largest, self.most)


def nearness(sizes: Floats) -> Floats:
    """How near to a bound of 0 a row is at it, given how far from it the row usually is."""
    return np.minimum(ROUNDING * sizes, MOST_LEEWAY)


def reference_genomes(space: Space) -> Genomes:
    """Candidates that depend on the problem alone."""
    rng = np.random.default_rng(0)
    return space.sample(lambda cells: rng.random((REFERENCES, cells)), by_magnitude=True)


def unsized_rows(rows: Sequence[tuple[Ints, Verdict, float]], count: int) -> Table:
    """What a run needs to size the rows of some calls, each given as its rows' owners, its verdict and its tolerance.

    The constraints' columns alternate, so a row keeps its column whatever the lengths of their vectors.
    """
    width = max(int(places(owners).max(initial=0)) + 1 for owners, _, _ in rows)
    shortfalls, magnitudes = np.zeros((2, count, width, len(rows)))
    others = np.zeros(count)
    for index, (owners, found, tolerance) in enumerate(rows):
        is_zero, cells = (found.bound == 0) & np.isfinite(found.slack), (owners, places(owners), index)
        shortfalls[cells] = np.where(is_zero, found.violation, 0)
        magnitudes[cells] = np.where(is_zero & (tolerance == ROUNDING), np.abs(found.slack), 0)
        others += np.bincount(owners, np.where(is_zero, 0, found.violation), count)
    shape = count, width * len(rows)
    return Table(shortfalls=shortfalls.reshape(shape), magnitudes=magnitudes.reshape(shape), other_violation=others)
