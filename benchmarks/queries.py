"""Evaluations a second under SQL measures: python benchmarks/queries.py [--against PYTHON] [--only NAME]

Each figure is a whole `tabga run` process of `sga`, so start-up and storing every individual count. `--against` names
the Python of another installation, which takes turns with this one. A last run on one core must store the same rows.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import duckdb

ITEMS = 100
GROUPS = 10
TABLES = """
tables = { items = "items.csv", kinds = "kinds.csv" }
variables.take = { type = "bool", per = "items" }
constraints.weight = { sql = "SELECT sum(weight) FROM items WHERE take", max = 2500 }
"""
KNAPSACK = "SELECT sum(value) FROM items WHERE take"
JOIN = "SELECT sum(value * rate) FROM items JOIN kinds USING (kind) WHERE take"
GROUP = "SELECT sum(sqrt(total)) FROM (SELECT sum(value / 7) AS total FROM items WHERE take GROUP BY kind)"
WINDOW = """
SELECT sum(value / (1 + load))
FROM (SELECT value, sum(weight / 7) OVER (ORDER BY item) AS load FROM items WHERE take)"""
RECURSIVE = """
WITH RECURSIVE stock(kind, level) AS (
    SELECT 0, 0::double
    UNION ALL
    SELECT kind + 1, 0.9 * level + (SELECT coalesce(sum(value), 0) FROM items WHERE take AND items.kind = stock.kind)
    FROM stock WHERE kind < 10
)
SELECT max(level) FROM stock"""


class Work(NamedTuple):
    objective: str
    population: int
    evaluations: int


WORKS = {
    "knapsack": Work(KNAPSACK, 1000, 1_000_000),
    "join": Work(JOIN, 1000, 600_000),
    "group": Work(GROUP, 1000, 600_000),
    "window": Work(WINDOW, 1000, 400_000),
    "recursive": Work(RECURSIVE, 1000, 400_000),
    "small": Work(KNAPSACK, 20, 20_000),
}


def write_problem(folder, objective):
    generator = random.Random(1)
    items = [f"{i},{generator.randint(1, 99)},{generator.randint(1, 99)},{i % GROUPS}\n" for i in range(ITEMS)]
    kinds = [f"{kind},{generator.uniform(0.5, 1.5)}\n" for kind in range(GROUPS)]
    (folder / "items.csv").write_text("item,value,weight,kind\n" + "".join(items))
    (folder / "kinds.csv").write_text("kind,rate\n" + "".join(kinds))
    (folder / "work.toml").write_text(f'maximize = """{objective}"""{TABLES}')


def run(python, work, cores):
    """Evaluations a second, and a digest of the stored rows."""
    with tempfile.TemporaryDirectory() as name:
        write_problem(folder := Path(name), work.objective)
        options = f"--algorithm sga --population {work.population} --evaluations {work.evaluations} --seed 1"
        command = [python, "-m", "tabga", "run", "work.toml", *options.split()]
        confine = cores and (lambda: os.sched_setaffinity(0, cores))
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True, preexec_fn=confine)
        elapsed = time.perf_counter() - start
        with duckdb.connect(folder / "work.duckdb", read_only=True) as history:
            rows = "SELECT count(*), sum(hash(individual_id, genome, fitness, violation)) FROM individuals"
            stored, digest = history.execute(rows).fetchone()
        return stored / elapsed, digest


@click.command(help=__doc__)
@click.option("--against", type=click.Path(exists=True), help="The Python of another installation of tabga.")
@click.option("--only", multiple=True, type=click.Choice(list(WORKS)))
@click.option("--repeats", default=3, help="Each figure is the median of this many.")
def main(against, only, repeats):
    rivals = [(sys.executable, None), (sys.executable, [min(os.sched_getaffinity(0))])]
    rivals += [(os.path.abspath(against), None)] if against else []
    print("| measure | population | a second | on one core | same rows | the other installation (ratio) |")
    print("|---|--:|--:|--:|---|--:|")
    for name in only or WORKS:
        work = WORKS[name]
        trials = [[run(python, work, cores) for python, cores in rivals] for _ in range(repeats)]
        rate, alone, *others = (statistics.median(rate for rate, _ in column) for column in zip(*trials, strict=True))
        is_same = len({digest for trial in trials for _, digest in trial[:2]}) == 1
        other = "".join(f"{each:,.0f} ({rate / each:.2f}x)" for each in others)
        print(f"| {name} | {work.population:,} | {rate:,.0f} | {alone:,.0f} | {is_same} | {other} |", flush=True)


if __name__ == "__main__":
    main()
