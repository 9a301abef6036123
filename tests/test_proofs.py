"""What an answer claims to have proved, and in which words."""

from itertools import permutations

import numpy as np
import pytest
from click.testing import CliRunner
from kit import sql

import tabga
from tabga.cli import main
from tabga.outputs.proofs import round_bound

WORTH, KG = [10, 7, 4, 2], [5, 4, 3, 1]


def shown(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).output


def pack(fails=False):
    def worth(take):
        if fails and take.all():
            raise ValueError("too heavy")
        return {"worth": take @ WORTH, "kg": take @ KG}

    return tabga.Problem(
        parameters={"room": 9},
        variables={"take": tabga.Bool(size=4)},
        maximize={"python": worth, "key": "worth", "files": []},
        constraints={"kg": {"python": worth, "max": "room", "files": []}},
    )


def test_trying_every_candidate_is_a_proof_and_a_sweep_of_a_bound_pays_once(tmp_path, caplog):
    swept = tabga.sweep(pack(), {"room": [-1, 5, 9]}, tmp_path / "a.duckdb", seed=1)
    assert swept.table.select("proof", "worth").rows() == [
        ("impossible", None),
        ("best possible", 10),
        ("best possible", 17),
    ]
    assert sql(swept.db, "select evaluations, coalesce(known, 0) from tabga_store.runs order by run_id") == [
        (16, 0),
        (16, 16),
        (16, 16),
    ]
    assert "not used" not in caplog.text


def test_a_tiny_problem_that_is_not_linear_is_gone_through_and_so_proved(tmp_path):
    problem = tabga.Problem(
        tables={"items": {"kg": [3, 10, 6, 13, 9, 5, 12, 8]}},
        variables={"take": tabga.Bool(per="items")},
        minimize="SELECT stddev(if(take, 2 * kg, kg)) FROM items",
    )
    result = tabga.run(problem, tmp_path / "a.duckdb", seed=1)
    assert result.runs.select("evaluations", "stop_reason").row(0) == (2**8, "exhausted")
    assert result.best.proved


def test_a_failed_candidate_or_a_coarse_range_leaves_the_proof_open(tmp_path):
    coarse = tabga.Problem(variables={"x": tabga.Real(0, 1, bits=2)}, minimize=lambda x: abs(x - 0.5))
    for problem in (pack(fails=True), coarse):
        result = tabga.run(problem, tmp_path / "a.duckdb", seed=1)
        assert result.runs["stop_reason"][0] == "exhausted" and not result.best.proved


def test_a_proof_says_which_plans_it_is_about(tmp_path, hurried, caplog):
    db = tmp_path / "a.duckdb"
    tabga.run(pack(), db, alternatives=2, seed=1)
    assert "proved to be the best possible among plans unlike the earlier ones." in shown("best", db, "--run", 2)
    assert "tabga_" not in shown("compare", db, 1, 2) + caplog.text
    tabga.run(pack(), db, set={"room": 13}, from_run=1, max_changes=1, seed=1)
    assert "worth 21 (maximize)\nThis is proved to be the best possible with at most 1 change." in shown("best", db)


@pytest.mark.parametrize(
    ("best", "bound", "rounded"), [(55000, 54792.49607, 54792), (10, 10.01234, 10.013), (-3.5, -3.7291, -3.73)]
)
def test_a_bound_is_rounded_away_from_the_answer(best, bound, rounded):
    assert round_bound(best, bound) == rounded


def test_a_small_quadratic_assignment_is_proved_without_trying_every_order(tmp_path):
    flows, distances = np.random.default_rng(1).integers(0, 9, (2, 6, 6))
    one, other = np.divmod(np.arange(36), 6)
    problem = tabga.Problem(
        tables={
            "rooms": {"room": range(6)},
            "flows": {"a": one, "b": other, "flow": flows.ravel()},
            "ways": {"here": one + 1, "there": other + 1, "distance": distances.ravel()},
        },
        variables={"site": tabga.Order(per="rooms")},
        minimize="SELECT sum(flow * distance) FROM flows JOIN rooms x ON x.room = a JOIN rooms y ON y.room = b "
        "JOIN ways ON here = x.site AND there = y.site",
    )
    result = tabga.run(problem, tmp_path / "a.duckdb", seed=1)
    assert result.runs["stop_reason"][0] == "optimal" and result.runs["evaluations"][0] < 720
    assert result.best.fitness == min((flows * distances[np.ix_(at, at)]).sum() for at in permutations(range(6)))
