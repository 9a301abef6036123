"""Generous bounds say nothing of where the answer lies, so a search goes by the size of the numbers themselves."""

import numpy as np

from tabga.table import Array, Floats, Ints, Table

MEDIAN_DECADES = 2


def reaches(levels: Ints, centre: Array | float = 0, least: Array | float = np.inf, slope: float = 0) -> Table:
    """A row for each cell, for `reach`. By default it is the whole range, and its centre the lowest code."""
    columns = np.broadcast_arrays(levels, centre, least, slope)
    return Table(zip(("levels", "centre", "least", "slope"), np.array(columns, float), strict=True))


def reach(cells: Table, codes: Array) -> Floats:
    """How many levels a sensible range round each code would have."""
    wanted = cells["least"] + cells["slope"] * np.abs(codes - cells["centre"])
    return np.asarray(np.minimum(wanted, cells["levels"]))


def random_decades(uniform: Floats) -> Floats:
    """Orders of magnitude: most often a few, but any number can come up. They do not depend on the bounds."""
    return MEDIAN_DECADES * uniform / (1 - uniform + 1e-300)
