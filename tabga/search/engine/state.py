"""Search state is plain data in attributes, never in stack frames, so that a run can stop and go on anywhere."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from tabga.table import Array, Table

VERSION = 2
"""Raise it when saved state changes its meaning, or a Table its columns. Other changes show in the `shapes`."""


class UnreadableState(Exception):
    """Saved state is damaged, or another version's."""


class Stateful:
    """Saves the attributes that `state` names: arrays, Tables, numbers, generators, Statefuls and lists of them.

    A list must have its full length, and a Stateful must exist, from `__init__` on.
    """

    state: ClassVar[tuple[str, ...]] = ()

    def save(self) -> dict[str, Array]:
        return dict(flatten(self, ""))

    def restore(self, arrays: Mapping[str, Array]) -> None:
        rebuild(self, "", arrays)


def shapes(arrays: Mapping[str, Array]) -> str:
    """A digest of the arrays' names, types and shapes."""
    listed = sorted((path, array.dtype.char in "SU" or array.dtype.name, array.shape) for path, array in arrays.items())
    return hashlib.sha256(repr(listed).encode()).hexdigest()[:16]


def as_generators(value: Any) -> list[np.random.Generator]:
    """A generator, or a list of them, is saved as one array, since each array costs a part of an archive."""
    items = value if isinstance(value, list) else [value]
    return items if all(isinstance(item, np.random.Generator) for item in items) else []


def flatten(value: Any, path: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, Stateful):
        for name in value.state:
            yield from flatten(getattr(value, name), f"{path}/{name}")
    elif generators := as_generators(value):
        yield path, np.array([json.dumps(generator.bit_generator.state).encode() for generator in generators])
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from flatten(item, f"{path}/{index}")
    elif isinstance(value, Table):
        yield path, np.array(list(value), str)
        yield from ((f"{path}/{name}", column.copy()) for name, column in value.items())
    else:
        yield path, np.array(value)


def rebuild(value: Any, path: str, arrays: Mapping[str, Array]) -> Any:
    if isinstance(value, Stateful):
        for name in value.state:
            setattr(value, name, rebuild(getattr(value, name), f"{path}/{name}", arrays))
        return value
    if generators := as_generators(value):
        for generator, state in zip(generators, arrays[path].tolist(), strict=True):
            generator.bit_generator.state = json.loads(state)
        return value
    if isinstance(value, list):
        return [rebuild(item, f"{path}/{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, Table):
        return Table({name: arrays[f"{path}/{name}"] for name in arrays[path].tolist()})
    return arrays[path] if arrays[path].ndim else arrays[path].item()
