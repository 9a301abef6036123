"""Results that a run is given: from a table, from an earlier run, or by a tell that was not asked for."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from kit import history, sql

import tabga
from tabga.cli import main

CALLS = []
TRIALS = """Trial;Heat;Time;Flour;Cost;Rise;Status
1;190;2,5;rye;7,25;3;ok
2;200;1;wheat;failed;;
3;210;1;wheat;;4;
4;215;1;wheat;1;4;
5;300;1;wheat;1;4;
6;150;1;spelt;1;4;
7;160;3;rye;0,5;1;
8;170;3;rye;;;crashed
9;190;2,5;rye;7,5;3;
"""


@pytest.fixture
def db(tmp_path):
    CALLS.clear()
    return tmp_path / "test.duckdb"


def cost(heat, time):
    CALLS.append((heat, time))
    return {"fitness": 100 + abs(heat - 180) + time, "rise": 5}


def bread(hottest=250, measure=None, **keys):
    variables = {
        "heat": tabga.Int(150, hottest, 10),
        "time": tabga.Real(0, hottest / 50),
        "flour": tabga.Choice(["rye", "wheat"]),
    }
    measure = measure or {"python": cost, "files": []}
    return tabga.Problem(variables=variables, minimize=measure, constraints={"rise": measure | {"min": 2}}, **keys)


@pytest.mark.parametrize("options", [{}, {"algorithm": "sga", "population": 4}])
def test_known_trials_are_stored_used_and_not_paid_for(db, caplog, options):
    (trials := db.with_name("trials.csv")).write_text(TRIALS)
    result = tabga.run(bread(), db, known=trials, evaluations=5, seed=1, **options)
    given = (
        "select heat, s.fitness, s.violation = 0, error, origin from solutions s join individuals using (individual_id)"
    )
    assert sql(db, f"{given} order by individual_id limit 5") == [
        (190, 7.25, True, None, "known"),
        (200, None, None, "failed", "known"),
        (160, 0.5, False, None, "known"),
        (170, None, None, "crashed", "known"),
        (210, 131, True, None, "start"),
    ]
    assert len(CALLS) == 5
    assert (190, 2.5) not in CALLS
    assert (result.best.fitness, result.runs["known"][0]) == (7.25, 4)
    assert sql(db, "select count(*) > 0 from populations where individual_id = 1") == [(True,)]
    assert "3 of the 9 known trials. The first is trials.csv row 5: Variable heat: 215 is not 150 plus" in caplog.text

    tabga.run(bread(), db, known=trials, resume=True, evaluations=6)
    assert len(CALLS) == 7  # One call checks that the function is the same.
    trials.write_text(TRIALS + "10;220;1;rye;1;4;\n")
    with pytest.raises(tabga.TabgaError, match="--from-run 1"):
        tabga.run(bread(), db, known=trials, resume=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("heat,time,flour,price,rise\n190,1,rye,3,3", "no column fitness, among heat, time, flour, price"),
        ("heat,flour,cost,rise\n190,rye,3,3", "no column for the variable time"),
        ("heat,time,flour,cost,rise\n190,1,rye,3,3\n200,1,rye,3,3\n210,1,rye,3 kg,3", 'row 4, column cost: "3 kg"'),
        ("heat,time,flour,cost,rise\n190,,rye,3,3", "None of the known trials.*time has no value"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(db, text, message):
    (trials := db.with_name("trials.csv")).write_text(text)
    with pytest.raises(tabga.TabgaError, match=message):
        tabga.run(bread(), db, known=trials)
    assert not CALLS


def test_several_values_come_as_lists_or_columns_and_idle_ones_may_be_empty(db):
    variables = {"x": tabga.Real(0, 9, size=2), "n": tabga.Int(1, 5, size=2), "m": tabga.Int(0, 9, when="wet")}
    problem = tabga.Problem(variables=variables | {"wet": tabga.Bool()}, minimize={"told": True})
    known = [{"x": "[1.5 2]", "n_0": 1, "n_1": 5, "params_m": m, "wet": m is not None, "value": 3} for m in (None, 4)]
    with tabga.Search(problem, db, known=known) as search:
        rows = search.result.query("select [round(each, 9) for each in x], n, m from solutions").rows()
    assert rows == [([1.5, 2], [1, 5], 0), ([1.5, 2], [1, 5], 4)]


def test_a_run_with_wider_bounds_pays_for_nothing_again_unless_the_function_has_changed(db, caplog):
    tabga.run(bread(), db, evaluations=20, seed=1)
    CALLS.clear()
    tabga.run(bread(400), db, evaluations=10, from_run=1, seed=1)
    assert len(CALLS) == 10
    points = "select heat, round(time, 9), flour, round(fitness, 9), rise from solutions where run_id = "
    schemas = [schema for (schema,) in sql(db, "select problem_schema from runs")]
    before, after = (set(sql(db, points.replace("from ", f"from {s}.") + str(n))) for n, s in enumerate(schemas, 1))
    assert before < after
    assert not {row[:2] for row in before} & {(heat, round(time, 9)) for heat, time in CALLS if 0 < time < 5}

    other = {"python": lambda heat: {"fitness": -heat, "rise": 3}}
    assert tabga.run(bread(400, other), db, evaluations=10, from_run=2).runs["known"][0] == 0
    assert "Run 2's results are not used, because of a change to the objective" in caplog.text


def test_results_are_not_carried_over_once_the_models_data_has_changed(db, caplog):
    folder = db.parent
    (folder / "model.py").write_text(
        f"def cost(x):\n    return (x - 0.3) ** 2 + float(open({str(folder / 'a.txt')!r}).read())\n"
    )
    for run, (high, offset, known) in enumerate([(1, "0", 0), (2, "0", 6), (3, "10", 0)]):
        (folder / "a.txt").write_text(offset)
        toml = f'minimize = {{ python = "model.py:cost" }}\nvariables.x = {{ type = "real", min = 0, max = {high} }}'
        (folder / "test.toml").write_text(toml)
        words = ["run", str(folder / "test.toml"), "--evaluations", "6", *(["--from-run", str(run)] if run else [])]
        assert ("(6 known before)" in CliRunner().invoke(main, words).stdout) == bool(known)
    assert json.loads(CliRunner().invoke(main, ["best", str(db), "--format", "json"]).stdout)["fitness"] >= 10


def test_a_point_that_was_not_asked_for_is_kept_and_takes_its_turn(tmp_path):
    def sitting(db, tells):
        with tabga.Search(
            bread(measure={"told": True}), db, resume=True, evaluations=12, seed=1, in_flight=3
        ) as search:
            for step in tells:
                if step in (0, 1, 5):
                    point = {"heat": 150 + 10 * step, "time": np.float64(1), "flour": "rye"}
                    search.tell(point, {"fitness": -step, "rise": 2})
                    assert search.result.best.fitness == -step
                    with pytest.raises(tabga.TabgaError, match=r"is no candidate.*outside"):
                        search.tell(point | {"time": 99}, {"fitness": 0, "rise": 2})
                else:
                    candidate = search.ask()[0]
                    search.tell(candidate, cost(candidate.variables["heat"], 0))
            return search.ask()

    assert not sitting(tmp_path / "whole.duckdb", range(15))
    sitting(tmp_path / "parts.duckdb", range(6))
    sitting(tmp_path / "parts.duckdb", range(6, 15))
    assert history(tmp_path / "parts.duckdb") == history(tmp_path / "whole.duckdb")
    assert sql(tmp_path / "parts.duckdb", "select evaluations, known, best from runs") == [(15, 3, -5)]
