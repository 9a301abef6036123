"""Repeated runs side by side: grouped by problem version and settings, and tested against one another."""

import hashlib
import json
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from tabga.database import script
from tabga.errors import TabgaError, unknown
from tabga.history.reader import History, reading
from tabga.search.engine.settings import Settings
from tabga.search.presets import ALGORITHMS, foreign
from tabga.table import Floats

LEVEL = 0.05
MAX_GROUPS = 300
"""The most groups of repeated runs to test against one another."""
SPEEDS = ("evaluations", "generations")
SAME_DIGITS = 12
"""Sums that differ only beyond this many digits are the same answer."""
EXACT_RUNS, EXACT_PAIRS = 8, 10_000
"""The rank test is exact if one group has at most this many runs, and the two make at most this many pairs."""
CONTEST = ("problem", "target")
"""Runs are only ranked against runs that share these: another target stops a run at another point."""
PAIR_COLUMNS = {"better": pl.Int64, "worse": pl.Int64, "superiority": pl.Float64, "p_value": pl.Float64}


class Comparison(NamedTuple):
    groups: pl.DataFrame
    """One row a group, best first within its problem and target."""
    pairs: pl.DataFrame
    """One row a test. `superiority` is the chance that a run of the better group beats one of the worse."""
    notes: list[str]


def compare(db: str | Path, by: str = "evaluations") -> Comparison:
    """Set a file's repeated runs side by side. `by` is what a solved run is timed in: evaluations or generations."""
    if by not in SPEEDS:
        raise unknown("measure of speed", by, SPEEDS)
    with reading(db) as history:
        return compare_runs(history, by)


def compare_runs(history: History, by: str) -> Comparison:
    history.run()  # Refuses an empty file.
    every = history.query(script("outputs/outcomes"))
    ended = every.filter("has_ended")
    if ended.is_empty():
        raise TabgaError(
            f"No search in {history.path.name} has ended. Wait for it, or go on with `tabga run --resume`."
        )
    runs = ended.unique(["problem", "settings", "seed"], keep="last", maintain_order=True)
    volumes, notes = hypervolumes(history, runs)
    runs = with_places(runs.join(volumes, on="run_id", how="left", maintain_order="left"), by)
    groups = group_summaries(runs, every)
    pairs = pl.concat(rank_tests(contest) for contest in groups.partition_by(CONTEST))
    if repeats := ended.height - runs.height:
        notes.append(f"Runs counted once, because they repeat another's settings and seed: {repeats:,}.")
    if unended := every.height - ended.height:
        notes.append(f"Runs left out, because their search has not ended: {unended:,}. `tabga runs` lists them.")
    if groups.n_unique(CONTEST) > groups["problem"].n_unique():
        notes.append("Groups with different targets are not tested against one another.")
    return Comparison(verdicts(groups, pairs), pairs, notes)


def hypervolumes(history: History, runs: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Each trade-off run's hypervolume. The stored ones will not do: each run chose a reference of its own."""
    volumes, notes = [], []
    for (problem,), part in runs.filter("is_trade_off", "feasible").group_by("problem", maintain_order=True):
        from tabga.search.tradeoff.front import hypervolume, reference_for

        objectives = history.run(part["run_id"][0])["description"]["objectives"]
        signs = np.array([1 if sense == "maximize" else -1 for sense in objectives.values()])
        values = {"runs": part["run_id"].to_list(), "objectives": len(signs)}
        fronts = history.connection.execute(script("outputs/fronts"), values).fetchall()
        if fronts:
            scores = {run: np.array(points) * signs for run, points in fronts}
            reference = reference_for(np.concatenate(list(scores.values())))
            volumes += [(run, hypervolume(points, reference)) for run, points in scores.items()]
            point = ", ".join(f"{name} = {value:g}" for name, value in zip(objectives, reference * signs, strict=True))
            notes.append(f"The hypervolumes of {problem} are all measured from {point}.")
    return pl.DataFrame(volumes, {"run_id": pl.Int32, "hypervolume": pl.Float64}, orient="row"), notes


def with_places(runs: pl.DataFrame, by: str) -> pl.DataFrame:
    """Adds `place`: solved runs by their speed, then the others by their answer, then the infeasible by violation."""
    solved = pl.col("evaluations_to_target").is_not_null()
    loss = pl.when("is_trade_off").then(-pl.col("hypervolume")).otherwise(-pl.col("score"))
    outcome = pl.struct(
        speed=pl.col(f"{by}_to_target").cast(float).fill_null(np.inf),
        violation=pl.col("violation").fill_null(np.inf).round_sig_figs(SAME_DIGITS),
        loss=pl.when(~solved & pl.col("feasible")).then(loss.round_sig_figs(SAME_DIGITS)).fill_null(np.inf),
    )
    return runs.with_columns(place=outcome.rank().over(CONTEST))


def group_summaries(runs: pl.DataFrame, every: pl.DataFrame) -> pl.DataFrame:
    final = pl.when("is_trade_off").then("hypervolume").otherwise("best").filter("feasible").drop_nulls()
    keys, speeds = ["problem", "settings"], [f"{unit}_to_target" for unit in SPEEDS]
    groups = runs.group_by(keys, maintain_order=True).agg(
        pl.col("algorithm", "target").first(),
        pl.len().alias("runs"),
        pl.when(pl.col("target").first().is_not_null()).then(pl.count(speeds[0]) / pl.len()).alias("success_rate"),
        *(
            average(speed).alias(f"{average.__name__}_{speed.removesuffix('_to_target')}")
            for speed in speeds
            for average in (pl.mean, pl.median)
        ),
        feasible=pl.sum("feasible"),
        measure=pl.when(pl.first("is_trade_off")).then(pl.lit("hypervolume")).otherwise(pl.lit("fitness")),
        mean_final=final.mean(),
        error=final.std() / final.len().sqrt(),
        places="place",
    )
    unfinished = every.group_by(keys).agg(unfinished=(~pl.col("has_ended")).sum())
    reach = pl.col("error") * stats.t.ppf(1 - LEVEL / 2, groups["feasible"].to_numpy() - 1.0)
    groups = groups.with_columns(ci_low=pl.col("mean_final") - reach, ci_high=pl.col("mean_final") + reach)
    groups = groups.join(unfinished, on=keys, maintain_order="left").drop("error")
    groups = groups.sort(*CONTEST, pl.col("places").list.mean(), maintain_order=True)
    names = [
        name for problem in groups.partition_by("problem") for name in setting_labels(problem["settings"].to_list())
    ]
    return groups.select(pl.int_range(1, pl.len() + 1).alias("group"), pl.all()).with_columns(settings=pl.Series(names))


def setting_labels(texts: list[str]) -> list[str]:
    """The settings in which some groups differ, but for those that the algorithm's name already says."""
    groups = [json.loads(text) for text in texts]
    keys = dict.fromkeys(key for group in groups for key in group if key != "algorithm")
    differing = [key for key in keys if len({group.get(key) for group in groups}) > 1]
    varied = {(group["algorithm"], key) for group in groups for key in differing if not is_preset(group, key)}

    def label(group: dict[str, Any]) -> str:
        shown = [key for key in differing if key in group and (group["algorithm"], key) in varied]
        return " ".join(f"{key}={setting_text(group[key])}" for key in shown)

    return [label(group) for group in groups]


def is_preset(settings: dict[str, Any], key: str) -> bool:
    parts = vars(Settings()) | ALGORITHMS[settings["algorithm"]].parts
    chosen = key == "population" and parts[key] is None  # An algorithm that picks its size stores what it picked.
    return key in foreign(settings["algorithm"]) or settings.get(key) == parts.get(key) or chosen


def setting_text(value: object) -> str:
    """A rule of the user's own is stored as its text, and shown by a hash of that."""
    text = str(value)
    return f"sql:{hashlib.sha256(text.encode()).hexdigest()[:6]}" if "\n" in text else text.lower()


def rank_tests(contest: pl.DataFrame) -> pl.DataFrame:
    """A Mann-Whitney test of every two groups that have repeated runs."""
    repeated = contest.filter(pl.col("runs") > 1)
    if repeated.height > MAX_GROUPS:
        raise TabgaError(
            f"{repeated.height} groups are more than the {MAX_GROUPS} that can be compared. Use fewer a file."
        )
    rows = []
    for (one, ours), (other, theirs) in combinations(repeated.select("group", "places").rows(), 2):
        cells = len(ours) * len(theirs)
        # With a few tied runs the normal approximation finds differences where there is too little evidence.
        few = min(len(ours), len(theirs)) <= EXACT_RUNS and cells <= EXACT_PAIRS
        test = stats.mannwhitneyu(theirs, ours, method="exact" if few else "asymptotic")
        share, p_value = test.statistic / cells, np.nan_to_num(test.pvalue, nan=1)
        rows.append((one, other, share, p_value) if share >= 0.5 else (other, one, 1 - share, p_value))
    pairs = pl.DataFrame(rows, PAIR_COLUMNS, orient="row")
    adjusted = holm(pairs["p_value"].to_numpy())
    return pairs.with_columns(p_adjusted=adjusted, significant=adjusted < LEVEL)


def holm(p_values: Floats) -> Floats:
    """Holm's correction: the chance of any false finding among all the tests stays within the level."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def verdicts(groups: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Adds the corrected p-value against the first group of the contest, and the groups that each one beats."""
    ends = pl.col("better", "worse")
    against = pairs.select(first=pl.min_horizontal(ends), group=pl.max_horizontal(ends), p_vs_first="p_adjusted")
    wins = (
        pairs.filter("significant").group_by(group="better").agg(beats=pl.col("worse").sort().cast(str).str.join(" "))
    )
    groups = groups.with_columns(first=pl.min("group").over(CONTEST))
    groups = groups.join(against, on=["first", "group"], how="left").join(wins, on="group", how="left").sort("group")
    return groups.select(
        "group", "problem", "algorithm", pl.exclude("group", "problem", "algorithm", "first", "places")
    )


def without_idle_columns(groups: pl.DataFrame) -> pl.DataFrame:
    """For a terminal: without the columns that say nothing."""
    idle = {
        "problem": groups["problem"].n_unique() == 1,
        "target": groups["target"].n_unique() == 1,
        "settings": (groups["settings"] == "").all(),
        "feasible": (groups["feasible"] == groups["runs"]).all(),
        "unfinished": not groups["unfinished"].sum(),
        **dict.fromkeys(["mean_generations", "median_generations"], "kookie" not in groups["algorithm"]),
    }
    groups = groups.select(column for column in groups if column.count() and not idle.get(column.name))
    if groups["measure"].n_unique() == 1:
        groups = groups.drop("measure").rename({"mean_final": f"mean_{groups['measure'][0]}"}, strict=False)
    return groups.with_columns(pl.col(pl.String).fill_null(""), pl.col("^p_vs_first$").round_sig_figs(2))
