"""An answer's derived tables, and its objective's name and parts."""

import json
import shutil
import subprocess
from datetime import date, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
from kit import sql
from test_formats import OLD_PYTHON
from test_outputs import cli, lines

import tabga
from tabga.history import workings
from tabga.history.breakdown import NOT_STORED
from tabga.history.identity import fingerprint
from tabga.scoring.queries import workings as engine_side
from tabga.scoring.scorer import Scorer

DEMAND = {"product": ["tea", "tea", "jam", "jam"], "month": [1, 2, 1, 2], "units": [1, 2, 0, 3], "today": [3, 0, 1, 2]}
PRODUCTS = {"product": ["tea", "jam"], "setup": [10, 20], "holding": [1.5, 2.0]}
STOCK = "sum(make - units) OVER (PARTITION BY product ORDER BY month)"
DERIVED = {
    "stock": f"SELECT product, month, units, {STOCK} AS held FROM demand",
    "costs": "SELECT product, sum(held * holding) AS kept FROM stock JOIN products USING (product) GROUP BY ALL",
    "runs": "SELECT make > 0 AS is_on FROM demand",
    "odd": """SELECT DATE '2027-01-01' + sum(make)::int AS day, INTERVAL (sum(make) * 5) HOUR AS span,
        TIME '08:00' + INTERVAL (max(make)) MINUTE AS clock, list(make * 0.5 ORDER BY make) AS halves,
        [TIME '09:00'] AS clocks, '101'::bit AS bits, NULL AS nothing, '=1+1' AS "<b>", 7 AS run_id FROM demand""",
    "broken": "SELECT product, 1 // (make - make) AS x FROM demand",
}
COST = """SELECT (SELECT sum(setup * (make > 0)::int) AS setups FROM demand JOIN products USING (product))
    + (SELECT sum(kept) FROM costs) AS total_cost"""
QUICK = {"algorithm": "rmhc", "evaluations": 1}


def lots(derived=("stock", "costs"), **keys):
    tables = {"demand": DEMAND, "products": PRODUCTS} | {name: {"sql": DERIVED[name]} for name in derived}
    variables = {"make": tabga.Int(0, 3, per="demand", start="today")}
    return tabga.Problem(tables=tables, variables=variables, **(keys or {"minimize": COST}))


def held(make):
    return (np.array(make) - DEMAND["units"]).reshape(2, 2).cumsum(axis=1).ravel().tolist()


def stored_held(db, run):
    return [each for (each,) in sql(db, f"set variable run = {run}; select held from best_stock")]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return tabga.run(lots(DERIVED), tmp_path_factory.mktemp("lots") / "lots.duckdb", **QUICK)


def test_the_terminal_shows_the_name_the_parts_and_the_plan_but_only_mentions_a_helper(result):
    text = lines(cli("best", result.db))
    assert text[0] == "Best: total_cost 55 (minimize)"
    assert {"setups 50", "sum(kept) FROM costs 5", "held 2 0", "held 1 0", "costs: 2 rows", "tea 3"} <= set(text)
    assert any(line.startswith("The helper table runs has 4 rows") for line in text) and "is_on" not in text
    assert any(line.startswith("Table broken: ") and "zero" in line for line in text)


def test_json_keeps_its_keys_and_adds_the_name_the_parts_and_the_tables(result):
    best = json.loads(cli("best", result.db, "--format", "json"))
    assert (best["fitness"], best["objectives"], best["objective_name"]) == (55, {"fitness": 55}, "total_cost")
    assert best["parts"] == result.best.parts == {"fitness": {"setups": 50, "sum(kept) FROM costs": 5}}
    assert best["tables"]["costs"] == [{"product": "tea", "kept": 3}, {"product": "jam", "kept": 2}]
    assert best["tables"]["odd"][0]["span"] == "30:00:00" and best["tables"]["broken"] is None


def test_python_gets_frames_in_natural_order_with_their_types(result):
    tables = result.tables
    assert list(tables["demand"]["make"]) == DEMAND["today"] and "broken" not in tables
    assert tables["stock"].rows() == [("tea", 1, 1, 2), ("tea", 2, 2, 0), ("jam", 1, 0, 1), ("jam", 2, 3, 0)]
    times = date(2027, 1, 7), timedelta(hours=30), timedelta(hours=8, minutes=3)
    assert tables["odd"].rows() == [(*times, [0, 0.5, 1, 1.5], "['09:00:00']", "101", None, "=1+1", 7)]


def test_the_workbook_and_the_report_have_them(result, tmp_path):
    tabga.export(result.db, tmp_path / "answer.xlsx")
    book = openpyxl.load_workbook(tmp_path / "answer.xlsx")
    summary = set(book["Summary"].iter_rows(max_col=2, values_only=True))
    assert {("total_cost (minimize)", 55), ("Parts of total_cost", ""), ("setups", 50)} <= summary
    assert [row[-1] for row in book["stock"].values] == ["held", 2, 0, 1, 0]
    assert book.sheetnames.index("costs") < book.sheetnames.index("stock") < book.sheetnames.index("runs")
    page = result.report(tmp_path / "answer.html").read_text("utf-8")
    assert all(words in page for words in ("Parts of total_cost", "costs: 2 rows", "&lt;b&gt;", "Table broken"))


def test_the_views_are_plain_rows_that_hold_none_of_the_users_sql(result, tmp_path):
    assert sql(result.db, "from best_costs") == [("tea", 3), ("jam", 2)] and sql(result.db, "from best_broken") == []
    assert not sql(
        result.db, "from duckdb_columns() where database_name = 'viewed' and not internal and comment isnull"
    )
    assert not sql(result.db, "from duckdb_views() where view_name like 'best%' and sql ilike '%holding%'")
    cli("export", result.db, tmp_path / "odd.csv", "--table", "best_odd", "--run", 1)
    assert "zero" in cli("export", result.db, tmp_path / "broken.csv", "--table", "best_broken", status=1)
    assert pl.read_csv(tmp_path / "odd.csv")["run_id"].to_list() == [7]


@pytest.mark.skipif(not OLD_PYTHON, reason="needs TABGA_OLD_PYTHON, a Python that has DuckDB 1.1")
def test_the_views_read_in_the_oldest_duckdb(result):
    code = "import duckdb, sys; file = duckdb.connect(sys.argv[1], True); print(file.sql(sys.argv[2]).fetchall())"
    query = "select product, kept, clock::varchar from best_costs, best_odd order by 1"
    done = subprocess.run([OLD_PYTHON, "-c", code, result.db, query], capture_output=True, text=True)
    assert done.stdout == f"{sql(result.db, query)}\n", done.stderr


def test_each_run_has_its_own_tables_when_it_is_interrupted_and_a_resume_renews_them(tmp_path):
    def interrupt(progress):
        raise KeyboardInterrupt

    def stored_answers():
        answers = sql(db, "select run_id, make from answers")
        assert [stored_held(db, run) for run, _ in answers] == [held(make) for _, make in answers]
        return answers

    db, options = tmp_path / "a.duckdb", {"algorithm": "sga", "population": 4, "runs": 2, "seed": 1, "evaluations": 24}
    problem = lots(minimize=COST, constraints={"plenty": {"sql": "SELECT sum(make) FROM demand", "min": 99}})
    with pytest.raises(KeyboardInterrupt):
        tabga.run(problem, db, callback=interrupt, **options)
    before = stored_answers()
    best = tabga.run(problem, db, resume=True, **options).best
    assert stored_answers() != before and before[0][1] != before[1][1]
    assert not best.feasible and sum(best.parts["fitness"].values()) == best.fitness


def test_a_trade_off_has_those_of_its_balanced_choice(tmp_path):
    cost = "SELECT sum(make) + sum(length(make::varchar)) FROM demand"
    objectives = {"cost": {"minimize": cost}, "made": {"maximize": lambda make: make.sum()}}
    result = tabga.run(
        lots(["stock"], objectives=objectives), tmp_path / "a.duckdb", seed=1, evaluations=20, population=10
    )
    assert result.tables["stock"]["held"].to_list() == held(result.best.variables["make"]) and len(result.front) > 2
    assert list(result.best.parts) == ["cost"] and sum(result.best.parts["cost"].values()) == result.best.fitness


def test_a_live_search_has_them_and_a_killed_one_never_has_an_earlier_answers(tmp_path, monkeypatch):
    db, killed = tmp_path / "a.duckdb", tmp_path / "killed.duckdb"
    with tabga.Search(
        lots(["stock"], objectives={"waste": {"minimize": {"told": True}}}), db, algorithm="rmhc", seed=1
    ) as search:

        def kill_after(value, seconds):
            monkeypatch.setattr(workings, "FREE_SECONDS", seconds)
            search.tell(candidate := search.ask()[0], {"waste": value})
            search.session.writer.sync()
            shutil.copy(db, killed)
            return held(candidate.variables["make"])

        assert kill_after(9, seconds=1e9) == stored_held(killed, 1)
        expected = kill_after(8, seconds=-1e9)
        assert stored_held(killed, 1) == [] and NOT_STORED in cli("best", killed)
        assert search.result.tables["stock"]["held"].to_list() == expected
        assert search.result.best.objective_name == "waste"


def test_a_table_that_is_too_long_or_never_ends_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(engine_side, "MOST_STORED_ROWS", 3)
    monkeypatch.setattr(engine_side, "MOST_SECONDS", 0.25)
    endless = "SELECT sum(hash(make, range)) FROM demand, range(1_000_000_000_000)"
    monkeypatch.setitem(DERIVED, "endless", endless)
    result = tabga.run(
        lots(["stock", "endless"], minimize="SELECT sum(held) FROM stock"), tmp_path / "a.duckdb", **QUICK
    )
    assert "over 3 rows" in (text := cli("best", result.db)) and "over 0.25 seconds" in text


def waste(make):
    return {"scrap": 1.0, "spill": 2.0}


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"minimize": "SELECT sum(make) FROM demand"}, "fitness"),
        ({"minimize": "SELECT made FROM (SELECT sum(make) AS made FROM demand)"}, "made"),
        ({"minimize": waste}, "waste"),
        ({"minimize": {"python": waste, "key": "scrap"}}, "scrap"),
        ({"minimize": lambda make: 1}, "fitness"),
        ({"objectives": {"effort": {"minimize": "SELECT sum(make) AS made FROM demand"}}}, "effort"),
    ],
)
def test_the_objective_has_the_name_that_it_was_written_with(keys, name):
    scorer = Scorer(lots([], **keys))
    assert scorer.objective_name == name
    scorer.close()


def test_check_shows_the_name_of_a_lone_entry_which_picks_its_result_from_a_mapping():
    problem = lots([], objectives={"spill": {"minimize": waste}})
    assert "spill minimize 2" in lines(tabga.check(problem))
    assert fingerprint(problem) != fingerprint(lots([], objectives={"scrap": {"minimize": waste}}))


def parts_of(objectives):
    """Of the start, all in one problem."""
    scorer = Scorer(lots([], objectives={f"o{index}": {"minimize": each} for index, each in enumerate(objectives)}))
    values, found = {"make": np.array([DEMAND["today"]])}, scorer.queries.workings
    wholes = scorer.queries.read(values, 1)
    pairs = [(found.amounts(key, values) if key in found.parts else {}, wholes[key].values[0]) for key in wholes]
    scorer.close()
    return pairs


def test_a_part_is_named_as_it_was_written():
    day = "(DATE '2027-01-01' + make::int)"
    expected = {
        "SELECT sum((make > 0)::int * 2 - units) FROM demand": {"sum((make > 0)::int * 2)": 6, "minus sum(units)": -6},
        "SELECT 100 + sum(make) -- é\n * 2 FROM demand": {"100": 100, "sum(make) * 2": 12},
        "3 * (SELECT max(make) AS peak FROM demand) + (SELECT coalesce(sum(make + 1), 0) FROM demand WHERE make > 9)": {
            "3 * peak": 9,
            "sum(make)": 0,
            "sum(1)": 0,
        },
        "SELECT a + a FROM (SELECT sum(make) AS a FROM demand)": {"a": 6, "a (2)": 6},
        f"SELECT sum(make) + max({day} - DATE '2027-01-01') FROM demand": None,
        f"SELECT sum(make) + sum({day} - {day}) FROM demand": None,
        "SELECT max(make + units) FROM demand": {},
        f"SELECT {' + '.join(['sum(make)'] * 21)} FROM demand": {},
    }
    for (parts, _), wanted in zip(parts_of(expected), expected.values(), strict=True):
        assert len(parts) == 2 if wanted is None else parts == wanted


def test_the_parts_of_any_sum_add_up():
    random = np.random.default_rng(1)

    def sum_of(leaves, depth):
        if not depth:
            return random.choice(leaves)
        form = random.choice(["{} + {}", "{} - ({})", "-({}) + {}"])
        return form.format(sum_of(leaves, depth - 1), sum_of(leaves, random.integers(depth)))

    def objective():
        inner = sum_of(["make", "units * 0.5", "make / 3", "2"], 1)
        leaves = [f"sum({inner})", f"avg({inner}) FILTER (month = 1)", "max(make)", "(SELECT sum(setup) FROM products)"]
        return f"SELECT sum(make) + {sum_of(leaves, 2)} FROM demand"

    for parts, whole in parts_of([objective() for _ in range(3)]):
        assert len(parts) > 3 and sum(parts.values()) == pytest.approx(whole)


def test_parts_that_do_not_add_up_are_not_shown_and_wishes_follow_the_rest(tmp_path):
    lossy = "SELECT sum(make + nullif(units, 1)) AS output FROM demand"  # The sum skips a whole row.
    assert tabga.run(lots([], maximize=lossy), tmp_path / "a.duckdb", **QUICK).best.parts == {}
    wish = {"few": {"sql": "SELECT sum(make) FROM demand", "max": 4, "penalty": 1.5}}
    best = tabga.run(lots([], maximize=lossy, constraints=wish), tmp_path / "a.duckdb", **QUICK).best
    assert (best.objective_name, best.parts) == ("output with penalties", {"fitness": {"output": 8, "wish few": -3}})
