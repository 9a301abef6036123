"""The names that a problem may use for columns. They show which row of a file is its header."""

import inspect
import re
from collections.abc import Collection
from pathlib import Path

from tabga.problem.measures import Measure
from tabga.variables import Variable


def mentioned_names(
    derived: Collection[str], measures: Collection[Measure], variables: Collection[Variable], folder: Path
) -> set[str]:
    """In lower case."""
    names = sql_names("\n".join([*derived, *(measure.sql or "" for measure in measures)]))
    names += sql_names("\n".join(variable.when for variable in variables if isinstance(variable.when, str)))
    for measure in measures:
        names += re.findall(r"""(?<=["'])[^"'\n]+(?=["'])""", python_text(measure, folder))
    for owner in (*measures, *variables):  # Such as max = "capacity" and from = "shifts.code".
        names += [value.rpartition(".")[2] for value in vars(owner).values() if isinstance(value, str)]
    return {name.lower() for name in names}


def sql_names(sql: str) -> list[str]:
    """The words and quoted names, outside strings and comments."""
    return [quoted or word for quoted, word in re.findall(r"""'[^']*'|--.*|"([^"]*)"|(\w+)""", sql)]


def python_text(measure: Measure, folder: Path) -> str:
    """The source of a measure's function, as far as it can be had without running anything."""
    try:
        if isinstance(measure.python, str):
            return (folder / measure.python.rpartition(":")[0]).read_text("utf-8", "replace")
        return inspect.getsource(measure.python) if measure.python else ""
    except (OSError, TypeError):
        return ""
