"""What differs on Windows: its shells, its encodings, and its locks."""

import os
import shutil
import sys

import pytest
from click.testing import CliRunner
from kit import command, ones
from test_file import viewer

import tabga
from tabga.cli import main
from tabga.history import reader
from tabga.shell import command_line

PROBLEM = 'maximize = "x"\nvariables.x = { type = "int", min = 0, max = 41 }\n'


@pytest.mark.parametrize(
    ("platform", "line"),
    [
        ("win32", r'tabga query "My runs\a.duckdb" "SELECT 1" --db C:\b.duckdb --run 2'),
        ("linux", r"tabga query 'My runs\a.duckdb' 'SELECT 1' --db 'C:\b.duckdb' --run 2"),
    ],
)
def test_a_printed_command_is_quoted_for_the_systems_shell(monkeypatch, platform, line):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line("query", r"My runs\a.duckdb", "SELECT 1", "--db", r"C:\b.duckdb", "--run", 2) == line


def test_arguments_and_output_are_exact_whatever_the_code_page(tmp_path):
    tabga.run(ones(), tmp_path / "t.duckdb", evaluations=2)
    keys = {"env": os.environ | {"PYTHONIOENCODING": "cp1252", "WORD": "expanded"}, "encoding": "utf-8"}
    done = command(tmp_path, "query", "t.duckdb", "select '*' || '$WORD %WORD% Łódź' as a", "--format", "csv", **keys)
    assert done.stdout == "a\n*$WORD %WORD% Łódź\n"
    assert "Łódź" in command(tmp_path, "example", "knapsack", "Łódź", **keys).stdout
    assert "Łódź" in command(tmp_path, "example", "Łódź", **keys).stderr


def test_a_run_shows_its_answer_though_the_file_is_held_and_cannot_be_copied(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(source)

    if sys.platform != "win32":
        monkeypatch.setattr(shutil, "copyfile", refuse)
    monkeypatch.setattr(reader, "TRIES", 1)
    monkeypatch.setattr(reader, "READ_WAIT_SECONDS", 0)
    problem = tmp_path / "ones.toml"
    problem.write_text(PROBLEM)
    tabga.run(problem, evaluations=2)
    with viewer(tmp_path, read_only=False):
        new = CliRunner().invoke(main, ["run", str(problem)], catch_exceptions=False)
        best = CliRunner().invoke(main, ["best", str(tmp_path / "ones.duckdb")], catch_exceptions=False)
    assert (new.exit_code, "ones.duckdb is held by" in new.stdout, "41" in new.stdout.split()) == (0, True, True)
    assert (best.exit_code, "Close it there" in best.stderr) == (1, True)
    runs = tabga.run(problem, evaluations=1).query("select stop_reason from runs")
    assert runs["stop_reason"].to_list() == ["evaluations", "optimal", "evaluations"]
