"""Trap-5. It is in Python because a climb takes hundreds of steps, and a query costs 1 ms a step."""

import numpy as np


def score(bits):
    """A block of five ones scores 5, and any other 4 less its ones. `bits` has one row a candidate."""
    ones = bits.reshape(len(bits), -1, 5).sum(axis=2)
    return np.where(ones == 5, 5, 4 - ones).sum(axis=1)
