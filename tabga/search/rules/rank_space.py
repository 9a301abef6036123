"""Winston's rank-space method: survival by quality and by distance from those already picked."""

import numpy as np
import polars as pl

from tabga.search.engine.algorithm import Context
from tabga.table import Array, Floats, Ints, Table, starts
from tabga.variables.choice import Options
from tabga.variables.space import Space


def place(*keys: pl.Expr | str) -> pl.Expr:
    """Each row's rank, from 0, within its group."""
    return pl.int_range(pl.len()).over("group", order_by=keys)


def ordering(candidates: pl.DataFrame) -> pl.DataFrame:
    """Adds `diversity` and `place`: ranks from 0 by crowding, and by the sum of that and the rank by `quality`."""
    return (
        candidates.lazy()
        .with_columns(diversity=place(pl.col("crowding").round_sig_figs(12), "quality"), merit=place("quality"))
        .with_columns(place=place(pl.col("merit") + pl.col("diversity"), "diversity"))
        .collect(engine="in-memory")
    )


def rank_draw(random: Floats, sizes: Ints) -> Ints:
    """A place from 0 by the rank method: each takes 2/3 of what is left, and the last takes the rest."""
    endless: Ints = (np.log1p(-random) / np.log(1 / 3)).astype(np.int64)
    return np.minimum(endless, sizes - 1)


def squared_distances(space: Space, codes: Array, others: Array) -> Floats:
    """Between gene vectors, counted in steps. Two different choices are 1 apart, as two different bits are."""
    gaps = (codes - others).astype(float)
    for block, columns in zip(space.blocks, space.columns, strict=True):
        if isinstance(block.domain, Options):
            gaps[:, columns] = gaps[:, columns] != 0
        elif block.domain.continuous:
            gaps[:, columns] /= block.domain.levels
    distances: Floats = np.einsum("ij,ij->i", gaps, gaps)
    return distances


def shuffled_best_first(candidates: Table, context: Context) -> Ints:
    random = context.rng(candidates["group"]).uniform(1)[:, 0]
    return np.lexsort((random, -candidates["score"], candidates["violation"], candidates["group"]))


def rank_space(candidates: Table, count: int, context: Context, diversity: bool = True) -> Ints:
    """The rows of up to `count` survivors a group: the best, then draws without replacement.

    Without `diversity` this is the plain rank method.
    """
    rows = shuffled_best_first(candidates, context)
    left = Table(group=candidates["group"][rows], quality=np.arange(len(rows)), crowding=np.zeros(len(rows)))
    codes = context.space.codes(candidates["genome"][rows])
    picks, survivors = starts(left["group"]), []
    while True:
        survivors.append(left["quality"][picks])
        if diversity:
            latest = survivors[-1][np.searchsorted(left["group"][picks], left["group"])]
            with np.errstate(divide="ignore"):
                left["crowding"] += 1 / squared_distances(context.space, codes[left["quality"]], codes[latest])
        left = left.take(np.delete(np.arange(left.height), picks))
        if len(survivors) == count or not left.height:
            picked: Ints = rows[np.sort(np.concatenate(survivors))]
            return picked
        first = starts(left["group"])
        sizes = np.diff(first, append=left.height)
        drawn = rank_draw(context.rng(left["group"][first]).uniform(1)[:, 0], sizes)
        picks = first + drawn
        if diversity:
            picks = (ordering(left.frame())["place"].to_numpy() == drawn.repeat(sizes)).nonzero()[0]
