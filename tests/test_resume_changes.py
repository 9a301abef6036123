"""A run never goes on with results that its measures would no longer give."""

import functools
import random
import threading
from pathlib import PureWindowsPath

import numpy as np
import pytest
from kit import sql

import tabga
from tabga.api import rescoring
from tabga.history import identity
from tabga.scoring.calls.reach import Reach

X = {"x": tabga.Int(0, 999)}
PRICES = {"steel": np.array([3.0, 4.0])}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "h.duckdb"


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(rescoring, "QUICK", 0)


def sitting(db, measure, evaluations=9):
    problem = tabga.Problem(variables=X, minimize=measure, folder=db.parent)
    return tabga.run(problem, db, resume=True, evaluations=evaluations, seed=1)


def digests(function):
    return {name: value.digest for name, value in Reach(function).values.items()}


def price(x):
    return x * PRICES["steel"][0]


class Model:
    def __init__(self, aim):
        self.aim, self.lock = aim, threading.Lock()

    def __call__(self, x):
        return abs(x - self.aim)


@pytest.mark.parametrize("model", ["f = lambda x: int(N.read_text())", "M = int(N.read_text())\nf = lambda x: M"])
def test_changed_data_is_caught_whether_a_slow_model_reads_it_in_its_call_or_before(db, slow, model):
    (db.parent / "model.py").write_text(f"import pathlib\nN = pathlib.Path(__file__).with_name('n')\n{model}")
    (db.parent / "n").write_text("12")
    sitting(db, {"python": "model.py:f"})
    (db.parent / "n").write_text("13")
    with pytest.raises(tabga.TabgaError, match="the fitness of individual 1 of run 1 was 12, and is now 13"):
        sitting(db, {"python": "model.py:f"}, 20)
    assert sql(db, "select evaluations, status from runs") == [(9, "finished")]


def test_a_slow_callable_may_change_its_scratch_folder_but_not_its_numbers(db, slow):
    def model(scratch, cap):
        return lambda x: min(x, cap) if scratch else None

    sitting(db, model("a", 2000))
    assert sitting(db, model("b", 2000), 10).runs["evaluations"][0] == 10
    with pytest.raises(tabga.TabgaError, match=r"a change to the objective's value cap\."):
        sitting(db, model("b", 3000))


def test_a_changed_value_is_checked_on_more_than_the_best(db):
    def capped(cap):
        return lambda x: min(x, cap)

    assert sitting(db, capped(2000), 40).best.fitness < 100
    assert sitting(db, capped(1000), 41).runs["evaluations"][0] == 41
    with pytest.raises(tabga.TabgaError, match="the objective's value cap: the fitness"):
        sitting(db, capped(100))


def test_a_slow_call_is_not_repeated_and_its_named_files_are_watched(db, slow):
    calls = []
    (db.parent / "data").mkdir()
    measure = {"python": lambda x: calls.append(x) or x, "files": ["data"]}
    sitting(db, measure)
    sitting(db, measure, 12)
    assert len(calls) == 12
    (db.parent / "data" / "new.csv").write_text("1")
    with pytest.raises(tabga.TabgaError, match="a change to the file data"):
        sitting(db, measure, 15)
    with pytest.raises(tabga.TabgaError, match=r"none\.csv, which does not exist"):
        sitting(db, measure | {"files": ["none.csv"]})


def test_a_slow_call_is_refused_when_a_global_of_its_helper_changes(db, slow, monkeypatch):
    def cost(x):
        return sum(price(x) for _ in range(2))

    sitting(db, cost)
    monkeypatch.setitem(PRICES, "steel", np.array([3.5, 4.0]))
    with pytest.raises(tabga.TabgaError, match="a change to the objective's value PRICES"):
        sitting(db, cost, 12)


@pytest.mark.parametrize(
    "bind",
    [
        lambda k: lambda x: x + k,
        lambda k: lambda x, k=k: x + k,
        lambda k: functools.partial(lambda x, k: x + k[0], k=[k]),
        lambda k: functools.cache(lambda x: x + k),
        lambda k: (lambda steps: lambda x: steps[0](x))([lambda x: x + k]),
        lambda k: Model({"a", "b", k}),
        lambda k: Model(k).__call__,
    ],
)
def test_the_values_of_a_callable_are_told_apart_however_it_holds_them(bind):
    one, same, other = (digests(bind(k)) for k in (1, 1, 2))
    assert one == same != other


def test_a_helper_counts_by_its_code_and_not_by_its_comments(tmp_path):
    def parts(helper):
        (path := tmp_path / f"{len(helper)}.py").write_text(f"{helper}\ndef cost(x): return helper(x)")
        exec(compile(path.read_text(), str(path), "exec"), names := {})
        return identity.fingerprint(tabga.Problem(variables=X, minimize=names["cost"]))

    first = parts("def helper(x): return x")
    assert identity.changes(first, parts("\n\ndef helper(x):  # The same.\n    return x")) == []
    assert identity.changes(first, parts("def helper(x): return -x")) == ["the objective's function helper"]


def test_a_function_with_no_source_is_told_apart_too():
    one, other = (digests(eval(f"lambda x: x + {k}")) for k in (1, 2))
    assert one != other


def test_a_random_function_that_is_not_marked_noisy_resumes_with_advice(db, caplog):
    random.seed(1)
    for evaluations in (9, 12):
        sitting(db, lambda x: random.random(), evaluations)
    assert "Set noisy = true" in caplog.text


def test_a_noisy_function_without_a_seed_is_refused_once_its_data_has_changed(db):
    data = db.with_name("level.txt")
    measure = {"python": lambda x: float(data.read_text()) + random.random(), "noisy": True}
    random.seed(1)
    data.write_text("10")
    sitting(db, measure)
    data.write_text("15")
    with pytest.raises(tabga.TabgaError, match=r"fitness was 10\.\d+, and is now 15\.\d+ ±"):
        sitting(db, measure, 12)


def test_a_file_on_another_drive_is_named_in_full():
    assert identity.nearer(PureWindowsPath("D:/models/a.py"), PureWindowsPath("C:/work")) == "D:/models/a.py"


@pytest.mark.parametrize(("files", "repeats"), [(None, 1), ([], 0)])
def test_a_slow_model_is_tried_once_unless_it_names_its_data(db, slow, files, repeats):
    calls = []
    for evaluations in (9, 12):
        sitting(db, {"python": lambda x: calls.append(x) or x, "files": files}, evaluations)
    assert len(calls) == 12 + repeats
