"""A file of format 1 opens, resumes and takes new runs, with every row intact."""

import json
import os
import shutil
import stat
import subprocess
import zipfile

import duckdb
import pytest
from click.testing import CliRunner
from format1.make import ARCHIVE, packing, tour
from kit import sql

import tabga
from tabga.cli import main
from tabga.history import file, layout
from tabga.history.glossary import TABLE_COMMENTS
from tabga.history.integrity import FIRST_FORMATS

OLD_PYTHON = os.environ.get("TABGA_OLD_PYTHON")
RUNS = [(1, "tour", 24, 43), (2, "trade_off", 80, pytest.approx(1.4021497)), (3, "packing", 156, 50)]
RUNS += [(4, "packing", 60, 58), (5, "tour", 6, 26)]
LISTING = "select run_id, problem, evaluations, best from runs"
VIEWS = ["individuals", "populations", "generations", "operators", "migrations", "limits"]


def extract(folder, parcels=False):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(folder, None if parcels else ["old.duckdb"])
    return folder / "old.duckdb"


def cli(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows(db, query):
    return [tuple(row.values()) for row in json.loads(cli("query", db, query, "--format", "json"))]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return extract(tmp_path_factory.mktemp("original"))


def lost(original, db):
    """The tables and views of which the file lacks a row that the original has."""
    missing = []
    with duckdb.connect(original, read_only=True) as before, duckdb.connect(db, read_only=True) as after:
        schemas = before.sql("select problem_schema from tabga_store.problems").fetchall()
        names = [f"tabga_store.{table}" for table in TABLE_COMMENTS if table not in ("format", *FIRST_FORMATS)] + VIEWS
        for name in names + [f"{schema}.solutions" for (schema,) in schemas]:
            query = "select " + ", ".join(f'"{column}"::varchar' for column in before.sql(f"from {name}").columns)
            if set(before.sql(f"{query} from {name}").fetchall()) - set(after.sql(f"{query} from {name}").fetchall()):
                missing.append(name)
    return missing


@pytest.mark.parametrize("parcels", [False, True])
def test_reading_leaves_an_old_file_and_its_parcels_as_they_are(tmp_path, parcels):
    db = extract(tmp_path / "old", parcels)
    before = contents(db.parent)
    if not parcels:
        db.chmod(stat.S_IREAD)
    assert rows(db, LISTING) == RUNS[: 4 + parcels]
    assert rows(db, "select distinct bound, trials, numpy_version from runs") == [(None, None, None)]
    assert json.loads(cli("best", db, "--run", 4, "--format", "json"))["fitness"] == 58
    cli("export", db, tmp_path / "answer.xlsx", "--run", 2)
    assert contents(db.parent) == before


def test_an_old_file_takes_its_parcels_and_a_new_run(tmp_path, original):
    db = extract(tmp_path, parcels=True)
    assert sql(db, "from tabga_store.format") == [(1,)]
    evaluations = tabga.run(tour(), db, seed=1).runs["evaluations"][0]
    assert sql(db, LISTING) == [*RUNS, (6, "tour", evaluations, 43)]
    assert (lost(original, db), list(contents(tmp_path))) == ([], ["old.duckdb"])
    assert sql(db, "from tabga_store.format") == [(layout.FORMAT_VERSION,)]
    columns = "select schema_name, table_name, column_name, data_type, comment from duckdb_columns() where not internal"
    file.create(tmp_path / "new.duckdb")
    assert set(sql(tmp_path / "new.duckdb", columns)) < set(sql(db, columns))


def test_a_problem_that_an_old_file_coded_otherwise_gets_a_version_of_its_own(tmp_path):
    db = tabga.run(tour(), tmp_path / "t.duckdb", seed=1).db
    with duckdb.connect(db) as connection:
        connection.execute(
            """update tabga_store.problems set description = json_merge_patch(description, '{"coding": "x"}')"""
        )
    results = [tabga.run(tour(), db, seed=seed) for seed in (2, 3)]
    assert sql(db, "select list(run_id order by run_id) from runs group by problem_schema order by 1") == [
        ([1],),
        ([2, 3],),
    ]
    assert results[1].query("select turn from best_stops")["turn"].to_list() == [2, 4, 3, 1]


def test_an_old_run_resumes(tmp_path, original):
    db = extract(tmp_path)
    result = tabga.run(packing(), db, resume=True, evaluations=90)
    ids = "select count(distinct individual_id), max(individual_id) from individuals where run_id = 4"
    evaluations = result.runs["evaluations"][0]
    assert (result.run_id, sql(db, ids)) == (4, [(evaluations, evaluations)])
    assert 60 < evaluations <= 90
    assert (result.best.fitness > 58, result.best.proved) == (True, True)
    assert not {"tabga_store.evaluations", "individuals", "migrations"} & set(lost(original, db))


def test_a_new_run_that_waited_beside_an_old_file_is_moved_in_by_a_reader(tmp_path):
    db = extract(tmp_path)
    with duckdb.connect(db):
        tabga.run(tour(), db, seed=1)
    cli("runs", db)
    assert (sql(db, "select max(run_id) from runs"), list(contents(tmp_path))) == ([(5,)], ["old.duckdb"])


def test_an_upgrade_that_is_cut_short_loses_nothing(tmp_path, original):
    """A kill leaves the file as it was, with some part of the log."""
    db = extract(tmp_path)
    with duckdb.connect(db) as connection:
        connection.execute("pragma disable_checkpoint_on_shutdown")
        layout.upgrade(connection)
    log = file.beside(db, "wal").read_bytes()
    for length, version in ((len(log) // 2, 1), (len(log) - 1, 1), (len(log), layout.FORMAT_VERSION)):
        killed = shutil.copy(db, tmp_path / f"killed{length}.duckdb")
        file.beside(killed, "wal").write_bytes(log[:length])
        assert (sql(killed, "from tabga_store.format"), rows(killed, LISTING)) == ([(version,)], RUNS[:4])
        with file.attached(killed, True, 0):
            pass
        assert lost(original, killed) == []


def test_a_file_of_a_later_format_is_refused(tmp_path):
    db = extract(tmp_path)
    with duckdb.connect(db) as connection:
        connection.execute("update tabga_store.format set format_version = 99")
    with pytest.raises(tabga.TabgaError, match=r"has format 99.*Upgrade tabga"):
        tabga.run(tour(), db)


@pytest.mark.skipif(not OLD_PYTHON, reason="needs TABGA_OLD_PYTHON, a Python that has DuckDB 1.1")
def test_an_upgraded_file_reads_in_the_oldest_duckdb(tmp_path):
    db = tabga.run(packing(), extract(tmp_path), seed=1, evaluations=20).db
    names = [*VIEWS, "runs", "solutions", "best_items", "tabga_store.evaluations", "elite(3, 5, 4)", "ancestors(3, 99)"]
    code = (
        "import duckdb, sys; file = duckdb.connect(sys.argv[1], True); "
        "print([len(file.sql('from ' + name).fetchall()) for name in sys.argv[2:]])"
    )
    done = subprocess.run([OLD_PYTHON, "-c", code, db, *names], capture_output=True, text=True)
    assert done.stdout == f"{[len(sql(db, f'from {name}')) for name in names]}\n", done.stderr
