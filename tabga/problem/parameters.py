"""`[parameters]`: named constants, the other values that `--set` gives them, and the bounds that name them."""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from tabga.checks import about, check_type, plain
from tabga.errors import TabgaError, unknown
from tabga.inputs.grid import as_in_cells
from tabga.variables.flags import SPELLINGS

Parameter: TypeAlias = bool | int | float | str | datetime | date | time
Parameters: TypeAlias = Mapping[str, Parameter]

NUMBER_KEYS = {"min", "max", "equals", "penalty", "tolerance", "step", "count", "total", "size"}
NUMBER_KEYS |= {"vehicles", "speed", "demand", "capacity", "opens", "closes", "service", "duration"}
"""The keys of constraints and variables that may name a parameter."""
MAX_SCENARIOS = 200
MAX_WHOLE = 2**53
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


def whole_if_it_is(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() and abs(number) <= MAX_WHOLE else number


READINGS: dict[type, tuple[str, Callable[[str], Parameter]]] = {
    bool: ("true or false", lambda text: SPELLINGS[text.lower()]),
    int: ("a number, as in 1200 or 0.5", whole_if_it_is),
    float: ("a number, as in 1200 or 0.5", float),
    str: ("text", as_in_cells),
    datetime: ("a date and a time, as in 2030-01-31T17:30", datetime.fromisoformat),
    date: ("a date, as in 2030-01-31", date.fromisoformat),
    time: ("a time, as in 17:30", lambda text: time.fromisoformat(re.sub(r"^\d:", r"0\g<0>", text))),
}
"""For each type of parameter: what it takes, and how that is read from text."""


def parameter(given: Any) -> Parameter:
    value: Parameter = given.item() if isinstance(given, np.generic) else plain(given)
    if type(value) not in READINGS:
        fix = "To try several values, give --set a list." if isinstance(value, list) else "Put more in a table."
        raise TabgaError(f"it must be one number, text, true or false, a date or a time, not {value!r}. {fix}")
    if isinstance(value, int | float) and not (abs(value) <= MAX_WHOLE if type(value) is int else math.isfinite(value)):
        raise TabgaError(f"it must be a finite number, and a whole one at most 2^53, not {value}. Write it as in 1e20.")
    if isinstance(value, str) and re.search(r"(?i)[\0\ud800-\udfff]|_tabga_", value):
        raise TabgaError("its text cannot hold a NUL character, a byte that is not UTF-8, or _tabga_. Take it out.")
    if isinstance(value, datetime | time) and value.tzinfo:
        raise TabgaError("its time cannot have a time zone. Leave that out.")
    return value


def like(written: Parameter, given: Any) -> Parameter:
    """A value for a parameter, of the kind that the problem has for it."""
    wanted, read = READINGS[type(written)]
    try:
        return parameter(read(str(parameter(given))))
    except (KeyError, ValueError):
        raise TabgaError(f"it takes {wanted}, not {given!r}.") from None


def value_lists(parameters: Parameters, given: Mapping[str, Any]) -> dict[str, list[Parameter]]:
    """The distinct values that are given for each parameter: one, or any sequence of them."""
    check_type("set", given, dict)
    names, lists = {name.lower(): name for name in parameters}, {}
    for spelling, values in given.items():
        if not parameters:
            raise TabgaError(f"The problem has no [parameters], so {spelling} cannot be set. Add it there.")
        if (name := names.get(as_in_cells(str(spelling)).lower())) is None:
            raise unknown("parameter", spelling, parameters)
        with about(f"Parameter {name}"):
            values = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
            if not 1 <= len(values) <= MAX_SCENARIOS:
                raise TabgaError(f"give it 1 to {MAX_SCENARIOS} values, not {len(values):,}.")
            lists[name] = list(dict.fromkeys(like(parameters[name], value) for value in values))
            refuse_split_number(parameters[name], values)
    return lists


def one_value_each(parameters: Parameters, given: Mapping[str, Any]) -> dict[str, Parameter]:
    lists = value_lists(parameters, given)
    for name in (name for name, values in lists.items() if len(values) > 1):
        raise TabgaError(f"{name} takes one value here. For a run with each, use `tabga run` or tabga.sweep().")
    return {name: value for name, (value,) in lists.items()}


def refuse_split_number(written: Parameter, pieces: list[Any]) -> None:
    """1,250 is two values for a count of shifts, but for a budget of 995 it was meant as one."""
    if type(written) not in (int, float) or not all(isinstance(piece, str) for piece in pieces):
        return

    def remoteness(number: str) -> float:
        return abs(math.log((1 + abs(float(number))) / (1 + abs(float(str(written))))))

    text, joined = ",".join(pieces), "".join(pieces)
    is_nearer = THOUSANDS.fullmatch(text) and remoteness(joined) < min(map(remoteness, pieces))
    if is_nearer or re.search(r",0\d", text):
        raise TabgaError(
            f"{text} would be {len(pieces)} values, since a comma parts them. Write each number without one, as in "
            "1250 or 0.05. If the list is meant, write its first value with a point, as in 1.0,250."
        )


def scenarios(lists: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values. The last list varies fastest."""
    if (count := math.prod(map(len, lists.values()))) > MAX_SCENARIOS:
        raise TabgaError(f"These lists make {count:,} combinations, and a sweep has {MAX_SCENARIOS} at most.")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def scenario_label(scenario: Mapping[str, Any]) -> str:
    """Such as `budget = 900, region = "North"`."""
    texts = {name: json.dumps(value, ensure_ascii=False, default=str) for name, value in scenario.items()}
    return ", ".join(f"{name} = {text.removesuffix('.0')}" for name, text in texts.items())


def as_json_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """As the file keeps them, with dates and times as text."""
    return dict(json.loads(json.dumps(values, default=str)))


def with_values(words: Any, parameters: Parameters) -> Any:
    """A constraint or a variable, with its value in place of each parameter that it names."""
    by_name = {name.lower(): value for name, value in parameters.items()}

    def resolved(key: str, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {part: resolved(key, each) for part, each in given.items()}
        if isinstance(given, list):
            return [resolved(key, each) for each in given]
        if not isinstance(given, str) or given.lower() not in by_name:
            return given
        if isinstance(value := by_name[given.lower()], str | bool):
            raise TabgaError(f"{key} must be a number or a time, but the parameter {given} is {value!r}.")
        return value

    def changes(keys: Mapping[str, Any]) -> dict[str, Any]:
        return {key: resolved(key, given) for key, given in keys.items() if key in NUMBER_KEYS}

    if parameters and isinstance(words, Mapping):
        return {**words, **changes(words)}
    if parameters and dataclasses.is_dataclass(words) and not isinstance(words, type):
        return dataclasses.replace(words, **changes(vars(words)))
    return words
