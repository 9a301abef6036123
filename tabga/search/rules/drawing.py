"""Kookie's draws without replacement, from members that a wheel of `sql/wheels/` has weighed.

Each member waits an exponential time at the rate of its weight. Taking members in order of their waits is the same as
spinning the wheel again and again, each time without those that were picked.
"""

import numpy as np
import polars as pl

from tabga.search.rules.frames import in_order
from tabga.search.rules.rank_space import by_quality
from tabga.table import places


def by_wait(wheels: pl.Series, members: pl.DataFrame, weights: pl.Series) -> pl.DataFrame:
    """The members of each wheel in the order of their draws. Those of no weight come last, at random."""
    exponential = members["exponential"]
    return in_order(wheels, (exponential / weights).alias("wait"), exponential, members["slot"])


def leading(ordered: pl.DataFrame, count: int) -> pl.Series:
    """The slots of the first rows for each value of the first column."""
    return ordered["slot"].filter(pl.Series(places(ordered.to_series().to_numpy()) < count))


def mates(prospects: pl.DataFrame) -> pl.DataFrame:
    """One row a suitor, given one for each suitor and other survivor: the mate that it draws."""
    return leading(by_wait(prospects["suitor"], prospects, prospects["weight"]), 1).to_frame()


def survival(candidates: pl.DataFrame, count: int) -> pl.DataFrame:
    """One row a survivor: each run's best candidate, and then those that it draws."""
    best = leading(by_quality(candidates), 1)
    weights = candidates["weight"].clone().scatter(best, np.inf)
    return leading(by_wait(candidates["run_id"], candidates, weights), count).to_frame()
