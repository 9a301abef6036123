import os
import signal
import time

import polars as pl
import pytest
from click.testing import CliRunner
from kit import EVERY_ALGORITHM, batch, history, ones, rugged, sql, start, until
from loops import Played

import tabga
from tabga.cli import main

SLOW = """
import pathlib, time

def cost(x):
    with open("calls.log", "a") as log:
        log.write(".")
    while pathlib.Path("calls.log").stat().st_size > 43 and pathlib.Path("hang").exists():
        time.sleep(0.01)
    time.sleep(0.01)
    return x.sum()
"""
PROBLEM = """
maximize = { python = "model.py:cost" }
variables.x = { type = "bool", size = 30 }
search = { algorithm = "sga", population = 10, generations = 5, seed = 1 }
"""
ISLANDS = {"algorithm": "eclectic", "population": 6, "islands": 2, "migration_interval": 2, "cache": True}
VARIANTS = [{"algorithm": name} for name in EVERY_ALGORITHM] + [
    ISLANDS,
    {"algorithm": "auto", "in_flight": 25, "islands": 2},
    {"algorithm": "sga", "population": 9, "adaptation": "individual", "elitism": "partial", "selection": "rank-space"},
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.py").write_text(SLOW)
    (tmp_path / "slow.toml").write_text(PROBLEM)
    return tmp_path


def hanging(folder):
    """A run that is stuck in the fourth call of generation 4."""
    (folder / "hang").touch()
    process = start(folder, "run", "slow.toml")
    until(lambda: (folder / "calls.log").exists() and (folder / "calls.log").stat().st_size == 44)
    return process


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_saved_state_is_all_that_a_search_needs_to_go_on(options):
    """The budgets cut inside generations."""
    pieces = Played(rugged(), evaluations=7, runs=2, seed=4, **options)
    for budget in (163, 320):
        pieces = Played(rugged(), pieces, evaluations=budget)
    first = 7 if options["algorithm"] == "auto" else 320  # Its schedules follow the first budget.
    whole = Played(rugged(), Played(rugged(), evaluations=first, runs=2, seed=4, **options), evaluations=320)
    assert [pieces.rows(run) for run in (0, 1)] == [whole.rows(run) for run in (0, 1)]


def test_runs_cut_by_a_budget_and_extended_have_the_rows_of_unbroken_ones(tmp_path):
    whole, pieces = tmp_path / "whole.duckdb", tmp_path / "pieces.duckdb"
    tabga.run(rugged(), whole, evaluations=220, runs=2, seed=4, **ISLANDS)
    tabga.run(rugged(), pieces, evaluations=7, runs=2, seed=4, **ISLANDS)
    for budget in (163, 220):
        tabga.run(rugged(), pieces, evaluations=budget, resume=True)
    assert history(pieces) == history(whole)


def test_seven_generations_and_thirteen_more_are_twenty(tmp_path):
    whole, pieces = tmp_path / "whole.duckdb", tmp_path / "pieces.duckdb"
    tabga.run(rugged(), whole, generations=20, seed=1)
    tabga.run(rugged(), pieces, generations=7, seed=1)
    for generations in (7, 20):
        tabga.run(rugged(), pieces, generations=generations, resume=True)
    assert history(pieces) == history(whole)
    assert sql(pieces, "select generation from generations") == [(generation,) for generation in range(21)]


def test_a_noisy_run_resumes_exactly(tmp_path):
    problem = tabga.Problem(
        variables={"x": tabga.Bool(size=20)}, maximize=batch(lambda x, seed: x.sum(axis=1) + seed % 5, noisy=True)
    )
    options = {"algorithm": "vasconcelos", "population": 10, "seed": 1}
    tabga.run(problem, tmp_path / "whole.duckdb", generations=9, **options)
    tabga.run(problem, tmp_path / "pieces.duckdb", generations=4, **options)
    tabga.run(problem, tmp_path / "pieces.duckdb", generations=9, resume=True)
    assert history(tmp_path / "pieces.duckdb") == history(tmp_path / "whole.duckdb")


def test_a_kill_in_mid_generation_pays_for_nothing_twice(folder, monkeypatch):
    monkeypatch.chdir(folder)
    process = hanging(folder)
    live = ["query", "slow.duckdb", "select max(generation) from generations", "--format", "csv"]
    until(lambda: time.sleep(0.2) or CliRunner().invoke(main, live).stdout.split()[-1:] == ["3"])
    with pytest.raises(tabga.TabgaError, match="still going"):
        tabga.run("slow.toml", resume=True)
    process.kill()
    process.communicate()
    assert sql(folder / "slow.duckdb", "select count(*), max(generation) from individuals") == [(40, 3)]
    (folder / "hang").unlink()
    tabga.run("slow.toml", resume=True)
    assert (folder / "calls.log").stat().st_size == 60 + 2  # The call that was killed, and the best one again.
    assert [path.name for path in folder.glob("slow.duckdb*")] == ["slow.duckdb"]
    assert history(folder / "slow.duckdb") == history(tabga.run("slow.toml", "whole.duckdb").db)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot send these signals to one process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_flushes_and_prints_the_best_so_far(folder, number):
    process = hanging(folder)
    process.send_signal(number)
    out, error = process.communicate()
    ((status, evaluations, best),) = sql(folder / "slow.duckdb", "select status, evaluations, best from runs")
    assert (process.returncode, status, evaluations) == (130, "interrupted", 40)
    assert f"{best:g}" in out
    assert "--resume" in out + error and "Traceback" not in error


def test_a_change_is_refused_by_name(folder, monkeypatch):
    monkeypatch.chdir(folder)
    tabga.run("slow.toml", generations=0)
    with pytest.raises(tabga.TabgaError, match="population = 10"):
        tabga.run("slow.toml", resume=True, population=12)
    (folder / "model.py").write_text(SLOW.replace("x.sum()", "-x.sum()"))
    with pytest.raises(tabga.TabgaError, match=r"change to the file model\.py"):
        tabga.run("slow.toml", resume=True)
    tabga.run(ones(tables={"items": pl.DataFrame({"a": [1]})}), "t.duckdb", evaluations=5)
    with pytest.raises(tabga.TabgaError, match="change to the variable x, the table items"):
        tabga.run(ones(9, tables={"items": pl.DataFrame({"a": [2]})}), "t.duckdb", resume=True)


def test_resume_lifts_the_limit_that_was_reached_and_keeps_the_target(tmp_path):
    db = tmp_path / "t.duckdb"
    tabga.run(ones(), db, algorithm="rmhc", evaluations=5, target=24, seed=1, resume=True)
    tabga.run(ones(), db, generations=1000, resume=True)
    assert sql(db, "select run_id, stop_reason, best from runs") == [(1, "target", 24)]


def told(**keys):
    return tabga.Problem(variables={"x": tabga.Bool(size=24)}, maximize={"told": True}, **keys)


def test_ask_and_tell_survives_a_restart_and_makes_the_rows_of_run(tmp_path):
    options, asked = {"algorithm": "eclectic", "population": 8, "evaluations": 90, "seed": 1}, []
    for limit in (3, 41, 999):
        with tabga.Search(told(), tmp_path / "told.duckdb", resume=True, **options) as search:
            while len(asked) < limit and (candidates := search.ask()):
                asked.append(candidates[-1].id)
                search.tell(candidates[-1], candidates[-1].variables["x"].sum())
    assert len(asked) == len(set(asked)) == 90
    assert search.result.best.fitness == tabga.run(ones(), tmp_path / "run.duckdb", **options).best.fitness
    assert history(tmp_path / "told.duckdb") == history(tmp_path / "run.duckdb")


def test_tell_takes_constraints_and_failures_and_refuses_the_rest(tmp_path):
    problem = told(constraints={"heat": {"told": True, "max": 5}})
    with tabga.Search(problem, tmp_path / "t.duckdb", algorithm="sga", population=3, generations=0) as search:
        first, second, third = search.ask()
        with pytest.raises(tabga.TabgaError, match="each of fitness, heat"):
            search.tell(first, 1)
        search.tell(first.id, {"fitness": 1, "heat": 2})
        with pytest.raises(tabga.TabgaError, match="told already"):
            search.tell(first, {"fitness": 1, "heat": 2})
        search.tell(second, {"fitness": 9, "heat": 10})
        search.tell(third, error="the oven broke")
        assert search.result.best.fitness == 1
        assert search.ask() == []
    assert sql(tmp_path / "t.duckdb", "select violation, error from individuals order by individual_id") == [
        (0, None),
        (1, None),
        (None, "the oven broke"),
    ]
