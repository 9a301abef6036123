"""Tells one version of a problem from another, part by part, so that a change can be named."""

import hashlib
import inspect
import io
import os
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tabga.checks import plain
from tabga.problem.problem import Problem
from tabga.scoring.calls import code_files

PATIENCE = ("timeout", "retries")
"""Keys that may change between one sitting and the next."""


def fingerprint(problem: Problem) -> dict[str, str]:
    parts = {"the order of the variables and measures": repr([*problem.variables, *problem.measures]).encode()}
    for name, variable in problem.variables.items():
        keys = {
            key: np.asarray(value).tolist() if isinstance(value, np.ndarray | pl.Series) else value
            for key, value in vars(variable).items()
        }
        parts[f"the variable {name}"] = repr((type(variable).__name__, given(keys))).encode()
    for name, measure in problem.measures.items():
        kind = "objective" if name in problem.objectives else "constraint" if name in problem.constraints else "output"
        keys = {key: source(value) if callable(value) else value for key, value in vars(measure).items()}
        subject = "the objective" if name == "fitness" else f"the {kind} {name}"
        parts[subject] = repr((problem.signs.get(name), given(keys))).encode()
    files = [path for path in code_files(problem) if path.is_file()]
    parts |= {f"the file {os.path.relpath(path, problem.folder)}": path.read_bytes() for path in files}
    parts |= {f"the table {name}": query.encode() for name, query in problem.derived.items()}
    parts |= {f"the table {name}": contents(table.frame) for name, table in problem.tables.items()}
    return {subject: hashlib.sha256(content).hexdigest()[:16] for subject, content in parts.items()}


def given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None and key not in PATIENCE}


def source(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return source(function.func) + arguments(function.args, function.keywords)
    code = getattr(inspect.unwrap(function), "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None:
        return getattr(function, "__name__", type(function).__name__)
    defaults = getattr(function, "__defaults__", None) or (), getattr(function, "__kwdefaults__", None) or {}
    return instructions(code) + arguments(*defaults)


def arguments(values: tuple[Any, ...], keywords: dict[str, Any]) -> str:
    """The numbers and text that a function is bound to. Other objects have no spelling that lasts."""
    bound = [*enumerate(values), *sorted(keywords.items())]
    return "".join(f" {key}={plain(value)!r}" for key, value in bound if isinstance(value, Real | str))


def instructions(code: Any) -> str:
    """What a function does, apart from where it stands: so a notebook's or a lambda's is known too."""
    constants = [
        instructions(value)
        if inspect.iscode(value)
        else sorted(map(repr, value))
        if type(value) is frozenset
        else value
        for value in code.co_consts
    ]
    return repr((code.co_code, code.co_names, code.co_varnames, constants))


def contents(frame: pl.DataFrame) -> bytes:
    text = io.BytesIO()
    # JSON has no bytes, at any depth, and no infinities.
    spelled = [pl.Series(c.name, map(repr, c.to_list()), pl.String) for c in frame if "Binary" in str(c.dtype)]
    frame.with_columns(*spelled, pl.col(pl.Float64).cast(pl.String)).write_ndjson(text)
    return text.getvalue()
