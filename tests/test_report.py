"""The report: what it shows, what it leaves out, and what it never does."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from kit import batch, ones, rugged, sql

import tabga
from tabga.cli import main
from tabga.history.reader import reading
from tabga.outputs.report.series import MAP_GENERATIONS, MAP_LOCI, POINTS, Series

NASTY = r"</svg><script>x</script> $\frac$ 价格"


def invoke(*words):
    return CliRunner().invoke(main, ["report", *map(str, words)], catch_exceptions=False)


def report(db, *words):
    result = invoke(db, *words)
    assert result.exit_code == 0, result.output
    return db.with_suffix(".html").read_text("utf-8")


def titles(page):
    return re.findall("<h2>(.*?)</h2>", page)[1:-1]


@pytest.fixture
def db(tmp_path):
    return tmp_path / "history.duckdb"


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    db = tmp_path_factory.mktemp("report") / "repeated.duckdb"
    tabga.run(rugged(), db, algorithm="sga", evaluations=200, seed=1)
    tabga.run(rugged(), db, algorithm="eclectic", population=20, evaluations=600, runs=5, seed=1)
    return db


@pytest.fixture(scope="module")
def nasty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nasty")
    (folder / "items.csv").write_text(f"<i>item,cost\n{NASTY},3\nb,4\nc,5\nd,1\n", "utf-8")
    problem = tabga.Problem(
        name=NASTY,
        folder=folder,
        tables={"items": "items.csv"},
        variables={"n": tabga.Int(0, 9, per="items")},
        objectives={
            NASTY: {"minimize": batch(lambda n: n @ [3, 4, 5, 1])},
            "count": {"maximize": batch(lambda n: n.sum(axis=1))},
        },
    )
    db = tabga.run(problem, folder / "nasty.duckdb", evaluations=400, seed=1).db
    report(db)
    return db.with_suffix(".html")


def test_an_adaptive_run_has_every_panel_and_a_band_over_its_own_repeats(repeated):
    page = report(repeated)
    assert titles(page) == [
        "Convergence",
        "Diversity",
        "Adapted rates",
        "What each operator yielded",
        "When each bit converged",
        "Where the answer came from",
    ]
    assert "Median of 5 runs" in page
    assert "All met" in page


def test_an_earlier_run_with_fixed_rates_has_no_band_and_no_rates(repeated):
    page = report(repeated, "--run", 1)
    assert "Run 1 of" in page
    assert "Median of" not in page
    assert "Adapted rates" not in titles(page)


def test_the_band_ends_on_the_answers_of_the_runs(repeated):
    with reading(repeated) as history:
        series = Series(history, history.run())
        end = series.convergence(series.repeats()).row(-1, named=True)
    bests = [best for (best,) in sql(repeated, "select best from runs where run_id > 1 order by run_id")]
    assert (end["low"], end["median"], end["high"]) == (min(bests), np.median(bests), max(bests))
    assert end["best_so_far"] == bests[-1]


def test_the_ancestry_runs_through_first_parents_to_the_answer(repeated):
    with reading(repeated) as history:
        run = history.run()
        line = Series(history, run).ancestry()["individual_id"].to_list()
    parents = dict(sql(repeated, f"select individual_id, parent_1 from individuals where run_id = {run['run_id']}"))
    assert line[-1] == run["best_individual_id"]
    assert [parents[each] for each in line] == [None, *line[:-1]]


def test_the_map_is_the_share_of_ones_in_the_population(repeated):
    with reading(repeated) as history:
        shares = Series(history, history.run(2)).loci().filter(generation=3)["share"]
    genomes = sql(repeated, "select genome::varchar from populations where run_id = 2 and generation = 3")
    assert shares.to_numpy() == pytest.approx(np.mean([list(map(int, genome)) for (genome,) in genomes], axis=0))


def test_a_long_run_of_long_genomes_is_sampled(db):
    tabga.run(ones(5000), db, algorithm="sga", selection="tournament", population=4, generations=900, seed=1)
    with reading(db) as history:
        series = Series(history, history.run())
        assert series.loci().height == MAP_GENERATIONS * MAP_LOCI
        assert max(series.generations.height, series.ancestry().height) <= POINTS + 1
    page = report(db)
    assert len(page) < 500_000
    assert "This is part of the table" in page


def test_a_single_evaluation_has_no_plots_and_points_to_a_better_run(db):
    tabga.run(ones(), db, algorithm="rmhc", target=24, seed=1)
    tabga.run(ones(), db, evaluations=1, seed=1)
    page = report(db)
    assert titles(page) == []
    assert "Run 1 of the same problem has a better answer, at 24." in page


def test_an_infeasible_answer_says_so_and_plots_the_violation(db):
    tabga.run(ones(8, constraints={"many": batch(lambda x: x.sum(axis=1), min=9)}), db, algorithm="sga", generations=9)
    page = report(db)
    assert "Not met" in page
    assert "many has a shortfall of" in page
    assert "Least violation so far" in page


@pytest.mark.filterwarnings("error")
def test_fitnesses_near_the_ends_of_a_double_are_plotted(db):
    problem = tabga.Problem(variables={"x": tabga.Real(-700, 700)}, minimize=batch(lambda x: np.exp(x)))
    tabga.run(problem, db, algorithm="sga", generations=9, seed=1)
    assert "Convergence" in titles(report(db))


def test_a_trade_off_shows_its_front_and_hypervolume(nasty):
    assert titles(nasty.read_text("utf-8"))[:2] == ["The trade-off", "Progress of the front"]


def test_the_page_has_no_markup_of_the_user_and_fetches_nothing(nasty):
    page = nasty.read_text("utf-8")
    assert not re.search("<script|<i>", page)
    assert re.search(r"<text[^>]*>&lt;/svg&gt;&lt;script&gt;x&lt;/script&gt; \$\\frac\$", page)
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:href=|src=|url\()"?(.{5})', page))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_every_plot_and_the_users_text_as_text(nasty, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}", nasty.as_uri()]
    dom = subprocess.run(words, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert dom.count("<svg") == dom.count("</svg>\n\n</section>") == len(titles(dom)) > 3
    assert r"<h1>&lt;/svg&gt;&lt;script&gt;x&lt;/script&gt; $\frac$ 价格</h1>" in dom
    assert "<script" not in dom


@pytest.mark.parametrize("name", ["history.html", "history.duckdb", "nowhere/page.html"])
def test_it_never_writes_over_the_database_and_leaves_nothing_behind(tmp_path, name):
    db = tabga.run(ones(), tmp_path / "history.html", evaluations=1).db
    before = db.read_bytes()
    assert invoke(db, tmp_path / name).exit_code == 1
    assert db.read_bytes() == before
    assert list(tmp_path.iterdir()) == [db]


def test_a_run_in_which_everything_failed_gives_the_reason_and_keeps_the_old_page(db):
    with pytest.raises(tabga.TabgaError):
        tabga.run(tabga.Problem(variables={"x": tabga.Bool()}, maximize=lambda x: 1 / 0), db)
    db.with_suffix(".html").write_text("old")
    result = invoke(db)
    assert (result.exit_code, db.with_suffix(".html").read_text()) == (1, "old")
    assert "division by zero" in result.output


def test_python_writes_the_page_of_a_run_and_gives_its_path(db):
    tabga.run(ones(3), db, evaluations=1, runs=2)
    assert tabga.report(str(db), run=1) == db.with_suffix(".html")
    assert "Run 1 of" in db.with_suffix(".html").read_text("utf-8")
