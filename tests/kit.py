"""Problems and shortcuts that the tests of the search and the history share."""

import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache

import duckdb
import numpy as np

import tabga
from tabga.database import literal
from tabga.search.presets import ALGORITHMS

EVERY_ALGORITHM = list(ALGORITHMS)
COMMAND = [sys.executable, "-m", "tabga"]
HISTORY = {
    "individuals": "select * replace (genome::varchar as genome) from individuals order by run_id, individual_id",
    "populations": "select * replace (genome::varchar as genome) from populations",
    "generations": "from generations",
    "migrations": "from migrations order by all",
    "runs": "select run_id, seed, status, stop_reason, evaluations, generations, best, best_individual_id from runs",
}


def batch(function, **keys):
    return {"python": function, "batch": True, **keys}


def ones(bits=24, **keys):
    return tabga.Problem(variables={"x": tabga.Bool(size=bits)}, maximize=batch(lambda x: x.sum(axis=1)), **keys)


def rugged():
    """Several types, a constraint and failures: something for every part of the state."""

    def fitness(x, n, o):
        value = np.sin(x @ np.arange(1.0, 21)) + x.sum(axis=1) / 4 - (n - 3) ** 2 + o @ np.arange(5) / 9
        return np.where(x[:, :5].all(axis=1), np.nan, value)

    return tabga.Problem(
        variables={"x": tabga.Bool(size=20), "n": tabga.Int(0, 6), "o": tabga.Order(size=5)},
        maximize=batch(fitness),
        constraints={"few": batch(lambda x: x.sum(axis=1), max=12)},
    )


@cache
def client():
    """A stock DuckDB. Starting one takes longer than most queries, so the tests share it."""
    return duckdb.connect()


@contextmanager
def viewing(db):
    with client().cursor() as connection:
        connection.execute(f"attach {literal(str(db))} as viewed (read_only); use viewed")
        try:
            yield connection
        finally:
            client().execute("detach viewed")


def sql(db, query):
    """As a stock DuckDB client sees it."""
    with viewing(db) as connection:
        return connection.execute(query).fetchall()


def history(db):
    with viewing(db) as connection:
        return {name: connection.execute(query).fetchall() for name, query in HISTORY.items()}


def command(folder, *words, **keys):
    return subprocess.run([*COMMAND, *map(str, words)], cwd=folder, capture_output=True, text=True, **keys)


def start(folder, *words):
    pipe = subprocess.PIPE
    return subprocess.Popen([*COMMAND, *map(str, words)], cwd=folder, stdout=pipe, stderr=pipe, text=True)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
