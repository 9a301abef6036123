"""`tabga compare`, on real runs, and on runs whose outcomes are told to them."""

import json

import moocore
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats

import tabga
from tabga.cli import main
from tabga.outputs.compare import holm, rank_tests, setting_labels, with_places


def count(bits):
    return bits.sum(axis=1)


ONES = tabga.Problem(variables={"bits": tabga.Bool(size=20)}, maximize={"python": count, "batch": True}, name="ones")


def invoke(*words):
    return CliRunner().invoke(main, ["compare", *map(str, words)], catch_exceptions=False)


def rows(db, *words):
    result = invoke(db, *words, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "a.duckdb"


def told(db, algorithm, values, sense="maximize", **options):
    """Runs of one evaluation each, with these outcomes: a fitness, a fitness and a violation, or None to fail."""
    problem = tabga.Problem(
        variables={"x": tabga.Int(0, 7)}, constraints={"over": {"told": True, "max": 0}}, **{sense: {"told": True}}
    )
    with tabga.Search(problem, db, algorithm=algorithm, runs=len(values), evaluations=1, **options) as search:
        for candidate, value in zip(search.ask(), values, strict=True):
            fitness, over = value if isinstance(value, tuple) else (value, 0)
            search.tell(candidate, {"fitness": fitness, "over": over}, error="broke" if value is None else None)


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    db = tmp_path_factory.mktemp("contest") / "ones.duckdb"
    for options in ({"algorithm": "sga", "population": 10}, {"algorithm": "rmhc"}, {"algorithm": "nahc"}):
        result = tabga.run(ONES, db, runs=20, target=20, evaluations=70, seed=1, **options)
    return result


def test_the_figures_are_those_of_the_runs(contest):
    groups, runs = rows(contest.db), contest.query("from runs")
    assert [(row["algorithm"], row["settings"], row["beats"]) for row in groups] == [
        ("nahc", "", "2 3"),
        ("rmhc", "", "3"),
        ("sga", "population=10", None),
    ]
    own = runs.filter(algorithm="rmhc")
    times = own["evaluations_to_target"].drop_nulls()
    assert 0 < groups[1]["success_rate"] == len(times) / 20 < 1
    assert (groups[1]["mean_evaluations"], groups[1]["median_evaluations"]) == approx((times.mean(), times.median()))
    assert (groups[1]["ci_low"], groups[1]["ci_high"]) == approx(
        stats.ttest_1samp(own["best"], 0).confidence_interval()
    )
    assert (groups[2]["success_rate"], groups[2]["mean_evaluations"]) == (0, None)


def test_unsolved_runs_rank_behind_solved_ones_by_their_answers(contest):
    cost = "coalesce(evaluations_to_target, 1000 - best)"
    rmhc, sga = (
        contest.query(f"select {cost} from runs where algorithm = '{name}'").to_series() for name in ("rmhc", "sga")
    )
    (pair,) = (row for row in rows(contest.db, "--pairs") if (row["better"], row["worse"]) == (2, 3))
    test = stats.mannwhitneyu(sga, rmhc)
    assert (pair["p_value"], pair["superiority"]) == approx((test.pvalue, test.statistic / 400))


def test_the_terminal_leaves_idle_columns_out_and_a_file_keeps_them(contest, tmp_path):
    header = invoke(contest.db).stdout.splitlines()[0].split()
    assert "mean_fitness" in header
    assert not {"problem", "unfinished", "mean_generations"} & set(header)
    invoke(contest.db, "--out", tmp_path / "groups.parquet")
    assert pl.read_parquet(tmp_path / "groups.parquet").to_dicts() == rows(contest.db)


@pytest.mark.parametrize(("sense", "first"), [("maximize", "nahc"), ("minimize", "rmhc")])
def test_better_follows_the_sense_of_the_objective(db, sense, first):
    told(db, "rmhc", range(6), sense)
    told(db, "nahc", range(10, 16), sense)
    assert [(row["algorithm"] == first, row["beats"]) for row in rows(db)] == [(True, "2"), (False, None)]


def test_infeasible_runs_lose_whatever_their_fitness_and_failed_ones_come_last(db):
    told(db, "sahc", [(500, 9)] + [None] * 9)
    told(db, "rmhc", [(100, 1)] * 9 + [0])
    told(db, "nahc", [1, 2] * 5)
    found = [(row["algorithm"], row["runs"], row["feasible"], row["mean_final"], row["beats"]) for row in rows(db)]
    assert found == [("nahc", 10, 10, 1.5, "2 3"), ("rmhc", 10, 1, 0, "3"), ("sahc", 10, 0, None, None)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([1] * 3, [0] * 3), ([5] * 12, [5] * 12), ([0.1 + 0.2] * 12, [0.3] * 12), ([9], [1] * 50)],
    ids=["three runs", "all tied", "rounding", "a lone run"],
)
def test_too_little_evidence_is_not_significant(ours, theirs):
    runs = pl.DataFrame({"group": [1] * len(ours) + [2] * len(theirs), "score": np.array(ours + theirs, float)})
    unsolved = {"evaluations_to_target": None, "is_trade_off": False, "hypervolume": 0.0, "target": None}
    runs = with_places(runs.with_columns(problem=1, feasible=True, violation=0.0, **unsolved), "evaluations")
    assert not rank_tests(runs.group_by("group").agg(runs=pl.len(), places="place"))["significant"].any()


def test_lone_runs_are_listed_but_not_tested(db):
    told(db, "rmhc", [9])
    told(db, "nahc", [1])
    assert [row["beats"] for row in rows(db)] == [None, None]
    assert invoke(db).exit_code == 0


def test_a_difference_that_passes_alone_may_fail_among_several_tests(db):
    for algorithm, values in (("rmhc", range(4)), ("nahc", range(4, 8)), ("sahc", range(8, 12))):
        told(db, algorithm, values)
    assert [(row["p_value"], row["significant"]) for row in rows(db, "--pairs")] == [(approx(2 / 70), False)] * 3
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == approx([0.09, 0.04, 0.09, 0.9])


def test_runs_with_the_same_settings_and_seed_count_once(db):
    for seed, runs in ((1, 3), (1, 5), (2, 1)):
        tabga.run(ONES, db, algorithm="rmhc", evaluations=5, seed=seed, runs=runs)
    assert [row["runs"] for row in rows(db)] == [6]
    assert "repeat another's settings and seed: 3" in invoke(db).stderr


def test_the_quick_runs_of_an_interrupted_search_are_left_out_too(db):
    problem = tabga.Problem(variables={"x": tabga.Int(0, 7)}, maximize={"told": True})

    def search(values):
        with tabga.Search(problem, db, algorithm="rmhc", runs=2, target=1) as running:
            for candidate, value in zip(running.ask(), values, strict=True):
                running.tell(candidate, value)

    search([1, 0])
    assert "--resume" in invoke(db).stderr
    search([1, 1])
    assert [(row["runs"], row["unfinished"]) for row in rows(db)] == [(2, 2)]
    assert "has not ended: 2" in invoke(db).stderr


def test_versions_of_a_problem_and_different_targets_are_kept_apart(db):
    told(db, "rmhc", range(6), "minimize")
    told(db, "rmhc", range(10, 16))
    told(db, "rmhc", range(20, 26), target=0)
    assert [(row["problem"], row["target"]) for row in rows(db)] == [
        ("problem v1", None),
        ("problem v2", None),
        ("problem v2", 0),
    ]
    assert rows(db, "--pairs") == []


def test_a_trade_off_is_judged_by_hypervolume_from_one_reference(db):
    objectives = {"cost": {"minimize": lambda x: x}, "worth": {"maximize": lambda x, y: x**0.5 - y}}
    problem = tabga.Problem(variables={"x": tabga.Real(0, 1), "y": tabga.Real(0, 1)}, objectives=objectives)
    for evaluations in (3, 150):
        result = tabga.run(problem, db, runs=5, evaluations=evaluations, seed=1)
    front = result.query("select run_id, cost, -worth from front").to_numpy()
    reference = front[:, 1:].max(axis=0) + 0.1 * np.ptp(front[:, 1:], axis=0)
    volumes = [moocore.hypervolume(front[front[:, 0] == run, 1:], ref=reference) for run in range(1, 11)]
    assert [(row["settings"], row["measure"], row["mean_final"], row["beats"]) for row in rows(db)] == [
        ("evaluations=150", "hypervolume", approx(np.mean(volumes[5:])), "2"),
        ("evaluations=3", "hypervolume", approx(np.mean(volumes[:5])), None),
    ]


def test_a_label_has_only_the_settings_that_differ():
    shared = {"algorithm": "sga", "population": 30, "selection": "roulette", "evaluations": 100}
    groups = [shared, shared | {"mutation_rate": 0.1}, shared | {"selection": "select slot from population\n"}]
    plain, mutating, own = setting_labels([json.dumps(group) for group in groups])
    assert (plain, mutating) == ("selection=roulette", "selection=roulette mutation_rate=0.1")
    assert own.startswith("selection=sql:")


def test_python_gives_what_the_command_prints(contest):
    groups, pairs, notes = tabga.compare(str(contest.db))
    assert (groups.to_dicts(), pairs.to_dicts(), notes) == (rows(contest.db), rows(contest.db, "--pairs"), [])
    with pytest.raises(tabga.TabgaError, match='Did you mean "generations"'):
        tabga.compare(contest.db, by="generation")
