"""Small seeded versions of the published experiments, from the shipped examples.

Each expected mean and deviation is exact, or comes from many runs of a separate simulation. A test allows four standard
errors. Where whole runs vary too much for that to mean anything, it takes many short ones.
"""

import json
from importlib.resources import files

import numpy as np
import pytest
from click.testing import CliRunner
from kit import ones
from loops import Played
from pytest import approx
from scipy.stats import binom

from tabga import Problem
from tabga.cli import main


def tabga(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def about(mean, deviation, runs):
    return approx(mean, abs=4 * deviation / runs**0.5)


def experiment(name, runs, **options):
    return Played(Problem.load(files("tabga_data") / name / f"{name}.toml"), runs=runs, **options)


def test_compare_shows_that_kookie_takes_winstons_generations(tmp_path):
    tabga("example", "bump", tmp_path)
    tabga("run", tmp_path / "bump.toml", "--runs", 400, "--seed", 1)
    (row,) = json.loads(tabga("compare", tmp_path / "bump.duckdb", "--format", "json"))
    assert (row["success_rate"], row["mean_generations"]) == (1, about(14.06, 3.6, 400))


@pytest.mark.parametrize(
    ("name", "options", "mean", "deviation"),
    [
        ("bump", {"crossover": "none"}, 16.30, 4.5),
        ("bump", {"selection": "rank"}, 12.23, 2.7),
        ("bump", {"selection": "rank-space"}, 12.38, 2.9),
        ("moat", {"selection": "rank-space"}, 15.89, 6.1),
    ],
)
def test_kookies_variants_take_winstons_generations(name, options, mean, deviation):
    runs = experiment(name, 300, **options)
    assert (runs.scores.min(), runs.generations_to_target.mean()) == (9, about(mean, deviation, 300))


@pytest.mark.parametrize(("selection", "median"), [("roulette", 45), ("rank", 20)])
def test_half_of_kookies_runs_cross_the_moat_by_the_median(selection, median):
    """The means, 149 and 67, come from tails of a thousand generations."""
    runs = experiment("moat", 300, selection=selection, generations=median)
    assert (runs.scores == 9).mean() == about(0.5, 0.5, 300)


def test_the_published_ga_has_a_mean_fitness_of_17_in_generation_20_of_the_royal_road():
    """It is 24.8 with no cap on sigma's weights, 21.1 by roulette, 9.7 with no crossover and 11.8 mutating at 1/64."""
    members = experiment("royal-road", 100, generations=20).loop.algorithm.population
    assert members["score"].mean() == about(17.01, 5.41, 100)


def test_vasconcelos_finishes_the_royal_road_in_a_seventh_of_the_published_gas_evaluations():
    runs = experiment("royal-road", 30, algorithm="vasconcelos")
    assert (runs.scores.min(), runs.evaluations_to_target.mean()) == (64, about(8574, 3670, 30))


def test_the_eclectic_ga_takes_the_known_evaluations_on_onemax():
    runs = Played(ones(100), algorithm="eclectic", target=100, runs=40)
    assert (runs.scores.min(), runs.evaluations_to_target.mean()) == (100, about(2942, 416, 40))


def road(chance, runs):
    """The mean score of a Royal Road on which each block is whole with that chance, or nearly independently so."""
    return about(64 * chance, 8 * binom.std(8, chance), runs)


def test_random_mutation_finishes_the_royal_roads_blocks_as_a_random_walk_does():
    """A flip adds or takes one of a block's ones, unless the block is whole."""
    count = np.arange(9)
    walk = np.diag((8 - count[:-1]) / 64, 1) + np.diag(count[1:] % 8 / 64, -1)
    walk += np.diag(1 - walk.sum(axis=1))
    whole = (binom.pmf(count, 8, 0.5) @ np.linalg.matrix_power(walk, 800))[-1]
    assert experiment("royal-road", 300, algorithm="rmhc", evaluations=801).scores.mean() == road(whole, 300)


def test_a_sweep_of_next_ascent_finishes_only_the_blocks_that_lacked_one_bit():
    assert experiment("royal-road", 1500, algorithm="nahc", evaluations=65).scores.mean() == road(9 / 256, 1500)


def test_a_sweep_of_steepest_ascent_finishes_one_such_block_at_most():
    blocks = 8 / 256 + 1 - (1 - 8 / 256) ** 8
    assert experiment("royal-road", 1500, algorithm="sahc", evaluations=65).scores.mean() == road(blocks / 8, 1500)


def test_a_small_population_falls_into_half_of_the_traps():
    scores = experiment("trap", 10, population=50, evaluations=3000).scores
    assert (scores.max() < 50, scores.mean()) == (True, about(45.5, 1.7, 10))


def test_an_algorithms_own_section_of_the_file_applies_to_it_alone_also_on_resuming(tmp_path):
    tabga("example", "royal-road", tmp_path)
    problem = tmp_path / "royal-road.toml"
    for options in ("", "--algorithm sga --population 20", "--algorithm eclectic"):
        tabga("run", problem, "--evaluations", 60, *options.split())
    tabga("run", problem, "--evaluations", 80, "--resume")
    sql = "select settings->>'population', settings->>'selection', settings->>'mutation_rate', evaluations from runs"
    assert tabga("query", problem.with_suffix(".duckdb"), sql, "--format", "csv").splitlines()[1:] == [
        "128,sigma,0.005,60",
        "20,sigma,0.005,60",
        "50,vasconcelos,,80",
    ]
