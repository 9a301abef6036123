"""The search's success depends neither on how generous bounds are, nor on a constraint's units."""

import numpy as np
import pytest
from kit import batch
from test_auto import drive, feasible, loop_for, restoring, same, search

import tabga
from tabga import Int, Problem, Real


@pytest.mark.parametrize("variable", [Real(-1e9, 1e9, size=2), Real(-1e300, 1e300, size=2), Int(-1e15, 1e15, size=2)])
def test_a_narrow_well_is_found_between_generous_bounds(variable):
    well = batch(lambda x: 1 - np.exp(-(np.clip(x - [3, -2], -9, 9) ** 2).sum(axis=1)))
    assert search(Problem(variables={"x": variable}, minimize=well), 2000, 1e-8)["fitness"].min() <= 1e-8


def test_a_plan_with_no_real_upper_bounds_is_solved():
    hours = batch(lambda x: x @ np.array([[1, 0, 3], [0, 2, 2]]) - [4, 12, 18], max=0)
    variables = {"x": Real(0, 1e30, size=2)}
    problem = Problem(variables=variables, maximize=batch(lambda x: x @ [3, 5]), constraints={"hours": hours})
    assert feasible(search(problem, 3000, 35.999)).max() == pytest.approx(36, abs=1e-3)


def test_the_history_shows_the_start_and_the_answer_of_a_wide_problem(tmp_path):
    variables = {"a": Real(-1e200, 1e200, start=0.5), "b": Real(0, 1e40, start=2)}
    problem = Problem(variables=variables, minimize="(a + 7)^2 + (b - 4000)^2")
    result = tabga.run(problem, tmp_path / "runs.duckdb", evaluations=2000, target=1e-8, seed=1)
    assert result.query("select a, b from solutions where individual_id = 1").row(0) == (0.5, 2)
    assert result.query("select a, b from answers").row(0) == pytest.approx((-7, 4000), abs=1e-3)


def test_a_front_is_found_between_generous_bounds(tmp_path):
    objectives = {
        "a": {"minimize": batch(lambda x, y: abs(x) + abs(y - 1))},
        "b": {"minimize": batch(lambda x, y: abs(x - 2) + abs(y - 1))},
    }
    problem = Problem(variables={"x": Real(-1e100, 1e100), "y": Real(-1e8, 1e8)}, objectives=objectives)
    front = tabga.run(problem, tmp_path / "runs.duckdb", evaluations=1500, seed=1).query("select a, b from front")
    assert (front["a"] + front["b"]).median() < 2.05 and front["a"].min() < 0.1 and front["b"].min() < 0.1


def corner(units):
    """The optimum, 14, is where three rows meet."""
    rows = batch(lambda x: (x - [1, 2, 3]) @ np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1]]) * units, min=0)
    cost = batch(lambda x: ((x - [-1, 0, 1]) ** 2).sum(axis=1) + 2)
    return Problem(variables={"x": Real(-9, 9, size=3)}, minimize=cost, constraints={"rows": rows})


@pytest.mark.parametrize("units", [[1, 1, 1], [1e12, 1, 1e-3]])
def test_rows_in_very_different_units_are_met_at_the_optimum(units):
    assert feasible(search(corner(units), 2500, 14.001)).min() == pytest.approx(14, abs=1e-3)


def test_scaled_rows_are_restored():
    problem = corner([1e12, 1, 1e-3])

    def fresh():
        return loop_for(problem, 500, cache=False, effort=0)

    assert same(drive(problem, fresh(), restoring(fresh, every=3)), drive(problem, fresh()))
