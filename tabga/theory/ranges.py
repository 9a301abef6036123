"""Checks the numbers that a model is given."""

from collections.abc import Sequence

from tabga.errors import TabgaError

TINY, HUGE = 1e-100, 1e100
"""Bounds within which a model's products and squares stay doubles."""


def between(low: float, high: float, **named: float | Sequence[float]) -> None:
    for name, values in named.items():
        for value in values if isinstance(values, Sequence) else [values]:
            if not low <= value <= high:
                raise TabgaError(f"{name} must be from {low:,} to {high:,}, not {value}.")
