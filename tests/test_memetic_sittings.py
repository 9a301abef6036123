"""A search on a model gives the same rows whatever stops it, and leaves nothing behind."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import psutil
import pytest
from kit import history, sql, until
from models import knapsack, most_worth, never_prove

import tabga

OPTIONS = {"seed": 3, "evaluations": 120}
STEPS = 6
"""By then the model's searchers have bred, and have further jobs under way."""
KILLED = f"""
import os, sys, psutil, tabga, models

def watch(loop):
    steps.append(loop)
    if len(steps) == {STEPS}:
        search.result
        print(*(child.pid for child in psutil.Process().children()), flush=True)
        os._exit(9)

models.never_prove(setattr)
steps, search = [], tabga.Search(models.knapsack(50), sys.argv[1], **{OPTIONS})
search.run(watch)
"""
SMALL = """
import sys, tabga, models

assert tabga.run(models.knapsack(20), sys.argv[1]).best.proved
assert "numba" not in sys.modules
"""


@pytest.fixture(autouse=True, scope="module")
def unproved():
    with pytest.MonkeyPatch.context() as patch:
        never_prove(patch.setattr)
        yield


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.duckdb"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    db = tabga.run(knapsack(50), tmp_path_factory.mktemp("whole") / "runs.duckdb", **OPTIONS).db
    assert {("anneal",), ("exact-neighbourhood",)} <= set(sql(db, "select origin from operators"))
    return record(db)


def record(db):
    return history(db) | {"findings": sql(db, "select bound, trials from runs")}


def script(text, db):
    return subprocess.run([sys.executable, "-c", text, db], cwd=Path(__file__).parent, capture_output=True, text=True)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ctrl_c_leaves_no_job_running_and_the_run_resumes_exactly(db, whole):
    steps = []

    def watch(loop):
        steps.append(loop)
        if len(steps) == STEPS:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        tabga.Search(knapsack(50), db, **OPTIONS).run(watch)
    assert sql(db, "select status, trials > 0, evaluations < 120 from runs") == [("interrupted", True, True)]
    until(lambda: not any(thread.name.startswith(("tabga job", "tabga proof")) for thread in threading.enumerate()))
    tabga.run(knapsack(50), db, resume=True)
    assert record(db) == whole


def test_a_killed_run_leaves_no_solver_running_and_resumes_exactly(db, whole):
    killed = script(KILLED, db)
    solvers = [int(pid) for pid in killed.stdout.split()]
    assert (killed.returncode, bool(solvers)) == (9, True), killed.stderr
    until(lambda: not any(map(is_alive, solvers)))
    assert sql(db, "select status, trials > 0, evaluations < 120 from runs") == [("running", True, True)]
    tabga.run(knapsack(50), db, resume=True)
    assert record(db) == whole


def test_each_budget_is_an_exact_cap_and_extending_it_gives_the_rows_of_an_unbroken_run(tmp_path):
    """Schedules follow the first budget, so both start with the same."""
    for name, budgets in {"whole": [20, 45], "pieces": [20, 21, 45]}.items():
        for budget in budgets:
            db = tabga.run(knapsack(50), tmp_path / f"{name}.duckdb", seed=3, evaluations=budget, resume=True).db
            assert sql(db, "select count(*) from individuals") == [(budget,)]
    assert record(tmp_path / "pieces.duckdb") == record(tmp_path / "whole.duckdb")


def test_slow_queries_stop_inside_a_batch_when_the_time_is_up_and_the_run_resumes_exactly(db, whole, monkeypatch):
    monkeypatch.setattr("tabga.api.evolution.SECONDS_A_CELL", 0.1 / 50)
    tabga.run(knapsack(50), db, time=0, **OPTIONS)
    assert sql(db, "select stop_reason, evaluations from runs") == [("time", 3)]
    tabga.run(knapsack(50), db, resume=True, evaluations=120)
    assert record(db) == whole


def test_a_run_of_islands_among_others_has_the_rows_that_its_seed_gives_alone(db):
    options = {"evaluations": 80, "islands": 2, "migration_interval": 1}
    seed = tabga.run(knapsack(50), db, seed=3, runs=2, **options).runs["seed"][1]
    tabga.run(knapsack(50), db, seed=seed, **options)
    rows = "select * exclude (run_id) replace (genome::varchar as genome) from individuals where run_id = {} order by 1"
    assert sql(db, rows.format(2)) == sql(db, rows.format(3)) != sql(db, rows.format(1))
    bred = sql(db, "select count(distinct island) from individuals where run_id = 3 and origin = 'anneal'")
    assert bred == [(2,)]


def test_a_bound_and_the_trials_outlive_a_state_that_cannot_be_read(db):
    tabga.run(knapsack(50), db, seed=3, evaluations=60)
    ((trials,),) = sql(db, "select trials from runs")
    bound = most_worth(50)[-1] + 7
    with duckdb.connect(str(db)) as connection:
        connection.execute(f"update tabga_store.runs set bound = {bound}, trials = trials + 10^9")
        connection.execute("update tabga_store.searches set state = ''")
    tabga.run(knapsack(50), db, resume=True, evaluations=120)
    assert sql(db, f"select evaluations, bound, trials > {trials} + 10^9 from runs") == [(120, bound, True)]


def test_a_small_linear_problem_never_loads_the_compiler_and_its_solver_prints_nothing(db):
    done = script(SMALL, db)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
