"""The two-armed bandit: try each arm n times, then stay with the one that looked better."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import ndtr

from tabga.checks import check_range
from tabga.errors import TabgaError
from tabga.theory import HUGE, TINY

MAX_PULLS = 10_000_000


def losses(means: Sequence[float], deviations: Sequence[float], pulls: int) -> pl.DataFrame:
    """One row for each n. `q` is the chance of staying with the wrong arm; the estimates use the normal tail's."""
    check_range(-HUGE, HUGE, means=means)
    check_range(0, HUGE, deviations=deviations)
    check_range(3, MAX_PULLS, pulls=pulls)
    gap, spread = abs(means[0] - means[1]), math.hypot(*deviations)
    if min(gap, spread) < TINY:
        raise TabgaError("There is nothing to learn. Give the arms different means, and one a deviation above 0.")
    trials = np.arange(1, (pulls + 1) // 2)
    x = gap * np.sqrt(trials) / spread
    frame = pl.DataFrame({"pulls": pulls, "trials": trials, "x": x, "q": ndtr(-x)})
    estimate = (-(pl.col("x") ** 2) / 2).exp() / (pl.col("x") * math.sqrt(2 * math.pi))

    def loss(q: pl.Expr) -> pl.Expr:
        return gap * ((pulls - pl.col("trials")) * q + pl.col("trials") * (1 - q))

    frame = frame.with_columns(loss=loss(pl.col("q")), q_estimate=estimate, loss_estimate=loss(estimate))
    return frame.with_columns(
        is_best=pl.col("trials") == pl.col("loss").arg_min() + 1,
        is_best_estimate=pl.col("trials") == pl.col("loss_estimate").arg_min() + 1,
    )


def allocations(curve: pl.DataFrame, trials: Sequence[int] = ()) -> pl.DataFrame:
    """The best rows of `losses`, exact and estimated, and those for some other numbers of trials."""
    check_range(1, curve.height, trials=trials)
    return curve.filter(pl.col("is_best") | pl.col("is_best_estimate") | pl.col("trials").is_in(list(trials)))
