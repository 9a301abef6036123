"""`start` and `--from-run` carry values over by key, whatever has been sorted, edited, added or removed since."""

import numpy as np
import polars as pl
import pytest
from format1.make import STOPS, tour
from test_formats import extract

import tabga
from tabga.variables.matching import earlier_rows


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
    third = tabga.run(plan(["d", "b", "a"], ["red"], 5), first.db, from_run=1, evaluations=1).best.variables
    assert third["hours"].tolist() == [0, *first.best.variables["hours"][1::-1]]
    assert (set(third["crew"]), third["urgent"].sum(), third["effort"].sum()) == ({"red"}, 1, pytest.approx(1))


def test_an_answer_outside_narrower_bounds_is_brought_inside_them(tmp_path):
    def counter(low, high):
        return tabga.Problem(variables={"x": tabga.Int(low, high)}, maximize=lambda x: x)

    db = tabga.run(counter(0, 3), tmp_path / "t.duckdb").db
    assert tabga.run(counter(7, 9), db, from_run=1, evaluations=1).best.variables == {"x": 7}
    with pytest.raises(tabga.TabgaError, match="Run 1 has none of this problem's variables"):
        tabga.run(plan(["a"], ["red"], 5), db, from_run=1)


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
        ({"stop": ["a", "b"], "zone": ["n", "n"]}, {"zone": ["n", "n"], "stop": ["x", "a"]}, [-1, 0]),
        ({"id": [7, 8, 9]}, {"id": [8, 9, 10]}, [1, 2, -1]),
        ({"id": [1, 2, 3], "who": list("abc")}, {"id": [1, 2], "who": list("bc")}, [1, 2]),
        ({"who": list("aabb"), "day": [1, 2, 1, 2]}, {"who": list("aabb"), "day": [2, 3, 2, 3]}, [1, -1, 3, -1]),
        ({"who": list("aabb"), "day": [1, 2, 1, 2]}, {"who": list("bbaa"), "day": [8, 9, 8, 9]}, [2, 3, 0, 1]),
        ({"Code": [1, 2]}, {"code": ["02", "x", "01"]}, [1, -1, 0]),
    ],
)
def test_the_key_is_what_tells_the_rows_apart_in_both_tables(earlier, now, rows):
    assert earlier_rows(pl.DataFrame(now), pl.DataFrame(earlier)).tolist() == rows


JOBS = {"job": list("abcd"), "hours": [2, 3, 1, 2], "saw": ["saw"] * 4, "pin": [None, None, 1, None]}


def started(variable, **tables):
    space = tabga.Problem(tables={"jobs": JOBS, **tables}, variables={"x": variable}, maximize=len).space
    return space.decode(space.with_start(np.zeros((1, space.words), np.uint64)))["x"][0], space.repair_notes()


@pytest.mark.parametrize(
    ("variable", "values", "note"),
    [
        (tabga.Int(-1, 9, step=2, per="jobs", start=[12, 2.9, None, 5]), [9, 3, -1, 5], "12 no longer fits, and 1"),
        (tabga.Real(1, 2, per="jobs", start=[0, None, 2, 1]), [1, 1, 2, 1], "0 no longer fits."),
        (tabga.Choice(["p", "q"], per="jobs", start=["q", "gone", None, "q"]), list("qppq"), "gone no longer"),
        (tabga.Bool(per="jobs", count=1, start=[False, True, None, True]), [False, True, False, False], "True no"),
        (tabga.Order(per="jobs", start=[70, None, 20, 5]), [3, 4, 2, 1], None),
        (tabga.Order(per="jobs", fixed="pin", start=[2, 1, 4, 3]), [3, 2, 1, 4], None),
        (tabga.Share(per="jobs", start=[0.3, None, 0.1, 0.1]), [0.6, 0, 0.2, 0.2], "0.3 no longer"),
        (tabga.Schedule(per="jobs", duration="hours", needs="saw", start=[1, 2, None, 9]), [1, 3, 0, 9], "2 no"),
    ],
)
def test_a_start_fills_new_rows_closes_gaps_and_repairs_what_no_longer_fits(variable, values, note):
    found, notes = started(variable)
    assert found.tolist() == values
    assert note in notes[0] if note else not notes


def test_a_table_of_its_own_is_a_start_by_key():
    week = {"job": ["d", "z", "a"], "x": [4, 9, 1], "other": [7, 8, 9]}
    assert started(tabga.Int(0, 9, per="jobs", start="week"), week=week)[0].tolist() == [1, 0, 0, 4]
    assert started(tabga.Int(0, 9, per="jobs", start="week.other"), week=week)[0].tolist() == [9, 0, 0, 7]
    with pytest.raises(tabga.TabgaError, match="no row of week matches a row of jobs"):
        started(tabga.Int(0, 9, per="jobs", start="week"), week={"task": ["a"], "x": [1]})
    with pytest.raises(tabga.TabgaError, match='Unknown option "wek"'):
        started(tabga.Choice(["p", "q"], per="jobs", start="wek"), week=week)


def test_new_stops_and_those_of_a_van_that_is_gone_go_where_they_cost_least_and_there_is_room():
    stops = {"stop": ["Yard", "A", "B", "C", "D"], "x": [0, 1, 2, 3, 4], "y": [0, 1, 1, 1, 1]}
    start = {"red": ["A", "Shut", "C"], "sold": ["D"]}
    keys = {"vehicles": "vans", "depot": "Yard", "coordinates": ["x", "y"], "demand": 1, "capacity": 3}
    route = tabga.Route(per="stops", start=start, **keys)
    problem = tabga.Problem(
        tables={"stops": stops, "vans": {"van": ["red", "new"]}}, variables={"t": route}, maximize=len
    )
    space = problem.space
    (legs,) = space.decode(space.with_start(np.zeros((1, space.words), np.uint64)))["t"]
    assert legs["destination"].to_list() == ["A", "B", "C", "Yard", "D", "Yard"]
    assert space.repair_notes() == ["The start of t was repaired: stop Shut is gone, and 1 more."]
