"""Tells one version of a problem from another, part by part, so that a change can be named."""

import hashlib
import io
import os
from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tabga.problem.measures import Measure
from tabga.problem.problem import Problem
from tabga.problem.tallies import YARDSTICK_PREFIX
from tabga.scoring.calls.files import code_files, data_files
from tabga.scoring.calls.reach import Reach, Value

FREE_KEYS = ("timeout", "retries", "files")
"""Keys that may change between one sitting and the next."""
DATA = (Number, str, bytes, tuple, frozenset, np.ndarray, pl.DataFrame, pl.Series)
"""Values of these types make a version of a problem. A list or a dict is as likely to be a function's own log."""
ORDER_PART, FILE_PART, VALUE_PART, FUNCTION_PART = (
    "the order of the variables and measures",
    "the file ",
    "'s value ",
    "'s function ",
)
PARAMETER_PART, YARDSTICK_PART = "the parameter ", f"the table {YARDSTICK_PREFIX}"


def fingerprint(problem: Problem) -> dict[str, str]:
    parts = {ORDER_PART: repr([*problem.variables, *problem.measures]).encode()}
    parts |= {PARAMETER_PART + name: repr(value).encode() for name, value in problem.parameters.items()}
    for name, variable in problem.variables.items():
        keys = {
            key: np.asarray(value).tolist() if isinstance(value, np.ndarray | pl.Series) else value
            for key, value in vars(variable).items()
        }
        parts[f"the variable {name}"] = repr((type(variable).__name__, given(keys))).encode()
    for name, measure in problem.measures.items():
        parts[subject_of(problem, name)] = repr((problem.signs.get(name), measure_keys(measure))).encode()
    if problem.objective_name and "fitness" in problem.objectives and problem.objectives["fitness"].sql is None:
        parts["the objective's name"] = problem.objective_name.encode()  # It picks the value from a mapping.
    parts |= {FILE_PART + nearer(path, problem.folder): path.read_bytes() for path in code_files(problem)}
    for path, files in data_files(problem).items():
        parts[FILE_PART + nearer(path, problem.folder)] = repr(
            [(nearer(f, path), file_hash(f)) for f in files]
        ).encode()
    if problem.workbook:
        parts["the workbook"] = problem.workbook.book.content + repr(problem.workbook.gauges).encode()
    parts |= {f"the table {name}": query.encode() for name, query in problem.derived.items()}
    parts |= {f"the table {name}": contents(table.frame) for name, table in problem.tables.items()}
    for name, measure in problem.measures.items():
        if callable(measure.python):
            parts |= callable_parts(subject_of(problem, name), Reach(measure.python))
    return {subject: hashlib.sha256(content).hexdigest()[:16] for subject, content in parts.items()}


def callable_parts(subject: str, reach: Reach) -> dict[str, bytes]:
    parts = {subject + FUNCTION_PART + name: source for name, source in reach.sources.items()}
    parts |= {
        subject + VALUE_PART + name: each.digest
        for name, each in reach.values.items()
        if isinstance(each.content, DATA)
    }
    return {part: text.encode(errors="replace") for part, text in parts.items()}


def values(problem: Problem, functions: dict[str, Callable[..., Any]]) -> dict[str, Value]:
    """Each global, closure and attribute that those measures' functions use, as it is now."""
    return {
        subject_of(problem, measure) + VALUE_PART + name: value
        for measure, function in functions.items()
        for name, value in Reach(function).values.items()
    }


def changes(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """The parts of a fingerprint that differ. Values are judged apart, and naming one more file changes nothing."""
    parts = [part for part in before | after if VALUE_PART not in part]
    parts = [part for part in parts if (part in before and part in after) or not is_optional(part)]
    changed = [part for part in parts if before.get(part) != after.get(part)]
    return [part for part in changed if part != ORDER_PART] or changed


def is_optional(part: str) -> bool:
    return part.startswith(FILE_PART) or FUNCTION_PART in part


def subject_of(problem: Problem, name: str) -> str:
    kind = "objective" if name in problem.objectives else "constraint" if name in problem.constraints else "output"
    return "the objective" if name == "fitness" else f"the {kind} {name}"


def measure_keys(measure: Measure) -> dict[str, Any]:
    """A run stays as noisy as it started, so leaving `noisy` out is like denying it."""
    python = getattr(measure.python, "__name__", "callable") if callable(measure.python) else measure.python
    return given(vars(measure) | {"python": python, "noisy": bool(measure.noisy)})


def given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None and key not in FREE_KEYS}


def nearer(path: Path, folder: Path) -> str:
    """A path as seen from a folder, the same on every system; in full if it is on another drive."""
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def contents(frame: pl.DataFrame) -> bytes:
    text = io.BytesIO()
    # JSON has no bytes, at any depth, and no infinities.
    texts = [pl.Series(c.name, map(repr, c.to_list()), pl.String) for c in frame if "Binary" in str(c.dtype)]
    frame.with_columns(*texts, pl.col(pl.Float64).cast(pl.String)).write_ndjson(text)
    return text.getvalue()
