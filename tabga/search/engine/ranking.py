"""The order of merit: less violation comes first, and then the higher score."""

import numpy as np

from tabga.table import Ints, Mask, Table


def beats(challengers: Table, holders: Table) -> Mask:
    """Whether each challenger is better than the holder in its row, or than the only one."""
    own, other = challengers["violation"], holders["violation"]
    wins: Mask = (own < other) | ((own == other) & (challengers["score"] > holders["score"]))
    return wins


def best_first(table: Table) -> Ints:
    """The rows in order of group and merit; equals keep their order."""
    return np.lexsort((-table["score"], table["violation"], table["group"]))


def ranked(table: Table) -> Table:
    return table.take(best_first(table))


def unfailed(table: Table) -> Table:
    return table.filter(table["violation"] < np.inf)
