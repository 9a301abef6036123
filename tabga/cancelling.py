"""How a job on a thread ends once nobody wants it."""

from collections.abc import Callable
from contextvars import ContextVar

import numpy as np


class Cancelled(BaseException):
    """It is no `Exception`, which numba would take for an error in the code that it compiles."""


NEVER_HALTED = np.zeros(1, bool)
"""A *halt* is one flag in an array, so that compiled code sees when another thread sets it."""
JOB_CHECK: ContextVar[Callable[[], None]] = ContextVar("job_check", default=lambda: None)
"""Raises `Cancelled` if this thread's job is."""
