"""Seconds for every view, macro and recipe of docs/history.md: python benchmarks/views.py [--only TEXT]

Both histories have three short runs and a long fourth, of `sga` with tournaments and a population of 100, on a knapsack
of 40 items. A query runs in a new connection of a plain DuckDB client, and all of its rows are fetched. A time is the
median of three.
"""

import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import click
import duckdb
import numpy as np

SIZES = 10_000, 10_000_000
ITEMS = 40
MOST_SECONDS, REPEATS = 15, 3
PROBLEM = """
maximize = { python = "model.py:value", batch = true }
tables.items = "items.csv"
variables.take = { type = "bool", per = "items" }
constraints.weight = { python = "model.py:weight", batch = true, max = 995 }
"""
MODEL = """
import numpy as np

_, WEIGHTS, VALUES = np.loadtxt("items.csv", delimiter=",", skiprows=1).T

def value(take):
    return take @ VALUES

def weight(take):
    return take @ WEIGHTS
"""
WHOLE = (
    "runs",
    "generations",
    "operators",
    "timings",
    "migrations",
    "limits",
    "constraint_rows",
    "answers",
    "best_items",
)
LAST = "(SELECT max(generation) FROM generations WHERE run_id = 4)"
BEST = "(SELECT best_individual_id FROM runs WHERE run_id = 4)"
JOINED = "FROM populations JOIN runs USING (run_id) WHERE generation = generations - 1"
QUERIES = {
    **{f"`{view}`": f"FROM {view}" for view in (*WHOLE, "alternatives")},
    "`individuals`, one by a subquery": f"FROM individuals WHERE run_id = 4 AND individual_id = {BEST}",
    "`individuals`, a generation by a subquery": f"FROM individuals WHERE run_id = 4 AND generation = {LAST}",
    "`individuals`, the ten fittest": "FROM individuals ORDER BY fitness DESC LIMIT 10",
    "`solutions`, one by a subquery": f"FROM solutions WHERE run_id = 4 AND individual_id = {BEST}",
    "`solutions`, a generation by a subquery": f"FROM solutions WHERE run_id = 4 AND generation = {LAST}",
    "`solutions`, the ten fittest": "FROM solutions ORDER BY fitness DESC LIMIT 10",
    "`populations`, a generation by its number": "FROM populations WHERE run_id = 4 AND generation = 50",
    "`populations`, by a subquery": f"FROM populations WHERE run_id = 4 AND generation = {LAST}",
    "`populations`, by IN": "FROM populations WHERE generation IN (SELECT generations - 1 FROM runs)",
    "`populations`, by a join": f"{JOINED} AND run_id = 4",
    "`populations`, by a join with runs of unequal length": JOINED,
    "`populations`, by its own `max(generation)`": (
        "FROM populations WHERE generation = (SELECT max(generation) FROM populations)"
    ),
    "`populations`, each generation's mean": "SELECT run_id, generation, avg(fitness) FROM populations GROUP BY ALL",
    "`elite` of a whole run": "FROM elite(4, 1000000, 10)",
    "`ancestors` of the last individual": "FROM ancestors(4, (SELECT evaluations FROM runs WHERE run_id = 4))",
    "`schema_history`, 100 generations": "FROM schema_history(4, rpad('11', 40, '*')) WHERE generation < 100",
}


def recipes():
    page = (Path(__file__).parents[1] / "docs" / "history.md").read_text("utf-8")
    return dict(re.findall(r"^### (.*)\n[^#]*?```sql\n([^`]*)```", page, re.M))


def history(folder, evaluations):
    """The file, which is made unless the folder has it."""
    if not (path := folder / f"{evaluations}.duckdb").exists():
        generator = random.Random(1)
        rows = [f"{item},{generator.randint(1, 99)},{generator.randint(1, 99)}\n" for item in range(ITEMS)]
        (folder / "items.csv").write_text("item,weight,value\n" + "".join(rows))
        (folder / "model.py").write_text(MODEL)
        (folder / "work.toml").write_text(PROBLEM)
        sga = f"run work.toml --db {path.name} --algorithm sga --selection tournament --population 100 --seed 1"
        for options in ("--runs 3 --evaluations 1000", f"--evaluations {evaluations}"):
            command = [sys.executable, "-m", "tabga", *sga.split(), *options.split()]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return path


def seconds(path, query):
    """On the clock, and of CPU time. A query that is cut short takes infinitely long."""
    with duckdb.connect(path, read_only=True) as connection:
        connection.execute("set enable_progress_bar = false")
        (timer := threading.Timer(MOST_SECONDS, connection.interrupt)).start()
        start, cpu = time.perf_counter(), time.process_time()
        try:
            connection.execute(query).fetchnumpy()
        except duckdb.InterruptException:
            return np.inf, np.inf
        finally:
            timer.cancel()
        return time.perf_counter() - start, time.process_time() - cpu


@click.command(help=__doc__)
@click.option("--only", default="", help="Time only the queries whose title has this text.")
@click.option("--keep", type=click.Path(file_okay=False, exists=True), help="A folder that keeps the histories.")
def main(only, keep):
    with tempfile.TemporaryDirectory() as name:
        paths = [history(Path(keep or name), size) for size in SIZES]
        print(f"| query | {' | '.join(f'{size:,} evaluations' for size in SIZES)} | its CPU time |\n|---|--:|--:|--:|")
        for title, query in (QUERIES | recipes()).items():
            if only in title:
                (small, _), (large, cpu) = np.median(
                    [[seconds(path, query) for path in paths] for _ in range(REPEATS)], 0
                )
                print(f"| {title} | {small:.3f} | {large:.3f} | {cpu:.3f} |", flush=True)


if __name__ == "__main__":
    main()
