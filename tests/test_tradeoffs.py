import moocore
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from kit import batch, history, sql

import tabga
from tabga.cli import main
from tabga.errors import TabgaError
from tabga.search.presets import ALGORITHMS
from tabga.search.tradeoff import front
from tabga.search.tradeoff.survival import survivors
from tabga.table import Table


def trade_off(variables, *functions, **keys):
    objectives = {name: {"minimize": batch(function)} for name, function in zip("abcde", functions, strict=False)}
    return tabga.Problem(variables=variables, objectives=objectives, **keys)


def curve(**keys):
    """Its front is a + b = 1, where every number but the first is 0.3."""
    variables = {"x": tabga.Real(0, 1, size=8)}
    return trade_off(variables, lambda x: x[:, 0], lambda x: 1 - x[:, 0] + abs(x[:, 1:] - 0.3).sum(axis=1), **keys)


def mixed():
    """Every type of variable, a constraint and failures."""
    variables = {
        "x": tabga.Bool(size=8, count={"min": 2, "max": 6}, start=[1, 1, 0, 0, 0, 0, 0, 0]),
        "n": tabga.Int(0, 6, start=5),
        "r": tabga.Real(0.1, 10, log=True),
        "c": tabga.Choice(values=["p", "q", "r"], size=2),
        "o": tabga.Order(size=5),
        "s": tabga.Share(size=4, count=3, min=0.1),
    }
    return trade_off(
        variables,
        lambda x, n, o, s: np.where(n == 2, np.nan, x @ np.arange(8) + n + o[:, 0] + s[:, 0]),
        lambda x, n, r, c, o: abs(r - 2) - x.sum(axis=1) - n + (c == "p").sum(axis=1) + o[:, 1],
        constraints={"early": batch(lambda o, n: o[:, 4] + n, max=9)},
    )


@settings(max_examples=5, derandomize=True, deadline=None, phases=[Phase.generate])
@given(
    signs=st.lists(st.sampled_from([1, -1]), min_size=2, max_size=4),
    levels=st.sampled_from([3, 8, 1000]),
    runs=st.integers(1, 3),
    islands=st.integers(1, 2),
    budgets=st.lists(st.integers(1, 300), min_size=1, max_size=2, unique=True),
    seed=st.integers(0, 99),
)
def test_the_front_is_what_no_feasible_individual_dominates(
    tmp_path_factory, signs, levels, runs, islands, budgets, seed
):
    """Few levels make ties, one candidate in ten fails, and a second budget resumes the runs."""
    random, names = np.random.default_rng(seed), "abcd"[: len(signs)]
    values = random.integers(levels, size=(4000, 5)) * np.where(random.random((4000, 5)) < 0.03, np.nan, 1)
    measures = [batch(lambda n: dict(zip("abcde", values[n].T, strict=True)), key=key) for key in "abcde"]
    senses = ["maximize" if sign > 0 else "minimize" for sign in signs]
    problem = tabga.Problem(
        variables={"n": tabga.Int(0, 3999)},
        objectives={name: {sense: words} for name, sense, words in zip(names, senses, measures, strict=False)},
        constraints={"e": measures[4] | {"max": levels * 0.6}},
    )
    db, first = tmp_path_factory.mktemp("front") / "f.duckdb", 10 + min(budgets)
    tabga.run(problem, db, evaluations=first, runs=runs, islands=islands, seed=seed)
    if len(budgets) > 1:
        tabga.run(problem, db, evaluations=10 + max(budgets), resume=True)
    rows = np.array(sql(db, f"select run_id, individual_id, {', '.join(names)} from solutions where violation = 0"))
    scores = rows[:, 2:] * signs
    beaten = (scores[:, None] <= scores).all(axis=2) & (scores[:, None] < scores).any(axis=2)
    expected = rows[~(beaten & (rows[:, :1] == rows[:, 0])).any(axis=1), :2]
    assert sql(db, "select run_id, individual_id from front order by all") == sorted(map(tuple, expected))


def test_the_search_finds_the_whole_of_a_front_that_lies_inside_the_bounds(tmp_path):
    found = tabga.run(curve(), tmp_path / "c.duckdb", evaluations=4000, seed=1).query("select a, b from front")
    assert moocore.igd(found.to_numpy(), np.linspace([0, 1], [1, 0])) < 0.005


def test_a_small_space_gives_its_whole_front_and_is_exhausted(tmp_path):
    weights = np.random.default_rng(0).integers(1, 50, (2, 9))
    problem = trade_off({"x": tabga.Bool(size=9)}, lambda x: x @ weights[0], lambda x: -(x @ weights[1]))
    result = tabga.run(problem, tmp_path / "s.duckdb", seed=1)
    everything = (np.arange(512)[:, None] >> np.arange(9) & 1) @ weights.T * [1, -1]
    assert result.runs["stop_reason"][0] == "exhausted"
    assert set(result.query("select a, b from front").rows()) == set(map(tuple, moocore.filter_dominated(everything)))


@pytest.fixture(scope="module")
def islands(tmp_path_factory):
    db = tmp_path_factory.mktemp("islands") / "whole.duckdb"
    tabga.run(mixed(), db, evaluations=500, runs=2, islands=2, migration_interval=2, migrants=4, seed=4)
    return db


def test_a_resumed_run_has_the_rows_of_an_unbroken_one(islands, tmp_path):
    db = tmp_path / "pieces.duckdb"
    tabga.run(mixed(), db, evaluations=7, runs=2, islands=2, migration_interval=2, migrants=4, seed=4)
    for budget in (263, 500):
        tabga.run(mixed(), db, evaluations=budget, resume=True)
    assert history(db) == history(islands)
    assert sql(db, "from front") == sql(islands, "from front")


def test_a_run_has_the_same_rows_alone_as_beside_others(islands, tmp_path):
    [(seed,)] = sql(islands, "select seed from runs where run_id = 2")
    tabga.run(mixed(), tmp_path / "a.duckdb", evaluations=500, islands=2, migration_interval=2, migrants=4, seed=seed)
    query = "select * exclude (run_id) from individuals where run_id = {} order by individual_id"
    assert sql(tmp_path / "a.duckdb", query.format(1)) == sql(islands, query.format(2))


def test_every_candidate_is_valid_and_the_first_is_the_start(islands):
    valid = "list_sum(x::int[]) between 2 and 6 and list_sort(o) = [1, 2, 3, 4, 5] and abs(list_sum(s) - 1) < 1e-9"
    assert sql(islands, f"select bool_and({valid} and len([v for v in s if v >= 0.1]) = 3) from solutions") == [(True,)]
    first = "select distinct origin, n from solutions join individuals using (run_id, individual_id)"
    assert sql(islands, f"{first} where individual_id = 1") == [("start", 5)]


def test_parents_are_members_of_the_generation_before_and_never_failed(islands):
    children = "select run_id, generation - 1 as generation, unnest([parent_1, parent_2]) as individual_id"
    parents = f"(from ({children} from individuals) where individual_id is not null)"
    assert sql(islands, f"from {parents} anti join populations using (run_id, generation, individual_id)") == []
    assert sql(islands, f"from {parents} join individuals using (run_id, individual_id) where error is not null") == []
    orphans = "count(*) filter (generation > 0 and parent_1 is null)"
    [(failures, orphans, origins)] = sql(islands, f"select count(error), {orphans}, list(origin) from individuals")
    assert failures and not orphans
    assert {"mix", "difference", "model", "redraw"} < set(origins)


def test_migrants_come_from_all_along_the_front(tmp_path):
    result = tabga.run(curve(), tmp_path / "m.duckdb", evaluations=1200, islands=2, migration_interval=2, seed=1)
    moved = result.query("select a from migrations join solutions using (run_id, individual_id)")["a"]
    assert moved.min() < 0.2 and moved.max() > 0.8
    arrived = "select run_id, generation, individual_id, island as to_island from populations"
    assert result.query(f"from migrations natural anti join ({arrived})").is_empty()


def test_a_run_can_start_from_the_whole_of_an_earlier_front(tmp_path):
    tabga.run(curve(), tmp_path / "e.duckdb", evaluations=1000, seed=1)
    result = tabga.run(curve(), tmp_path / "e.duckdb", evaluations=50, from_run=1, seed=2)
    earlier, later = (result.query(f"select a, b from front where run_id = {run}").to_numpy() for run in (1, 2))
    assert len(earlier) > 10 and (later[:, None] <= earlier).all(axis=2).any(axis=0).all()


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_hypervolume_never_falls_and_ends_as_that_of_the_front(tmp_path, monkeypatch, count):
    """The objectives differ vastly in size, and the front soon counts as large."""
    monkeypatch.setattr(front, "SMALL", 30)
    functions = [lambda x, i=i: 100.0**i * ((x - np.eye(5)[i]) ** 2).sum(axis=1) for i in range(count)]
    problem = trade_off({"x": tabga.Real(-1, 1, size=5)}, *functions)
    result = tabga.run(problem, tmp_path / "h.duckdb", evaluations=601, seed=1)
    volumes = result.query("select hypervolume from generations order by generation")["hypervolume"].to_numpy()
    points = result.query(f"select {', '.join('abcde'[:count])} from front").to_numpy()
    [(reference,)] = sql(result.db, "select reference from tabga_store.runs")
    assert (np.diff(volumes) >= 0).all() and volumes[0] < volumes[-1] and (points < reference).all()
    assert volumes[-1] == pytest.approx(moocore.hypervolume(points, ref=reference), rel=0.02 if count > 3 else 1e-9)


def test_stall_counts_the_generations_since_the_hypervolume_last_rose(tmp_path):
    problem = trade_off({"x": tabga.Bool(size=40)}, lambda x: x[:, :5].sum(axis=1), lambda x: -x.sum(axis=1))
    result = tabga.run(problem, tmp_path / "s.duckdb", stall=4, seed=1)
    volumes = result.query("select hypervolume from generations order by generation")["hypervolume"]
    assert result.runs["stop_reason"][0] == "stall"
    assert volumes[-6] < volumes[-5] == volumes[-1]


def test_stall_ends_a_front_that_could_be_filled_for_ever(tmp_path):
    problem = trade_off({"x": tabga.Real(0, 1)}, lambda x: x, lambda x: -x)
    assert (
        tabga.run(problem, tmp_path / "s.duckdb", stall=3, evaluations=5000, seed=1).runs["stop_reason"][0] == "stall"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"algorithm": name}, "needs one fitness") for name in ALGORITHMS if name != "auto"]
    + [({"target": 1}, "no one fitness"), ({"population": 2001}, "2,000 at most")]
    + [({"elitism": "own.sql"}, "Leave elitism out"), ({"islands": 2, "migrants": 50}, "fewer than")],
    ids=str,
)
def test_what_needs_one_fitness_is_refused_and_leaves_no_file(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.sql").write_text("select slot from candidates")
    with pytest.raises(TabgaError, match=message):
        tabga.run(curve(), "r.duckdb", **options)
    assert not (tmp_path / "r.duckdb").exists()


def test_with_nothing_feasible_the_front_is_empty_and_the_answer_is_the_least_violating(tmp_path):
    (tmp_path / "p.toml").write_text(
        'objectives = { a.maximize = "x", b.minimize = "x + y" }\nconstraints.far = { sql = "x + y", min = 500 }\n'
        'variables = { x = { type = "int", min = 0, max = 99 }, y = { type = "int", min = 0, max = 99 } }'
    )
    assert CliRunner().invoke(main, ["run", str(tmp_path / "p.toml"), "--stall", "5", "--seed", "1"]).exit_code == 3
    db = tmp_path / "p.duckdb"
    assert sql(db, "from front") == [] and sql(db, "select x, y from answers") == [(99, 99)]
    assert sql(db, "select distinct hypervolume from generations") == [(None,)]


def test_a_first_population_that_all_fails_stops_the_run(tmp_path):
    problem = trade_off({"x": tabga.Real(0, 1)}, lambda x: x, lambda x: x * np.nan)
    with pytest.raises(TabgaError, match="failed"):
        tabga.run(problem, tmp_path / "f.duckdb", seed=1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("second", [lambda x: 0 * x, lambda x: x, lambda x: np.where(x < 0.5, 1e300, -x)])
def test_constant_agreeing_and_vast_objectives_work_in_the_smallest_population(tmp_path, second):
    problem = trade_off({"x": tabga.Real(0, 1)}, lambda x: x, second)
    result = tabga.run(problem, tmp_path / "d.duckdb", population=2, generations=60, seed=1)
    assert result.query("select min(a) from front").item() < 0.01


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3, st.sampled_from([0, 0, 1, 2])), min_size=1), st.integers(0, 12))
def test_no_survivor_is_beaten_by_one_that_dies(rows, count):
    scores, violation = np.array(rows, float)[:, :3], np.array(rows, float)[:, 3]
    kept = survivors(Table(objectives=scores, violation=violation), count)
    assert len(set(kept)) == len(kept) == min(count, len(rows))
    for dead in set(range(len(rows))) - set(kept):
        dominated = (scores[kept] <= scores[dead]).all(axis=1) & (scores[kept] < scores[dead]).any(axis=1)
        assert (violation[kept] <= violation[dead]).all() and (violation[dead] or not dominated.any())


def test_thinning_keeps_the_ends_and_leaves_no_hole_where_there_was_a_crowd():
    along = np.concatenate([np.linspace(0, 1, 11), 0.5 + np.random.default_rng(0).normal(0, 0.005, 60)])
    kept = survivors(Table(objectives=np.column_stack([along, -along]), violation=0 * along), 11)
    assert np.sort(along[kept]) == pytest.approx(np.linspace(0, 1, 11), abs=0.02)
