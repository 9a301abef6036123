"""The searchers that learn from earlier results, alone and in the portfolio, with few evaluations."""

import numpy as np
import pytest
from kit import batch
from test_auto import drive, feasible, loop_for, restoring, same, search
from test_auto_searchers import alone, origins, valley

from tabga import Choice, Int, Problem, Real
from tabga.search.auto.bayesian_optimisation import BayesianOptimisation
from tabga.search.auto.effort import effort_for
from tabga.search.auto.line_search import LineSearch
from tabga.search.auto.quadratic import Quadratic, fit_quadratic, lowest_allowed
from tabga.search.auto.trust_region import TrustRegion
from tabga.search.engine.algorithm import KNOWN
from tabga.search.engine.settings import Limits
from tabga.table import Table

CENTRE = np.array([1.3, -2.1, 0.4, 3.3, -0.9])


def reals(cost, size=5, **keys):
    return Problem(variables={"x": Real(-5, 5, size=size)}, minimize=batch(cost, **keys))


def sphere(x):
    return ((x - CENTRE) ** 2).sum(axis=1)


def recipe(**keys):
    """The best temperature depends on the flour, and the flour that suits the middle temperature is not the best."""

    def cost(heat, eggs, flour, fat):
        misfit = ((heat - np.array([200, 170, 235, 215])[flour]) / 20) ** 2 + (eggs - 4) ** 2 / 4
        return misfit + np.array([0.5, 1, 0, 2])[flour] + np.array([1, 0, 0.6])[fat]

    variables = {"heat": Real(150, 250), "eggs": Int(1, 12), "flour": Choice([0, 1, 2, 3]), "fat": Choice([0, 1, 2])}
    return Problem(variables=variables, minimize=batch(cost), **keys)


def least(problem, evaluations, target=None, **options):
    return np.nanmin(feasible(search(problem, evaluations, target, **options)))


def test_a_quadratic_is_recovered_from_enough_points():
    rng = np.random.default_rng(0)
    root, z = rng.normal(size=(3, 3)), rng.normal(size=(30, 3)) / 10
    truth = Quadratic(rng.normal(size=3), root + root.T)
    model, _, precisions = fit_quadratic(z, truth(z), np.zeros((3, 3)))
    assert np.allclose(model.g, truth.g, atol=1e-5) and np.allclose(model.H, truth.H, atol=1e-4)
    assert precisions.min() > 1


def test_the_direction_that_no_point_explores_is_the_least_known():
    z = np.array([[1.0, 1], [-1, -1]])
    _, directions, precisions = fit_quadratic(z, np.ones(2), np.zeros((2, 2)))
    assert directions[0] @ [1, 1] == pytest.approx(0) and precisions[0] < 1e-9 < precisions[1]


def test_a_step_that_meets_a_bound_goes_on_along_it():
    model = Quadratic(np.array([-1.0, -0.5]), np.array([[2.0, 1], [1, 2]]))
    assert lowest_allowed(model, np.eye(2), lambda step: np.minimum(step, [0.1, 1])) == pytest.approx([0.1, 0.2])


def test_a_sphere_is_solved_in_30_evaluations():
    assert least(reals(sphere), 30) < 1e-8


def test_the_trust_region_takes_the_shape_of_a_narrow_slanted_valley():
    assert least(valley(), 200, 1e-9, algorithm=alone(TrustRegion)) <= 1e-9


def test_the_trust_region_starts_again_until_it_finds_the_deeper_well():
    wells = reals(lambda x: np.minimum((x**2).sum(axis=1) + 1, 2 * ((x - 3) ** 2).sum(axis=1)), size=2)
    assert least(wells, 300, 1e-9, algorithm=alone(TrustRegion)) <= 1e-9


@pytest.mark.parametrize("failure", [np.nan, 1e30])
def test_the_trust_region_steps_round_failures(failure):
    problem = reals(lambda x: np.where((x[:, 0] < -1) | (x[:, 3] > 3.4), failure, sphere(x)))
    assert least(problem, 80, 1e-8, algorithm=alone(TrustRegion)) <= 1e-8


def test_whole_numbers_log_scales_and_idle_variables_do_not_hold_the_reals_back():
    def cost(x, n, width, spare):
        return ((x - CENTRE[:2]) ** 2).sum(axis=1) + (n - 61) ** 2 / 99 + np.log(width / 7) ** 2

    variables = {"x": Real(-5, 5, size=2), "n": Int(0, 99), "width": Int(1, 999, log=True)}
    problem = Problem(variables=variables | {"spare": Real(0, 1, when="n < 0")}, minimize=batch(cost))
    assert least(problem, 100, 1e-8, algorithm=alone(TrustRegion)) <= 1e-8


def test_the_surrogate_finds_the_label_that_needs_other_numbers():
    assert least(recipe(), 60, 0.01, algorithm=alone(BayesianOptimisation)) <= 0.01


def test_the_surrogate_learns_where_a_constraint_holds():
    problem = recipe(constraints={"cool": batch(lambda heat, eggs: heat + 10 * eggs, max=230)})
    rows = search(problem, 50, algorithm=alone(BayesianOptimisation))
    assert feasible(rows).min() < 0.8 and (rows["violation"][15:] < 0.01).mean() > 0.7


def test_the_surrogate_sees_through_noise():
    rng = np.random.default_rng(0)
    problem = reals(lambda x: ((x - 2) ** 2).sum(axis=1) + rng.normal(size=len(x)), size=2)
    late = search(problem, 50, algorithm=alone(BayesianOptimisation))["genome"][30:]
    assert np.median(((problem.space.decode(late)["x"] - 2) ** 2).sum(axis=1)) < 0.5


def test_the_surrogate_keeps_away_from_candidates_in_flight():
    problem = reals(lambda x: np.sin(x).sum(axis=1), size=2)
    rows = search(problem, 40, algorithm=alone(BayesianOptimisation), in_flight=8)
    x = problem.space.decode(rows["genome"][16:24])["x"]
    assert np.sort(np.linalg.norm(x[:, None] - x, axis=2), axis=1)[:, 1].min() > 0.1


def test_the_trust_region_probes_side_by_side_when_several_are_in_flight():
    assert least(reals(sphere), 120, 1e-8, in_flight=8) <= 1e-8


def test_known_results_spare_the_first_steps():
    problem, rng = reals(lambda x: (x[:, 0] - 1) ** 2 + x.sum(axis=1) ** 2, size=2), np.random.default_rng(0)
    loop = loop_for(problem, 2)
    loop.insert(problem.space.sample(lambda cells: rng.random((30, cells))), KNOWN, is_known=True)
    fitness = drive(problem, loop)["fitness"]
    assert len(fitness) == 32 and fitness[30:].min() < 1e-4 < fitness[:30].min()


def test_the_trust_region_needs_no_archive_to_go_on_from_a_best_candidate():
    problem = reals(sphere)
    loop = loop_for(problem, 40, algorithm=alone(TrustRegion))
    genome, zero = problem.space.sample(lambda cells: np.full((1, cells), 0.3)), np.zeros(1, np.int64)
    best = Table(group=zero, individual_id=zero + 99, genome=genome, score=-sphere(np.full((1, 5), -2)))
    loop.algorithm.adopt(best.add(violation=np.zeros(1), is_new=zero > 0), zero)
    loop.context.evaluations += 1
    assert drive(problem, loop)["fitness"].min() < 1e-8


def test_a_population_keeps_the_batches_to_its_size():
    assert not {"probe", "surrogate"} & set(origins(reals(sphere), 60, population=8))


def test_line_searches_find_the_lowest_of_many_wells():
    rastrigin = reals(lambda x: ((x - CENTRE) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - CENTRE))).sum(axis=1))
    assert least(rastrigin, 600, 1e-9, algorithm=alone(LineSearch)) <= 1e-9


def test_line_searches_end_at_once_where_the_variables_interact():
    assert np.count_nonzero(origins(valley(), 50_000, stop=600) == "line") == 6


@pytest.mark.parametrize(("problem", "in_flight"), [(recipe(), None), (recipe(), 4), (reals(sphere), None)])
def test_a_restored_search_that_learns_gives_the_same_rows(problem, in_flight):
    def fresh():
        return loop_for(problem, 20_000, cache=False, in_flight=in_flight, stop=130)

    assert same(drive(problem, fresh(), restoring(fresh, every=3)), drive(problem, fresh()))


@pytest.mark.parametrize(
    ("measure", "evaluations", "effort"),
    [
        (batch(sphere), 1000, 1),
        (batch(sphere), 10_000, 0.4),
        (batch(sphere), 100_000, 0),
        (batch(sphere), None, 0),
        ({"told": True}, None, 0.5),
        ("select sum(value) from x", 50, 0),
    ],
)
def test_models_are_fitted_only_where_the_measure_may_be_slow(measure, evaluations, effort):
    problem = Problem(variables={"x": Real(-5, 5, size=5)}, minimize=measure)
    assert effort_for(problem, Limits(evaluations=evaluations)) == effort


def test_the_models_leave_when_their_steps_are_spent():
    made = origins(recipe(), 40_000, stop=2000)
    assert np.count_nonzero(made == "surrogate") == 15 and 0 < np.count_nonzero(made == "quadratic") <= 150
