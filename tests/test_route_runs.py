"""A route among the other parts: measures of each kind, the history, and later runs."""

import os
import subprocess
import sys
from contextlib import closing
from datetime import time

import numpy as np
import polars as pl
import pytest
from kit import history, sql

import tabga
from tabga.scoring.scorer import Scorer

OLD_PYTHON = os.environ.get("TABGA_OLD_PYTHON")
STOPS = pl.DataFrame(
    {
        "stop": ["Yard", "Mill", "Quay", "Weir", "Dock"],
        "x": [0, 10, 20, -5, 30],
        "y": [0, 0, 0, 0, 0],
        "crates": [0, 4, 5, 2, 0],
        "opens": [time(8), time(8, 30), None, None, time(7)],
        "closes": [time(9), None, time(8, 40), time(12), None],
    }
)
VANS = pl.DataFrame({"van": ["Red", "Blue", "Idle"], "depot": ["Yard", "Dock", "Yard"], "capacity": [8, 6, 1]})
START = {"Red": ["Mill", "Quay"], "Blue": ["Weir"]}
KEYS = {"per": "stops", "vehicles": "vans", "depot": "depot", "coordinates": ["x", "y"], "speed": 60, "service": 5}
KEYS |= {"demand": "crates", "capacity": "capacity", "opens": "opens", "closes": "closes"}
LEGS = [
    ("Red", 1, "Yard", "Mill", 10, time(8, 10), 9),
    ("Red", 2, "Mill", "Quay", 10, time(8, 45), 5),
    ("Red", 3, "Quay", "Yard", 20, time(9, 10), 0),
    ("Blue", 1, "Dock", "Weir", 35, time(7, 35), 2),
    ("Blue", 2, "Weir", "Dock", 35, time(8, 15), 0),
]


def deliveries(minimize="select sum(distance) from tour", start=START, tables=(), variables=(), **keys):
    variables = {"tour": tabga.Route(**KEYS, start=start), **dict(variables)}
    tables = {"stops": STOPS, "vans": VANS, **dict(tables)}
    return tabga.Problem(tables=tables, variables=variables, minimize=minimize, **keys)


def start_scores(problem):
    genome = problem.space.with_start(np.zeros((1, problem.space.words), np.uint64))
    with closing(Scorer(problem)) as scorer:
        scores = scorer(genome.repeat(2, axis=0), np.arange(2))
        measures = zip(scorer.columns, scores["measures"][1], strict=True)
        values = {name: value for (name, part), value in measures if part == "value"}
        return values | {"fitness": scores["fitness"][1]}, scorer.limits(genome)


def test_capacities_and_closing_times_are_constraints_with_a_row_for_each_vehicle_or_stop():
    _, limits = start_scores(deliveries())
    assert limits.select("name", "label", pl.col("value") - pl.col("max")).rows() == [
        ("tour_capacity", "van Blue", -4),
        ("tour_capacity", "van Red", 1),
        ("tour_closes", "stop Quay", 5 * 60),
        ("tour_closes", "stop Weir", -265 * 60),
        ("tour_home", "van Blue", 8.25 * 3600 - 86_398),
        ("tour_home", "van Red", 10 * 60),
    ]


def test_sql_functions_and_programs_see_the_legs_that_are_driven(tmp_path):
    program = "import json; legs = json.loads(input())['tour']; print(legs[1]['arrival'].replace(':', ''))"
    outputs = {
        "late": "select sum(epoch(arrival + interval 1 hour) - epoch(time '09:00')) from tour where arrival > '8:40'",
        "tipped": "select sum(distance) from tour join stops on stop = origin where not tip",
        "counted": "select legs from counts",
        "called": lambda tour: float(tour.rows() == LEGS),
        "batched": {"python": lambda tour: [legs["load"].max() for legs in tour], "batch": True},
    }
    others = {"variables": {"tip": tabga.Bool(per="stops")}, "outputs": outputs}
    counts = {"counts": {"sql": "select count(*) as legs from tour"}}
    values, _ = start_scores(deliveries("select count(*) from tour", tables=counts, **others))
    assert [values[name] for name in ("fitness", *outputs)] == [5, (45 + 70) * 60, 110, 5, 1, 9]
    feasible = {"Red": ["Weir", "Mill"], "Blue": ["Quay"]}
    assert start_scores(deliveries({"command": [sys.executable, "-c", program]}, feasible))[0]["fitness"] == 82_500


def test_a_join_that_would_lose_legs_to_a_spelling_is_refused():
    tolls = {"tolls": pl.DataFrame({"place": ["MILL"], "toll": [3]})}
    with pytest.raises(tabga.TabgaError, match="MILL"):
        Scorer(deliveries("select sum(toll) from tour join tolls on place = destination", tables=tolls))


def test_check_says_how_the_route_was_read():
    notes = "vehicles start from stop Yard, stop Dock", "distances are straight lines", "service is read as minutes"
    assert "".join(f"tour: {note}.\n" for note in notes) in tabga.check(deliveries({"told": True}))


def test_a_constraint_may_not_hide_one_of_the_route():
    with pytest.raises(tabga.TabgaError, match="the built-in constraint tour_home"):
        deliveries(constraints={"tour_home": {"sql": "select max(load) from tour", "max": 3}})


OPTIONS = {"algorithm": "sga", "population": 20, "seed": 1}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return tabga.run(deliveries(), tmp_path_factory.mktemp("route") / "runs.duckdb", generations=3, **OPTIONS)


def test_the_history_has_the_legs_of_every_candidate(result):
    assert sql(result.db, "select unnest(tour, max_depth := 2) from solutions where individual_id = 1") == LEGS
    assert sql(result.db, "select bool_and(fitness = list_sum([leg.distance for leg in tour])) from solutions") == [
        (1,)
    ]
    assert result.best.feasible and result.best.fitness == 90
    assert result.query("from best_tour").to_dicts() == result.best.variables["tour"].tolist()


@pytest.mark.skipif(not OLD_PYTHON, reason="needs TABGA_OLD_PYTHON, a Python that has DuckDB 1.1")
def test_the_oldest_duckdb_decodes_the_same_legs(result):
    queries = ["from best_tour", "select tour from solutions order by individual_id"]
    code = "import duckdb, sys; file = duckdb.connect(sys.argv[1], True); "
    code += "print([file.sql(query).fetchall() for query in sys.argv[2:]])"
    done = subprocess.run([OLD_PYTHON, "-c", code, result.db, *queries], capture_output=True, text=True)
    assert done.stdout == f"{[sql(result.db, query) for query in queries]}\n", done.stderr


def test_a_resumed_run_has_the_same_rows(result, tmp_path):
    db = tabga.run(deliveries(), tmp_path / "runs.duckdb", generations=1, **OPTIONS).db
    tabga.run(deliveries(), db, generations=3, resume=True)
    assert history(db)["individuals"] == history(result.db)["individuals"]


def test_a_later_run_takes_over_the_rounds_by_key(result, tmp_path):
    (db := tmp_path / "runs.duckdb").write_bytes(result.db.read_bytes())
    shuffled = deliveries(start=None, tables={"stops": STOPS.reverse(), "vans": VANS.reverse()})
    later = tabga.run(shuffled, db, from_run=1, evaluations=1, **OPTIONS)
    assert sorted(map(str, later.best.variables["tour"])) == sorted(map(str, result.best.variables["tour"]))


def test_ask_gives_the_legs_as_a_frame(tmp_path):
    with tabga.Search(deliveries({"told": True}), tmp_path / "runs.duckdb", **OPTIONS) as search:
        assert search.ask()[0].variables["tour"].rows() == LEGS
