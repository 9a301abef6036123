"""What other candidates show of the answer's rows. A row is *limiting* if it stands in the way of a gain.

`slacks` have a row for each candidate and a column for each constraint row, and are below 0 only where that is broken.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tabga.database import script
from tabga.history.reader import History
from tabga.scoring.readings import verdict
from tabga.scoring.sizes import nearness
from tabga.table import Floats, Mask, Table

Records: TypeAlias = list[dict[str, Any]]

MOST_SAMPLED, SAMPLED_VALUES, LATEST = 200, 100_000, 100_000
"""Of each kind of a run's evaluations: how many are read, with how many rows in all, and from how many of its last."""
SIZING_SAMPLES = 9
GAIN_ROUNDING = 1e-13


def row_sizes(slacks: Floats) -> Floats:
    """How far from its bound each row usually is; 1 if it never leaves it."""
    is_away = np.isfinite(slacks) & (slacks != 0)
    distances, counts = np.sort(np.where(is_away, np.abs(slacks), np.inf), axis=0), is_away.sum(axis=0)
    return np.where(counts, distances[counts // 2, np.arange(len(counts))], 1.0)


def gains_over(score: float, scores: Floats) -> Floats:
    """0 where the difference is only rounding."""
    return np.where(np.abs(scores - score) > GAIN_ROUNDING * abs(score), scores - score, 0)


def evidence(slacks: Floats, sizes: Floats, gains: Floats) -> Table:
    """For each row: whether it `has_room`, as a count that must be 0 has not; and whether it alone `blocks` a gain."""
    is_broken: Mask = slacks < 0
    is_telling = (gains > 0) & (is_broken.sum(axis=1) == 1)
    has_room = np.any(slacks > nearness(sizes), axis=0)
    return Table(has_room=np.asarray(has_room), blocks=np.asarray(is_broken[is_telling].any(axis=0)), row_size=sizes)


def findings_of(rows: Table, is_cleared: Mask | bool = False) -> pl.DataFrame:
    """Each row's `row_size`, and `limiting`, which is null if that is open. A cleared row was in no gain's way."""
    is_settled = pl.Series(~rows["has_room"] | rows["blocks"] | is_cleared)
    return rows.frame().select("row_size", limiting=pl.when(is_settled).then(pl.col("has_room") & pl.col("blocks")))


@np.errstate(invalid="ignore")
def stored_evidence(history: History, run: Mapping[str, Any], height: int) -> dict[str, Records]:
    """The findings of a run's own evaluations, for a function's every row, and for any other constraint as a whole.

    `height` is the number of the answer's rows.
    """
    description, count = run["description"], min(MOST_SAMPLED, SAMPLED_VALUES // (height + 1) + SIZING_SAMPLES)
    names = [name for name, written in description["constraints"].items() if "penalty" not in written]
    if not names or run["violation"] != 0:
        return {}
    best = run["best"] * run["sign"]
    given = {"run": run["run_id"], "n": count, "sign": run["sign"], "best": best}
    given |= {"evaluations": run["evaluations"], "latest": LATEST}
    sample = pl.DataFrame(history.connection.sql(script("history/evidence"), params=given))
    if sample.is_empty():
        return {}
    gains = gains_over(best, sample["fitness"].to_numpy() * run["sign"])
    if len(description["objectives"]) > 1 or run["samples"] is not None:
        gains[:] = 0
    parts = [stored_slacks(sample, description, name) for name in names]
    slacks = np.hstack(parts)
    slacks = np.where((sample["violation"].to_numpy() == 0)[:, None], np.maximum(slacks, 0), slacks)
    found = iter(findings_of(evidence(slacks, row_sizes(slacks[:SIZING_SAMPLES]), gains)).to_dicts())
    return {name: [next(found) for _ in part.T] for name, part in zip(names, parts, strict=True)}


def stored_slacks(sample: pl.DataFrame, description: Mapping[str, Any], name: str) -> Floats:
    """Only the tightest row's, unless a function gave the same number of rows each time."""
    vectors = sample["constraint_rows"].list.get(list(description["constraints"]).index(name))
    widths = vectors.list.len().unique().to_list()
    if len(widths) > 1 or not widths[0]:
        return sample["measures"].list.get(description["measures"].index([name, "slack"])).to_numpy()[:, None]
    low, high = (np.array(description["constraints"][name][side], float) for side in ("min", "max"))
    bounds = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    found = verdict(vectors.list.to_array(widths[0]).to_numpy(), *bounds, description["tolerances"][name])
    return np.where(found.violation > 0, found.slack, np.maximum(found.slack, 0))
