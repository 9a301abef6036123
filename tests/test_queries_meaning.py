"""Measures mean what was written: keys, tolerances, clock times, and forms that SQL alone would get wrong."""

import datetime
import json
import os

import duckdb
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner
from kit import command
from test_queries import mentioned

import tabga
from tabga.cli import main
from tabga.errors import TabgaError
from tabga.problem.problem import Problem
from tabga.scoring.readings import verdict
from tabga.scoring.scorer import Scorer

TABLES = {
    "orders": pl.DataFrame({"farm": ["Hill Top", "Brøn", "Hill Top"], "kg": [4, 5, 6]}),
    "farms": pl.DataFrame({"farm": ["Brøn", "hill top "], "most": [7, 8]}),
    "fixed": {"sql": "select farm as place, kg as tons from orders"},
    "taken": {"sql": "select farm as place, kg from orders where take"},
}
VARIABLES = {
    "take": {"type": "bool", "per": "orders"},
    "size": {"type": "choice", "values": ["s", "S", "Bron"], "per": "orders"},
    "k": {"type": "int", "min": 0, "max": 5},
}


def built(maximize="k", **words):
    return Scorer(
        Problem(maximize=maximize, **{"tables": mentioned(TABLES, maximize, words), "variables": VARIABLES} | words)
    )


def values(sql, k):
    candidates = {"k": np.array(k), "take": np.ones((len(k), 3), bool), "size": np.full((len(k), 3), "s", object)}
    queries = built(sql).queries
    alone = queries.read({name: column[:1] for name, column in candidates.items()}, 1)["fitness"].values.tolist()
    together = queries.read(candidates, len(k))["fitness"].values.tolist()
    assert alone == together[:1]
    return together


def answer(tmp_path, **words):
    db = tabga.run(
        Problem(**words), db=tmp_path / "p.duckdb", seed=1, evaluations=40, algorithm="sga", population=20
    ).db
    text = CliRunner().invoke(main, ["best", str(db)], catch_exceptions=False).stdout
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize(
    "rest",
    [
        "orders join farms using (farm)",
        "orders natural join farms",
        "orders o left join farms f on f.farm = o.farm",
        "fixed, farms where place = farm",
        "taken where place not in (select farm from farms)",
        "taken where (place, kg) in (from farms)",
        "farms where exists (from taken where place = farm)",
        "(select lag(farm) over (order by kg) as farm from orders) join farms using (farm)",
        "(select place from taken except select farm from farms)",
        "orders o join farms f on trim(o.farm) = try_cast(f.farm as text)",
        "orders o join farms f on lower(o.farm) = lower(f.farm)",
        "orders o join farms f on o.farm || '-' || kg::text = f.farm || '-' || kg",
        "orders o join farms f on concat_ws('/', o.farm, kg) = concat(f.farm, '/4')",
        "orders o join farms f on o.farm in [f.farm, 'x']",
        "orders o join farms f on o.farm = any(string_split(f.farm, ','))",
        "(select replace(farm, '-', ' ') as farm from orders) join farms using (farm)",
    ],
)
def test_keys_that_nearly_match_are_refused_with_both_spellings_and_their_rows(rest):
    with pytest.raises(TabgaError) as caught:
        built(f"select k * count(*) from {rest}")
    assert '"Hill Top" (orders row 1, column farm)' in str(caught.value)
    assert '"hill top " (farms row 2, column farm)' in str(caught.value)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"constraints": {"c": {"sql": "select farm, k * kg as value from orders", "per": "farms", "max": 9}}}, "Top"),
        ({"maximize": "select count(*) from orders where size = farm"}, r'"Bron" \(a value of size\)'),
        ({"maximize": "select count(*) from orders where size in ('x', 'bron')"}, r'"bron" \(in the SQL\)'),
        ({"maximize": "select count(*) from orders where take and farm not in ['x', 'brøn']"}, '"brøn"'),
        ({"maximize": "select sum(k * n) from orders join (values ('BRØN', 2)) v(farm, n) using (farm)"}, '"BRØN"'),
        ({"tables": TABLES | {"t": {"sql": "from orders join farms using (farm)"}}}, "Table t: .*does not match"),
    ],
)
def test_per_a_choice_a_constant_and_a_derived_table_are_held_to_the_same_spelling(words, message):
    with pytest.raises(TabgaError, match=message):
        built(**words)


def test_spellings_that_are_mended_or_differ_on_purpose_are_accepted():
    mended = "select k * count(*) from orders o join farms f on lower(o.farm) = trim(lower(f.farm)) where size = 's'"
    assert values(mended, [1, 2]) == [3, 6]


def test_check_and_the_answer_name_the_keys_that_no_limit_applies_to(tmp_path, monkeypatch):
    monkeypatch.setattr("tabga.outputs.check.TIMING_SECONDS", 0)
    words = {
        "tables": {"orders": TABLES["orders"], "farms": TABLES["farms"].head(1)},
        "variables": {"take": VARIABLES["take"]},
        "maximize": "select sum(kg) from orders where take",
        "constraints": {
            "c": {"sql": "select farm, sum(kg) from orders where take group by 1", "per": "farms", "max": "most"}
        },
    }
    assert "No limit of c applies to these, which farms lacks: farm Hill Top." in tabga.check(Problem(**words))
    assert {"No limit of c applies to: farm Hill Top.", "c farm Brøn 5 7 2 met"} <= set(answer(tmp_path, **words))


def test_whole_numbers_that_per_lacks_are_named_too():
    tables = {"orders": TABLES["orders"], "sizes": pl.DataFrame({"kg": [4, 6]})}
    constraint = {"sql": "select kg, count(*) from orders where take group by kg", "per": "sizes", "max": 1}
    assert built(tables=tables, constraints={"c": constraint}).queries.shapes["c"].unlimited == ["kg 5"]


def test_the_answer_says_that_a_row_has_no_value(tmp_path):
    words = {"variables": {"k": VARIABLES["k"]}, "maximize": "k", "constraints": {"c": {"sql": "k + null", "max": 9}}}
    assert {"c has no value", "c no value 9 BROKEN"} <= set(answer(tmp_path, **words))


@pytest.mark.parametrize(
    ("value", "bound", "tolerance", "violation"),
    [
        (6e-12, 4e-12, 1e-9, 0.5),
        (6e12, 4e12, 1e-9, 0.5),
        (0.0209, 0.02, 0.05, 0),
        (0.022, 0.02, 0.05, 0.1),
        (0.1 + 0.2, 0.3, 1e-9, 0),
        (0.1 + 0.2 - 0.3, 0, 1e-9, 0),
        (1e-10, 0, 1e-9, 1e-10),
        (0.25, 0, 1e-9, 0.25),
        (4e10 + 1, 4e10, 1e-9, 2.5e-11),
        (104, 100, 0.05, 0),
    ],
)
def test_a_tolerance_and_a_violation_are_shares_of_the_bound(value, bound, tolerance, violation):
    for found in (
        verdict(np.array([value]), -np.inf, bound, tolerance),
        verdict(np.array([-value]), -bound, np.inf, tolerance),
    ):
        assert found.violation[0] == pytest.approx(violation, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("sql", "ways"), [("exp(-k^2)", "-(k^2) or (-k)^2"), ("k * -2 ** k", "-(2 ** k) or (-2) ** k")]
)
def test_a_minus_before_a_power_is_refused_with_both_bracketings(sql, ways):
    with pytest.raises(TabgaError) as caught:
        built(sql)
    assert ways in str(caught.value)


def test_a_power_with_brackets_or_after_a_subtraction_is_plain():
    assert values("-(k^2) + (-k)^2 + (-2)^2 - k^2", [3, 1]) == [-5, 3]


def test_an_objective_that_reads_only_fixed_cells_is_refused():
    with pytest.raises(TabgaError, match="The objective: it uses no variable"):
        built("select sum(kg) from orders")


def test_a_constraint_on_a_workbooks_formulas_is_refused_by_their_name(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "w.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Units", "Hours"])
        for row in (1, 2):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=3*A{row + 1}", None, 3 * row)
    words = {"tables": {"w": "w.xlsx"}, "variables": {"k": VARIABLES["k"]}, "folder": tmp_path}
    with pytest.raises(TabgaError, match=r"Constraint c: it uses no variable.*Hours holds formulas"):
        built(**words, constraints={"c": {"sql": "select sum(hours) from w", "max": 20}})


def test_a_single_value_may_stand_in_a_group_key():
    assert values("select max(n) from (select kg > k, count(*) n from orders group by kg > k)", [4, 1]) == [2, 3]


@pytest.mark.parametrize(
    "sql",
    [
        "case when k = 0 then -1 else (select sum(kg // k) from orders) end",
        "if(k > 0, (select 1 + sum(kg // k) from orders where kg % k < 9) - 1, -1)",
        "select max(case when n = 0 then -1 else (select sum(kg // n) from orders) end) from (select k as n)",
    ],
)
def test_a_case_guards_the_subqueries_in_its_branches(sql):
    assert values(sql, [0, 2]) == [-1, 7]


@pytest.mark.parametrize("bound", ["shuts", "23:45", datetime.time(23, 45)])
def test_a_constraint_on_clock_times_is_shown_as_times_and_does_not_wrap_at_midnight(tmp_path, bound):
    bar = pl.DataFrame({"opens": [datetime.time(22, 10)], "shuts": [datetime.time(23, 45)]})
    sql = "select opens + interval (k * 40) minute as value" + ", shuts" * (bound == "shuts") + " from bar"
    words = {"tables": {"bar": bar}, "variables": {"k": VARIABLES["k"]}, "maximize": "k"}
    text = answer(tmp_path, **words, constraints={"c": {"sql": sql, "max": bound}})
    assert {"Best: k 2 (maximize)", "c 23:30 23:45 00:15 met, limiting"} <= set(text)


def test_a_derived_table_keeps_a_column_of_durations():
    spans = pl.DataFrame({"span": [datetime.timedelta(hours=30), datetime.timedelta(minutes=-5)]})
    tables = {"spans": spans, "same": {"sql": "from spans"}, "some": {"sql": "from same where k > 0"}}
    queries = built(tables=tables, variables={"k": VARIABLES["k"]}).queries
    assert queries.table("some", {"k": np.array([1])}).equals(spans)


def test_a_row_that_an_earlier_tolerance_let_pass_is_shown_as_broken(tmp_path):
    words = {"variables": {"k": VARIABLES["k"]}, "maximize": "k", "constraints": {"c": {"sql": "k / 100", "max": 1}}}
    answer(tmp_path, **words)
    with duckdb.connect(tmp_path / "p.duckdb") as connection:
        connection.execute("update tabga_store.limits set max = 0.04")
    text = CliRunner().invoke(main, ["best", str(tmp_path / "p.duckdb")]).stdout
    assert "By today's tolerance:\n  c has a shortfall of 0.01" in text and "BROKEN" in text


def test_a_time_zone_is_utc_on_every_machine(tmp_path):
    sql = "k + hour(timestamptz '2031-03-04 05:00:00+02') + date_part('timezone', timestamptz '2031-03-04')"
    (tmp_path / "p.toml").write_text(f'minimize = "{sql}"\nvariables.k = {{ type = "int", min = 0, max = 1 }}')
    assert "Best: fitness 3 " in command(tmp_path, "run", "p.toml", env=os.environ | {"TZ": "Asia/Tokyo"}).stdout


def test_changes_are_named_by_their_keys_and_include_cells_that_are_fixed_at_another_value(tmp_path):
    rota = pl.DataFrame(
        {"who": ["Ida", "Ida", "Max"], "ward": ["A"] * 3, "floor": [2] * 3, "week": [1, 2, 1], "was": [0, 5, 5]}
    )
    words = {
        "tables": {"rota": rota.with_columns(pin=pl.Series([None, 3, 5]))},
        "variables": {"hours": {"type": "int", "min": 0, "max": 5, "per": "rota", "start": "was", "fixed": "pin"}},
        "maximize": "select sum(hours) from rota",
    }
    assert {"2 values changed.", "hours Ida, week 1 0 5", "hours Ida, week 2 5 3"} <= set(answer(tmp_path, **words))


def test_an_output_that_is_text_or_a_list_is_shown(tmp_path):
    outputs = {"word": lambda k: f"={k} kg", "steps": lambda k: np.arange(k)[-2:]}
    words = {"variables": {"k": VARIABLES["k"]}, "maximize": "k", "outputs": outputs}
    assert {"word =5 kg", "steps [3, 4]"} <= set(answer(tmp_path, **words))
    printed = CliRunner().invoke(main, ["best", str(tmp_path / "p.duckdb"), "--format=json"]).stdout
    assert json.loads(printed)["outputs"] == {"word": "=5 kg", "steps": [3, 4]}


def test_a_power_of_a_power_needs_brackets():
    with pytest.raises(TabgaError, match=r"2\^k\^2 can be read in two ways"):
        built("1 + 2^k^2")
    with pytest.raises(TabgaError, match=r"needs brackets, as in 10\^\(-3\)"):
        built("2^-k")
    assert values("2^(k^2) - (2^k)^2", [3, 2]) == [448, 0]


def test_a_root_need_not_exist_for_the_lowest_value_of_a_variable():
    assert values("sqrt(k - 1)", [5, 2]) == [2, 1]


BAR = {
    "bar": pl.DataFrame({"opens": [datetime.time(22)], "shuts": [datetime.time(23, 45)], "day": [datetime.date.min]}),
    "visit": {"sql": "select *, opens + to_minutes(40 * k) as ends from bar"},
    "fixed": {"sql": "select opens + interval 3 hour as late, opens + interval 1 hour as early from bar"},
}
HOURS = {
    "select max(opens + to_minutes(40 * k)) from bar": [22, 24, 25 + 1 / 3],
    "select greatest(max(ends), min(shuts)) from visit": [23.75, 24, 25 + 1 / 3],
    "select t + to_minutes(40 * k) as value from (select opens as t from bar) where hour(t) > 9": [22, 24, 25 + 1 / 3],
    "select if(ends <= shuts, ends, opens) from visit": [22, 22, 22],
    "select opens - to_hours(11 * k) from bar": [22, -11, -33],
    "select to_hours(count(*)) from bar where opens + to_minutes(40 * k) between opens and '23:50'": [1, 0, 0],
    "select to_hours(count(*)) from visit where ends > all (select shuts from bar)": [0, 1, 1],
    "select to_hours(count(*)) from (select ends > shuts as late from visit group by ends > shuts) where late": [
        0,
        1,
        1,
    ],
    "select to_hours(day(day + ends)) from visit": [1, 2, 2],
    "select to_minutes(date_diff('minute', opens, ends)) from visit": [0, 2, 3 + 1 / 3],
    "select lag(ends, 0, shuts) over (order by day) from visit": [22, 24, 25 + 1 / 3],
    "select to_hours(hour(ends)) from visit": [22, 0, 1],
    "select late + to_hours(k * hour(early)) from fixed": [25, 94, 140],
}


def test_a_time_goes_on_past_midnight_wherever_it_is_bounded_or_compared():
    constraints = {f"c{n}": {"sql": sql, "max": "23:45"} for n, sql in enumerate(HOURS)}
    scorer = built(tables=BAR, variables={"k": VARIABLES["k"]}, constraints=constraints)
    readings = scorer.queries.read({"k": np.array([0, 3, 5])}, 3)
    found = {sql: (readings[name].values / 3600).tolist() for sql, name in zip(HOURS, constraints, strict=True)}
    assert found == {sql: pytest.approx(hours) for sql, hours in HOURS.items()}
    assert scorer.problem.tables["fixed"].frame.row(0) == (datetime.timedelta(hours=25), datetime.time(23))


@pytest.mark.parametrize(
    "sql",
    [
        "select count(*) from visit where (ends, 1) in (select shuts, 1 from bar)",
        "select k * count(*) from fixed, bar where late < shuts",
    ],
)
def test_a_time_that_may_pass_midnight_and_cannot_be_matched_is_refused(sql):
    with pytest.raises(TabgaError, match=r"epoch\("):
        built(sql, tables=mentioned(BAR, sql), variables={"k": VARIABLES["k"]})


def test_a_number_added_to_a_date_is_asked_for_its_unit():
    with pytest.raises(TabgaError, match=r"INTERVAL \(n\) DAY"):
        built("day(date '2024-01-01' + k)")


def test_a_range_join_on_a_large_roster_fits_in_memory():
    tables = {
        "staff": pl.DataFrame({"who": range(100), "run": [5] * 100}),
        "days": pl.DataFrame({"day": range(180)}),
        "rota": {"sql": "select who, day from staff, days"},
    }
    sql = """select who, d.day, count(*) as value, run from staff cross join days d join rota r using (who)
        where r.day between d.day and d.day + run and duty <> 'off' group by all"""
    variables = {"duty": {"type": "choice", "values": ["on", "off"], "per": "rota"}}
    queries = built("1", tables=tables, variables=variables, constraints={"c": {"sql": sql, "max": "run"}}).queries
    rows = queries.rows("c", {"duty": np.full((1, 18_000), "on", object)})
    assert (rows.height, rows["value"].max()) == (18_000, 6)
