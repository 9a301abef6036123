"""Every example, written out and run by the real command line."""

import csv
import json
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from tabga.cli import main

DATA = Path(__file__).parents[1] / "data"
EXAMPLES = sorted(path.parent.name for path in DATA.glob("*/*.toml"))


def tabga(*words, statuses=(0,)):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code in statuses, result.output
    return result.stdout


def rows(db, sql):
    return json.loads(tabga("query", db, sql, "--format", "json"))


def test_every_example_is_listed_with_its_first_line():
    listed = dict(line.split(maxsplit=1) for line in tabga("example").splitlines())
    assert listed == {name: (DATA / name / f"{name}.toml").read_text("utf-8").splitlines()[0][2:] for name in EXAMPLES}


@pytest.mark.usefixtures("hurried")
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_to_its_end(name, tmp_path):
    tabga("example", name, tmp_path)
    problem = tmp_path / f"{name}.toml"
    budget = 12 if "command" in problem.read_text("utf-8") else 200
    tabga("run", problem, "--evaluations", budget, "--runs", 1, "--seed", 1, statuses=(0, 3))
    (run,) = rows(problem.with_suffix(".duckdb"), "select status, evaluations, failures from runs")
    assert run["status"] == "finished"
    assert 0 < run["evaluations"] <= budget
    assert run["failures"] == 0


def test_the_knapsack_answer_is_the_optimum_of_dynamic_programming(tmp_path):
    tabga("example", "knapsack", tmp_path)
    capacity = tomllib.loads((tmp_path / "knapsack.toml").read_text())["constraints"]["weight"]["max"]
    best = [0] * (capacity + 1)
    for item in csv.DictReader((tmp_path / "items.csv").read_text().splitlines()):
        weight, value = int(item["weight"]), int(item["value"])
        for room in range(capacity, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + value)

    tabga("run", tmp_path / "knapsack.toml", "--seed", 1)
    sql = "select sum(value)::int as value, sum(weight)::int as weight from best_items where take"
    (load,) = rows(tmp_path / "knapsack.duckdb", sql)
    assert load["value"] == best[capacity]
    assert load["weight"] <= capacity


def test_the_frontier_uses_the_portfolio_data():
    for file in (DATA / "frontier").glob("*.csv"):
        assert file.read_bytes() == (DATA / "portfolio" / file.name).read_bytes()
