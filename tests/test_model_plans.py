"""Planning problems as people write them are read, and their programs' optima are the true ones."""

import numpy as np
import polars as pl
import pytest
from brute_force import Trial, optimum, read
from generated import all_codes

import tabga
from tabga.model.operations import TABLE
from tabga.model.reader import Reader

RNG = np.random.default_rng(5)


def table(**columns):
    return pl.DataFrame(columns)


def pairs(size, low=1, high=20):
    one, other = np.divmod(np.arange(size**2), size)
    return table(a=one + 1, b=other + 1, cost=RNG.integers(low, high, size**2))


JOBS = table(id=[1, 2, 3, 4], length=[3, 1, 2, 2], crew=[2, 1, 2, 1], due=[3, 4, 4, 7], price=[2.1, 0.7, 3.3, 1.2])
COSTS = pairs(4)
MACHINE = {"machine": {"type": "choice", "per": "jobs", "values": [1, 2, 3]}}
POSITION = {"position": {"type": "order", "per": "jobs"}}
START = {"start": {"type": "int", "per": "jobs", "min": 0, "max": 5}}
TAKE = {"take": {"type": "bool", "per": "jobs"}}

PLANS = {
    "timetable": {
        "tables": {"slots": {"sql": "from range(2) l(lesson), range(2) r(room), range(3) h(hour)"}},
        "variables": {"held": {"type": "bool", "per": "slots"}},
        "minimize": "select max(hour) + count(distinct room) * 3 from slots where held",
        "constraints": {
            "once": {"sql": "select lesson, sum(held::int) as value from slots group by lesson", "equals": 1},
            "clash": {"sql": "select room, hour, count(*) as value from slots where held group by all", "max": 1},
        },
    },
    "bottleneck assignment": {
        "variables": POSITION,
        "minimize": "select max(cost) from jobs join costs on a = id and b = position",
    },
    "fairness": {
        "variables": MACHINE,
        "minimize": """select max(load) - min(load) from (select m, coalesce(sum(length), 0) as load
            from range(1, 4) r(m) left join jobs on machine = m group by m)""",
    },
    "deviation from the mean": {
        "variables": MACHINE,
        "minimize": """with loads as (select m, (select coalesce(sum(price), 0) from jobs where machine = m) as load
            from range(1, 4) r(m)) select sum(abs(load - (select avg(load) from loads))) from loads""",
    },
    "the fullest machine": {
        "variables": MACHINE,
        "minimize": "select sum(length) as load from jobs group by machine order by load desc limit 1",
    },
    "tour": {
        "variables": POSITION,
        "minimize": """select sum(cost) from (select id, coalesce(lead(id) over w, first_value(id) over w) as next
            from jobs window w as (order by position)) join costs on a = id and b = next""",
    },
    "tardiness": {
        "variables": POSITION,
        "minimize": """select sum(price * greatest(finish - due, 0))
            from (select *, sum(length) over (order by position) as finish from jobs)""",
    },
    "the first two, and a moving load": {
        "variables": POSITION,
        "maximize": "select sum(price) from (from jobs order by position limit 2)",
        "constraints": {
            "load": {"sql": "select sum(length) over (order by position rows 1 preceding) from jobs", "max": 4}
        },
    },
    "cumulative resource": {
        "variables": START,
        "minimize": "select max(start + length) from jobs",
        "constraints": {
            "crew": {
                "sql": """select hour, sum(crew) as value from range(9) r(hour)
                    join jobs on hour >= start and hour < start + length group by hour""",
                "max": 3,
            },
        },
    },
    "no overlap, in times of day": {
        "variables": START,
        "minimize": "select sum(epoch(time '08:00' + interval (start + length) hour)) / 3600 from jobs",
        "constraints": {
            "apart": {
                "sql": """select count(*) from jobs a, jobs b where a.id < b.id and a.crew = b.crew
                    and a.start < b.start + b.length and b.start < a.start + a.length""",
                "max": 0,
            }
        },
    },
    "seating": {
        "variables": MACHINE,
        "maximize": """select sum(cost) from costs join jobs x on x.id = a join jobs y on y.id = b
            where a < b and x.machine = y.machine""",
        "constraints": {
            "seats": {"sql": "select machine, count(*) as value from jobs group by machine", "max": 2},
            "lonely": {
                "sql": """select count(*) from jobs a
                    where (select count(*) from jobs b where b.machine = a.machine) = 1 and crew = 2""",
                "max": 0,
            },
        },
    },
    "a mean of what is taken": {
        "variables": TAKE,
        "minimize": "select count(*) from jobs where take",
        "constraints": {"mean": {"sql": "select coalesce(avg(length), 0) from jobs where take", "min": 2.5}},
    },
    "full boxes": {
        "variables": START,
        "maximize": "select sum(start % 3 * price - start // 2) - ceil(sum(start) / 4) from jobs",
    },
    "exactly the budget, in tenths": {
        "tables": {"jobs": table(price=[0.1, 0.2, 0.7, 0.4])},
        "variables": TAKE,
        "maximize": "select count(*) from jobs where take",
        "constraints": {"budget": {"sql": "select sum(price) from jobs where take", "equals": 0.3}},
    },
    "steps through 0": {
        "variables": {"dose": {"type": "real", "per": "jobs", "min": -0.3, "max": 0.2, "step": 0.1}},
        "maximize": "select sum(if(dose = 0, price, dose)) from jobs",
    },
    "a wide tolerance on a bound that can be 0": {
        "variables": TAKE,
        "minimize": "select count(*) from jobs where take",
        "constraints": {
            "near": {"sql": "select 0.2 as value, take::int as cap from jobs", "max": "cap", "tolerance": 0.3}
        },
    },
}
WITH_REALS = {
    "blending": (
        {
            "variables": {"tons": {"type": "real", "per": "jobs", "min": 0, "max": 100}},
            "minimize": "select sum(price * tons) from jobs",
            "constraints": {
                "amount": {"sql": "select sum(tons) from jobs", "min": 10},
                "grade": {"sql": "select sum(length * tons) / sum(tons) from jobs", "min": 2.5},
            },
        },
        5 * 2.1 + 5 * 1.2,
    ),
    "stock with set-ups and generous bounds": (
        {
            "variables": {"made": {"type": "real", "per": "jobs", "min": 0, "max": 1e9}},
            "tables": {"stock": {"sql": "select id, made, sum(made - length) over (order by id) as held from jobs"}},
            "minimize": "select sum(held + case when made > 0 then 4 else 0 end) from stock",
            "constraints": {"store": {"sql": "select id, held as value from stock", "min": 0, "max": 50}},
        },
        2 * 4 + 1 + 2,
    ),
    "portfolio": (
        {
            "variables": {"weight": {"type": "share", "per": "jobs", "count": 3, "min": 0.1, "max": 0.6}},
            "maximize": "select sum(price * weight) from jobs",
            "constraints": {"sector": {"sql": "select crew, sum(weight) as value from jobs group by crew", "max": 0.8}},
        },
        -(0.6 * 3.3 + 0.2 * 2.1 + 0.2 * 1.2),
    ),
    "timestamps, by the minute": (
        {
            "variables": {"delay": {"type": "int", "per": "jobs", "min": 0, "max": 2000}},
            "tables": {
                "runs": {
                    "sql": """select id, timestamp '2031-03-03 22:00' + interval (delay) minute as opens,
                        opens + interval (length) hour as closes from jobs"""
                }
            },
            "minimize": "select epoch(max(closes) - timestamp '2031-03-04') / 3600 from runs",
            "constraints": {
                "apart": {
                    "sql": """select count(*) from runs a, runs b
                        where a.id < b.id and a.opens < b.closes and b.opens < a.closes""",
                    "max": 0,
                }
            },
        },
        8 - 2,
    ),
    "a sheet of reals, unpivoted": (
        {
            "variables": {name: {"type": "real", "per": "jobs", "min": 0, "max": 9} for name in ("may", "june")},
            "tables": {"long": {"sql": "unpivot (select id, may, june from jobs) on may, june into name m value tons"}},
            "maximize": "select sum(tons * len(m) * id) from long",
            "constraints": {"month": {"sql": "select m, sum(tons) as value from long group by m", "max": 2.5}},
        },
        -2.5 * 4 * (3 + 4),
    ),
    "dates, years ahead": (
        {
            "variables": {"days": {"type": "int", "per": "jobs", "min": 0, "max": 2000}},
            "minimize": "select sum(abs(date '2031-01-01' + days::int - date '2032-01-01')) from jobs",
            "constraints": {
                "soon": {"sql": "select min(date '2031-01-01' + days::int) from jobs", "max": "2031-12-25"}
            },
        },
        7,
    ),
    "named values in a wide range": (
        {
            "tables": {"parts": table(name=["up", "down"])},
            "variables": {"part": {"type": "real", "per": "parts", "names": "name", "min": -1e12, "max": 1e12}},
            "minimize": "abs(up - 2.5e-3) + abs(down + 7e5) + greatest(up, down)",
        },
        2.5e-3,
    ),
    "a sized variable in steps, times a real": (
        {
            "variables": {
                "lot": {"type": "real", "size": 2, "min": 0, "max": 1, "step": 0.25},
                "rate": {"type": "real", "min": 1, "max": 3},
            },
            "maximize": "select sum(value * i) * rate - rate from lot",
            "constraints": {"lots": {"sql": "select sum(value) from lot", "max": 1.25}},
        },
        -(2.25 * 3 - 3),
    ),
}


def problem_of(words):
    return tabga.Problem(**words | {"tables": {"jobs": JOBS, "costs": COSTS} | words.get("tables", {})})


@pytest.mark.parametrize("name", PLANS)
def test_a_plan_is_read_and_proved_to_have_the_optimum_of_brute_force(name):
    problem = problem_of(PLANS[name])
    trial = Trial(problem, all_codes(problem.space))
    assert trial.reader.obstacles == {}
    model = trial.reader.model()
    trial.assert_same_verdict(model, "fitness", problem.constraints)
    assert optimum(model) == pytest.approx(trial.least_cost("fitness", problem.signs["fitness"], problem.constraints))


@pytest.mark.parametrize("name", ["tardiness", "cumulative resource"])
def test_a_run_proves_the_optimum_of_brute_force_and_that_nothing_is_better(name, tmp_path):
    problem = problem_of(PLANS[name])
    least = Trial(problem, all_codes(problem.space)).least_cost("fitness", -1, problem.constraints)
    # Spare flags keep the search from trying every candidate.
    words = PLANS[name] | {"variables": PLANS[name]["variables"] | {"spare": {"type": "bool", "size": 40}}}
    run = tabga.run(problem_of(words), tmp_path / "best.duckdb", seed=1).runs.row(0, named=True)
    assert (run["stop_reason"], run["best"], run["bound"]) == ("optimal", pytest.approx(least), pytest.approx(least))

    better = words.get("constraints", {}) | {"better": {"sql": words["minimize"], "max": least - 0.05}}
    runs = tabga.run(
        problem_of(words | {"constraints": better}), tmp_path / "none.duckdb", seed=1, evaluations=300
    ).runs
    assert runs["stop_reason"].to_list() == ["impossible"]


@pytest.mark.parametrize(
    "words",
    [
        {"maximize": "select sum(if(id = 1, 1e13, price) * start) from jobs"},
        {
            "maximize": "select sum(start) from jobs",
            "constraints": {"mixed": {"sql": "select sum(if(id = 1, 5, 1e-7) * start) from jobs", "max": 7}},
        },
    ],
)
def test_the_solver_is_not_trusted_with_numbers_of_very_different_sizes(words):
    model = read(problem_of({"variables": START} | words)).model()
    assert model.can_prove
    assert optimum(model) is None


def test_a_tour_by_lead_is_one_lookup_table_a_leg():
    tables = {"jobs": table(id=range(1, 31)), "costs": pairs(30)}
    circuit = read(problem_of(PLANS["tour"] | {"tables": tables})).model().circuit
    assert np.count_nonzero(circuit.operation == TABLE) == 30
    assert len(circuit.child) < 100


def test_a_long_chain_of_conditions_becomes_rows():
    first = {"sql": "select coalesce(first(id order by id) filter (take), 0) = 1200 from jobs", "max": 0}
    words = {"variables": TAKE, "maximize": "select count(*) from jobs where take"}
    model = read(
        problem_of(words | {"tables": {"jobs": table(id=range(1, 1201))}, "constraints": {"c": first}})
    ).model()
    codes = np.zeros((2, 1200), int)
    codes[:, -1] = codes[1, 0] = 1
    assert model.predict(codes)[1].tolist() == [False, True]


@pytest.mark.parametrize("name", WITH_REALS)
def test_a_plan_with_reals_is_proved_to_have_the_optimum_worked_out_by_hand(name):
    words, cost = WITH_REALS[name]
    reader = read(problem_of(words))
    assert reader.obstacles == {}
    assert optimum(reader.model()) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        ("select count(*) from jobs where price / start > 9", "infinite or NaN"),
        ("select (sum(price) / sum(start * price) > 1000)::int from jobs", "divisor can be 0"),
        ("select (sum(start * price) / 4)::int from jobs", "takes a half to either side"),
        ("select arg_max(price, start) from jobs", "tied rows"),
        ("ln((select sum(start * price) from jobs))", "outside its domain"),
    ],
)
def test_nothing_is_proved_where_the_query_may_do_better_than_the_graph(sql, doubt, monkeypatch):
    monkeypatch.setattr(Reader, "mismatches", lambda reader, codes: [])  # A sample of candidates may find none.
    model = read(problem_of({"variables": START | TAKE, "maximize": sql})).model()
    assert not model.can_prove
    assert doubt in model.doubts["fitness"]


@pytest.mark.parametrize(
    ("sql", "sentence"),
    [
        ("select median(price) from jobs where take", "it uses median(). The aggregates that are read are sum,"),
        ("select sum(cbrt(start * 1000 + (select sum(start) from jobs))) from jobs", "it uses cbrt() on a real, or on"),
        ("select sum(n) from jobs, range(start) r(n)", "a table function on each row. Join a fixed range()"),
        ("select sum(price) from (from jobs order by start limit 2)", "LIMIT or DISTINCT ON depends on the order of"),
        ("select sum(n * id) from (select id, row_number() over () n from (from jobs order by start))", "tied rows"),
        ("with recursive r(n) as (select 1 union select id from r, jobs where take) select sum(n) from r", "RECURSIVE"),
        ("select count(*) from jobs, range(3000) a, range(3000) b where take", "too many combinations"),
    ],
)
def test_what_cannot_be_read_is_named_and_leaves_the_other_measures_whole(sql, sentence):
    limits = {"few": {"sql": "select count(*) from jobs where take and start > 2", "max": 1}}
    reader = read(problem_of({"variables": START | TAKE, "maximize": sql, "constraints": limits}))
    assert sentence in reader.obstacles["fitness"]
    assert list(reader.sketches) == ["few"]
