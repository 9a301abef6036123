"""Odd but legal input works, and bad input gets a message."""

import datetime
import functools
import os
import struct
import subprocess
import types

import duckdb
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from kit import COMMAND, ones, sql

import tabga
from tabga.cli import main
from tabga.cli.progress import progress_bar

ROWS = {"pin": [1, None], "today": [1, 2], "day": [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "h.duckdb"


def problem_of(variable, **keys):
    return tabga.Problem(variables={"x": variable}, tables={"rows": ROWS}, minimize=lambda x: 0, **keys)


def test_numpy_numbers_serve_as_bounds_and_options(db):
    problem = ones(8, constraints={"few": {"python": lambda x: x.sum(), "min": np.float32(1), "max": np.int64(3)}})
    result = tabga.run(problem, db, target=np.float32(3), seed=np.int64(1))
    assert (result.best.fitness, result.best.constraints["few"]["max"]) == (3, 3)


@pytest.mark.parametrize(
    ("variable", "first"),
    [
        (tabga.Choice(["1", "A"], per="rows", fixed="pin", start="A"), ["1", "A"]),
        (tabga.Choice(from_="rows.day", start="2024-01-02"), datetime.date(2024, 1, 2)),
        (tabga.Choice(np.array(["a", "b"]), start="b"), "b"),
        (tabga.Order(size=3, start=range(3, 0, -1)), [3, 2, 1]),
        (tabga.Bool(size=2, start=np.array([True, False])), [True, False]),
        (tabga.Int(0, 9, size=2, start=pl.Series([4, 5])), [4, 5]),
    ],
)
def test_a_start_or_a_pin_is_understood_however_it_is_held(variable, first):
    space = problem_of(variable).space
    assert space.decode(space.with_start(np.zeros((1, space.words), np.uint64)))["x"].tolist() == [first]


@pytest.mark.parametrize(
    ("variable", "keys", "message"),
    [
        (tabga.Order(size=3, start=[1, [2], 3]), {}, r"must be a number, not \[2\]"),
        (tabga.Int(0, 3, per="rows", start="todya"), {}, 'Did you mean "today"'),
        (tabga.Int(0, 10**400), {}, "308 digits"),
        (tabga.Choice([np.sin, np.cos]), {}, "Choose among names"),
        (tabga.Share(size=2, total=1e300), {}, "below 1e100"),
        (tabga.Bool(), {"constraints": {"c": {"sql": "1", "min": np.inf}}}, "finite bound"),
        (tabga.Bool(), {"constraints": {"c": {"sql": "1", "max": 0, "tolerance": np.inf}}}, "must be finite"),
    ],
)
def test_a_bad_value_in_a_problem_is_explained(variable, keys, message):
    with pytest.raises(tabga.TabgaError, match=message):
        problem_of(variable, **keys)


@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        ({}, {"seed": 10**400}, "308 digits"),
        ({}, {"islands": 2, "migration_interval": 10**30}, "migration_interval must be from"),
        ({}, {"algorithm": "sga", "elites": 2}, "Add --elitism partial"),
        ({}, {"migrants": 2}, "Add --islands"),
        ({"sga": {"populaton": 9}}, {}, r'\[search.sga\].*"population"'),
    ],
)
def test_a_bad_or_idle_option_is_refused_before_anything_is_written(db, search, options, message):
    with pytest.raises(tabga.TabgaError, match=message):
        tabga.run(ones(search=search), db, **options)
    assert not list(db.parent.iterdir())


@pytest.mark.parametrize("bind", [lambda k: functools.partial(lambda x, k: x + k, k=k), lambda k: lambda x, k=k: x + k])
def test_a_function_bound_to_another_number_does_not_resume(db, bind):
    first, second = (tabga.Problem(variables={"x": tabga.Int(0, 99)}, minimize=bind(k)) for k in (1, 2))
    tabga.run(first, db, evaluations=5)
    with pytest.raises(tabga.TabgaError, match="a change to the objective"):
        tabga.run(second, db, evaluations=9, resume=True)


def test_a_resume_with_nothing_to_do_says_why(db, caplog):
    tabga.run(ones(), db, target=1)
    tabga.run(ones(), db, evaluations=5000, resume=True)
    assert "already stopped (target)" in caplog.text


def test_a_closed_search_says_so_when_told(db):
    with tabga.Search(tabga.Problem(variables={"x": tabga.Int(0, 99)}, minimize={"told": True}), db) as search:
        candidate = search.ask()[0]
    with pytest.raises(tabga.TabgaError, match="closed"):
        search.tell(candidate, 1)


def test_the_latest_answer_points_to_a_better_one(db, caplog):
    tabga.run(ones(60), db, target=60, seed=1)
    tabga.run(ones(60), db, algorithm="rmhc", evaluations=1, seed=1)
    for words in (["best", db], ["export", db, db.with_suffix(".csv")], ["best", db, "--run", 2]):
        assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    assert caplog.text.count("A better answer, at 60, is in --run 1") == 2


def test_a_damaged_parcel_or_an_impossible_name_is_explained(db):
    tabga.run(ones(), db, evaluations=5)
    db.with_name("h.duckdb.abc.000000001.parcel").write_text("cut short")
    assert "parcel is damaged" in CliRunner().invoke(main, ["runs", str(db)]).output
    cause = "name too long" if os.name == "posix" else "There is no file"
    assert cause in CliRunner().invoke(main, ["runs", "a" * 300]).output
    assert sql(db, "select evaluations from runs") == [(5,)]


def test_a_device_that_only_claims_to_be_a_terminal_gets_no_progress_bar(monkeypatch):
    with open(os.devnull, "w") as device:
        monkeypatch.setattr("sys.stderr", types.SimpleNamespace(isatty=lambda: True, fileno=device.fileno))
        with progress_bar() as watch:
            assert watch is None


def test_the_progress_bar_fits_a_narrow_terminal(tmp_path):
    fcntl, pty, termios = map(pytest.importorskip, ["fcntl", "pty", "termios"])
    (tmp_path / "p.toml").write_text('maximize = "x"\n[variables]\nx = { type = "real", min = 0, max = 1 }')
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 50, 0, 0))
    words = [*COMMAND, "run", "p.toml", "--evaluations", "50"]
    subprocess.run(words, cwd=tmp_path, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    lines = os.read(screen, 10_000).decode().replace("\x1b[?25l", "").replace("\x1b[?25h", "").split("\r")
    os.close(screen), os.close(terminal)
    assert "best" in "".join(lines) and max(map(len, lines)) < 50


@pytest.mark.parametrize("term", ["count(1)", "sum(1)", "count_if(x and today between 0 and 9)"])
def test_a_sum_works_beside_an_aggregate_of_a_constant_or_a_condition(db, term):
    query = f"select sum(today) + {term} from rows where x"
    problem = tabga.Problem(variables={"x": tabga.Bool(per="rows")}, tables={"rows": ROWS}, maximize=query)
    assert tabga.run(problem, db, seed=1).best.fitness == 5


def test_an_infinite_lower_bound_in_a_column_is_never_met(db):
    never = {"sql": "select x::int as value, 'inf'::double as least_value", "min": "least_value"}
    assert not tabga.run(problem_of(tabga.Bool(), constraints={"c": never}), db).best.feasible


def test_a_resume_prefers_its_own_name_to_a_copy_of_the_problem(db):
    for name in "ab":
        tabga.run(ones(name=name), db, evaluations=5)
    tabga.run(ones(name="a"), db, evaluations=9, resume=True)
    assert sql(db, "select problem, evaluations from runs order by run_id") == [("a", 9), ("b", 5)]


def test_a_table_that_the_user_saved_in_the_file_is_kept_and_stops_no_run(db):
    tabga.run(ones(), db, evaluations=5)
    with duckdb.connect(db) as connection:
        connection.execute("create table best_rows as select 7")
    assert tabga.run(problem_of(tabga.Bool(per="rows")), db).query("from best_rows").width == 4
    tabga.run(ones(), db, evaluations=5)
    assert sql(db, "from best_rows") == [(7,)]
