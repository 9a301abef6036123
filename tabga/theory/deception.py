"""The minimal deceptive problem: two loci, an infinite population, and no mutation."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tabga.checks import check_range
from tabga.errors import TabgaError
from tabga.table import Floats
from tabga.theory import HUGE

STRINGS = ("00", "01", "10", "11")
SUM_TOLERANCE = 1e-12
MAX_STEPS = 1_000_000
TAKEOVER = 0.99
LONGEST_TRAJECTORY = 10_000
"""The generations after which a trajectory ends although no string has taken over."""


def deception_type(fitness: Sequence[float]) -> str:
    """Type I or II if 11 is the best but a 0 looks better on average at one locus; otherwise none."""
    f00, f01, f10, f11 = fitness
    lure, other = max(f01, f10), min(f01, f10)
    if f11 <= max(f00, lure) or f00 + lure <= (other + f11) * (1 + SUM_TOLERANCE):
        return "none"
    return "I" if lure > f00 else "II"


def next_shares(shares: Floats, fitness: Floats, cut: float) -> Floats:
    """Selection, and then a cut between the loci, which turns 00 x 11 into 01 and 10, and those into 00 and 11."""
    selected = shares * fitness / (shares @ fitness)
    s00, s01, s10, s11 = selected
    following: Floats = selected + cut * (s00 * s11 - s01 * s10) * np.array([-1, 1, 1, -1])
    return following


def shares_by_generation(
    fitness: Sequence[float], start: Sequence[float] = (1, 1, 1, 1), cut: float = 1, generations: int | None = None
) -> pl.DataFrame:
    """One row a generation; by default, until one string has taken over. `cut` is the chance of parting the loci."""
    check_range(0, HUGE, fitness=fitness, start=start)
    check_range(0, 1, cut=cut)
    check_range(0, MAX_STEPS, generations=generations)
    values = np.array(fitness, float)
    if not values @ start > 0:
        raise TabgaError("No string in the start has any fitness, so none can be selected. Give one a fitness above 0.")
    rows = [np.array(start) / sum(start)]
    for _ in range(LONGEST_TRAJECTORY if generations is None else generations):
        rows.append(next_shares(rows[-1], values, cut))
        # A string that starts above the line may still be on its way out.
        if generations is None and ((rows[-1] > TAKEOVER) & (rows[-1] >= rows[-2])).any():
            break
    shares = np.array(rows)
    return pl.DataFrame(
        {
            "type": deception_type(fitness),
            "generation": np.arange(len(rows)),
            **{f"p{string}": column for string, column in zip(STRINGS, shares.T, strict=True)},
            "mean_fitness": shares @ values,
            "growth_bound": values[-1] / (shares @ values) * (1 - cut),
        }
    )
