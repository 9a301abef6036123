"""Python and program measures, through the scorer."""

import functools
import json
import sys
import time

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabga import Int, Problem, TabgaError
from tabga.scoring.calls.files import code_files
from tabga.scoring.calls.program import launcher
from tabga.scoring.scorer import Scorer

X = {"x": Int(min=0, max=63)}
ITEMS = pl.DataFrame({"name": ["a", "b"], "weight": [2, 3], "gappy": [1, None]})


def score(problem, codes, tickets=None, **where):
    genomes = problem.space.genomes(np.array(codes).reshape(len(codes), -1))
    scorer = Scorer(problem, **where)
    try:
        return scorer(genomes, np.arange(len(codes)) if tickets is None else np.array(tickets))
    finally:
        scorer.close()


def over_items(measure, **more):
    variables = {"n": Int(min=0, max=7, per="items", names="name")}
    return Problem(variables=variables, minimize=measure, **{"tables": {"items": ITEMS}, **more})


def program(folder, body, constraints=None, **keys):
    (folder / "run.py").write_text(f"import json, os, sys, time\nx = json.load(sys.stdin)['x']\n{body}")
    return Problem(variables=X, minimize={"command": ["run.py"], **keys}, constraints=constraints, folder=folder)


class Journal:
    def __init__(self, earlier=()):
        self.earlier, self.added = dict(earlier), {}

    def __bool__(self):
        return bool(self.earlier)

    def get(self, key):
        return self.earlier.get(key)

    def add(self, records):
        self.added.update(json.loads(json.dumps(records)))


def test_arguments_come_by_name_as_arrays_scalars_and_frames():
    def cost(b, items, unused=5, *, n, seed):
        assert (type(b), type(seed), type(n)) == (int, int, np.ndarray)
        return (items["weight"] * items["n"]).sum() + 100 * b

    assert score(over_items(cost), [[1, 2], [3, 0]])["fitness"].tolist() == [208, 6]


def test_a_derived_table_is_worked_out_for_each_candidate():
    tables = {"items": ITEMS, "load": {"sql": "SELECT weight * n AS kg FROM items"}}
    problem = over_items(lambda load: load["kg"].sum(), tables=tables)
    assert score(problem, [[1, 2], [3, 0]])["fitness"].tolist() == [8, 6]


def test_a_seed_depends_on_the_ticket_alone():
    plain = score(Problem(variables=X, minimize=lambda seed: seed), [1, 2, 3], [7, -8, 7])["fitness"]
    batch = score(Problem(variables=X, minimize={"python": lambda seed: seed, "batch": True}), [0, 0], [7, -8])
    assert plain[0] == plain[2] != plain[1] and plain.min() >= 0 and plain.max() < 2**31
    assert batch["fitness"].tolist() == plain[:2].tolist()


def test_a_partial_keeps_the_arguments_that_it_was_given():
    problem = Problem(variables=X, minimize=functools.partial(lambda x, seed: x + seed, seed=3))
    assert score(problem, [1])["fitness"].tolist() == [4]


@pytest.mark.parametrize("batch", [False, True])
def test_changing_arguments_or_reusing_a_buffer_corrupts_nothing(batch):
    buffer = np.zeros(2 if batch else 1)

    def vandal(n, items):
        buffer[:] = n.sum(axis=-1) + items["weight"][0]
        n[:], items[0, "weight"] = 0, 99
        return buffer

    outputs = {"again": {"python": lambda n, items: vandal(2 * n, items), "batch": batch}}
    scores = score(over_items({"python": vandal, "batch": batch}, outputs=outputs), [[1, 2], [3, 4]])
    assert (scores["fitness"].tolist(), scores["measures"][:, 0].tolist()) == ([5, 9], [8, 16])


def test_measures_that_name_one_function_share_a_call():
    calls = []

    def model(x):
        calls.append(x)
        return {"cost": x, "stress": [x, 2 * x, 3 * x][:x]}

    constraints = {"stress": {"python": model, "max": 4}}
    scores = score(Problem(variables=X, minimize={"python": model, "key": "cost"}, constraints=constraints), [0, 1, 3])
    assert (calls, scores["violation"].tolist()) == ([0, 1, 3], [0, 0, 7 / 4])


def test_a_batch_constraint_may_give_several_numbers():
    problem = over_items(lambda a: a, constraints={"cap": {"python": lambda n: n, "batch": True, "max": 2}})
    assert score(problem, [[1, 2], [3, 4]])["violation"].tolist() == [0, 1.5]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: 1 // (x - 1), r"ZeroDivisionError: integer .* \(test_calls.py line \d+\)"),
        (lambda x: sys.exit(3) if x == 1 else x, "SystemExit: 3"),
        (lambda x: "3" if x == 1 else x, "'3', which is not a number"),
        (lambda x: None if x == 1 else x, "None, which is not a number"),
        (lambda x: [1, 2] if x == 1 else x, "type list, which is not a number"),
        (lambda x: np.ma.masked if x == 1 else x, "NaN"),
        (lambda x: {"cost": 1} if x == 1 else x, "key to one that it has: cost"),
    ],
)
def test_a_call_without_a_number_fails_its_candidate_only(function, reason):
    scores = score(Problem(variables=X, minimize=function), [0, 1, 2])
    assert np.isnan(scores["fitness"]).tolist() == [False, True, False]
    assert pl.Series([scores["error"][1]]).str.contains(reason).item()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 63), min_size=1, max_size=20), st.booleans(), st.integers(0, 2))
def test_only_the_guilty_fail_with_or_without_batches_and_retries(codes, batch, retries):
    def picky(x):
        assert np.all(x % 3)
        return x

    scores = score(Problem(variables=X, minimize={"python": picky, "batch": batch, "retries": retries}), codes)
    np.testing.assert_array_equal(scores["fitness"], [x if x % 3 else np.nan for x in codes])


def test_a_failure_is_tried_as_often_as_retries_allows():
    calls = []
    flaky = {"python": lambda x: calls.append(x) or 1 / (calls.count(x) > x), "retries": 2}
    errors = score(Problem(variables=X, minimize=flaky), [0, 2, 5])["error"]
    assert (sorted(calls), [error is None for error in errors]) == ([0, 2, 2, 2, 5, 5, 5], [True, True, False])


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (lambda itemz: 0, 'Did you mean "items"'),
        (lambda items: items["gappy"].sum(), "column gappy"),
        ({"python": lambda n: n.sum(), "batch": True}, "one number for each of 3"),
        ({"python": lambda n: n.sum(axis=0), "batch": True}, r"shape \(2,\)"),
        ({"python": "model.py"}, "model.py:cost"),
        ({"python": "none.py:f"}, "no file"),
        ({"python": "model.py:cots"}, 'Did you mean "cost"'),
        ({"python": "broken.py:f"}, r"ModuleNotFoundError.*broken.py line 1"),
        ({"command": ["./none"]}, "no program"),
        ({"command": ["./notes"]}, "not executable|needs #!"),
    ],
)
def test_a_mistake_in_the_measure_stops_the_run(tmp_path, measure, message):
    for name, text in {"model.py": "def cost(n): return 0", "broken.py": "import no_such", "notes": ""}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(TabgaError, match=message):
        score(over_items(measure, folder=tmp_path), [[0, 1]] * 3)


def test_a_bound_that_names_a_column_is_refused():
    with pytest.raises(TabgaError, match="need sql"):
        Scorer(over_items(lambda a: a, constraints={"cap": {"python": lambda n: n, "max": "weight"}}))


def test_two_problems_keep_their_own_files_and_neighbours(tmp_path):
    scorers = []
    for number in (1, 2):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "model.py").write_text("import early\ndef cost(x):\n    import late\n    return early.N + late.N")
        for name in ("early.py", "late.py", "other.py"):
            (folder / name).write_text(f"N = {number}")
        scorers.append(Scorer(Problem(variables=X, minimize={"python": "model.py:cost"}, folder=folder)))
    genome = np.zeros((1, 1), np.uint64)
    assert [scorer(genome, np.arange(1))["fitness"][0] for scorer in scorers * 2] == [2, 4, 2, 4]
    assert not {"model", "early", "late"} & set(sys.modules)
    assert [path.name for path in code_files(scorers[0].problem)] == ["early.py", "late.py", "model.py"]


def test_a_program_gets_its_seed_and_gives_its_reason(tmp_path):
    body = "print('log')\nif x == 1: sys.exit('mesh is bad')\nprint('done' if x == 2 else os.environ['TABGA_SEED'])"
    scores = score(program(tmp_path, body, {"small": {"sql": "x", "max": 2}}), [0, 1, 2, 3])
    assert scores["fitness"][0] == score(Problem(variables=X, minimize=lambda seed: seed), [0])["fitness"][0]
    assert scores["error"].tolist()[1:] == [
        "exit status 1: mesh is bad",
        "its last line 'done' is not a number or JSON",
        None,
    ]
    assert np.isnan(scores["fitness"][3]) and scores["violation"][3] == 0.5


def test_a_script_with_a_shebang_runs_wherever_it_is_not_executable(tmp_path):
    (tmp_path / "run.py").write_text("#!/no/such/python\nprint(7)")
    assert score(Problem(variables=X, minimize={"command": ["./run.py"]}, folder=tmp_path), [0])["fitness"] == [7]


def test_a_program_is_found_and_watched_without_its_ending(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHEXT", ".exe")
    (tmp_path / "simulate.exe").touch(0o755)
    problem = Problem(variables=X, minimize={"command": ["./simulate"]}, folder=tmp_path)
    assert launcher("./simulate", tmp_path) == [*map(str, code_files(problem))] == [str(tmp_path / "simulate.exe")]


def test_a_column_goes_by_the_spelling_that_a_helper_uses():
    def weights(items):
        return items["Weight"].sum()

    assert score(over_items(lambda items: weights(items)), [[0, 0]])["fitness"].tolist() == [5]


def test_slow_calls_before_an_interrupt_are_not_paid_for_again():
    calls, first = [], Journal()

    def slow(x):
        calls.append(x)
        time.sleep(0.005)
        if calls == [1, 2, 3]:
            raise KeyboardInterrupt
        return x

    problem = Problem(variables=X, minimize=slow)
    with pytest.raises(KeyboardInterrupt):
        score(problem, [1, 2, 3, 4], journal=first)
    assert score(problem, [1, 9, 3, 4], journal=Journal(first.added))["fitness"].tolist() == [1, 9, 3, 4]
    assert calls == [1, 2, 3, 9, 3, 4]
