"""How well workers are used: python benchmarks/workers.py. Times are of a whole `tabga.run`, start-up included."""

import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

import tabga

CPU_SECONDS, CPU_EVALUATIONS = 0.05, 960
SLEEPERS, SIGMA = 16, 0.5


def cost(x: NDArray[Any]) -> float:
    return float((np.abs(x - 0.3) ** 1.5 * np.arange(1, len(x) + 1)).sum())


def compute(x: NDArray[Any]) -> float:
    end = time.thread_time() + CPU_SECONDS
    while time.thread_time() < end:
        pass
    return cost(x)


def timed(objective: Any, variable: tabga.Real | tabga.Bool, **options: Any) -> tuple[float, float, float | None]:
    """The seconds of a run and of its calls, and its best fitness."""
    problem = tabga.Problem(variables={"x": variable}, minimize=objective)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = tabga.run(problem, db=Path(folder) / "workers.duckdb", seed=1, **options)
        took = time.perf_counter() - start
        return took, result.query("select sum(seconds) from timings").item(), result.best.fitness


@click.group(invoke_without_command=True)
@click.pass_context
def main(context: click.Context) -> None:
    if not context.invoked_subcommand:
        context.invoke(cores)
        context.invoke(busy)


@main.command()
def cores() -> None:
    """The speed of two workers beside one, on calls that compute."""
    one, two = (timed(compute, tabga.Bool(size=64), workers=count, evaluations=CPU_EVALUATIONS)[0] for count in (1, 2))
    click.echo(f"{CPU_SECONDS} s of CPU a call: 1 worker {one:.1f} s, 2 workers {two:.1f} s, {one / two:.2f} x")


@main.command()
@click.option("--median", default=1.0, show_default=True, help="The seconds of a call.")
@click.option("--evaluations", default=1000, show_default=True)
def busy(median: float, evaluations: int) -> None:
    """The share of their time that 16 workers spend in calls of lognormal length, under default settings."""

    def sleep(x: NDArray[Any]) -> float:
        time.sleep(median * np.random.default_rng(zlib.crc32(x.tobytes())).lognormal(0, SIGMA))
        return cost(x)

    for name, variable in {"10 reals": tabga.Real(-5, 5, size=10), "100 bools": tabga.Bool(size=100)}.items():
        took, in_calls, best = timed(sleep, variable, workers=SLEEPERS, evaluations=evaluations)
        click.echo(f"{name}: {took:.1f} s, {in_calls / SLEEPERS / took:.0%} busy, best {best:.4g}")


if __name__ == "__main__":
    main()
