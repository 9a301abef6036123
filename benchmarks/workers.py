"""How well workers are used: python benchmarks/workers.py. Times are of a whole `tabga.run`, start-up included."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
from numpy.typing import ArrayLike

import tabga

POPULATION = 64
CPU_SECONDS, SLEEP_SECONDS, SLEEPERS = 0.05, 0.5, 16


def compute(x: ArrayLike) -> float:
    end = time.thread_time() + CPU_SECONDS
    while time.thread_time() < end:
        pass
    return 0.0


def sleep(x: ArrayLike) -> float:
    time.sleep(SLEEP_SECONDS)
    return 0.0


def seconds(objective: Callable[[ArrayLike], float], workers: int, evaluations: int) -> float:
    problem = tabga.Problem(variables={"x": tabga.Bool(size=64)}, minimize=objective)
    options = {"algorithm": "sga", "population": POPULATION, "evaluations": evaluations, "seed": 1}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        tabga.run(problem, db=Path(folder) / "workers.duckdb", workers=workers, **options)
        return time.perf_counter() - start


@click.command()
@click.option("--generations", default=15, show_default=True)
def main(generations: int) -> None:
    evaluations = POPULATION * generations
    one, two = (seconds(compute, workers, evaluations) for workers in (1, 2))
    click.echo(f"{CPU_SECONDS} s of CPU a call: 1 worker {one:.1f} s, 2 workers {two:.1f} s, {one / two:.2f} x")
    took = seconds(sleep, SLEEPERS, evaluations)
    busy = evaluations * SLEEP_SECONDS / SLEEPERS / took
    click.echo(f"{SLEEP_SECONDS} s of sleep a call: {SLEEPERS} workers {took:.1f} s, {busy:.0%} busy")


if __name__ == "__main__":
    main()
