"""Finds the files that a problem's functions and programs need."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tabga.problem.problem import Problem
from tabga.scoring.calls.modules import locate

MAX_SCRIPT = 2_000_000
SCRIPTS = {".py", ".sh", ".r", ".jl", ".js", ".m", ".pl", ".rb", ".jar", ".bat", ".ps1"}
"""A command's other arguments may be files that it writes."""


def code_files(problem: Problem) -> list[Path]:
    """The Python files and programs that the measures name, and the neighbours that those import."""
    programs = {(problem.folder / m.command[0]).resolve() for m in problem.measures.values() if m.command}
    named = named_files(problem)
    scripts = {path for path in named if path in programs or path.suffix.lower() in SCRIPTS}
    return sorted(scripts | {path for path in needed_files(problem) if path.suffix == ".py"})


def named_files(problem: Problem) -> set[Path]:
    found = set()
    for measure in problem.measures.values():
        if isinstance(measure.python, str):
            found.add(locate(measure.python, problem.folder)[0])
        words = [word.rpartition("=")[2] for word in measure.command or ()]
        found |= {(problem.folder / word).resolve() for word in words if is_own_file(problem.folder, word)}
    return found


def is_own_file(folder: Path, word: str) -> bool:
    """A path that is given in full outside the folder, as an interpreter's is, belongs to the machine."""
    path = folder / word
    return os.path.isfile(path) and path.is_relative_to(folder)


def needed_files(problem: Problem) -> set[Path]:
    """The named files, and the files beside them that their text mentions, and so on: imports and data alike."""
    found: set[Path] = set()
    words: set[str] = set()
    fresh = named_files(problem)
    folders = {path.parent for path in fresh} | {problem.folder}
    while fresh:
        found |= fresh
        for path in fresh:
            words |= words_of(path)
        fresh = {path for folder in folders for path in mentioned(folder, words)} - found
    return found


def words_of(path: Path) -> set[str]:
    if not os.access(path, os.R_OK) or path.stat().st_size > MAX_SCRIPT:
        return set()
    text = path.read_bytes().decode(errors="replace")
    if path.suffix.lower() not in SCRIPTS and not text.startswith("#!"):
        return set()
    if path.suffix != ".py":
        return set(re.findall(r"[\w.-]+", text))
    imports = " ".join(re.findall(r"\b(?:from +[\w.]+ +)?import(?:_module)?\b *(?:\([^)]*\)|.*)", text))
    modules = re.findall(r"\w+", imports)
    quoted = re.findall(r"[\w.-]+(?=[\"'/])|(?<=[\"'/])[\w. -]+(?=[\"'/])", text)
    return {"__init__.py", *modules, *(f"{module}.py" for module in modules), *quoted}


def mentioned(folder: Path, words: set[str]) -> Iterator[Path]:
    for path in folder.iterdir() if os.access(folder, os.R_OK) else ():
        if path.name in words:
            if path.is_file():
                yield path
            elif path.is_dir() and not path.is_symlink():
                yield from mentioned(path, words)
