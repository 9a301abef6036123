"""What makes a start quick changes nothing else: databases that are shared or opened ahead, and imports."""

import gc
import subprocess
import sys

import duckdb
import pytest
from kit import ones
from models import knapsack

from tabga import database
from tabga.api import warming
from tabga.database import connect, connect_shared
from tabga.model import solving


def setting(connection, name):
    return connection.execute(f"select current_setting('{name}')").fetchone()[0]


def test_a_shared_connection_sees_no_other_one_no_file_and_no_variable(tmp_path):
    one, other = connect_shared(), connect_shared()
    one.execute("create temp table own as select 1; set session enable_optimizer = false")
    assert setting(other, "enable_optimizer")
    numbers = one.sql("select 1")  # noqa: F841 - DuckDB would find it by its name
    for statement in ("from own", "from numbers", f"copy (select 1) to '{tmp_path}/out.csv'", "set threads = 2"):
        with pytest.raises((duckdb.CatalogException, duckdb.PermissionException, duckdb.InvalidInputException)):
            other.execute(statement)


def test_a_shared_connection_outlives_a_database_that_another_thread_replaced():
    connection = connect_shared()
    database.shared_database.cache_clear()
    gc.collect(1)
    assert setting(connection, "threads") == 1


def test_a_database_that_was_opened_ahead_is_used_once_with_the_settings_asked_for(monkeypatch):
    monkeypatch.setattr(database, "SPARE", {False: [], True: []})
    warming.open_databases()
    monkeypatch.setattr(database, "new_database", None)
    scoring, reading = connect(threads=1, max_execution_time=7000, disable_database_invalidation=True), connect()
    assert [setting(each, database.RECOVERY) for each in (scoring, reading)] == [True, False]
    assert [setting(each.cursor(), "max_execution_time") for each in (scoring, reading)] == [7000, 0]
    assert setting(reading, "threads") == setting(duckdb.connect(), "threads")


def test_the_solver_starts_ahead_only_for_auto_on_sql(monkeypatch):
    started = []
    monkeypatch.setattr(solving, "warm_up", lambda: started.append(True))
    warming.warm_up_solver(ones(), {})
    warming.warm_up_solver(knapsack(5), {"algorithm": "sga"})
    assert not started
    warming.warm_up_solver(knapsack(5), {})
    assert started


def test_garbage_is_collected_again_once_a_command_has_imported_its_work():
    script = """
import gc
from tabga.cli.importing import importing
with importing():
    import wave
    print(gc.isenabled())
print(gc.isenabled(), gc.get_freeze_count() > 1000)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.split() == [
        b"False",
        b"True",
        b"True",
    ]
