"""A constraint's rows: each with bounds of its own, all kept, and judged alike in any units."""

import duckdb
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import tabga
from tabga.cli import main
from tabga.errors import TabgaError
from tabga.scoring.scorer import Scorer
from tabga.search.engine.algorithm import Context
from tabga.search.engine.row_sizes import RowSizes
from tabga.search.engine.settings import Limits, Settings

TENTHS = {"a": tabga.Real(0, 1, step=0.1), "b": tabga.Real(0, 1, step=0.1)}
DIGITS = {"a": tabga.Int(0, 9), "b": tabga.Int(0, 9)}


def violations(constraint, chunk=121):
    """Of every pair of tenths, in a fixed shuffled order, as a run judges them."""
    problem = tabga.Problem(variables=TENTHS, minimize=lambda a: a, constraints={"c": constraint})
    codes = np.random.default_rng(0).permutation(np.indices((11, 11)).reshape(2, -1).T)
    scorer, sizes = Scorer(problem), RowSizes(Context(problem.space, [-1], Settings(), Limits()))
    genomes = np.split(problem.space.genomes(codes), range(chunk, len(codes), chunk))
    results = [scorer(each, np.arange(len(each))) for each in genomes]
    return codes, np.concatenate([sizes.judge(np.zeros(each.height, int), each)["violation"] for each in results])


@pytest.mark.parametrize("kind", ["sql", "python"])
@pytest.mark.parametrize("bound", ["max", "equals"])
def test_a_row_against_zero_is_judged_alike_in_any_units(kind, bound):
    def judged(unit):
        measure = f"(a + b - 0.3::double) * {unit:e}" if kind == "sql" else lambda a, b: (a + b - 0.3) * unit
        return violations({kind: measure, bound: 0})

    codes, plain = judged(1)
    assert ((plain == 0) == (codes.sum(axis=1) <= 3 if bound == "max" else codes.sum(axis=1) == 3)).all()
    for unit in (1e-12, 1.7e-6, 1.7e6):
        np.testing.assert_allclose(judged(unit)[1], plain, rtol=1e-9)


def test_a_verdict_does_not_depend_on_how_the_results_arrive():
    ragged = {"python": lambda a, b: [(a - 0.6) * 1e-7, (b - a) * 1e7, a * b - 0.2][: 2 + (b > 0.5)], "max": 0}
    np.testing.assert_array_equal(violations(ragged, chunk=1)[1], violations(ragged)[1])


def test_a_tolerance_that_is_given_against_zero_is_in_the_rows_units():
    codes, found = violations({"python": lambda a: (a - 0.3) / 100, "max": 0, "tolerance": 0.0025})
    assert codes[found == 0, 0].max() == 5


def test_a_steep_row_does_not_earn_a_wide_leeway():
    codes, found = violations({"python": lambda a: np.exp(100 * a) - 1.5, "max": 0})
    assert codes[found == 0, 0].max() == 0


def uses(a, b):
    return [a + b, a - b, 2 * b]


def test_each_row_has_its_own_bounds_and_is_kept(tmp_path):
    rows = {"python": uses, "min": [None, 1, -np.inf], "max": np.array([9, 1, 6])}
    problem = tabga.Problem(
        variables=DIGITS,
        maximize=lambda a, b: a + b,
        constraints={"one": {"python": lambda a: a, "min": 1}, "use": rows},
    )
    best = tabga.run(problem, tmp_path / "p.duckdb", seed=1).best
    assert best.variables == {"a": 4, "b": 3}
    assert [tuple(row.values())[:6] for row in best.constraints["use"]["rows"]] == [
        ("i 1", 7, None, 9, 2, "met"),
        ("i 2", 1, 1, 1, 0, "binding"),
        ("i 3", 6, None, 6, 0, "binding"),
    ]
    with duckdb.connect(tmp_path / "p.duckdb") as file:
        stored = file.sql(
            "select a, b, row_values from solutions join constraint_rows using (individual_id)"
        ).fetchall()
    assert len(stored) == 100 and all(values == uses(a, b) for a, b, values in stored)


def test_told_rows_may_follow_a_failure(tmp_path):
    problem = tabga.Problem(variables=DIGITS, maximize={"told": True}, constraints={"use": {"told": True, "max": 0}})
    with tabga.Search(problem, tmp_path / "p.duckdb", seed=1, in_flight=4) as search:
        search.tell(search.ask()[1], error="no result")
        assert search.result.runs["failures"][0] == 1
        while candidates := search.ask():
            a, b = candidates[-1].variables.values()
            search.tell(candidates[-1], {"fitness": a + b, "use": np.array([a - 4, b - 2])})
    assert [row["value"] for row in search.result.best.constraints["use"]["rows"]] == [0, 0]


def test_check_shows_each_row_against_its_bound(tmp_path):
    (tmp_path / "m.py").write_text("def f(a):\n    return {'fitness': a, 'use': [a, 2 * a]}\n")
    (tmp_path / "p.toml").write_text(
        'maximize = { python = "m.py:f" }\nvariables.a = { type = "int", min = 0, max = 9, start = 3 }\n'
        'constraints.use = { python = "m.py:f", max = [inf, 5], min = 1 }\n'
    )
    lines = {
        " ".join(line.split())
        for line in CliRunner().invoke(main, ["check", str(tmp_path / "p.toml")]).stdout.splitlines()
    }
    assert {"use -1 BROKEN in 1 of 2 rows", "i 2 6 1 5 -1 BROKEN"} <= lines


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"min": [0, 0], "max": [1, 1, 1]}, "min has 2 numbers and max has 3"),
        ({"min": 2, "max": pl.Series([3, 1, 3])}, "min 2 is above max 1 in row 2"),
        ({"equals": [1, None, 3]}, "equals in row 2 must be a number, not None"),
        ({"max": [1, np.nan, 3]}, "max in row 2 must be a number, not nan"),
        ({"max": []}, "max is an empty list"),
        ({"python": None, "sql": "a", "max": [1]}, "takes no list of bounds"),
        ({"max": [1, 2]}, "it has bounds for 2 rows, but gave 3"),
        ({"python": lambda a: [], "max": [1, 2]}, "it has bounds for 2 rows, but gave 0"),
    ],
)
def test_bounds_that_do_not_fit_the_rows_are_refused(words, message):
    with pytest.raises(TabgaError, match=message):
        problem = tabga.Problem(variables=DIGITS, maximize=lambda a: a, constraints={"c": {"python": uses} | words})
        raise TabgaError(Scorer(problem)(problem.space.genomes(np.array([[1, 1]])), np.array([1]))["error"][0])
