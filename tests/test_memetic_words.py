"""What is said of proofs and bounds wherever an answer is shown, and what `check` says that it could read."""

import json
import shutil
import subprocess
import sys

import duckdb
import openpyxl
import pytest
from click.testing import CliRunner
from kit import history
from models import WEIGHT, WORTH, knapsack, most_worth

import tabga
from tabga.cli import main
from tabga.cli.progress import best_so_far
from tabga.outputs.proofs import gap

TOO_BIG = """
maximize = "x"
variables.x = { type = "int", min = 0, max = 1 }
constraints.big = { sql = "x", min = 2 }
"""
RECURSIVE = (
    f"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < ({WEIGHT}) // 999) SELECT max(n) FROM r"
)
IMPORTS = """
import sys, psutil, tabga
from tabga.cli import main

for words in (["--help"], ["run", "--help"]):
    main(words, standalone_mode=False)
variables = {"x": tabga.Int(0, 9)}
blind = tabga.Problem(variables=variables, maximize=lambda x: x, outputs={"twice": "2 * x"})
tabga.check(blind)
tabga.run(blind, evaluations=5)
assert "a proof is possible" in tabga.check(tabga.Problem(variables=variables, maximize="x"))
assert not {"numba", "highspy"} & sys.modules.keys()
assert not psutil.Process().children()
"""


def cli(*words, status=0):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def everywhere(db, status=0):
    """The answer on the terminal, in the workbook and in the report."""
    tabga.export(db, db.with_suffix(".xlsx"))
    summary = openpyxl.load_workbook(db.with_suffix(".xlsx"))["Summary"].values
    return [cli("best", db, status=status), str(list(summary)), tabga.report(db).read_text("utf-8")]


def verdict(db, status=0):
    answer = json.loads(cli("best", db, "--format", "json", status=status))
    (run,) = json.loads(cli("runs", db, "--format", "json"))
    return answer["bound"], answer["proved"], run["proof"]


def edited(db, copy, change):
    shutil.copy(db, copy)
    with duckdb.connect(str(copy)) as connection:
        connection.execute(change)
    return copy


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    lines = []
    search = tabga.Search(knapsack(20), tmp_path_factory.mktemp("solved") / "van.duckdb", seed=1)
    return search.run(lambda loop: lines.append(best_so_far(loop))).db, lines


def test_a_proved_optimum_is_called_so_everywhere(solved):
    db, progress = solved
    assert all("This is proved to be the best possible." in text for text in everywhere(db))
    assert verdict(db) == (most_worth(20)[-1], True, "best possible")
    assert progress[-1].startswith(f"best {most_worth(20)[-1]} (best possible), ")
    assert "possible" not in progress[0]
    second = json.loads(cli("best", db, "--top", 2, "--format", "json"))["alternatives"][0]
    assert not second["proved"]


def test_a_bound_is_shown_as_the_distance_from_the_best_possible(solved, tmp_path):
    bound = int(most_worth(20)[-1] * 1.0115)
    db = edited(solved[0], tmp_path / "a.duckdb", f"update tabga_store.runs set stop_reason = 'time', bound = {bound}")
    sentence = f"This is at most 1.2% from the best possible: no candidate can beat {bound}."
    assert all(sentence in text for text in everywhere(db))
    assert verdict(db) == (bound, False, "within 1.2%")


@pytest.mark.parametrize(
    ("best", "bound", "shown"),
    [
        (100, 101, "1%"),
        (101, 100, "1%"),
        (-100, -98, "2.1%"),
        (100, 140, "40%"),
        (1e9, 1e9 + 1, "0.0001%"),
        (100, 1000, None),
        (5, -1, None),
        (5, 0, None),
        (0, 5, None),
        (5, None, None),
        (5, float("inf"), None),
    ],
)
def test_a_gap_is_rounded_up_and_left_out_where_it_says_nothing(best, bound, shown):
    assert gap(best, bound) == shown


def test_an_impossible_problem_is_called_so_everywhere_and_shows_what_comes_nearest(tmp_path, caplog):
    (problem := tmp_path / "big.toml").write_text(TOO_BIG)
    text, db = cli("run", problem, status=3), tmp_path / "big.duckdb"
    assert "stop reason: impossible" in text and f"tabga explain {problem}" in text
    assert "big has a shortfall of 1" in text
    assert json.loads(cli("best", db, "--format", "json", status=3))["variables"] == {"x": 1}
    for shown in (text, *everywhere(db, 3)):
        assert "is proved impossible to meet every constraint" in shown
        assert "found yet" not in shown
    assert verdict(db, 3) == (None, True, "impossible")

    before = history(db)
    edited(db, tmp_path / "lost.duckdb", "update tabga_store.searches set state = ''")
    for each in (db, tmp_path / "lost.duckdb"):
        caplog.clear()
        cli("run", problem, "--db", each, "--resume", status=3)
        assert "has proved it impossible to meet every constraint, so there is nothing left to do" in caplog.text
        assert history(each)["runs"] == before["runs"]


def test_a_proof_outlives_a_state_that_cannot_be_read(solved, tmp_path):
    db = edited(solved[0], tmp_path / "lost.duckdb", "update tabga_store.searches set state = ''")
    assert tabga.run(knapsack(20), db, resume=True).best.proved
    assert history(db)["runs"] == history(solved[0])["runs"]


CHECKED = {
    "a proof is possible": knapsack(8),
    "The objective is not linear": knapsack(8, maximize=f"sin(({WORTH}))"),
    "The model is not linear": knapsack(8, constraints={"wave": {"sql": f"sin(({WORTH}))", "min": 0}}),
    "fitness was not read exactly: ln can be given": knapsack(8, maximize=f"ln(({WORTH}) - 500)"),
    "In this trade-off the exact solver": knapsack(8, objectives={"a": {"maximize": WORTH}, "b": {"minimize": WEIGHT}}),
    "fitness was not read: it is not SQL.\nThe search uses what was read": knapsack(8, maximize={"told": True}),
    "With nothing read": knapsack(8, maximize=RECURSIVE, constraints={"load": {"python": lambda take: 0, "max": 1}}),
}


@pytest.mark.parametrize("words", CHECKED)
def test_check_says_whether_a_proof_is_possible(words, monkeypatch):
    monkeypatch.setattr("tabga.outputs.check.TIMING_SECONDS", 0)
    text = tabga.check(CHECKED[words])
    assert words in text
    assert ("a proof is possible" in text) == (words == "a proof is possible")


def test_check_names_the_part_that_stopped_the_reader_and_what_to_write(monkeypatch):
    monkeypatch.setattr("tabga.outputs.check.TIMING_SECONDS", 0)
    lines = tabga.check(knapsack(8, constraints={"deep": {"sql": RECURSIVE, "max": 9}})).splitlines()
    assert all(row in map(str.split, lines) for row in (["fitness", "yes"], ["load", "yes"], ["deep", "no"]))
    assert any(line.startswith("deep was not read: it uses WITH RECURSIVE. A running sum") for line in lines)
    assert "read into the model" not in tabga.check(knapsack(8, search={"algorithm": "sga"}))


def test_a_small_run_of_a_function_and_check_start_neither_the_compiler_nor_the_solver(tmp_path):
    done = subprocess.run([sys.executable, "-c", IMPORTS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
