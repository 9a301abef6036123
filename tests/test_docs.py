"""The commands and the Python that the docs show run as they stand, though on smaller budgets."""

import contextlib
import os
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from tabga.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
COMMAND = re.compile(r"^\$ (?:\.venv/bin/)?((?:tabga|cd) .*)", re.M)
SMALLER = {"--runs": 2, "--evaluations": 300, "--generations": 12, "--workers": 2}


def smaller(words):
    if words[0] == "run":
        words += ["--evaluations", "300"] * ("--evaluations" not in words) + ["--seed", "1"] * ("--seed" not in words)
        for index, word in enumerate(words):
            if word in SMALLER:
                words[index + 1] = str(min(int(words[index + 1]), SMALLER[word]))
    return words


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if COMMAND.search(text)])
def test_a_pages_commands_work_in_order_in_an_empty_folder(tmp_path, page):
    with contextlib.chdir(tmp_path):
        for line in COMMAND.findall(PAGES[page]):
            program, *words = shlex.split(line, comments=True)
            if program == "cd":
                os.chdir(*words)
            else:
                result = CliRunner().invoke(main, smaller(words), catch_exceptions=False)
                assert result.exit_code in (0, 3) and result.output, f"{line}\n{result.output}"


def test_the_python_api_page_runs(tmp_path):
    names = {}
    with contextlib.chdir(tmp_path):
        for block in re.findall(r"```python\n(.*?)```", PAGES["python-api.md"], re.S):
            exec(block, names)
    assert names["result"].best.fitness < 1
    assert names["search"].result.runs["evaluations"].to_list() == [30]


def test_the_tutorial_shows_the_example_as_it_is():
    (shown,) = re.findall(r"```toml\n(.*?)```", PAGES["tutorial.md"], re.S)
    assert shown in (ROOT / "data" / "budget" / "budget.toml").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (folder / target).exists()] == []
