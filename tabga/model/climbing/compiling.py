"""How the climber's functions are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])

OPTIONS = {"error_model": "numpy", "_nrt": False}
"""Nothing is allocated in the climber, and counting references to its arrays would take most of its time."""


def inner(function: F) -> F:
    """For a function that only compiled code calls."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=False, **OPTIONS))


def inline(function: F) -> F:
    """The same, for a small one."""
    return cast(F, numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **OPTIONS))


def entry(function: F) -> F:
    """For one that Python calls. It is kept beside the source, or else in the user's cache folder."""
    try:
        return cast(F, numba.njit(function, cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS))
    except RuntimeError:  # Neither can be written.
        return cast(F, numba.njit(function, nogil=True, no_cfunc_wrapper=True, **OPTIONS))
