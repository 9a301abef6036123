"""Seconds for each feature on made-up inputs: small, large, and ten times large.

A growth well above 10 is work that grows faster than the job. Commands run in this process, so start-up is left out.
Every search is given 0.3 seconds, so what a row takes beyond that is spent on loading, storing and printing.
"""

import contextlib
import re
import shlex
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import polars as pl
from click.testing import CliRunner
from fleets import write_fleet
from shops import write_shop

import tabga
from tabga.cli import main as tabga_command
from tabga.cli.printing import NOTHING_FEASIBLE

ROOT = Path(__file__).parents[1]
SEED, REPEATS = 7, 3
KNAPSACK = """
maximize = "SELECT sum(value) FROM items WHERE take"
tables.items = "items.csv"
parameters.share = 0.3
variables.take = { type = "bool", per = "items" }
constraints.weight = { sql = "SELECT sum(weight * (take::INT - share)) FROM items", max = 0 }
"""
ROUTE = """
minimize = "SELECT sum(distance) FROM tour"
tables = { stops = "stops.csv", vans = "vans.csv" }
[variables.tour]
type = "route"
per = "stops"
vehicles = "vans"
depot = "depot"
coordinates = ["x", "y"]
demand = "demand"
capacity = "capacity"
"""


def items(count):
    values, weights = np.random.default_rng(SEED).integers(1, 1000, (2, count))
    return pl.DataFrame({"item": [f"I{row}" for row in range(count)], "value": values, "weight": weights})


def knapsack(count):
    items(count).write_csv("items.csv")
    return KNAPSACK


def roster(cells):
    """The example's rules, for a ward that is about as wide as it is long."""
    random, count = np.random.default_rng(SEED), round(cells**0.5)
    nurses, days = pl.DataFrame({"nurse": [f"N{row}" for row in range(count)]}), pl.DataFrame({"day": range(count)})
    nurses.with_columns(rate=random.integers(250, 350, count), max_shifts=count * 5 // 7).write_csv("nurses.csv")
    nurses.with_columns(day=random.integers(count, size=count)).write_csv("leave.csv")
    days.with_columns(weekday=np.resize(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], count)).write_csv("days.csv")
    shifts = pl.DataFrame({"shift": ["early", "late", "night"], "needed": count // 6})
    days.join(shifts, how="cross").write_csv("demand.csv")
    return (ROOT / "data/roster/roster.toml").read_text()


def route(stops):
    write_fleet(Path(), stops - 1, stops // 8, 0, SEED)
    return ROUTE


def shop(tasks):
    write_shop(Path(), SEED, tasks // 10, 10)
    return (ROOT / "benchmarks/schedules/finish.toml").read_text()


def history(evaluations):
    """Four runs of `sga` on 100 items, with that many evaluations in all."""
    options = f'algorithm = "sga"\nselection = "tournament"\nruns = 4\nevaluations = {evaluations // 4}'
    return f"{knapsack(100)}[search]\n{options}"


def tables(rows):
    items(rows).write_csv("items.csv")
    items(rows).write_parquet("items.parquet")
    items(rows).write_excel("items.xlsx")


def read_table(name):
    return lambda _: tabga.Problem(tables={"items": name}, variables={"x": tabga.Bool()}, maximize="SELECT x::INT")


def run_function(evaluations):
    problem = tabga.Problem(variables={"x": tabga.Real(-5, 5, size=10)}, minimize=lambda x: abs(x).sum())
    result = tabga.run(problem, "f.duckdb", algorithm="sga", evaluations=evaluations, seed=SEED)
    return result.best, result.runs, result.front, result.importance


def ask_and_tell(count, reads=False):
    variables, told = {"x": tabga.Real(-5, 5, size=10)}, {"told": True}
    problem = tabga.Problem(variables=variables, minimize=told)
    with tabga.Search(problem, "t.duckdb", algorithm="sga", evaluations=count, seed=SEED) as search:
        while candidates := search.ask():
            for candidate in candidates:
                search.tell(candidate, abs(candidate.variables["x"]).sum())
            if reads:
                assert search.result.best.feasible


SEARCH = "run p.toml --time 0.3"
ANSWERS = {
    "best": "best p.duckdb",
    "best, JSON": "best p.duckdb --top 5 --format json",
    "export, xlsx": "export p.duckdb out.xlsx",
    "report": "report p.duckdb",
}
PLANNING = {
    "run": SEARCH,
    "check": "check p.toml",
    **ANSWERS,
    "resume": "run p.toml --resume --time 0.6",
    "replan": f"{SEARCH} --from-run 1 --max-changes 5",
    "compare two": "compare p.duckdb 1 2",
    "alternatives": f"{SEARCH} --alternatives 2",
    "explain": "explain p.toml --time 0.3",
}
SWEEPS = {"sweep": f"{SEARCH} --set share=0.2,0.3,0.4", "sweep again": "compare p.duckdb --sweep"}
HISTORIES = {
    "run": "run p.toml",
    **ANSWERS,
    **{f"export, {kind}": f"export p.duckdb out.{kind}" for kind in ("csv", "json", "parquet")},
    "query": "query p.duckdb 'SELECT origin, avg(fitness) FROM individuals GROUP BY 1'",
    "compare": "compare p.duckdb",
}
NEEDS = {"compare two": "replan", "sweep again": "sweep"}
"""Rows that read what another row has stored."""
TELLS = {"ask and tell": ask_and_tell, "with result": lambda count: ask_and_tell(count, reads=True)}
INPUTS = {
    # What makes it, its small and its large size, and its features in order. `run` makes the file that the others read.
    "knapsack items": (knapsack, 50, 2000, PLANNING | SWEEPS),
    "roster cells": (roster, 64, 1000, PLANNING),
    "route places": (route, 30, 150, PLANNING),
    "shop tasks": (shop, 40, 300, PLANNING),
    "stored evaluations": (history, 1000, 20_000, HISTORIES),
    "table rows": (tables, 100, 10_000, {kind: read_table(f"items.{kind}") for kind in ("csv", "xlsx", "parquet")}),
    "function calls": (None, 1000, 20_000, {"tabga.run and Result": run_function}),
    "told values": (None, 100, 500, TELLS),
}


def perform(feature, size):
    """A function of the size, or a command."""
    if callable(feature):
        return feature(size)
    result = CliRunner().invoke(tabga_command, shlex.split(feature), catch_exceptions=False)
    if result.exit_code not in (0, NOTHING_FEASIBLE):
        raise click.ClickException(f"tabga {feature}: {result.output}")


def timings(make, size, features, clock):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if make and (problem := make(size)):
            Path("p.toml").write_text(problem)
        for feature in features:
            began = clock()
            perform(feature, size)
            yield clock() - began


def median_timings(make, size, features, clock):
    """The median also leaves out the first pass, which imports and compiles."""
    return np.median([list(timings(make, size, features, clock)) for _ in range(REPEATS)], axis=0)


@click.command(help=__doc__)
@click.option("--only", default="", metavar="PATTERN", help="The rows that match, as in 'roster.*report'.")
@click.option("--cpu", is_flag=True, help="This process's processor time, for a busy machine.")
def main(only, cpu):
    clock = time.process_time if cpu else time.perf_counter
    click.echo("| input | feature | small | large | ten times large | growth |\n|---|---|--:|--:|--:|--:|")
    for name, (make, small, large, features) in INPUTS.items():
        wanted = [key for key in features if re.search(only, f"{name} {key}")]
        needed = {"run", *wanted, *(NEEDS[key] for key in wanted if key in NEEDS)}
        steps = {key: feature for key, feature in features.items() if wanted and key in needed}
        columns = [median_timings(make, size, steps.values(), clock) for size in (small, large, 10 * large) if steps]
        for key, *seconds in zip(steps, *columns, strict=True):
            cells = [f"{name}: {small:,}, {large:,}, {10 * large:,}", key, *(f"{each:.2f}" for each in seconds)]
            if key in wanted:
                click.echo(f"| {' | '.join(cells)} | {seconds[2] / seconds[1]:.1f} |")


if __name__ == "__main__":
    main()
