"""Parameters, lists of their values side by side, and two answers compared."""

import contextlib
import csv
import json
import shlex
import shutil
import sys
from datetime import date, time
from itertools import product

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from kit import sql
from models import hurry

import tabga
from tabga import TabgaError
from tabga.api.sweep import Sweep
from tabga.cli import main
from tabga.history.sweeps import forerunners
from tabga.problem.parameters import scenarios, value_lists
from tabga.scoring.scorer import Scorer

ITEMS = {"item": ["tent", "stove", "rope", "map"], "kg": [5, 4, 3, 1], "worth": [10, 7, 4, 1]}
PACK = """maximize = "SELECT sum(worth) - toll * count(*) FROM items WHERE take"
[parameters]
room = 9
toll = 0.0
note = "<b>=1+1"
[tables]
items = "items.csv"
[variables]
take = { type = "bool", per = "items" }
[constraints]
load = { sql = "SELECT sum(kg) FROM items WHERE take", max = "room" }
[outputs]
spare = "SELECT room - sum(kg) FROM items WHERE take"
"""


def cli(folder, line):
    with contextlib.chdir(folder):
        return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def write_pack(folder, rows=None):
    rows = rows or zip(*ITEMS.values(), strict=True)
    (folder / "items.csv").write_text("item,kg,worth\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    (folder / "pack.toml").write_text(PACK)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    write_pack(folder := tmp_path_factory.mktemp("swept"))
    with pytest.MonkeyPatch.context() as patch:
        hurry(patch.setattr)
        return folder, cli(folder, "run pack.toml --set room=10,-1,5 --seed 1")


def scored(problem):
    with contextlib.closing(Scorer(problem)) as scorer:
        return scorer(problem.space.with_start(np.zeros((1, problem.space.words), np.uint64)), np.array([0]))


def one_number(objective, parameters, **keys):
    keys.setdefault("variables", {"x": tabga.Int(0, 9, start=2)})
    return tabga.Problem(maximize=objective, parameters=parameters, **keys)


def test_sql_gets_each_kind_of_parameter_as_data():
    text = "'); DROP TABLE items; -- $1 ? \\"
    parameters = {"n": 2, "big": 2_000_000_000, "r": -0.1, "on_": True, "day0": date(2030, 1, 31), "t0": time(23)}
    expected = {
        "length(text)": len(text),
        "(big * n)": 4e9,
        "r": -0.1,
        "(1 - r^2)": 1 - 0.1**2,
        "on_::int": 1,
        "month(day0 + n)": 2,
        "epoch(t0 + INTERVAL (n) HOUR) / 3600": 25,
        "(SELECT sum(kg) FROM (FROM items ORDER BY kg LIMIT n))": 4,
        "(SELECT count(*) FROM (SELECT n, sum(kg) FROM items GROUP BY n))": 1,
        "(SELECT sum(scaled) FROM fixed) + (SELECT sum(scaled) FROM varying)": 26 + 52,
    }
    tables = {"items": ITEMS, "fixed": {"sql": "SELECT kg * N AS scaled FROM items"}}
    tables["varying"] = {"sql": "SELECT kg * n * x AS scaled FROM items"}
    outputs = {f"o{index}": query for index, query in enumerate(expected)}
    problem = one_number("x", parameters | {"text": text}, tables=tables, outputs=outputs)
    assert scored(problem)["measures"][0].tolist() == list(expected.values())


def test_functions_and_programs_get_parameters_and_their_bounds_name_them():
    code = "import json; print(json.loads(input())['rate'])"
    problem = one_number(
        lambda x, rate: x * rate,
        {"rate": 1.5, "cap": 1, "fine": 0.25},
        constraints={"low": tabga.Constraint(python=lambda x: x, max="cap", penalty="fine")},
        outputs={
            "whole": {"python": lambda x, cap: x + cap, "batch": True},
            "told": {"command": [sys.executable, "-c", code]},
        },
    )
    scores = scored(tabga.Problem.of(problem, {"rate": 4}))
    assert scores["fitness"][0] == 2 * 4 - 0.25
    assert {3, 4} <= set(scores["measures"][0].tolist())


def test_variables_take_their_bounds_and_conditions_from_parameters():
    variables = {
        "x": {"type": "int", "min": "k", "max": "top", "step": "k"},
        "y": tabga.Int(0, "top", when="k > 2"),
        "picks": tabga.Bool(size="top", count={"min": "k", "max": "k"}),
        "mix": tabga.Share(size=2, total="top"),
    }
    space = tabga.Problem.of(one_number("x", {"k": 3, "top": 9}, variables=variables), {"k": "2", "top": 6}).space
    values = space.decode(space.canonical(space.sample(lambda n: np.random.default_rng(0).random((50, n)))))
    assert (set(values["x"]), set(values["y"]), set(values["picks"].sum(axis=1))) == ({2, 4, 6}, {0}, {2})
    assert values["mix"].sum(axis=1) == pytest.approx(6)


@pytest.mark.parametrize(
    ("parameters", "given", "message"),
    [
        ({"X": 1}, {}, "parameter X has the same name as the variable x"),
        ({"kg": 1}, {}, "same name as the column items.kg"),
        ({"items": 1}, {}, "same name as the table items"),
        ({"half": 1}, {}, "gives the name half, which a parameter has"),
        ({"cap": "kg"}, {}, "max must be a number or a time, but the parameter cap is 'kg'"),
        ({"cap": [1, 2]}, {}, "give --set a list"),
        ({}, {"cpa": 1}, 'Did you mean "cap"'),
        ({}, {"cap": "lots"}, "takes a number"),
        ({}, {"cap": "nan"}, "finite"),
        ({}, {"cap": [1, 2]}, "takes one value here"),
        ({}, {"cap": ["1", "000"]}, "1,000 would be 2 values"),
        ({}, {"cap": ["1", "250"]}, "1,250 would be 2 values"),
    ],
)
def test_bad_parameters_are_refused_by_name(parameters, given, message):
    constraints = {"load": {"sql": "SELECT x / 2 AS half", "max": "cap"}}
    with pytest.raises(TabgaError, match=message):
        problem = one_number("x", {"cap": 995} | parameters, tables={"items": ITEMS}, constraints=constraints)
        Scorer(tabga.Problem.of(problem, given))


def test_values_are_read_as_the_problem_has_them():
    written = {"n": 995, "flag": True, "at": time(9), "code": "A"}
    given = {"N": ["900", "950", "9e2", "0.5"], "flag": "no", "at": "8:30", "code": ["007"]}
    assert value_lists(written, given) == {"n": [900, 950, 0.5], "flag": [False], "at": [time(8, 30)], "code": ["007"]}


def test_each_scenario_is_reached_from_the_first_by_changing_one_value_at_a_time():
    for sizes in product(range(1, 4), repeat=3):
        lists = {name: list(range(size)) for name, size in zip("abc", sizes, strict=True)}
        points = np.array([list(each.values()) for each in scenarios(lists)])
        for place in range(len(points)):
            way = points[[place, *forerunners(lists, place)]]
            assert not way[-1].any() and (np.abs(np.diff(way, axis=0)).sum(axis=1) == 1).all()


def test_a_list_makes_a_proved_run_for_each_value_from_its_feasible_neighbour(swept):
    folder, result = swept
    assert result.exit_code == 0
    assert "take drops stove, map" in result.stdout and "gains are exact" in result.stdout
    table = json.loads(cli(folder, "compare pack.duckdb --sweep --format json").stdout)
    assert [[row[key] for key in ("room", "proof", "fitness", "gain", "spare", "changes")] for row in table] == [
        [10, "best possible", 18, None, 0, None],
        [-1, "impossible", None, None, None, None],
        [5, "best possible", 10, -8, 0, 2],
    ]
    stored = "select parameters->>'room', settings->>'from_run' from runs"
    assert sql(folder / "pack.duckdb", stored) == [("10", None), ("-1", "1"), ("5", "1")]


def test_a_sweeps_runs_are_queried_together_and_not_ranked_against_one_another(swept, caplog):
    db = swept[0] / "pack.duckdb"
    assert sql(db, "select room, max(fitness) from solutions where violation = 0 group by 1 order by 1") == [
        (5, 10),
        (10, 18),
    ]
    assert sql(db, "select room, count(*) from sweep_items where take and room > 0 group by 1 order by 1") == [
        (5, 1),
        (10, 3),
    ]
    assert sql(db, "select item from best_items where take") == [("tent",)]
    assert "room = 5" in cli(swept[0], "best pack.duckdb").stdout
    assert "better answer" not in caplog.text
    assert "room = -1" in cli(swept[0], "runs pack.duckdb").stdout


def test_the_report_and_the_workbook_show_the_sweep_with_a_chart(swept):
    db = swept[0] / "pack.duckdb"
    page = tabga.report(db).read_text("utf-8")
    assert "What if" in page and "red cross" in page and "&lt;b&gt;=1+1" in page and "<b>=1+1" not in page
    tabga.export(db, out := swept[0] / "answer.xlsx")
    book = openpyxl.load_workbook(out)
    assert [row[:3] for row in book["What if"].values][1:4] == [
        (10, "best possible", 18),
        (-1, "impossible", None),
        (5, "best possible", 10),
    ]
    assert len(book["What if"]._charts) == 1 and ("room", 5) in list(book["Summary"].values)
    assert ("room = 5", "room = 10", "take", "stove", True, False) in book["What changed"].values


def test_two_answers_are_compared_by_key_though_the_table_has_changed(swept, tmp_path, hurried):
    write_pack(tmp_path, [("lamp", 1, 2), ("rope", 3, 4), ("stove", 4, 7), ("tent", 5, 10)])
    (db := tmp_path / "pack.duckdb").write_bytes((swept[0] / "pack.duckdb").read_bytes())
    assert cli(tmp_path, "run pack.toml --set room=9").exit_code == 0
    found = tabga.difference(db, 3, 4)
    assert (found.gains, found.exact, found.edits) == ({"fitness": 7}, True, ["the table items"])
    assert found.changes == [
        ("take", "stove", False, True),
        ("take", "lamp", None, False),
        ("take", "map", False, None),
    ]
    assert ("parameter", "room", 5, 9, 4) in found.figures
    assert "better by 7 (70.0%)" in cli(tmp_path, "compare pack.duckdb 3 4").stdout
    assert ("variable", "take", "stove", "false", "true", None) in found.frame.rows()
    assert "variable,take,stove,false,true," in cli(tmp_path, "compare pack.duckdb 3 4 --format csv").stdout
    assert json.loads(cli(tmp_path, "compare pack.duckdb 3 4 --format json").stdout)["gains"] == found.gains
    assert not tabga.difference(db, 2, 4).gains
    refusal = cli(tmp_path, "run pack.toml --set room=8 --resume")
    assert refusal.exit_code == 1 and "it had room = 9" in refusal.stderr


def test_an_interrupted_sweep_of_two_lists_goes_on_to_the_same_table(tmp_path, monkeypatch):
    (tmp_path / "f.py").write_text("def f(x, peak, slope):\n    return -slope * abs(x - peak)\n")
    text = 'maximize = { python = "f.py:f", files = [] }\nparameters = { peak = 0, slope = 1 }\n'
    (tmp_path / "p.toml").write_text(text + 'variables.x = { type = "int", min = 0, max = 3 }')
    opened = Sweep.open

    def interrupted(sweep, *arguments):
        if len(sweep.results) == 2:
            raise KeyboardInterrupt
        return opened(sweep, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Sweep, "open", interrupted)
        result = cli(tmp_path, "run p.toml --set slope=1,2 --set peak=5,7 --evaluations 20 --seed 1")
    assert result.exit_code == 130 and "not run" in result.stdout
    assert cli(tmp_path, result.stdout.splitlines()[-1].removeprefix("  tabga ")).exit_code == 0
    # A result that was carried over from another peak would show here.
    assert sql(tmp_path / "p.duckdb", "select run_id, slope, peak, fitness from answers order by 1") == [
        (1, 1, 5, -2),
        (2, 1, 7, -4),
        (3, 2, 5, -4),
        (4, 2, 7, -8),
    ]


def test_rows_that_a_parameter_picks_are_counted_as_new_and_gone(tmp_path):
    problem = one_number(
        lambda take: take.sum(),
        {"light": True},
        tables={"items": ITEMS, "some": {"sql": "FROM items WHERE (kg < 4) = light"}},
        variables={"take": tabga.Bool(per="some")},
    )
    swept = tabga.sweep(problem, {"light": [True, False]}, tmp_path / "p.duckdb", evaluations=4)
    assert swept.change_table["what changed"].to_list() == ["2 new; 2 gone"]


def test_a_sweep_refuses_a_value_that_makes_no_problem_before_any_run(tmp_path):
    problem = one_number("x", {"top": 5}, variables={"x": tabga.Int(1, "top")})
    with pytest.raises(TabgaError, match="top = 0: Variable x: min 1 is above max 0"):
        tabga.sweep(problem, {"top": [5, 0]}, tmp_path / "p.duckdb")
    assert not list(tmp_path.iterdir())


def test_a_sweep_with_nothing_feasible_exits_with_3(swept, tmp_path):
    shutil.copytree(swept[0], tmp_path, dirs_exist_ok=True)
    result = cli(tmp_path, "run pack.toml --set room=-1,-1 --resume")
    assert result.exit_code == 3 and "impossible" in result.stdout


@pytest.mark.usefixtures("hurried")
def test_a_constraint_may_be_named_as_the_parameter_that_bounds_it(tmp_path):
    write_pack(tmp_path)
    (tmp_path / "pack.toml").write_text(PACK.replace("load =", "room ="))
    assert cli(tmp_path, "run pack.toml --set room=2,30 --seed 1").exit_code == 0
    query = "select room_parameter, room from solutions semi join answers using (run_id, individual_id) order by 1"
    assert sql(tmp_path / "pack.duckdb", query) == [(2, 1), (30, 13)]
    assert json.loads(cli(tmp_path, "best pack.duckdb --format json").stdout)["parameters"]["room"] == 30
    (row,) = csv.DictReader(cli(tmp_path, "best pack.duckdb --format csv").stdout.splitlines())
    assert (float(row["room_parameter"]), float(row["room"])) == (30, 13)
