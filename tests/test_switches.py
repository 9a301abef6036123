"""Set-ups and counts of loads, written as conditions on amounts, are searched as a hand-written model's flags are."""

from contextlib import closing
from itertools import product

import numpy as np
import pytest
from kit import sql
from models import leave_out

import tabga
from tabga.model.program import LinearProgram
from tabga.model.reader import Reader
from tabga.scoring.scorer import Scorer
from tabga.search.auto.branch_and_bound import BranchAndBound
from tabga.search.auto.graph_annealing import GraphAnnealing

pytestmark = pytest.mark.usefixtures("hurried")

ORDERS = np.array([30, 10, 0, 55, 20, 5, 45, 25])
SETUP = "if(make > 0, 70, 0)"


def lots(kind, setup=SETUP, orders=ORDERS, most=200, **constraints):
    plan = "SELECT *, sum(make - orders) OVER (ORDER BY week) AS stock FROM weeks"
    return tabga.Problem(
        tables={"weeks": {"week": range(len(orders)), "orders": orders}, "plan": {"sql": plan}},
        variables={"make": kind(0, most, per="weeks")},
        minimize=f"SELECT sum({setup} + stock) FROM plan",
        constraints={"stock": {"sql": "SELECT week, stock AS value FROM plan", "min": 0}, **constraints},
    )


def wagner_whitin():
    costs = [0]
    for end in range(1, len(ORDERS) + 1):
        costs.append(min(costs[first] + 70 + ORDERS[first:end] @ np.arange(end - first) for first in range(end)))
    return costs[-1]


@pytest.mark.parametrize("kind", [tabga.Int, tabga.Real])
def test_exact_breeding_alone_finds_the_best_set_ups(kind, tmp_path, monkeypatch):
    leave_out(monkeypatch.setattr, BranchAndBound, GraphAnnealing)
    result = tabga.run(lots(kind), tmp_path / "t.duckdb", seed=1)
    assert result.best.fitness == pytest.approx(wagner_whitin())
    assert sql(result.db, "select count(*) from individuals where origin like 'exact-%' and violation = 0") != [(0,)]


@pytest.mark.parametrize(("setup", "sizes"), [(SETUP, [1, 1, 0]), ("70 * ceil(make / 25)", [2, 1, 0])])
def test_a_switch_is_held_between_the_parents_unless_its_amount_is_free(setup, sizes):
    problem = lots(tabga.Real, setup, ORDERS[:4])
    with closing(Scorer(problem)) as scorer:
        program = LinearProgram(Reader(problem, scorer.queries).model())
    parents, columns = np.array([[40, 0, 0, 55], [30, 10, 0, 55]]), program.switches.columns
    matrix = program.switches.held(program.matrix, parents, np.array([False, False, False, True]))
    ends = np.sort(np.abs([matrix.lower[columns], matrix.upper[columns]]), axis=0)
    assert ends[:, :3].tolist() == [[sizes[0], 0, 0], sizes] and ends[0, 3] < ends[1, 3]
    assert np.abs(program.start_at(parents[0])[columns[:3]]).tolist() == [sizes[0], 0, 0]
    assert len(program.switches.whole_amounts) == 0


@pytest.mark.parametrize("hours", [120, 143, 170])
def test_whole_amounts_are_proved_even_where_real_ones_would_do_better(hours, tmp_path):
    orders, plans = np.array([10, 25, 55]), np.array(list(product(range(61), repeat=3)))
    limit = {"sql": "SELECT week, 3.5 * make AS value FROM weeks", "max": hours}
    stocks = (plans - orders).cumsum(axis=1)
    is_feasible = (stocks >= 0).all(axis=1) & (3.5 * plans <= hours).all(axis=1)
    result = tabga.run(lots(tabga.Int, SETUP, orders, 60, hours=limit), tmp_path / "t.duckdb", seed=1)
    assert result.best.fitness == (70 * (plans > 0) + stocks).sum(axis=1)[is_feasible].min()
    assert result.best.proved and result.runs["stop_reason"][0] == "optimal"


def test_whole_amounts_may_be_impossible_where_real_ones_are_not(tmp_path):
    odd = {"sql": "SELECT sum(2 * make) FROM weeks", "min": 381, "max": 381}
    result = tabga.run(lots(tabga.Int, odd=odd), tmp_path / "t.duckdb", seed=1)
    assert result.runs["stop_reason"][0] == "impossible"
