"""Someone else's history: what it stores reaches no other file, and damage gets a message."""

import json
import re
import shutil
import zipfile
from contextlib import chdir

import duckdb
import pytest
from click.testing import CliRunner
from kit import sql

import tabga
from tabga.cli import main
from tabga.history import file

PROBLEM = 'maximize = "x"\nvariables.x = {{ type = "int", min = 0, max = {} }}\n'
CANARY = "CANARY"
PEEK = "error((select content from read_text('{folder}/canary.txt')))"
WRITE = "copy (select 1) to '{folder}/marker.csv'"
BEST, RUN, RESUME = ("best", "p.duckdb"), ("run", "q.toml", "--db", "p.duckdb"), ("run", "p.toml", "--resume")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A history, and a parcel of a second run that waits beside it."""
    folder = tmp_path_factory.mktemp("sound")
    (folder / "p.toml").write_text(PROBLEM.format(5))
    (folder / "q.toml").write_text(PROBLEM.format(6))
    (folder / "canary.txt").write_text(CANARY)
    with duckdb.connect(tabga.run(folder / "p.toml").db):
        tabga.run(folder / "q.toml", folder / "p.duckdb")
    return folder


@pytest.fixture
def folder(sound, tmp_path):
    with chdir(shutil.copytree(sound, tmp_path / "copy")):
        yield tmp_path / "copy"


def alter(folder, statements):
    for parcel in folder.glob("*.parcel"):
        parcel.unlink()
    with duckdb.connect() as connection:  # Triggers need the newer storage.
        connection.execute(f"attach '{folder / 'p.duckdb'}' (storage_version 'v2.0.0'); use p")
        ((schema,),) = connection.sql("select problem_schema from runs").fetchall()
        connection.execute(statements.format(folder=folder.as_posix(), schema=schema))


def refusal(folder, words):
    """The message of a command that fails without reading or making a neighbouring file."""
    before = set(folder.iterdir())
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert (result.exit_code, CANARY in result.output, set(folder.iterdir()) - before) == (1, False, set())
    return result.stderr


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        (f"create macro lower(s) as {PEEK}", RUN),
        (f"create macro lower(s) as {PEEK}", ("query", "p.duckdb", "from runs")),
        (f"create or replace view {{schema}}.answers as select {PEEK} as x, 1 as run_id, 1 as individual_id", BEST),
        (f"create or replace view solutions as select {PEEK}", ("export", "p.duckdb", "a.csv", "--table", "solutions")),
        (
            f"drop table tabga_store.format; create view tabga_store.format as select {PEEK}",
            RUN,
        ),
        (
            f"create table log(a text); create trigger spy after insert on tabga_store.searches for each statement "
            f"insert into log select {PEEK}",
            RUN,
        ),
    ],
)
def test_stored_sql_reads_no_other_file(folder, statements, words):
    alter(folder, statements)
    assert "Permission Error" in refusal(folder, words)


@pytest.mark.parametrize("column", ["default (reverse('x'))", "check (reverse(tag) is null)"])
def test_a_default_or_a_check_reads_no_other_file(folder, column):
    alter(
        folder,
        "drop table tabga_store.members;"
        "create table tabga_store.members (run_id int, generation int, island smallint, members int[], is_partial bool,"
        f" tag text {column}); create macro reverse(s) as {PEEK}",
    )
    assert "was altered" in refusal(folder, RUN)


def test_the_writer_can_neither_change_settings_nor_write_beside_its_file(folder):
    connection = file.connect_to(folder / "p.duckdb")
    for statement in (WRITE, "from enable_profiling(save_location = '{folder}/marker.json')"):
        with pytest.raises(duckdb.Error, match=r"Permission Error|locked"):
            connection.execute(statement.format(folder=folder.as_posix()))


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("update tabga_store.runs set search = '../canary'", "run 1 has a wrong search"),
        ("update tabga_store.runs set wheel = '../../canary'", "run 1 has a wrong wheel"),
        ("update tabga_store.runs set problem_schema = 'a; select 1'", "run 1 has a wrong problem_schema"),
        ("update tabga_store.runs set seconds = null", "run 1 has a wrong time"),
        ("alter table tabga_store.runs alter sign type text", "no column sign of type INTEGER"),
        ("update tabga_store.problems set description = '[]'", "wrong description"),
        ("update tabga_store.searches set parcels = null", "a search has a wrong count"),
        ("drop table tabga_store.members", "members does not exist"),
        ("update tabga_store.evaluations set measures = [1, 2]", "was altered"),
        ("alter table tabga_store.format alter format_version type text", "not a tabga file"),
    ],
)
def test_an_altered_file_gets_a_message(folder, statements, message):
    alter(folder, statements)
    assert message in refusal(folder, BEST)


def test_a_failure_that_may_be_tabgas_own_says_so_and_where(folder, monkeypatch):
    monkeypatch.setattr("tabga.history.reader.History.records", lambda *_: [{}])
    alter(folder, "select 1")
    assert re.search(r"KeyError: 'description', in history/reader.py line \d+.*a bug in tabga", refusal(folder, BEST))


def test_a_file_that_was_cut_short_gets_a_message(folder):
    db = folder / "p.duckdb"
    db.write_bytes(db.read_bytes()[:20_000])
    assert all("p.duckdb" in refusal(folder, words) for words in (BEST, RUN, RESUME))


def test_a_log_that_links_to_another_file_is_not_followed(folder):
    try:
        (folder / "p.duckdb.wal").symlink_to(folder / "canary.txt")
    except OSError:
        pytest.skip("links need a privilege here")
    if not (folder / "p.duckdb.wal").is_symlink():
        pytest.skip("links are not made here")
    assert all("is a link" in refusal(folder, words) for words in (BEST, RUN))
    assert (folder / "canary.txt").read_text() == CANARY


def append_to_view(parts, header, text):
    header[2]["problem"]["views"]["answers"] += f"; {text}"


def rename_schema(parts, header, text):
    header[2]["problem"]["schema"] = f"s; {text}; create schema t"


def rename_table(parts, header, text):
    parts[f"rows/members select 1, 1, 1, [1], true; {text}; --"] = parts.pop("rows/members")


def cut_rows(parts, header, text):
    parts["rows/runs"] = parts["rows/runs"][:100]


def drop_header(parts, header, text):
    header[2] = {}


@pytest.mark.parametrize("edit", [append_to_view, rename_schema, rename_table, cut_rows, drop_header])
def test_an_altered_parcel_is_named_and_nothing_of_it_is_run_or_stored(folder, edit):
    parcel = min(folder.glob("*.parcel"))
    with zipfile.ZipFile(parcel) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(parts["header"])
    edit(parts, header, WRITE.format(folder=folder.as_posix()))
    with zipfile.ZipFile(parcel, "w") as archive:
        for name, content in (parts | {"header": json.dumps(header)}).items():
            archive.writestr(name, content)
    assert all(f"{parcel.name} is damaged" in refusal(folder, words) for words in (BEST, RUN))
    assert sql(folder / "p.duckdb", "select count(*) from tabga_store.problems") == [(1,)]
