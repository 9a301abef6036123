"""What those who come from SciPy, Optuna and notebooks write without thinking."""

import json
import traceback
from datetime import datetime

import numpy as np
import pytest
from click.testing import CliRunner
from kit import batch, ones, sql

import tabga
from tabga.cli import main


@pytest.fixture
def db(tmp_path):
    return tmp_path / "test.duckdb"


def space_of(tables=None, **variables):
    return tabga.Problem(variables=variables, tables=tables, minimize={"told": True}).space


def sample(space, count=400):
    rng = np.random.default_rng(1)
    return space.decode(space.canonical(space.sample(lambda columns: rng.random((count, columns)))))


def test_bounds_may_be_arrays_which_give_the_size():
    values = sample(space_of(x=tabga.Real(np.array([0, 10]), (1, 20)), n=tabga.Int(0, [1, 2, 3])))
    assert np.rint(values["x"].min(axis=0)).tolist() == [0, 10]
    assert values["n"].max(axis=0).tolist() == [1, 2, 3]
    with pytest.raises(tabga.TabgaError, match="max has 3 values, but the variable has 2"):
        space_of(x=tabga.Real([0, 0], [1, 1, 1]))


def test_an_int_with_log_is_spread_by_ratio_and_every_value_is_paid_for_once(db):
    assert 50 < np.median(sample(space_of(n=tabga.Int(1, 10_000, log=True)))["n"]) < 150
    problem = tabga.Problem(variables={"n": tabga.Int(3, 40, log=True)}, minimize=batch(lambda n: abs(n - 37)))
    assert tabga.run(problem, db, seed=1).runs["stop_reason"][0] == "exhausted"
    assert sql(db, "select n, fitness from solutions order by n") == [(n, abs(n - 37)) for n in range(3, 41)]


def test_a_choice_may_be_of_any_json_values(db):
    options, seen = [None, "sqrt", 0.5, "0.5", (64, 32), {"a": [1]}], []

    def cost(c, many):
        seen.append(c)
        return (c != (64, 32)) + sum(each is not None for each in many)

    variables = {"c": tabga.Choice(options, start=(64, 32)), "many": tabga.Choice([[1], None], size=2)}
    best = tabga.run(tabga.Problem(variables=variables, minimize=cost), db, seed=1, evaluations=24).best
    assert set(map(repr, seen)) == set(map(repr, options))
    assert (seen[0], best.variables["c"], best.variables["many"].tolist()) == ((64, 32), [64, 32], [None, None])
    stored = {"null", "sqrt", "0.5", '"0.5"', "[64, 32]", '{"a": [1]}'}
    assert {text for (text,) in sql(db, "select c from solutions")} == stored
    printed = json.loads(CliRunner().invoke(main, ["best", str(db), "--format", "json"]).stdout)
    assert json.dumps({"c": [64, 32], "many": [None, None]})[1:-1] in json.dumps(printed)


def test_candidates_that_differ_only_in_idle_variables_are_paid_for_once(db):
    variables = {
        "method": tabga.Choice(["adam", "sgd"]),
        "momentum": tabga.Int(0, 2, when="method = 'sgd'", start=1),
        "nesterov": tabga.Bool(when="momentum > 0"),
    }
    problem = tabga.Problem(variables=variables, maximize=lambda momentum: momentum)
    tabga.run(problem, db, algorithm="sga", population=60, generations=0, cache=True, seed=1)
    sgd = [("sgd", 0, False), *(("sgd", momentum, flag) for momentum in (1, 2) for flag in (False, True))]
    assert sql(db, "select method, momentum, nesterov from solutions order by all") == [("adam", 1, False), *sgd]


def test_a_condition_sees_its_own_row():
    values = sample(
        space_of(
            {"sites": {"can": [True, True, False]}},
            layers=tabga.Int(1, 3),
            units=tabga.Real(0, 9, size=3, when="i <= layers"),
            open=tabga.Bool(per="sites"),
            size=tabga.Real(0, 9, per="sites", when="open and can"),
        )
    )
    assert ((values["units"] > 0) == (np.arange(3) < values["layers"][:, None])).all()
    assert ((values["size"] > 0) == values["open"] & [True, True, False]).all()


@pytest.mark.parametrize(
    ("when", "message"), [("metod = 'sgd'", "cannot be worked out.*metod"), ("b > 0", "circle"), ("1 >", "syntax")]
)
def test_a_wrong_condition_is_named(when, message):
    with pytest.raises(tabga.TabgaError, match=message):
        space_of(a=tabga.Bool(when=when), b=tabga.Int(0, 3, when="a"))


def test_a_pandas_frame_is_a_table():
    pd = pytest.importorskip("pandas")
    columns = {
        "count": pd.array([1, None], "Int64"),
        "kind": pd.Categorical(["a", None]),
        "day": pd.to_datetime(["2026-01-02", None]),
        "cost": np.array([1.5, np.nan], np.float32),
    }
    items = pd.DataFrame(columns, pd.Index(["nut", "bolt"], name="part"))
    for source in (items, {"frame": items}):
        problem = tabga.Problem(variables={"take": tabga.Bool(per="t")}, tables={"t": source}, maximize={"told": True})
        assert problem.tables["t"].frame.rows() == [("nut", 1, "a", datetime(2026, 1, 2), 1.5), ("bolt", *[None] * 4)]
    assert space_of(x=tabga.Real(0, pd.Series([1, 2], ["a", "b"]), start=pd.Series([1, 1]))).levels.size == 2


def test_a_callback_sees_the_best_so_far_and_stops_the_run(db, capsys):
    seen = []

    def enough(progress):
        seen.append((progress.fitness, progress.variables["x"].sum()))
        return progress.evaluations >= 20

    options = {"algorithm": "sga", "population": 10, "evaluations": 50}
    result = tabga.run(ones(), db, callback=enough, progress=True, **options)
    assert result.runs.select("evaluations", "stop_reason").rows() == [(20, "callback")]
    assert seen[1:] == [(result.best.fitness,) * 2]
    assert f"40%  best {result.best.fitness:g}, 20 evaluations" in capsys.readouterr().err
    assert tabga.run(ones(), db, resume=True).runs["evaluations"][0] == 50


def test_a_result_has_the_front_and_each_variables_importance(db):
    variables = {"idle": tabga.Real(0, 1, size=3), "x": tabga.Int(0, 9), "kind": tabga.Choice(["a", "b", "c"])}
    objectives = {"low": {"minimize": batch(lambda x, kind: x + 3 * (kind == "b"))}, "high": {"maximize": lambda x: x}}
    result = tabga.run(tabga.Problem(variables=variables, objectives=objectives), db, evaluations=200, seed=1)
    assert {(each.variables["x"], *each.objectives.values()) for each in result.front} == {(x, x, x) for x in range(10)}
    assert list(result.importance) == ["x", "kind", "idle"]
    assert sum(result.importance.values()) == pytest.approx(1)
    assert result.importance["idle"] < 0.05


@pytest.mark.parametrize("options", [{}, {"batch": True}, {"timeout": 60}])
def test_a_mistake_in_the_model_stops_the_run_after_a_few_calls_and_is_chained(db, options):
    problem = tabga.Problem(variables={"x": tabga.Bool(size=30)}, minimize={"python": lambda x: x.summ(), **options})
    with pytest.raises(tabga.TabgaError, match=r"8 so far.*summ") as raised:
        tabga.run(problem, db)
    assert type(raised.value.__cause__) is AttributeError
    assert "in <lambda>" in "".join(traceback.format_exception(raised.value.__cause__))
    assert sql(db, "select evaluations, status from runs") == [(8, "failed")]


def test_a_model_that_turns_most_candidates_down_is_reported_and_goes_on(db, caplog):
    calls = []

    def picky(x):
        calls.append(x)
        if len(calls) < 20:
            raise ValueError("no convergence")
        return x.sum()

    assert tabga.run(tabga.Problem(variables={"x": tabga.Bool(size=30)}, maximize=picky), db, evaluations=600).best
    assert "the first 8 calls failed, and the run goes on. ValueError: no convergence" in caplog.text
