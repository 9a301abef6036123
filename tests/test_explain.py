"""`explain` names the rows that conflict and ranks the limits, and brute force agrees with both."""

import json
from itertools import combinations, product

import numpy as np
import pytest
from click.testing import CliRunner

import tabga
from tabga.cli import main
from tabga.explaining import costs, effort

pytestmark = pytest.mark.usefixtures("hurried")

CLASH = """
maximize = "SELECT 3 * a + 2 * b"
[parameters]
room = 100
[variables]
a = { type = "int", min = 0, max = 200 }
b = { type = "int", min = 0, max = 200 }
[constraints]
enough_a = { sql = "SELECT a", min = 60 }
enough_b = { sql = "SELECT b", min = 50 }
total = { sql = "SELECT a + b", max = "room" }
idle = { sql = "SELECT a - b", max = 150 }
"""
ROUND = """
minimize = "SELECT sum(distance) FROM tour"
tables = { stops = "stops.csv", vans = "vans.csv" }
[variables.tour]
type = "route"
per = "stops"
vehicles = "vans"
depot = "hub"
coordinates = ["x", "y"]
demand = "load"
capacity = "capacity"
"""
TOP, CELLS, ROWS = 6, 3, 6
GRID = np.array(list(product(range(TOP + 1), repeat=CELLS)))


def cli(*words, status):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def moves(relaxation):
    return [(move.constraint, move.row, move.bound, move.before, move.after) for move in relaxation.moves]


@pytest.fixture
def clash(tmp_path):
    (path := tmp_path / "clash.toml").write_text(CLASH)
    return path


def test_it_names_exactly_the_three_rules_that_clash_and_writes_nothing(clash):
    found = json.loads(cli("explain", clash, "--format", "json", status=3))
    named = [(row["constraint"], row["row"]) for row in found["conflict"]]
    assert named == [("enough_a", ""), ("enough_b", ""), ("total", "")]
    assert (found["status"], found["costs"]) == ("impossible", [])
    (conflict,) = found["conflicts"]
    assert conflict["proved"] and conflict["irreducible"] and conflict["smallest"] and not conflict["variables"]
    assert [move["after"] for way in conflict["ways_out"] for move in way["moves"]] == [50, 40, 110]
    assert [(move["constraint"], move["after"]) for move in found["relaxation"]["moves"]] == [("total", 110)]
    assert list(clash.parent.iterdir()) == [clash]


def test_with_more_room_it_ranks_the_limits(clash):
    lines = [" ".join(line.split()) for line in cli("explain", clash, "--set", "room=130", status=0).splitlines()]
    assert lines[0] == "The best is 340, which is proved."
    assert lines[-2:] == ["total max 130 143 39 exact", "enough_b min 50 45 5 exact"]


def generated(seed, tightness):
    """Rows of weights on a few whole numbers; half have a max and half a min."""
    rng = np.random.default_rng(seed)
    weights, worth = rng.integers(-4, 9, (ROWS, CELLS)), rng.integers(1, 9, CELLS)
    values, is_max = GRID @ weights.T, np.arange(ROWS) % 2 == 0
    shares = np.where(is_max, 1 - tightness, tightness)
    bounds = np.array([np.quantile(values[:, row], shares[row], method="lower") for row in range(ROWS)])
    rows, cells = np.divmod(np.arange(ROWS * CELLS), CELLS)
    sums = "SELECT rule, sum(weight * x) AS value, bound FROM terms NATURAL JOIN cells WHERE rule % 2 = {} GROUP BY ALL"
    problem = tabga.Problem(
        tables={
            "cells": {"cell": np.arange(CELLS), "worth": worth},
            "terms": {"rule": rows, "cell": cells, "weight": weights.ravel(), "bound": bounds[rows]},
        },
        variables={"x": tabga.Int(0, TOP, per="cells")},
        maximize="SELECT sum(worth * x) FROM cells",
        constraints={"most": {"sql": sums.format(0), "max": "bound"}, "least": {"sql": sums.format(1), "min": "bound"}},
    )
    return problem, np.where(is_max, 1, -1) * (values - bounds), np.maximum(abs(bounds), 1), GRID @ worth


def number(row):
    return int(row.row.removeprefix("rule "))


@pytest.mark.parametrize("seed", [5, 10])
def test_a_conflict_is_a_smallest_one_and_the_relaxation_the_least(seed):
    problem, excess, sizes, _ = generated(seed, 0.6)
    subsets = (list(rows) for size in range(1, ROWS + 1) for rows in combinations(range(ROWS), size))
    conflicts = [rows for rows in subsets if (excess[:, rows] > 0).any(axis=1).all()]
    found = tabga.explain(problem)
    assert sorted(map(number, found.conflict)) in conflicts and len(found.conflict) == len(conflicts[0])
    moved = np.zeros(ROWS)
    for move in found.relaxation.moves:
        moved[number(move)] = abs(move.after - move.before)
    assert (excess <= moved).all(axis=1).any() and found.relaxation.exact
    assert (moved / sizes).sum() == pytest.approx((excess.clip(0) / sizes).sum(axis=1).min())


@pytest.mark.parametrize(("seed", "ranked", "is_screened"), [(1, ROWS, False), (5, 3, False), (13, 2, True)])
def test_the_gains_are_those_of_brute_force_however_the_rows_are_picked(seed, ranked, is_screened, monkeypatch):
    screen = costs.Ranking.screen_by_duals
    monkeypatch.setattr(costs, "MOST_RANKED", ranked)
    monkeypatch.setattr(costs.Ranking, "screen_by_duals", lambda ranking: (screen(ranking), is_screened)[1])
    problem, excess, sizes, worth = generated(seed, 0.35)
    best, steps = worth[(excess <= 0).all(axis=1)].max(), np.diag(np.maximum(sizes * 3 // 10, 1))
    gains = [worth[(excess <= step).all(axis=1)].max() - best for step in steps]
    found = tabga.explain(problem, by=30)
    greatest = sorted(filter(None, gains), reverse=True)[:ranked]
    assert [cost.gain for cost in found.costs] == [gains[number(cost)] for cost in found.costs] == greatest
    assert found.best == {"fitness": best} and all(cost.exact for cost in found.costs) and not found.untried


def test_where_the_best_is_not_proved_the_duals_pick_the_rows_to_try(monkeypatch):
    monkeypatch.setattr(costs, "MOST_RANKED", 2)
    monkeypatch.setattr(costs.Ranking, "let_the_model_choose", None)
    monkeypatch.setattr(effort, "NOMINAL_SECONDS", 1)
    weights = np.random.default_rng(0).integers(1, 1000, (8, 100))
    items = {f"w{row}": each for row, each in enumerate(weights)} | {"value": weights.sum(axis=0) + weights[0]}
    limits = {f"w{row}": {"sql": f"SELECT sum(w{row}) FROM items WHERE take", "max": 12_000} for row in range(8)}
    problem = tabga.Problem(
        tables={"items": items},
        variables={"take": tabga.Bool(per="items")},
        maximize="SELECT sum(value) FROM items WHERE take",
        constraints=limits,
    )
    found = tabga.explain(problem)
    assert not found.proved and found.costs[0].constraint == "w0" and not found.costs[0].exact


def test_separate_conflicts_each_name_the_limits_of_the_variables_that_play_a_part():
    found = tabga.explain(
        tabga.Problem(
            tables={"days": {"day": ["Mon", "Tue"], "booked": [0, None], "need": [1, 9]}},
            variables={"staff": tabga.Int(0, 5, per="days", fixed="booked")},
            minimize="SELECT sum(staff) FROM days",
            constraints={
                "cover": {"sql": "SELECT day, staff AS value, need FROM days", "min": "need"},
                "wish": {"sql": "SELECT sum(staff) FROM days", "min": 99, "penalty": 1},
            },
        )
    )
    reasons = {row.row: conflict.variables for conflict in found.conflicts for row in conflict.rows}
    assert reasons == {"day Mon": ["the fixed cells of staff"], "day Tue": ["the max 5 of staff"]}
    assert moves(found.relaxation) == [("cover", "day Mon", "min", 1, 0), ("cover", "day Tue", "min", 9, 5)]


def plant(calls, **limits):
    def used(made):
        calls.append(made.copy())
        return np.array([[1, 0], [0, 2], [3, 2]]) @ made

    return tabga.Problem(
        variables={"made": tabga.Real(0, 100, size=2)},
        maximize=lambda made: made @ [3, 5],
        constraints={"shops": {"python": used, **limits}},
    )


def test_a_function_is_probed_once_within_its_budget_and_nothing_is_called_exact():
    found = tabga.explain(plant(calls := [], max=[4, 12, 20]), evaluations=200)
    gains = [(cost.row, cost.after, cost.gain) for cost in found.costs]
    assert gains == [("i 3", 22, pytest.approx(2)), ("i 2", 13.2, pytest.approx(1.8))]
    assert len(calls) == found.evaluations <= 100 and not found.proved and not any(cost.exact for cost in found.costs)


def test_what_probes_show_is_never_called_impossible():
    found = tabga.explain(plant([], min=[None, None, 30], max=[4, 12, None]))
    assert [row.row for row in found.conflict] == ["i 1", "i 2", "i 3"] and found.status == "not found"
    assert moves(found.relaxation) == [("shops", "i 3", "min", 30, pytest.approx(24))]
    assert "evidence and not proof" in str(found) and not {"impossible", "proved"} & set(str(found).split())


def test_ctrl_c_gives_what_is_known():
    def worth(x):
        calls.append(x)
        if len(calls) == 30:
            raise KeyboardInterrupt
        return -((x - 3) ** 2)

    calls, limit = [], {"low": {"sql": "SELECT x", "max": 2}}
    found = tabga.explain(tabga.Problem(variables={"x": tabga.Real(0, 9)}, maximize=worth, constraints=limit))
    assert found.interrupted and found.status == "feasible" and len(calls) == 30 and "Interrupted" in str(found)


def test_a_route_with_too_few_vans_is_told_how_many_it_needs(tmp_path):
    (tmp_path / "stops.csv").write_text("stop,x,y,load\nhub,0,0,0\nA,1,0,6\nB,0,1,6\nC,1,1,6\n")
    (tmp_path / "vans.csv").write_text("van,capacity\nred,8\n")
    (path := tmp_path / "round.toml").write_text(ROUND)
    found = tabga.explain(path)
    assert found.status == "impossible" and found.vehicles == {"tour": 3} and "need 18 in all" in str(found)
    assert moves(found.relaxation) == [("tour_capacity", "van red", "max", 8, 18)]


def test_a_trade_off_has_costs_for_each_objective():
    found = tabga.explain(
        tabga.Problem(
            variables={"x": tabga.Int(0, 99)},
            objectives={"much": {"maximize": "SELECT 2 * x"}, "little": {"minimize": "SELECT x"}},
            constraints={"band": {"sql": "SELECT x", "min": 20, "max": 50}},
        )
    )
    gains = [(cost.objective, cost.bound, cost.gain) for cost in found.costs]
    assert gains == [("much", "max", 10), ("little", "min", 2)] and found.best == {"much": 100, "little": 20}


@pytest.mark.parametrize(
    ("keys", "options", "words"),
    [
        ({"maximize": {"told": True}}, {}, "none can be told"),
        ({"maximize": lambda x, seed: x}, {}, "noise"),
        ({"maximize": "SELECT x"}, {"by": 0}, "percentage above 0"),
    ],
)
def test_what_cannot_be_explained_is_refused(keys, options, words):
    with pytest.raises(tabga.TabgaError, match=words):
        tabga.explain(tabga.Problem(variables={"x": tabga.Int(0, 9)}, **keys), **options)


def test_of_two_conflicts_that_overlap_the_smaller_is_named():
    """a + b <= 3 clashes with the chain of four rules that comes first, and also with the last rule alone."""
    rules = {"total": ("a + b", "max", 3), "c_over": ("c", "min", 2), "d_over": ("d - c", "min", 0)}
    rules |= {"a_over": ("a - d", "min", 0), "b_over": ("b - a", "min", 0), "double": ("2 * a + b", "min", 8)}
    problem = tabga.Problem(
        variables={name: tabga.Int(0, 9) for name in "abcd"},
        maximize="SELECT a",
        constraints={name: {"sql": f"SELECT {sql}", side: bound} for name, (sql, side, bound) in rules.items()},
    )
    assert [row.constraint for row in tabga.explain(problem).conflict] == ["total", "double"]
