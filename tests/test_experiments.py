"""Small seeded versions of the published experiments, from the shipped examples.

Each expected mean and deviation is exact, or comes from many runs of a separate simulation. A test allows four standard
errors. Where whole runs vary too much for that to mean anything, it takes many short ones.
"""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from kit import ones, sql
from pytest import approx
from scipy.stats import binom

from tabga import run
from tabga.cli import main


def tabga(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def about(mean, deviation, runs):
    return approx(mean, abs=4 * deviation / runs**0.5)


@pytest.fixture
def experiment(tmp_path):
    """Run an example, and give its row of `tabga compare`."""

    def experiment(name, runs, options=""):
        tabga("example", name, tmp_path)
        tabga("run", tmp_path / f"{name}.toml", "--runs", runs, "--seed", 1, *options.split())
        (row,) = json.loads(tabga("compare", tmp_path / f"{name}.duckdb", "--format", "json"))
        return row

    return experiment


@pytest.mark.parametrize(
    ("name", "options", "runs", "mean", "deviation"),
    [
        ("bump", "--crossover none", 400, 16.30, 4.5),
        ("bump", "", 400, 14.06, 3.6),
        ("bump", "--selection rank", 400, 12.23, 2.7),
        ("bump", "--selection rank-space", 400, 12.38, 2.9),
        ("moat", "--selection rank-space", 400, 15.89, 6.1),
    ],
)
def test_kookie_takes_winstons_generations(experiment, name, options, runs, mean, deviation):
    row = experiment(name, runs, options)
    assert (row["success_rate"], row["mean_generations"]) == (1, about(mean, deviation, runs))


@pytest.mark.parametrize(("options", "median"), [("", 45), ("--selection rank", 20)])
def test_half_of_kookies_runs_cross_the_moat_by_the_median(experiment, options, median):
    """The means, 149 and 67, come from tails of a thousand generations."""
    assert experiment("moat", 400, f"{options} --generations {median}")["success_rate"] == approx(0.5, abs=0.1)


def test_the_published_ga_has_a_mean_fitness_of_17_in_generation_20_of_the_royal_road(experiment, tmp_path):
    """It is 24.8 with no cap on sigma's weights, 21.1 by roulette, 9.7 with no crossover and 11.8 mutating at 1/64."""
    experiment("royal-road", 150, "--generations 20")
    [(mean,)] = sql(tmp_path / "royal-road.duckdb", "select avg(mean) from generations where generation = 20")
    assert mean == about(17.01, 5.41, 150)


def test_vasconcelos_finishes_the_royal_road_in_a_seventh_of_the_published_gas_evaluations(experiment):
    row = experiment("royal-road", 50, "--algorithm vasconcelos")
    assert (row["success_rate"], row["mean_evaluations"]) == (1, about(8574, 3670, 50))


def test_the_eclectic_ga_takes_the_known_evaluations_on_onemax(tmp_path):
    runs = run(ones(100), tmp_path / "a.duckdb", algorithm="eclectic", target=100, runs=60, seed=1).runs
    assert (runs["best"].min(), runs["evaluations_to_target"].mean()) == (100, about(2942, 416, 60))


def road(chance, runs):
    """The mean score of a Royal Road on which each block is whole with that chance, or nearly independently so."""
    return about(64 * chance, 8 * binom.std(8, chance), runs)


def test_random_mutation_finishes_the_royal_roads_blocks_as_a_random_walk_does(experiment):
    """A flip adds or takes one of a block's ones, unless the block is whole."""
    count = np.arange(9)
    walk = np.diag((8 - count[:-1]) / 64, 1) + np.diag(count[1:] % 8 / 64, -1)
    walk += np.diag(1 - walk.sum(axis=1))
    whole = (binom.pmf(count, 8, 0.5) @ np.linalg.matrix_power(walk, 800))[-1]
    assert experiment("royal-road", 300, "--algorithm rmhc --evaluations 801")["mean_final"] == road(whole, 300)


def test_a_sweep_of_next_ascent_finishes_only_the_blocks_that_lacked_one_bit(experiment):
    assert experiment("royal-road", 1500, "--algorithm nahc --evaluations 65")["mean_final"] == road(9 / 256, 1500)


def test_a_sweep_of_steepest_ascent_finishes_one_such_block_at_most(experiment):
    blocks = 8 / 256 + 1 - (1 - 8 / 256) ** 8
    assert experiment("royal-road", 1500, "--algorithm sahc --evaluations 65")["mean_final"] == road(blocks / 8, 1500)


def test_a_small_population_falls_into_half_of_the_traps(experiment):
    row = experiment("trap", 10, "--population 50 --evaluations 3000")
    assert (row["success_rate"], row["mean_final"]) == (0, about(45.5, 1.7, 10))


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
