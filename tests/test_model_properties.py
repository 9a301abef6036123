"""Over generated queries, the model is what DuckDB and brute force say. One false proof is worse than none."""

from functools import cache

import numpy as np
import pytest
from brute_force import Trial, optimum
from generated import all_codes, random_problem

from tabga.model.reader import MISMATCH

SEEDS = range(2, 9)
PAIRS = [(f"o{n}", (-1) ** n, [f"c{n}"]) for n in range(4)] + [(f"o{n}", -((-1) ** n), []) for n in range(4)]
"""An objective, its sign, and constraints."""


@cache
def trial_of(seed):
    problem = random_problem(seed)
    return Trial(problem, all_codes(problem.space))


@cache
def models_of(seed):
    trial = trial_of(seed)
    return [(trial.model(*pair), *pair) for pair in PAIRS if {pair[0], *pair[2]} <= trial.reader.sketches.keys()]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_graph_gives_what_duckdb_gives_for_every_candidate(seed):
    trial = trial_of(seed)
    assert MISMATCH not in trial.reader.obstacles.values()
    assert len(trial.reader.sketches) >= 5
    for name in trial.reader.sketches:
        trial.assert_same_rows(name)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rows_give_the_scorers_verdict_on_every_candidate(seed):
    for model, objective, _, constraints in models_of(seed):
        trial_of(seed).assert_same_verdict(model, objective, constraints)


def test_no_candidate_beats_a_proved_bound_and_nearly_always_one_meets_it():
    gaps = []
    for seed in SEEDS:
        for model, *pair in models_of(seed):
            bound, best = optimum(model), trial_of(seed).least_cost(*pair)
            assert bound is None or bound <= best + 1e-5, (seed, pair)
            if bound is not None and not model.has_reals:
                gaps.append(0 if bound == best else best - bound)
    assert len(gaps) >= 30
    assert np.mean(np.array(gaps) < 1e-5) > 0.9
