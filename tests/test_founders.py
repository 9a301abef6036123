"""`--from-run` carries values over by key, whatever has been sorted, edited or widened since."""

import polars as pl
import pytest
from format1.make import STOPS, tour
from test_formats import extract

import tabga
from tabga.history.matching import earlier_rows
from tabga.inputs import InputTable


def first_founder(problem, db, view):
    return tabga.run(problem, db, from_run=1, evaluations=1, seed=1).query(f"from {view}").rows()


def test_rows_of_a_format_1_run_are_matched_by_key(tmp_path):
    reversed_stops = {name: column[::-1] for name, column in STOPS.items()}
    turns = first_founder(tour(reversed_stops), extract(tmp_path), "best_stops")
    assert turns == [("farm", 9, 1), ("yard", 4, 3), ("dock", 3, 4), ("mill", 5, 2)]


def plan(jobs, crews, top):
    return tabga.Problem(
        tables={"jobs": {"job": jobs}, "crews": {"crew": crews}},
        variables={
            "crew": tabga.Choice(from_="crews.crew", per="jobs"),
            "hours": tabga.Int(0, top, per="jobs"),
            "effort": tabga.Share(per="jobs"),
            "urgent": tabga.Bool(per="jobs", count=1),
            "pace": tabga.Real(0, top),
        },
        maximize="select sum(hours * effort * pace) from jobs",
    )


def test_values_of_every_type_survive_sorted_options_and_wider_bounds(tmp_path):
    first = tabga.run(plan(["a", "b", "c"], ["red", "blue", "green"], 5), tmp_path / "t.duckdb", evaluations=30, seed=1)
    second = tabga.run(plan(["c", "a", "b"], ["green", "pink", "red", "blue"], 90), first.db, from_run=1, evaluations=1)
    assert second.query("from best_jobs order by job").rows() == first.query("from best_jobs").rows()
    assert second.best.variables["pace"] == pytest.approx(first.best.variables["pace"], abs=1e-12)
    with pytest.raises(tabga.TabgaError, match='job "d" is new in the table jobs'):
        tabga.run(plan(["a", "b", "d"], ["red"], 5), first.db, from_run=1)


def test_individuals_outside_narrower_bounds_are_left_out(tmp_path, caplog):
    def counter(low, high):
        return tabga.Problem(variables={"x": tabga.Int(low, high)}, maximize=lambda x: x)

    db = tabga.run(counter(0, 3), tmp_path / "t.duckdb").db
    assert tabga.run(counter(0, 2), db, from_run=1, evaluations=1).best.variables == {"x": 2}
    assert "1 of 4 individuals of run 1 no longer fit" in caplog.text
    with pytest.raises(tabga.TabgaError, match="3 is outside 7 to 9"):
        tabga.run(counter(7, 9), db, from_run=1)


@pytest.mark.parametrize(
    ("earlier", "now", "rows"),
    [
        ({"id": [7, 8, 9], "cost": [1, 2, 3]}, {"id": [9, 7, 8], "cost": [1, 2, 3]}, [2, 0, 1]),
        ({"who": list("aabb"), "day": [1, 2, 1, 2]}, {"who": list("baab"), "day": [2, 2, 1, 1]}, [3, 1, 0, 2]),
        ({"km": [5, 3], "stop": ["a", "b"]}, {"km": [4, 5], "stop": ["b", "a"]}, [1, 0]),
        ({"km": [0.5, 0.3], "stop": ["a", "b"]}, {"km": [0.5, 0.3], "stop": ["b", "a"]}, [1, 0]),
        ({"stop": ["a", "b"], "km": [5, 3]}, {"note": ["x", "y"], "stop": ["b", "a"]}, [1, 0]),
        ({"kind": list("aab"), "kg": [1.5, 2.5, 3.5]}, {"kind": list("baa"), "kg": [3.5, 2.5, 1.5]}, [2, 1, 0]),
        ({"kg": [1.5, 2.5]}, {"kg": [2.5, 1.5]}, [1, 0]),
        ({"kg": [1, 2]}, {"kg": [4, 3]}, [0, 1]),
    ],
)
def test_the_key_is_what_tells_the_rows_apart_in_both_tables(earlier, now, rows):
    assert earlier_rows(InputTable("t", pl.DataFrame(now)), pl.DataFrame(earlier)).tolist() == rows


@pytest.mark.parametrize(
    ("now", "message"),
    [({"stop": ["a"], "zone": ["n"]}, '"b" is gone'), ({"zone": ["n", "n"], "stop": ["x", "a"]}, '"x" is new')],
)
def test_a_table_with_other_rows_is_refused(now, message):
    with pytest.raises(tabga.TabgaError, match=message):
        earlier_rows(InputTable("t", pl.DataFrame(now)), pl.DataFrame({"stop": ["a", "b"], "zone": ["n", "n"]}))
