"""How well workers are used: python benchmarks/workers.py. Times are of a whole `tabga.run`, start-up included."""

import os
import tempfile
import time
import zlib
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl
from numpy.typing import NDArray

import tabga

CPU_SECONDS, CPU_EVALUATIONS = 0.05, 960
SLEEPERS, SIGMA = 16, 0.5
SEEDS = (1, 2, 3)


def cost(x: NDArray[Any]) -> float:
    return float((np.abs(x - 0.3) ** 1.5 * np.arange(1, len(x) + 1)).sum())


def compute(x: NDArray[Any]) -> float:
    end = time.thread_time() + CPU_SECONDS
    while time.thread_time() < end:
        pass
    return cost(x)


def timed(problem: tabga.Problem, **options: Any) -> tuple[float, pl.DataFrame]:
    """The seconds of a run, and its solutions with the seconds of their calls."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = tabga.run(problem, db=Path(folder) / "workers.duckdb", **options)
        return time.perf_counter() - start, result.query("from solutions join timings using (run_id, individual_id)")


@click.group(invoke_without_command=True)
@click.pass_context
def main(context: click.Context) -> None:
    if not context.invoked_subcommand:
        context.invoke(cores)
        context.invoke(busy)


@main.command()
def cores() -> None:
    """The speed of two workers beside one, on calls that compute."""
    problem = tabga.Problem(variables={"x": tabga.Bool(size=64)}, minimize=compute)
    for seed in SEEDS:
        one, two = (timed(problem, workers=count, evaluations=CPU_EVALUATIONS, seed=seed)[0] for count in (1, 2))
        click.echo(f"{CPU_SECONDS} s of CPU a call: 1 worker {one:.1f} s, 2 workers {two:.1f} s, {one / two:.2f} x")


@main.command()
@click.option("--median", default=1.0, show_default=True, help="The seconds of a call.")
@click.option("--evaluations", default=1000, show_default=True)
def busy(median: float, evaluations: int) -> None:
    """The share of their time that 16 workers spend in calls of lognormal length, under default settings."""

    def sleep(x: NDArray[Any]) -> dict[str, float]:
        began = time.time()
        time.sleep(median * np.random.default_rng(zlib.crc32(x.tobytes())).lognormal(0, SIGMA))
        return {"fitness": cost(x), "began": began, "worker": os.getpid()}

    variables = {"10 reals": tabga.Real(-5, 5, size=10), "100 bools": tabga.Bool(size=100)}
    for (name, variable), seed in product(variables.items(), SEEDS):
        problem = tabga.Problem(variables={"x": variable}, minimize=sleep, outputs={"began": sleep, "worker": sleep})
        took, calls = timed(problem, workers=SLEEPERS, evaluations=evaluations, seed=seed)
        ready = calls.group_by("worker").agg(pl.col("began").min())["began"].to_numpy().max()
        began, ended = calls["began"].to_numpy(), (calls["began"] + calls["seconds"]).to_numpy()
        whole = (ended - began).sum() / SLEEPERS / took
        since = (ended.clip(ready) - began.clip(ready)).sum() / SLEEPERS / (ended.max() - ready)
        click.echo(f"{name}: {took:.1f} s, {whole:.0%} busy, and {since:.0%} from when every worker has started")


if __name__ == "__main__":
    main()
