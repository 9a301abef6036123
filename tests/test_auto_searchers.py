"""Each searcher of `auto` alone, on a problem that needs it; and the portfolio that shares the budget among them."""

from functools import partial

import numpy as np
import pytest
from kit import batch
from test_auto import drive, loop_for, search

from tabga import Bool, Order, Problem, Real
from tabga.search.auto import SEARCHERS, Auto
from tabga.search.auto.cma_es import CMAES
from tabga.search.auto.exhaustive_enumeration import ExhaustiveEnumeration
from tabga.search.auto.p3 import P3
from tabga.search.auto.simulated_annealing import SimulatedAnnealing


def alone(kind):
    return partial(Auto, searchers=[each for each in SEARCHERS if each is kind])


def origins(problem, evaluations, **options):
    loop = loop_for(problem, evaluations, **options)
    return np.array(loop.algorithm.origins)[drive(problem, loop)["origin"]]


def valley():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    cost = batch(lambda x: ((x - 1) @ turn) ** 2 @ np.logspace(0, 6, 6))
    return Problem(variables={"x": Real(-5, 5, size=6)}, minimize=cost)


def traps(bits, order):
    shuffle = np.random.default_rng(0).permutation(bits)

    def fitness(x):
        ones = x[:, shuffle].reshape(len(x), -1, order).sum(axis=2)
        return np.where(ones == order, order, order - 1 - ones).sum(axis=1)

    return Problem(variables={"x": Bool(size=bits)}, maximize=batch(fitness))


def test_annealing_walks_downhill_out_of_local_optima_and_finds_the_best():
    weights = np.triu(np.random.default_rng(0).normal(size=(14, 14)), 1)

    def glass(x):
        return ((2 * x - 1) @ weights * (2 * x - 1)).sum(axis=1) + x @ np.arange(14) / 99

    problem = Problem(variables={"x": Bool(size=14)}, maximize=batch(glass))
    rows = search(problem, 3000, algorithm=alone(SimulatedAnnealing))
    assert rows["fitness"].max() == pytest.approx(glass(np.arange(2**14)[:, None] >> np.arange(14) & 1).max())
    visited = np.setdiff1d(rows["parent_1"], 0) - 1
    visited = visited[rows["parent_1"][visited] > 0]
    downhill = rows["fitness"][visited] < rows["fitness"][rows["parent_1"][visited] - 1]
    assert downhill.mean() > 0.3


def test_climbers_that_stray_beyond_a_tight_limit_come_back_to_the_best():
    value, weight = np.random.default_rng(0).integers(1, 1000, (2, 500))
    load = {"load": batch(lambda x: x @ weight, max=2500)}
    rows = search(Problem(variables={"x": Bool(size=500)}, maximize=batch(lambda x: x @ value), constraints=load), 600)
    assert rows["fitness"][rows["violation"] == 0].max() > 8000  # Otherwise it stays under 4,000.


def test_p3_solves_shuffled_traps():
    assert search(traps(40, 5), 40_000, 40, algorithm=alone(P3))["fitness"].max() == 40


def test_cma_es_solves_a_narrow_slanted_valley():
    assert search(valley(), 5000, 1e-9, algorithm=alone(CMAES))["fitness"].min() <= 1e-9


def test_enumeration_visits_every_candidate_of_a_small_space():
    problem = Problem(variables={"x": Bool(size=6, count=2), "o": Order(size=4)}, maximize=lambda: 0)
    assert search(problem, 1000, algorithm=alone(ExhaustiveEnumeration)).height == 15 * 24


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (
            valley(),
            {
                "random",
                "probe",
                "quadratic",
                "surrogate",
                "line",
                "nudge",
                "transfer",
                "swap",
                "merge",
                "covariance",
            },
        ),
        (traps(12, 3), {"random", "change", "swap", "merge", "mix"}),
    ],
)
def test_every_searcher_that_suits_a_problem_gets_turns(problem, expected):
    assert set(origins(problem, 3000, effort=0.1)) == expected


def test_the_searcher_that_sets_the_records_gets_most_of_the_budget():
    assert (origins(valley(), 3000, effort=0)[1500:] == "covariance").mean() > 0.75
