"""`tabga theory schema` on stored runs."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from pytest import approx

import tabga
from tabga.cli import main
from tabga.history.reader import reading
from tabga.theory import observed


def schema(*words):
    return CliRunner().invoke(main, ["theory", "schema", *map(str, words)], catch_exceptions=False)


def blocks(bits):
    """A short Royal Road: the first six bits score, and the other ten are along for the ride."""
    return 1 + 20 * bits[:, :6].all(axis=1)


ROAD = tabga.Problem(variables={"bits": tabga.Bool(size=16)}, maximize={"python": blocks, "batch": True})


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    options = {"population": 40, "crossover_rate": 0.3, "mutation_rate": 0.01, "generations": 25, "runs": 12}
    return tabga.run(ROAD, tmp_path_factory.mktemp("road") / "road.duckdb", algorithm="sga", seed=1, **options)


def test_the_counts_and_the_bound_are_those_of_the_stored_populations(road):
    members = road.query("from populations where run_id = 2")
    rows = json.loads(schema("1*1", road.db, "--run", 2, "--format", "json").stdout)
    assert len(rows) == 26
    for row, following in zip(rows, [*rows[1:], {"instances": None}], strict=True):
        population = members.filter(generation=row["generation"])
        instances = population.filter(pl.col("genome").str.contains("^1.1"))
        selected = instances["fitness"].sum() / population["fitness"].mean()
        assert (row["instances"], row["next_instances"]) == (instances.height, following["instances"])
        assert (row["selected"], row["bound"]) == approx((selected, selected * (1 - 0.3 * 2 / 15 - 2 * 0.01)))


def test_the_bound_holds_on_average_but_not_in_every_generation(road):
    with reading(road.db) as history:
        steps = pl.concat(observed.growth(history, "111111", run) for run in range(1, 7)).drop_nulls("next_instances")
    assert steps["next_instances"].sum() > steps["bound"].sum() > 0
    assert (steps["next_instances"] < steps["bound"]).any()


def test_neutral_loci_hitchhike_with_a_new_block(road):
    swept = road.query(
        "select run_id, min(generation) filter (mean > 15) from generations group by run_id "
        "having arg_min(best, generation) = 1 and max(mean) > 15 order by run_id"
    )
    with reading(road.db) as history:
        frames = [observed.loci(history, "111111", run).filter(generation=at, symbol="*") for run, at in swept.rows()]
    assert np.abs(pl.concat(frames)["ones_in_instances"].to_numpy() - 0.5).mean() > 0.35


def test_the_loci_are_a_picture_on_the_terminal_and_a_long_table_in_a_file(road, tmp_path):
    genomes = road.query("from populations where run_id = 12 and generation = 25")["genome"]
    ones = np.array([list(genome) for genome in genomes], int).sum(axis=0)
    assert schema("1", road.db, "--loci").stdout.split()[-1] == "".join(".1234567899"[count // 4] for count in ones)
    schema("1", road.db, "--loci", "--out", tmp_path / "loci.csv")
    assert pl.read_csv(tmp_path / "loci.csv").filter(generation=25)["ones"].to_list() == approx(ones / 40)


def test_a_schema_longer_than_the_genome_is_refused(road):
    assert "has 16 bits" in schema("1" * 17, road.db).stderr


@pytest.mark.parametrize(
    ("count", "options", "reason"),
    [
        (None, {"algorithm": "eclectic"}, "algorithm sga"),
        (None, {"algorithm": "sga", "elitism": "partial"}, "elitism none"),
        (None, {"algorithm": "sga", "selection": "tournament"}, "selection"),
        (3, {"algorithm": "sga"}, "repair"),
    ],
)
def test_a_run_outside_the_theorem_has_counts_and_no_bound(count, options, reason, tmp_path):
    problem = tabga.Problem(variables={"bits": tabga.Bool(size=8, count=count)}, maximize=ROAD.objectives["fitness"])
    result = schema(
        "1", tabga.run(problem, tmp_path / "a.duckdb", generations=1, seed=1, **options).db, "--format", "json"
    )
    assert [(row["instances"] > 0, row["bound"]) for row in json.loads(result.stdout)] == [(True, None)] * 2
    assert reason in result.stderr


def test_a_generation_that_the_budget_cut_short_is_left_out(tmp_path):
    result = tabga.run(ROAD, tmp_path / "a.duckdb", algorithm="sga", population=10, evaluations=25, seed=1)
    with reading(result.db) as history:
        assert observed.growth(history, "*").select("generation", "next_instances").rows() == [(0, 10), (1, None)]
