"""Kills runs at random moments, and checks that each file opens and resumes to the rows of an unbroken run.

python benchmarks/kills.py [--kills 200]
"""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import duckdb

PROBLEM = """
maximize = { python = "model.py:height", batch = true }
variables.x = { type = "bool", size = 60 }
variables.stops = { type = "order", size = 8 }
constraints.few = { python = "model.py:count", batch = true, max = 40 }
search.seed = 1
"""
MODEL = """
import numpy as np

def height(x, stops):
    return np.sin(x.cumsum(axis=1)).sum(axis=1) + np.abs(np.diff(stops)).sum(axis=1)

def count(x):
    return x.sum(axis=1)
"""
SEARCHES = [
    "--algorithm auto --evaluations 80000",
    "--algorithm auto --islands 2 --runs 2 --evaluations 30000",
    "--algorithm sga --evaluations 60000",
    "--algorithm sga --selection tournament --population 2000 --evaluations 600000",
    "--algorithm vasconcelos --islands 3 --cache --evaluations 80000",
    "--algorithm nietzsche --adaptation individual --evaluations 30000",
    "--algorithm eclectic --runs 5 --evaluations 10000",
    "--algorithm kookie --selection rank-space --runs 10 --generations 300",
    "--algorithm sahc --runs 3 --evaluations 100000",
    "--algorithm nahc --runs 20 --evaluations 3000",
    "--algorithm rmhc --evaluations 5000",
]
TABLES = ["individuals", "populations", "generations", "migrations"]
RUNS = "(select * exclude (started, updated, seconds) from runs)"


def digest(db):
    with duckdb.connect(str(db), read_only=True) as connection:
        sums = "select count(*), sum(hash(row::varchar)) from {} as row"
        return [connection.execute(sums.format(table)).fetchone() for table in [*TABLES, RUNS]]


def is_consistent(db):
    """The file opens in a stock client, and holds just the evaluations that `runs` counts."""
    with duckdb.connect(str(db), read_only=True) as connection:
        counts = "select (select count(*) from individuals), (select coalesce(sum(evaluations), 0) from runs)"
        stored, counted = connection.execute(counts).fetchone()
        return stored == counted


def start(folder, db, options):
    words = [sys.executable, "-m", "tabga", "run", "p.toml", "--db", db.name, "--resume", *options.split()]
    return subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def killed(process, db, seconds, generator):
    """Half the kills come at any time, and half are aimed at the file's creation or its next write."""
    if generator.random() < 0.5:
        time.sleep(generator.uniform(0, seconds))
    else:
        before = db.exists() and db.stat().st_mtime_ns
        draft = db.with_name(f"{db.name}.lock")
        while process.poll() is None and not draft.exists() and before == (db.exists() and db.stat().st_mtime_ns):
            time.sleep(0.0002)
        time.sleep(generator.uniform(0, 0.03) ** 2 * 30)
    alive = process.poll() is None
    process.kill()
    process.communicate()
    return alive


@click.command(help=__doc__)
@click.option("--kills", default=200)
@click.option("--seed", default=1)
def main(kills, seed):
    generator, unbroken, made, files = random.Random(seed), {}, 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "p.toml").write_text(PROBLEM)
        (folder / "model.py").write_text(MODEL)
        for files, options in enumerate(itertools.cycle(SEARCHES), 1):
            db = folder / f"{files}.duckdb"
            if options not in unbroken:
                began, whole = time.monotonic(), folder / f"whole{files}.duckdb"
                start(folder, whole, options).communicate()
                unbroken[options] = time.monotonic() - began, digest(whole)
            seconds, rows = unbroken[options]
            for _ in range(min(6, kills - made)):
                made += killed(start(folder, db, options), db, 0.7 * seconds, generator)
                if db.exists() and not is_consistent(db):
                    raise click.ClickException(f"After kill {made} the file is not consistent: {options}")
            error = start(folder, db, options).communicate()[1]
            if digest(db) != rows:
                raise click.ClickException(f"After kill {made} the rows differ: {options}\n{error}")
            db.unlink()
            if made >= kills:
                break
    print(f"{made} kills over {files} files: every file opened, and resumed to the unbroken rows.")


if __name__ == "__main__":
    main()
