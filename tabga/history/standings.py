"""The rows of `runs`: where each run of a search stands."""

import dataclasses
import json
from datetime import UTC, datetime
from typing import Any

import duckdb
import numpy as np
import polars as pl

from tabga import __version__
from tabga.history.rows import blobs
from tabga.search.engine.loop import Loop
from tabga.search.engine.stops import REASONS


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def standings(loop: Loop, status: str, **constants: Any) -> pl.DataFrame:
    """`status` is that of the runs that no rule has stopped."""
    context, stops, answers = loop.context, loop.stops, loop.leaders.answers()
    settings = dataclasses.asdict(context.settings) | dataclasses.asdict(stops.limits)
    shared = {key: value for key, value in settings.items() if value not in (None, "") and key not in ("seed", "runs")}
    shared["population"] = loop.algorithm.size
    reasons = [REASONS[code] for code in stops.reasons.tolist()]
    columns: dict[str, Any] = {
        "run": np.arange(len(reasons)),
        "seed": context.seeds,
        "status": [status if reason is None else "failed" if reason == "failed" else "finished" for reason in reasons],
        "stop_reason": pl.Series(reasons, dtype=pl.String),
        "evaluations": context.evaluations.copy(),
        "failures": loop.budget.failures.copy(),
        "generations": context.generation - (context.evaluations == loop.recorded),
        "evaluations_to_target": stops.to_target.copy(),
        "generations_to_target": stops.target_generation.copy(),
        "seconds": stops.tick().copy(),
        "best": np.asarray(answers["score"]) * context.signs[0],
        "violation": answers["violation"],
        "best_individual_id": answers["individual_id"],
        "best_genome": blobs(np.asarray(answers["genome"]), context.space.bits),
        **{name: answers[name] for name in ("samples", "front", "reference") if name in answers},
    }
    constants |= {
        "algorithm": context.settings.algorithm,
        "settings": json.dumps(shared),
        "updated": now(),
        "tabga_version": __version__,
        "duckdb_version": duckdb.__version__,
        "sign": int(context.signs[0]),
        "bits": context.space.bits,
        "wheel": loop.algorithm.wheel,
        "origins": list(loop.algorithm.origins),
    }
    return pl.DataFrame(columns).with_columns(
        pl.when(pl.col("best").is_finite()).then("best"),
        pl.when(pl.col("generations") >= 0).then("generations"),
        pl.when(pl.col("best_individual_id") > 0).then(pl.col("violation", "best_individual_id", "best_genome")),
        pl.when(pl.col("evaluations_to_target") > 0).then(pl.col("evaluations_to_target", "generations_to_target")),
        **{name: pl.lit(value) for name, value in constants.items()},
    )
