"""Winston's rank and rank-space methods: survival by quality, and by distance from those already picked."""

import numpy as np
import polars as pl

from tabga.search.engine.algorithm import Context
from tabga.search.rules.frames import frame_of, rows_at, rows_where
from tabga.search.rules.runner import MERIT, frame_for, wheel_rule
from tabga.table import Array, Floats, Ints, Table, places, starts
from tabga.variables.space import Space

CROWDING_DIGITS = 12
"""Crowdings that agree to this many digits are equal."""
WHEEL_PLACES = 64
"""More places than the rank wheel has room for: each slice is a third of the one before, and a spin has 53 bits."""


def by_quality(candidates: pl.DataFrame) -> pl.DataFrame:
    """Each run's candidates, best first. Equals are ordered at random."""
    keys, descending = ("run_id", "violation", "score", "random"), (False, False, True, False)
    return candidates.sort(keys, descending=descending, multithreaded=False)


def by_rank_sum(best_first: pl.DataFrame) -> pl.DataFrame:
    """Each run's candidates by the sum of their ranks by quality and by diversity. The more diverse wins a tie.

    The ranks run on from one run to the next, which adds the same to every sum of a run.
    """
    ranked = best_first.with_row_index("quality").sort("run_id", "crowding", "quality", multithreaded=False)
    ranked = ranked.with_row_index("diversity")
    rank_sum = (ranked["quality"] + ranked["diversity"]).alias("rank_sum")
    return ranked.hstack([rank_sum]).sort("rank_sum", "diversity", multithreaded=False)


def spun(ordered: pl.DataFrame, wheel: pl.DataFrame, points: Floats) -> pl.DataFrame:
    """One row a run: the candidate in whose slice its point lies. The last candidate takes the rest of the wheel."""
    runs = ordered["run_id"].to_numpy()
    place = places(runs)
    slices = rows_at(wheel, np.minimum(place, wheel.height - 1))
    is_first = place == 0
    point = pl.Series(points.take(is_first.cumsum() - 1))
    is_last = pl.Series(np.concatenate((is_first[1:], [True])))
    return rows_where(ordered, (slices["start"] <= point) & ((point < slices["cdf"]) | is_last))


def rank_wheel(context: Context) -> pl.DataFrame:
    """The slices of `sql/wheels/rank.sql`. They are the same whoever holds the places, so they are worked out once."""
    zeros = np.zeros(WHEEL_PLACES)
    holders = Table(group=zeros, score=zeros, violation=zeros)
    rule = wheel_rule(context, "rank", "select (running - slice) / total as start, cdf from wheel order by rank")
    return pl.DataFrame(rule(population=frame_for(holders, rule.columns, context)))


class RankSurvival:
    """The best survives, and the rest are drawn on the rank wheel, which is dealt afresh to those that are left.

    With `diversity` they are placed by the rank-space method, and without it by quality alone.
    """

    def __init__(self, context: Context, diversity: bool) -> None:
        self.context, self.diversity, self.wheel = context, diversity, rank_wheel(context)

    def __call__(self, candidates: Table, count: int) -> Ints:
        """The rows of up to `count` survivors a group, best first."""
        groups = candidates["group"]
        ranked = by_quality(frame_for(candidates, (*MERIT, "random"), self.context))
        ranked = frame_of([ranked["run_id"], ranked["slot"]])
        slots = ranked["slot"].to_numpy()
        crowding = Crowding(self.context.space, candidates) if self.diversity else None
        survives, latest = np.zeros(candidates.height, bool), slots[starts(groups)]
        survives[latest] = True
        for _ in range(count - 1):
            left = rows_where(ranked, pl.Series(~survives[slots]))
            if not left.height:
                break
            runs = left["run_id"].to_numpy()
            points = self.context.rng(runs[starts(runs)]).uniform(1)[:, 0]
            if crowding:
                crowding.add(latest)
                left = by_rank_sum(left.hstack([crowding.of(left["slot"])]))
            latest = spun(left, self.wheel, points)["slot"].to_numpy()
            survives[latest] = True
        rows: Ints = slots[survives[slots]].astype(np.int64)
        return rows


class Crowding:
    """Each candidate's sum of 1 / d² over the survivors of its group so far."""

    def __init__(self, space: Space, candidates: Table) -> None:
        self.space, self.groups, self.codes = space, candidates["group"], space.codes(candidates["genome"])
        self.sums = np.zeros(candidates.height)

    @np.errstate(divide="ignore")
    def add(self, survivors: Array) -> None:
        """Count one more survivor for each group. A group that has none left to pick from may be missing."""
        latest = survivors.take(np.searchsorted(self.groups[survivors], self.groups), mode="clip")
        self.sums += 1 / squared_distances(self.space, self.codes, self.codes[latest])

    def of(self, slots: pl.Series) -> pl.Series:
        return pl.Series("crowding", self.sums[slots.to_numpy()]).round_sig_figs(CROWDING_DIGITS)


def squared_distances(space: Space, codes: Array, others: Array) -> Floats:
    """Between gene vectors, counted in steps. Two different choices are 1 apart, as two different bits are."""
    gaps = (codes - others).astype(float)
    for block, columns in zip(space.blocks, space.columns, strict=True):
        if block.domain.kind == "labels":
            gaps[:, columns] = gaps[:, columns] != 0
        elif block.domain.continuous:
            gaps[:, columns] /= block.domain.levels
    distances: Floats = np.einsum("ij,ij->i", gaps, gaps)
    return distances
