"""How a sitting ends in mid-batch, and what it keeps: noise, failing measures, time, outputs and told values."""

import datetime
import itertools
import json
import time
from contextlib import closing

import numpy as np
import pytest
from kit import batch, history, ones, sql

import tabga
from tabga.api.evolution import Evolution
from tabga.scoring.scorer import Scorer
from tabga.search.auto.searcher import head

X = {"x": tabga.Int(0, 199)}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "h.duckdb"


@pytest.mark.parametrize(
    ("keys", "is_noisy"),
    [
        ({"minimize": lambda x, seed: seed % 5}, True),
        ({"minimize": "x", "constraints": {"c": {"python": lambda seed: seed % 5, "max": 9}}}, True),
        ({"minimize": {"python": lambda x, seed: x, "noisy": False}}, False),
        ({"minimize": "x", "outputs": {"drawn": lambda seed: seed}}, False),
        ({"minimize": lambda seed: seed, "variables": {"seed": tabga.Int(0, 99)}}, False),
    ],
)
def test_a_function_that_takes_seed_is_noisy_unless_it_says_otherwise(keys, is_noisy):
    with closing(Scorer(tabga.Problem(**{"variables": X, **keys}))) as scorer:
        assert scorer.calls.is_noisy == is_noisy


def test_the_answer_of_a_seeded_function_is_a_mean(db):
    problem = tabga.Problem(variables={"x": tabga.Bool()}, maximize=lambda x, seed: x + seed % 2)
    best = tabga.run(problem, db, evaluations=200, seed=1).best
    assert best.samples > 50 and best.fitness == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize("working", [0, 30])
def test_a_streak_of_failures_stops_the_run_and_is_tried_again_on_resume(db, working):
    server = {"answers": itertools.repeat(0, working)}

    def cost(x):
        if next(server["answers"], None) is None:
            raise ConnectionError("no licence")
        return x

    problem = tabga.Problem(variables=X, minimize=cost)
    with pytest.raises(tabga.TabgaError, match="ConnectionError: no licence"):
        tabga.run(problem, db, seed=1)
    assert sql(db, "select status, evaluations < 130 from runs") == [("failed", True)]
    if working:
        with pytest.raises(tabga.TabgaError, match=r"cannot be resumed yet.*no licence"):
            tabga.run(problem, db, resume=True)
    server["answers"] = itertools.repeat(0)
    tabga.run(problem, db, resume=True)
    assert sql(db, "select run_id, stop_reason from runs") == [(1, "exhausted")]
    assert sql(db, "select count(*), count(distinct x) from solutions where fitness is not null") == [(200, 200)]


def test_many_failures_that_are_the_candidates_own_stop_nothing(db):
    problem = tabga.Problem(variables={"x": tabga.Int(0, 199, start=7)}, minimize=lambda x: 1 / (x == 7))
    assert tabga.run(problem, db, seed=1).runs.select("status", "failures").row(0) == ("finished", 199)


@pytest.mark.parametrize(
    "options", [{"runs": 2, "population": 9}, {"algorithm": "sga", "population": 9, "islands": 2}], ids=str
)
def test_time_stops_after_the_call_in_hand_and_resumes_exactly(tmp_path, monkeypatch, options):
    calls = []

    def cost(x):
        calls.append(x)
        return x

    # Each call takes a second of this clock.
    monkeypatch.setattr(time, "monotonic", lambda: len(calls))
    monkeypatch.setattr("tabga.scoring.calls.call.perf_counter", lambda: len(calls))
    problem, options = tabga.Problem(variables=X, minimize=cost), {"evaluations": 40, "seed": 1, **options}
    cut = tabga.run(problem, tmp_path / "cut.duckdb", time=2.5, **options)
    assert len(calls) == 2 + cut.runs.height == cut.runs["evaluations"].sum()
    assert (cut.best.fitness, set(cut.runs["stop_reason"])) == (min(calls), {"time"})
    tabga.run(problem, cut.db, resume=True, time=1000)
    assert history(cut.db) == history(tabga.run(problem, tmp_path / "whole.duckdb", **options).db)


def test_workers_start_nothing_once_the_time_is_up(db):
    problem = tabga.Problem(variables=X, minimize=lambda x: x, constraints={"c": {"python": lambda x: x, "max": 500}})
    assert tabga.run(problem, db, time=0, workers=2).runs["evaluations"][0] == 2


def test_outputs_that_are_not_one_number_are_stored(db):
    def model(x):
        return {"label": "é" * x, "curve": np.array([x, np.nan]), "day": datetime.date(2030, 1, 2), "half": x / 2}

    outputs = dict.fromkeys(["label", "curve", "day", "half"], model)
    outputs |= {"pairs": batch(lambda x: np.stack([x, x], axis=1)), "names": batch(lambda x: x.astype(str))}
    outputs["broken"] = lambda x: {}["key"]
    best = tabga.run(tabga.Problem(variables={"x": tabga.Int(0, 3)}, maximize="x", outputs=outputs), db).best
    assert best.outputs.pop("broken")["error"].startswith("KeyError: 'key'")
    assert best.outputs == {
        **{"label": "ééé", "curve": [3, None], "day": "2030-01-02", "half": 1.5, "pairs": [3, 3], "names": "3"}
    }
    assert json.loads(sql(db, "select output_details from solutions where x = 1")[0][0])["label"] == "é"


def test_the_result_shows_a_batch_that_is_partly_told(db):
    problem = tabga.Problem(variables=X, maximize={"told": True}, outputs={"note": {"told": True}})
    with tabga.Search(problem, db, population=6, evaluations=6, seed=1) as search:
        first, *others = search.ask()
        for number, candidate in enumerate(others):
            search.tell(candidate, {"fitness": number, "note": f"trial {number}"})
            assert number != 1 or search.result.best.fitness == 1
    assert (search.result.best.fitness, search.result.best.outputs) == (4, {"note": "trial 4"})
    with tabga.Search(problem, db, resume=True) as search:
        assert search.result.runs["evaluations"][0] == 5
        assert search.ask() == [first]
        search.tell(first, {"fitness": 4, "note": None})
    assert search.result.best.individual_id == 1
    assert sql(db, "select list(fitness order by individual_id) from individuals") == [([4, 0, 1, 2, 3, 4],)]


def test_a_journal_with_wrong_records_only_loses_them(db):
    problem = tabga.Problem(variables=X, maximize={"told": True})
    with tabga.Search(problem, db, population=3, seed=1) as search:
        first, second, third = search.ask()
        search.tell(first, 1)
    (journal,) = db.parent.glob("*.journal")
    journal.write_text(journal.read_text() + f'[1]\n7\n{{"told {second.id}": [{{}}]}}\n{{"cut')
    with tabga.Search(problem, db, resume=True) as search:
        assert search.ask() == [second, third]


def test_a_history_in_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tabga.TabgaError, match="kept in a file"):
        tabga.run(ones(), ":memory:")
    assert list(tmp_path.iterdir()) == []


def test_each_run_stores_the_version_of_numpy(db):
    assert tabga.run(ones(), db, evaluations=1).runs["numpy_version"].to_list() == [np.__version__]


def test_a_batch_that_was_cut_short_for_nothing_is_finished_before_the_next(db, monkeypatch):
    """Queries may prove quicker than their pace foretold, so that there is time left after all."""
    problem = tabga.Problem(variables={"x": tabga.Int(0, 10**6)}, minimize="abs(x - 7)")
    options = {"algorithm": "sga", "selection": "tournament", "population": 8, "evaluations": 40, "seed": 1}
    whole = tabga.run(problem, db.with_name("whole.duckdb"), **options)
    monkeypatch.setattr(Evolution, "score_in_time", lambda self, batch: self.score(head(batch, 3), None))
    assert history(tabga.run(problem, db, **options).db) == history(whole.db)


def test_a_batch_that_only_seems_too_slow_for_the_time_is_scored_whole(tmp_path, monkeypatch):
    problem = tabga.Problem(variables=X, maximize="x")
    options = {"algorithm": "sga", "seed": 1, "generations": 2, "population": 10, "time": 600}
    expected = history(tabga.run(problem, tmp_path / "a.duckdb", **options).db)
    monkeypatch.setattr("tabga.api.evolution.SECONDS_A_CELL", 200)
    assert history(tabga.run(problem, tmp_path / "b.duckdb", **options).db) == expected
