"""The Royal Road R1. It is in Python because a climber takes up to 256,000 steps, and a query costs 1 ms a step."""

import numpy as np


def score(bits):
    """8 for each block of eight ones. `bits` has one row a candidate, and a block packs into one byte."""
    return 8 * (np.packbits(bits, axis=1) == 255).sum(axis=1)
