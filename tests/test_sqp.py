"""Steps on linear models of the rows meet equalities, in any units and beside other kinds of variable."""

from functools import partial

import numpy as np
import pytest
from test_auto import batch, drive, loop_for

from tabga import Choice, Int, Problem, Real, Share
from tabga.search.auto import Auto
from tabga.search.auto.quadratic_program import Region, best_step, restoring_step
from tabga.search.auto.sqp import SQP

ALONE = partial(Auto, searchers=[SQP])
BOX = np.full(2, -2.0), np.full(2, 2.0)
DIAGONAL = np.array([[1, 1], [-1, -1]]) / 2**0.5


def answer(problem, evaluations, target, algorithm=ALONE):
    rows = drive(problem, loop_for(problem, evaluations, target, algorithm, seed=1))
    return rows["fitness"][rows["violation"] == 0].min(initial=np.inf)


def test_a_step_is_the_best_on_an_equality_and_has_its_multiplier():
    step, multipliers = best_step(np.array([1.0, 0]), np.eye(2), Region(DIAGONAL, np.array([-1, 1]) / 2**0.5, *BOX))
    assert step == pytest.approx([0, 1], abs=1e-6) and multipliers == pytest.approx([2**0.5, 0], abs=1e-6)


def test_rows_that_cannot_be_met_are_come_as_near_as_the_box_allows():
    region = Region(DIAGONAL, np.array([-9.0, 9]), *BOX)
    assert restoring_step(region) == pytest.approx([2, 2], abs=1e-5)
    assert best_step(np.array([1.0, 0]), np.eye(2), region)[0] == pytest.approx([2, 2], abs=1e-5)


def circle(units=(1, 1), cost=lambda x: x @ [1, 2, 3]):
    """Where a sphere meets a plane, the cost is least at -6."""
    rows = batch(lambda x: np.column_stack([(x**2).sum(axis=1) - 18, x.sum(axis=1)]) * units, equals=0)
    return Problem(variables={"x": Real(-7, 9, size=3)}, minimize=batch(cost), constraints={"rows": rows})


@pytest.mark.parametrize("units", [(1, 1), (1.7e6, 1.7e-6), (1.7e-6, 1.7e6)])
def test_two_equalities_are_met_in_any_units(units):
    assert answer(circle(units), 400, -6 + 1e-7, Auto) == pytest.approx(-6, abs=1e-7)


def test_a_cost_with_few_digits_and_failures_is_still_lowered():
    problem = circle(cost=lambda x: np.where(x[:, 0] > 3.1, np.nan, (x @ [1, 2, 3]).round(5)))
    assert answer(problem, 400, -5.999) <= -5.999


def test_an_equality_is_met_beside_an_int_and_a_choice():
    variables = {"x": Real(0, 5, size=2), "n": Int(0, 40), "k": Choice([3, 1, 2])}
    cost = batch(lambda x, n, k: (x**2).sum(axis=1) + (n - 17.2) ** 2 + abs(k - 2))
    product = batch(lambda x, n, k: x.prod(axis=1) * k - n / 10, equals=0.3)
    problem = Problem(variables=variables, minimize=cost, constraints={"product": product})
    assert answer(problem, 600, 2.04 + 1e-6) == pytest.approx(2.04, abs=1e-6)


def test_shares_keep_their_total_and_meet_an_equality():
    neutral = batch(lambda w: w @ [1.0, -1, 2, 0], equals=0)
    risk = batch(lambda w: (w**2).sum(axis=1))
    problem = Problem(variables={"w": Share(size=4)}, minimize=risk, constraints={"neutral": neutral})
    assert answer(problem, 300, 0.3 + 1e-7) == pytest.approx(0.3, abs=1e-7)


def test_descents_in_flight_resume_exactly():
    problem = circle()
    fresh = partial(loop_for, problem, 150, None, ALONE, seed=1, in_flight=3)

    def pause(loop):
        if loop.context.evaluations[0] % 4:
            return loop
        other = fresh()
        other.restore(loop.save())
        other.budget.cache = loop.budget.cache
        other.review_stops()
        return other

    whole = drive(problem, fresh())
    assert (whole["violation"] == 0).any() and np.array_equal(whole["genome"], drive(problem, fresh(), pause)["genome"])
