"""Times and loads as whole numbers of ticks, whose sums are the same in numpy, in SQL and in compiled code."""

import numpy as np

from tabga.errors import TabgaError
from tabga.table import Floats, Ints

NO_LIMIT = 2**60
"""The ticks of an infinite bound."""
MAX_TICKS = 2**52
MAX_DECIMALS = 9


def ticks_per_unit(total: float, *numbers: Floats) -> int:
    """The least power of ten that makes the finite numbers whole, as far as a sum up to `total` stays exact."""
    if total > MAX_TICKS:
        raise TabgaError(f"its numbers add up to {total:.3g}, and the limit is {MAX_TICKS:.3g}. Use a larger unit.")
    per_unit = 1
    for each in numbers:
        finite = each[np.isfinite(each)]
        while per_unit < 10**MAX_DECIMALS and 10 * per_unit * total <= MAX_TICKS and not are_whole(finite * per_unit):
            per_unit *= 10
    return per_unit


def are_whole(numbers: Floats) -> bool:
    return bool((np.abs(numbers - np.rint(numbers)) <= 1e-14 * np.abs(numbers)).all())


def in_ticks(numbers: Floats, per_unit: int) -> Ints:
    return np.asarray(np.rint(np.minimum(numbers * per_unit, NO_LIMIT)).astype(np.int64))
