"""What `query`, `runs`, `best`, `check` and the end of `run` print."""

import csv
import io
import json
import os
import subprocess
import sys
import time

import duckdb
import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import tabga
from tabga.cli import main
from tabga.outputs.tables import render

KNAPSACK = """
maximize = "SELECT sum(value) FROM items WHERE take"
tables.items = "items.csv"
variables.take = { type = "bool", per = "items", start = "today" }
constraints.weight = { sql = "SELECT sum(weight) FROM items WHERE take", max = 7 }
outputs.taken = "SELECT count(*) FROM items WHERE take"
search = { algorithm = "sga", population = 40, mutation_rate = 0.5, evaluations = 200, seed = 1 }
"""
ITEMS = "name,weight,value,today\ntent,4,10,0\nrope,3,7,1\nstove,2,4,1\nanvil,9,1,0\n"
ONE_INT = (
    'variables.x = { type = "int", min = 0, max = 7 }\nsearch = { algorithm = "sga", seed = 1, evaluations = 200 }\n'
)
CELL_TEXTS = st.text(list("aN1 ,;\"'=-@\\\n\r\t\x00é价😀"))
TABGA = [sys.executable, "-m", "tabga"]


def cli(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout_bytes.decode() + result.stderr


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def problem(folder, text, **files):
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_text(content, encoding="utf-8")
    (folder / "p.toml").write_text(text)
    return folder / "p.toml"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return tabga.run(problem(tmp_path_factory.mktemp("knapsack"), KNAPSACK, items_csv=ITEMS)).db


def test_best_shows_the_chosen_rows_the_slack_and_the_gain_over_the_start(db):
    text = lines(cli("best", db))
    assert {"Best: fitness 17 (maximize)", "tent 4 10 0 true", "weight 7 7 0 met, limiting", "taken 2"} <= set(text)
    assert "From the start, fitness went from 11 to 17: better by 6 (54.5%)." in text
    assert {"take tent false true", "take stove true false"} <= set(text)
    assert not any("anvil" in line for line in text)


def test_best_as_json_has_the_values_in_row_order(db):
    best = json.loads(cli("best", db, "--format", "json"))
    assert (best["run_id"], best["fitness"], best["feasible"]) == (1, 17, True)
    assert best["variables"] == {"take": [True, True, False, False]}
    assert best["constraints"]["weight"]["slack"] == 0 and best["start"]["gains"] == {"fitness": 6}


def test_alternatives_are_distinct_and_in_order_of_merit(db):
    others = json.loads(cli("best", db, "--top", 99, "--format", "json"))["alternatives"]
    assert [each["fitness"] for each in others[:5]] == [14, 11, 10, 7, 4]
    assert len({tuple(each["variables"]["take"]) for each in others}) == len(others) == 15
    assert "take drops rope; take adds stove" in cli("best", db, "--top", 2)
    assert pl.read_csv(cli("best", db, "--top", 3, "--format", "csv").encode())["fitness"].to_list() == [17, 14, 11]


def test_an_infeasible_answer_names_its_constraint_and_shortfall(tmp_path):
    path = problem(tmp_path, f'maximize = "x"\n{ONE_INT}constraints.enough = {{ sql = "x", min = 8 }}')
    for text in (cli("run", path, status=3), cli("best", tmp_path / "p.duckdb", status=3)):
        assert "INFEASIBLE" in text and "enough has a shortfall of 1" in text and "x 7" in lines(text)


def test_every_row_of_a_constraint_is_judged_by_its_own_tolerance(tmp_path):
    rows = '{ sql = "SELECT i, x + i AS value FROM range(3) t(i)", min = 9, tolerance = 0.15 }'
    text = cli("run", problem(tmp_path, f'maximize = "x"\n{ONE_INT}constraints.rows = {rows}'), status=3)
    assert "rows 7 9 -2 BROKEN in 1 of 3 rows" in lines(text) and "rows has a shortfall of 2" in text


def test_several_runs_are_summed_up_and_failures_counted(tmp_path):
    text = cli("run", problem(tmp_path, f'maximize = "nullif(x, 7)"\n{ONE_INT}'), "--runs", 3)
    assert "Runs 1 to 3: 600 evaluations, 3 of 3 feasible" in text and "of 200 candidates failed" in text
    assert [run["best"] for run in json.loads(cli("runs", tmp_path / "p.duckdb", "--format", "json"))] == [6, 6, 6]


def test_an_order_is_shown_in_sequence(tmp_path):
    text = 'maximize = "SELECT sum(place * size) FROM t"\ntables.t = "t.csv"\n'
    text += 'variables.place = { type = "order", per = "t" }\nsearch = { evaluations = 100, algorithm = "sga" }'
    assert "b 1 1\nc 2 2\na 3 3" in "\n".join(lines(cli("run", problem(tmp_path, text, t_csv="k,size\na,3\nb,1\nc,2"))))


def test_a_trade_off_shows_its_front_and_marks_the_balanced_choice(tmp_path):
    text = 'objectives = { a.maximize = "x", b.minimize = "x" }\nvariables.x = { type = "int", min = 0, max = 4 }'
    assert any(line.endswith("2 2 2 <- balanced choice") for line in lines(cli("run", problem(tmp_path, text))))
    front = json.loads(cli("best", tmp_path / "p.duckdb", "--format", "json"))["front"]
    assert [(each["variables"]["x"], each["balanced"]) for each in front] == [(x, x == 2) for x in range(5)]
    cli("export", tmp_path / "p.duckdb", tmp_path / "out.xlsx")
    header, *rows = (row[1:3] for row in openpyxl.load_workbook(tmp_path / "out.xlsx")["Front"].values)
    assert (header, rows) == (("choice", "a"), [("balanced" if x == 2 else None, x) for x in range(5)])


def test_noisy_alternatives_are_ranked_by_their_means(tmp_path):
    model = "import random\nnoise = random.Random(1)\ndef f(x): return x + noise.uniform(-0.3, 0.3)"
    path = problem(tmp_path, f'maximize = {{ python = "m.py:f", noisy = true }}\n{ONE_INT}', m_py=model)
    assert "the mean of" in cli("run", path)
    (other,) = json.loads(cli("best", tmp_path / "p.duckdb", "--top", 2, "--format", "json"))["alternatives"]
    means = cli(
        "query", tmp_path / "p.duckdb", "SELECT avg(fitness), count(*) FROM solutions WHERE x = 6", "--format=json"
    )
    assert [other["fitness"], other["samples"]] == pytest.approx(list(json.loads(means)[0].values()))


@pytest.mark.parametrize("stop", ["terminate", "kill"] if os.name == "posix" else ["kill"])
def test_a_stopped_run_is_listed_as_interrupted(tmp_path, stop):
    path = problem(tmp_path, f'maximize = "x"\n{ONE_INT}')
    words = [*TABGA, "run", path, "--evaluations", "1000000000", "--db", "other.duckdb"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while (
            process.poll() is None
            and "running" not in CliRunner().invoke(main, ["runs", str(tmp_path / "other.duckdb")]).output.split()
        ):
            time.sleep(0.1)
        getattr(process, stop)()
        text = process.communicate()[0]
    assert "interrupted" in cli("runs", tmp_path / "other.duckdb").split()
    if stop == "terminate":
        assert process.returncode == 130 and "Best: x 7" in text and "--resume --db other.duckdb --run 1" in text


def test_query_gives_valid_json_for_every_type(db):
    sql = """SELECT ['nan'::double, 1.5] a, {'g': '01'::bit, 'i': interval 1 day} a, '\\x00'::blob b, 'NaN "x"' c,
        12345678901234567890.12::decimal(38, 2) d, 'infinity'::date e, sum(1) f, map{1: 2} g, union_value(u := 1) h"""
    text = cli("query", db, sql, "--format", "json")
    assert json.loads(text, parse_float=str, parse_constant=pytest.fail) == [
        {"a": ["NaN", "1.5"], "a_1": {"g": "01", "i": "1 day"}, "b": "\\x00", "c": 'NaN "x"'}
        | {"d": "12345678901234567890.12", "e": "infinity", "f": 1, "g": {"1": 2}, "h": "1"}
    ]
    assert len(next(csv.DictReader(io.StringIO(cli("query", db, sql, "--format", "csv"))))) == 9
    assert "infinity" in cli("query", db, sql)


def test_the_table_says_when_rows_are_left_out_and_keeps_cells_whole(db):
    text = cli("query", db, "SELECT i, repeat('01', 200)::bit AS genome FROM range(1001) t(i)")
    assert text.count("01" * 200) == 1000 and "first 1,000 rows" in text and "--format csv" in text


def test_a_query_may_pivot_but_not_write(db):
    assert "anvil" in cli("query", db, "PIVOT items ON name USING sum(value)")
    for sql in ("DELETE FROM tabga_store.runs", "CREATE TABLE t AS PIVOT items ON name", "FROM runs; FROM runs"):
        cli("query", db, sql, status=1)


def test_a_query_that_fails_halfway_prints_no_rows(db):
    sql = "SELECT if(i < 1100000, i, error('late')) FROM range(1200000) t(i)"
    assert cli("query", db, sql, "--format", "csv", status=1) == "Error: Invalid Input Error: late\n"


def test_csv_guards_formulas_but_not_numbers():
    frame = pl.DataFrame({"=h": ["=1+1", "-1+1", "@a", " +1", "-3"], "n": [-1.5] * 5})
    assert render(frame, "csv") == "'=h,n\n'=1+1,-1.5\n'-1+1,-1.5\n'@a,-1.5\n' +1,-1.5\n-3,-1.5"


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(st.tuples(CELL_TEXTS, st.floats(allow_nan=False, allow_infinity=False), st.integers(-(2**63), 2**63 - 1)))
)
def test_json_and_csv_give_back_what_went_in(rows):
    frame = pl.DataFrame(rows, {"t": pl.String, "f": pl.Float64, "i": pl.Int64}, orient="row")
    assert [tuple(row.values()) for row in json.loads(render(frame, "json"))] == rows
    _, *read = csv.reader(io.StringIO(render(frame, "csv"), newline=""))
    assert [(t.lstrip("'"), float(f), int(i)) for t, f, i in read] == [(t.lstrip("'"), f, i) for t, f, i in rows]


def test_control_characters_reach_a_pipe_but_no_terminal(db):
    words = ["query", str(db), "SELECT chr(27) || '[2J' AS t", "--format", "csv"]
    assert cli(*words) == "t\n\x1b[2J\n" and "\x1b" not in cli(*words[:3])
    if os.name != "posix":
        pytest.skip("Windows has no pseudo-terminals of this kind")
    ours, theirs = os.openpty()
    subprocess.run([*TABGA, *words], stdout=theirs, check=True)
    assert b"\\u001b[2J" in os.read(ours, 1000)
    os.close(ours), os.close(theirs)


def test_a_slow_pipe_does_not_hold_the_file_and_a_closed_one_is_quiet(db):
    words = [*TABGA, "query", db, "FROM range(500000)", "--format", "csv"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"range\n"
        duckdb.connect(db).close()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_check_shows_the_tables_the_space_and_the_start_and_writes_nothing(tmp_path):
    text = cli("check", problem(tmp_path, KNAPSACK, items_csv=ITEMS))
    assert {"Table items: 4 rows, from items.csv", "fitness maximize 11", "weight 5 7 2 met"} <= set(lines(text))
    assert "16 candidates" in text and "evaluations a second" in text
    assert sorted(path.name for path in tmp_path.iterdir()) == ["items.csv", "p.toml"]


def test_check_calls_a_slow_objective_once(tmp_path):
    calls = str(tmp_path / "calls")
    model = f"import time\ndef f(x):\n    open({calls!r}, 'a').write('.')\n    time.sleep(0.3)\n    return x"
    assert "timed on 1 candidate " in cli(
        "check", problem(tmp_path, f'maximize.python = "m.py:f"\n{ONE_INT}', m_py=model)
    )
    assert (tmp_path / "calls").read_text() == "."


def test_check_refuses_a_bad_search_and_an_objective_that_always_fails(tmp_path):
    mistyped = problem(tmp_path, f'maximize = "x"\n{ONE_INT.replace("seed", "sead")}')
    assert 'Did you mean "seed"' in cli("check", mistyped, status=1)
    assert "Every candidate" in cli("check", problem(tmp_path, f'maximize = "nullif(x, x)"\n{ONE_INT}'), status=1)
