"""Small seeded versions of the published experiments, from the shipped examples.

Each expected mean and deviation comes from many runs of a separate simulation. A test allows four standard errors.
"""

import json

import pytest
from click.testing import CliRunner
from pytest import approx

from tabga.cli import main


def tabga(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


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
    assert (row["success_rate"], row["mean_generations"]) == (1, approx(mean, abs=4 * deviation / runs**0.5))


@pytest.mark.parametrize(("options", "median"), [("", 45), ("--selection rank", 20)])
def test_half_of_kookies_runs_cross_the_moat_by_the_median(experiment, options, median):
    """The means, 149 and 67, come from tails of a thousand generations."""
    assert experiment("moat", 400, f"{options} --generations {median}")["success_rate"] == approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("name", "options", "runs", "mean", "deviation"),
    [
        ("royal-road", "", 6, 61_400, 31_900),
        ("royal-road", "--algorithm eclectic", 4, 8760, 3640),
        ("onemax", "", 4, 2942, 416),
    ],
)
def test_the_optimum_takes_the_known_evaluations(experiment, name, options, runs, mean, deviation):
    row = experiment(name, runs, options)
    assert (row["success_rate"], row["mean_evaluations"]) == (1, approx(mean, abs=4 * deviation / runs**0.5))


def test_half_of_the_random_mutation_climbers_finish_the_royal_road_by_the_median(experiment):
    assert experiment("royal-road", 40, "--algorithm rmhc --evaluations 6018")["success_rate"] == approx(0.5, abs=0.3)


@pytest.mark.parametrize("algorithm", ["sahc", "nahc"])
def test_the_strict_ascents_get_nowhere_on_the_royal_road(experiment, algorithm):
    assert experiment("royal-road", 10, f"--algorithm {algorithm} --evaluations 600")["mean_final"] < 24


def test_a_small_population_falls_into_the_traps(experiment):
    row = experiment("trap", 2, "--population 50 --evaluations 2000")
    assert row["success_rate"] == 0
    assert 40 < row["mean_final"] < 48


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
