"""Aggregates over no rows, and rows that have no value."""

import math

import numpy as np
import polars as pl
import pytest
from test_queries import mentioned

from tabga.errors import TabgaError
from tabga.problem.problem import Problem
from tabga.scoring.readings import NO_VALUE_VIOLATION
from tabga.scoring.scorer import Scorer

TABLES = {
    "crates": pl.DataFrame({"crate": ["p", "q", "r"], "van": ["red", "red", "blue"], "kg": [30, 45, 8]}),
    "vans": pl.DataFrame({"van": ["red", "blue"], "room": [60, 10]}),
    "loads": {"sql": "select van, sum(kg) as load, min(kg) as lightest from crates where goes group by van"},
    "fleet": {"sql": "from vans left join loads using (van)"},
}
FIXED = {
    "big": {"sql": "select van, sum(kg) total from crates where kg > 9 group by van"},
    "heavy": {"sql": "from vans left join big using (van)"},
    "light": {"sql": "from vans left join (select van, min(kg) low from crates where kg < 9 group by 1) using (van)"},
}
GOES = np.array([[False, False, False], [True, True, False]])
"""Nothing goes; and the blue van stays empty."""
NAN, INF = math.nan, math.inf
LIGHTEST = "(select min(kg) from crates c where goes and c.van = vans.van)"
MEANS = "(select van, avg(kg) filter (goes) as mean from crates group by van)"

VALUES = {
    "select sum(kg) from crates where goes": [0, 75],
    "select sum(kg) filter (goes and van = 'red') + sum(kg) filter (goes and van = 'blue') from crates": [0, 75],
    "select 5 - sum(case when goes then kg end) from crates": [5, -70],
    "select count_if(kg > 9) from crates where goes": [0, 2],
    "(select sum(kg) from crates where goes and van = 'blue' group by van) + 1": [1, 1],
    "select count(*) from (select van from crates group by van having sum(kg) filter (goes) < 1)": [2, 1],
    "select count(*) from vans where (select sum(kg) from crates c where goes and c.van = vans.van) < room": [2, 1],
    "select sum(1 + s) from (select sum(kg) over (order by kg rows between 2 preceding and 1 preceding) s "
    "from crates where goes)": [0, 32],
    "select sum(room - load) from vans left join loads using (van)": [70, -5],
    "select sum(room - l.load) from loads l right join vans v on l.van = v.van": [70, -5],
    "select avg(load) from fleet": [0, 37.5],
    "with n(v, c) as (select van, count(*) from crates where goes group by 1) "
    "select min(c + 1) from vans left join n on v = van": [1, 1],
    "select room from fleet order by load, room limit 1": [10, 10],
    "select red + blue from (pivot (select van, kg from crates where goes) on van in ('red', 'blue') using sum(kg))": [
        0,
        75,
    ],
    'select "sum(kg)" + 1 from (select sum(kg) from crates where goes)': [1, 76],
    # A query that asks for NULL gets it.
    "select coalesce(sum(kg), 99) from crates where goes": [99, 75],
    "select ifnull(sum(kg) / sum(1), 99) from crates where goes": [99, 37.5],
    "coalesce((select 2 * sum(kg) from crates where goes), 99)": [99, 150],
    "select if(s is null, 99, 0) + s from (select sum(kg) s from crates where goes)": [99, 75],
    "select sum(kg) as s from crates where goes having s is not null": [NAN, 75],
    "select count(*) from fleet where load is null": [2, 1],
    "select count(load) from fleet": [0, 1],
    "select sum(coalesce(total, 1000)) + sum(total + 1) from heavy": [1152, 1152],
    # The min of nothing is above everything, and the max below.
    f"select count(*) from vans where {LIGHTEST} > 40": [2, 1],
    "select count(*) from fleet where not lightest - 1 <= 40": [2, 1],
    "select (max(kg) < 5)::int + 2 * (5 >= max(kg))::int from crates where goes": [3, 0],
    f"select sum(room * {LIGHTEST}) from vans": [NAN, NAN],
    f"select sum(coalesce({LIGHTEST}, 100)) from vans": [200, 130],
    "select count(*) from light where low > 40": [1, 1],
    "select count(*) from fleet where lightest not between 0 and 40 and lightest <> 8": [2, 1],
    "select sum(gap) from (select min(kg) - lag(min(kg)) over (order by van) gap from crates group by van)": [22, 22],
    "select sum((select kg from crates c where goes and c.van = vans.van order by kg limit 1)) from vans": [NAN, NAN],
    "select max(lightest) from fleet": [NAN, NAN],
    "select greatest(min(kg) - 40, 0) from crates where goes": [NAN, 0],
    "select least(min(kg), 35) from crates where goes": [35, 30],
    "select sum(m) from (select max(kg) filter (goes) m from crates group by van)": [0, 45],
    "select min(kg) // 4 from crates where goes": [NAN, 7],
    "select avg(kg) from crates where goes": [NAN, 37.5],
    # Nothing skips the mean of nothing, unless the query says so.
    f"select sum(mean) from {MEANS}": [NAN, NAN],
    f"select sum(abs(mean - 1)) from {MEANS} where van = 'red'": [NAN, 36.5],
    f"select min(mean) from {MEANS}": [NAN, NAN],
    f"select sum(coalesce(mean, 0)) from {MEANS}": [0, 37.5],
    f"select sum(mean) from {MEANS} where mean is not null": [0, 37.5],
    "select sum(m) from vans left join (select van, avg(kg) m from crates where goes group by 1) using (van)": [NAN]
    * 2,
    "select sum((select median(kg) from crates c where goes and c.van = vans.van)) from vans": [NAN, NAN],
    "select sum(if(m > 40, m, null)) from (select avg(kg) m from crates where goes group by crate)": [0, 45],
    "select greatest(avg(kg) - 30, 0) from crates where goes": [NAN, 7.5],
    "select count(*) from fleet join (values (0), (75)) rates(kg) on load = kg": [2, 2],
}
GROUPS = "from crates join vans using (van) where goes group by van, room"
ROWS = {
    f"select van, sum(kg) as value {GROUPS}": [[0, 0], [75, 0]],
    f"select van, sum(kg) - room as value {GROUPS}": [[-60, -10], [15, -10]],
    f"select van, 3 - count(*) as value {GROUPS}": [[3, 3], [1, 3]],
    f"select van, sum(kg) / room as value {GROUPS}": [[0, 0], [1.25, 0]],
    f"select van, sum(kg) / count(*) as value {GROUPS}": [[NAN, NAN], [37.5, NAN]],
    f"select van, avg(kg) as value {GROUPS}": [[NAN, NAN], [37.5, NAN]],
    f"select van, coalesce(avg(kg), 7) as value {GROUPS}": [[7, 7], [37.5, 7]],
    f"select van, min(kg) as value {GROUPS}": [[INF, INF], [30, INF]],
    f"select van, 2 * max(kg) - room as value {GROUPS}": [[-INF, -INF], [30, -INF]],
    f"select van, max(kg) - min(kg) as value {GROUPS}": [[-INF, -INF], [15, -INF]],
    f"select van, max(kg) + sum(kg) as value {GROUPS}": [[0, 0], [120, 0]],
    f"select van, min(kg) + sum(kg) as value {GROUPS}": [[NAN, NAN], [105, NAN]],
    f"select van, sum(kg) - max(room) as value {GROUPS}": [[-60, -10], [15, -10]],
    f"select van, any_value(room) - count(*) as value {GROUPS}": [[60, 10], [58, 10]],
    f"select van, list_min(list(kg order by kg)) as value {GROUPS}": [[NAN, NAN], [30, NAN]],
    "select distinct on (van) van, kg as value from crates where goes order by van, kg": [[INF, INF], [30, INF]],
    "select van, kg as value from crates where goes qualify rank() over (partition by van order by value desc) = 1": [
        [-INF, -INF],
        [45, -INF],
    ],
    "select van, lightest as value from loads": [[INF, INF], [30, INF]],
    "select * exclude (room, lightest) from fleet": [[0, 0], [75, 0]],
    "select van, kg as value from crates where goes and crate <> 'q'": [[0, 0], [30, 0]],
    "select van, nullif(kg, 30) as value from crates where goes and crate <> 'q'": [[0, 0], [NAN, 0]],
    "select van, room / load as value from fleet": [[NAN, NAN], [0.8, NAN]],
}


def scorer(**words):
    words = words if "minimize" in words else {"maximize": "1"} | words
    return Scorer(
        Problem(
            variables={"goes": {"type": "bool", "per": "crates"}},
            **{"tables": TABLES if "fleet" in repr(words) else mentioned(TABLES, words)} | words,
        )
    )


@pytest.fixture(scope="module")
def readings():
    queries = scorer(tables=TABLES | FIXED, outputs={f"o{index}": sql for index, sql in enumerate(VALUES)}).queries
    found = queries.read({"goes": GOES}, 2)
    assert not queries.notices
    return dict(zip(VALUES, list(found.values())[1:], strict=True))


@pytest.mark.parametrize("sql", VALUES)
def test_an_aggregate_over_nothing_has_its_value_wherever_it_stands(readings, sql):
    np.testing.assert_array_equal(readings[sql].values, VALUES[sql])


@pytest.fixture(scope="module")
def limited():
    built = scorer(constraints={f"c{n}": {"sql": sql, "per": "vans", "max": 50} for n, sql in enumerate(ROWS)})
    return built.queries, built.queries.read({"goes": GOES}, 2)


@pytest.mark.parametrize(("index", "sql"), list(enumerate(ROWS)))
def test_a_row_that_per_finds_missing_has_the_value_over_no_rows(limited, index, sql):
    queries, readings = limited
    rows = [queries.rows(f"c{index}", {"goes": goes[None]})["value"].to_list() for goes in GOES]
    np.testing.assert_array_equal(rows, ROWS[sql])
    np.testing.assert_array_equal(np.sort(readings[f"c{index}"].values.reshape(2, 2)), np.sort(ROWS[sql]))


def scores(built):
    space = built.problem.space
    return built(space.genomes(GOES.astype(np.int64)), np.arange(2))


@pytest.mark.parametrize(
    ("aggregate", "bound", "violation"),
    [
        ("min", "max", NO_VALUE_VIOLATION),
        ("min", "min", 0),
        ("max", "max", 0),
        ("max", "min", NO_VALUE_VIOLATION),
        ("avg", "max", NO_VALUE_VIOLATION),
    ],
)
def test_a_row_without_a_number_is_met_or_broken_and_fails_no_candidate(aggregate, bound, violation):
    found = scores(scorer(constraints={"c": {"sql": f"select {aggregate}(kg) from crates where goes", bound: 40}}))
    assert (found["violation"][0], found["error"][0]) == (violation, None)


def test_the_max_of_nothing_is_zero_only_where_low_is_best():
    sql = "select max(kg) from crates where goes"
    assert scores(scorer(minimize=sql))["fitness"].tolist() == [0, 45]
    assert "max of no rows" in scores(scorer(maximize=sql))["error"][0]


@pytest.mark.parametrize(
    ("sql", "fitness"),
    [
        ("select 2 * max(kg) + sum(kg) - 1 from crates where goes", [-1, 164]),
        ("select max(kg) + 5 from crates where goes", [5, 50]),
        ("(select max(kg) from crates where goes and kg > 50) + (select count(*) from crates where goes)", [0, 2]),
    ],
)
def test_the_max_of_nothing_is_also_zero_as_a_term_of_what_is_minimized(sql, fitness):
    assert scores(scorer(minimize=sql))["fitness"].tolist() == fitness


def test_a_derived_table_shows_a_lost_sum_as_zero():
    built = scorer(tables=TABLES | FIXED)
    assert built.queries.table("fleet", {"goes": GOES[1:]}).sort("room")["load"].to_list() == [0, 75]
    assert built.problem.tables["heavy"].frame["total"].to_list() == [75, 0]


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ({"sql": "select van, min(kg) as value from crates where goes group by van", "max": 9}, "Add per"),
        ({"sql": "select van, -count(*) as value from crates where goes group by van", "max": -1}, "Add per"),
        (
            {
                "sql": "select van, crate, count(*) as value from crates where goes group by all",
                "min": 1,
                "per": "vans",
            },
            "several for one row of vans",
        ),
    ],
)
def test_a_constraint_that_a_missing_row_would_pass_is_refused(words, fix):
    with pytest.raises(TabgaError, match=f"Constraint c: .*a missing row would pass.*{fix}"):
        scorer(constraints={"c": words})


def test_slacks_have_a_column_for_each_row_that_every_candidate_has():
    constraints = {
        "per": {"sql": "select van, load as value from loads", "per": "vans", "max": "room"},
        "some": {"sql": "select kg from crates where goes", "max": 40},
        "vector": {"python": lambda goes: goes * [1, 2, 3], "max": 2},
    }
    slacks = scores(scorer(constraints=constraints))["slacks"]
    assert sorted(map(tuple, slacks[:, :2].T)) == [(10, 10), (60, -15)]
    np.testing.assert_array_equal(slacks[:, 2:], [[NAN, 2, 2, 2], [-5, 1, 0, 2]])


def test_a_join_that_would_not_match_a_lost_sum_with_zero_is_refused():
    with pytest.raises(TabgaError, match=r"joins on load.*ON a\.load = b\.load"):
        scorer(minimize="select count(*) from fleet join (values (0), (75)) rates(load) using (load)")
