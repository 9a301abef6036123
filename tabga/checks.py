"""Checks what users give, with one clear error for a wrong key, type or range."""

import dataclasses
import math
import sys
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real
from typing import Any, TypeVar

from tabga.errors import TabgaError, unknown

T = TypeVar("T")
TYPE_NAMES: dict[Any, tuple[str, Any]] = {
    bool: ("true or false", bool),
    int: ("a whole number", Integral),
    float: ("a number", Real),
    str: ("text", str),
    list: ("a list", list | tuple | range),
    dict: ("a table of keys", Mapping),
}
hints: Any = cache(typing.get_type_hints)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say what an error raised inside is about."""
    try:
        yield
    except TabgaError as error:
        raise TabgaError(f"{subject}: {error}") from None


def build(kind: type[T], words: Mapping[str, Any]) -> T:
    """A dataclass from a mapping. A field that Python reserves, such as `from`, is declared as `from_`."""
    names = {field.name.rstrip("_"): field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for key in words:
        if key not in names:
            raise unknown("key", key, names)
    return kind(**{names[key]: plain(value) for key, value in words.items()})


def plain(value: Any) -> Any:
    """A number of numpy's as Python's own, which the file can store."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    return int(value) if isinstance(value, Integral) else float(value)


def check_types(instance: Any) -> None:
    for name, hint in hints(type(instance)).items():
        check_type(name.rstrip("_"), getattr(instance, name), hint)


def check_type(key: str, value: object, hint: Any) -> None:
    union = typing.get_origin(hint) in (types.UnionType, typing.Union)
    kinds = [typing.get_origin(kind) or kind for kind in (typing.get_args(hint) if union else [hint])]
    if Any in kinds or (isinstance(value, bool) and bool in kinds):
        return
    fits = any(isinstance(value, TYPE_NAMES[kind][1] if kind in TYPE_NAMES else kind) for kind in kinds)
    if not fits or isinstance(value, bool) or (isinstance(value, float) and value != value):
        wanted = " or ".join(TYPE_NAMES[kind][0] for kind in kinds if kind in TYPE_NAMES)
        raise TabgaError(f"{key} must be {wanted}, not {value!r}.")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise TabgaError(f"{key} has over 308 digits. Give a smaller number.")


def check_range(low: float, high: float, /, **named: float | Sequence[float] | None) -> None:
    """Refuse any named number, or any in a named list, outside low..high. None is a number that was not given."""
    for name, values in named.items():
        for value in values if isinstance(values, Sequence) else [values]:
            if value is not None and not low <= value <= high:
                allowed = f"{low:,} or more" if high == math.inf else f"from {low:,} to {high:,}"
                raise TabgaError(f"{name} must be {allowed}, not {value}.")
