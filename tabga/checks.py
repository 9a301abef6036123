"""Turns the words of a problem file into dataclasses, with one clear error for a wrong key or type."""

import dataclasses
import sys
import types
import typing
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real
from typing import Any, TypeVar

from tabga.errors import TabgaError, unknown

T = TypeVar("T")
KINDS: dict[Any, tuple[str, Any]] = {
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
    fits = any(isinstance(value, KINDS[kind][1] if kind in KINDS else kind) for kind in kinds)
    if not fits or isinstance(value, bool) or (isinstance(value, float) and value != value):
        wanted = " or ".join(KINDS[kind][0] for kind in kinds if kind in KINDS)
        raise TabgaError(f"{key} must be {wanted}, not {value!r}.")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise TabgaError(f"{key} has over 308 digits. Give a smaller number.")
