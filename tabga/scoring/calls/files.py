"""The files that a problem's functions and programs depend on."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from tabga.errors import TabgaError
from tabga.problem.problem import Problem
from tabga.scoring.calls.modules import locate

SCRIPTS = {".py", ".sh", ".r", ".jl", ".js", ".m", ".pl", ".rb", ".jar", ".bat", ".cmd", ".ps1", ".exe"}
"""A command's other arguments may be files that it writes."""


def code_files(problem: Problem) -> list[Path]:
    """The Python files and programs that the measures name, and the neighbours that those import."""
    programs = {(problem.folder / m.command[0]).resolve() for m in problem.measures.values() if m.command}
    found = [path for path in named_files(problem) if path in programs or path.suffix.lower() in SCRIPTS]
    roots = {path.parent for path in found}
    for path in found:  # It grows meanwhile.
        found += set(imported(path, roots)) - set(found)
    return sorted(found)


def named_files(problem: Problem) -> set[Path]:
    """The functions' files, and those among the words of the commands."""
    found = set()
    for measure in problem.measures.values():
        if isinstance(measure.python, str):
            found.add(locate(measure.python, problem.folder)[0])
        words = [word.rpartition("=")[2] for word in measure.command or ()]
        words += [f"{word}.exe" for word in words[:1]]
        found |= {(problem.folder / word).resolve() for word in words if is_own_file(problem.folder, word)}
    return set(filter(Path.is_file, found))


def data_files(problem: Problem) -> dict[Path, list[Path]]:
    """Each entry of the measures' `files`, with the files that it stands for: itself, or all in a folder."""
    found = {}
    for name in (name for measure in problem.measures.values() for name in measure.files or ()):
        path = (problem.folder / os.path.expanduser(name)).resolve()
        if not path.exists():
            raise TabgaError(f"files names {path}, which does not exist. Paths start at the problem file's folder.")
        found[path] = sorted(filter(is_data, path.rglob("*"))) if path.is_dir() else [path]
    return found


def is_data(path: Path) -> bool:
    """A folder may also hold the history, and Python's caches."""
    return path.is_file() and ".duckdb" not in path.suffixes and path.suffix != ".pyc"


def is_own_file(folder: Path, word: str) -> bool:
    """A path that is given in full outside the folder, as an interpreter's is, belongs to the machine."""
    path = folder / word
    return os.path.isfile(path) and path.is_relative_to(folder)


def imported(path: Path, roots: set[Path]) -> Iterator[Path]:
    """The files under those folders that a Python file's import statements load."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes()))) if path.suffix == ".py" else []
    except (OSError, SyntaxError, ValueError):
        return  # Loading it says what is wrong.
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
            for root in path.parents[level - 1 : level] if level else roots:
                for alias in node.names:
                    yield from module_files(root, f"{package}.{alias.name}")


def module_files(folder: Path, dotted: str) -> Iterator[Path]:
    for name in filter(None, dotted.split(".")):
        yield from filter(os.path.isfile, (folder / f"{name}.py", folder / name / "__init__.py"))
        folder /= name
