"""How functions are compiled, by numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])

NUMBA_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
"""Compiled code allocates nothing, and counting references to its arrays would take most of its time."""
UNWRAPPED = {"no_cpython_wrapper": True}
COMPILED_FOLDERS = ("model", "variables")


def jitted(function: F, **options: bool) -> F:
    njit: Any = numba.njit  # Its stubs lack some of the options.
    return cast(F, njit(function, **NUMBA_OPTIONS, **options))


def inner(function: F) -> F:
    """For a function that only compiled code calls."""
    return jitted(function, **UNWRAPPED)


def inline(function: F) -> F:
    """The same, for a small one."""
    return jitted(function, forceinline=True, **UNWRAPPED)


@cache
def source_digest() -> str:
    files = sorted(file for folder in COMPILED_FOLDERS for file in Path(__file__).with_name(folder).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def entry(function: F) -> F:
    """For one that Python calls. It is kept beside the source, or else in the user's cache folder.

    Numba watches only the function's own file, and fails on a cache that names a class which is gone. So each state of
    the source gets a cache under a name of its own.
    """
    function.__qualname__ += f"_{source_digest()}"
    try:
        return jitted(function, cache=True, nogil=True)
    except RuntimeError:  # Neither can be written.
        return jitted(function, nogil=True)
