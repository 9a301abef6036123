"""`order`: each cell's position, 1..n, all different."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.errors import TabgaError
from tabga.table import Array, Ints, Mask
from tabga.variables.base import Domain, Noise, Variable, clipped, digits, each_code, number, ranks
from tabga.variables.cells import Cells


@dataclass(frozen=True, kw_only=True)
class Order(Variable):
    def bind(self, cells: Cells) -> "Positions":
        if cells.single:
            raise TabgaError('an order needs per = "a table" or size = n.')
        return Positions(cells)


class Positions(Domain):
    """The codes are a permutation: code k is the k-th position that no fixed cell takes."""

    kind = "order"
    dtype = pl.Int64()
    coupled = can_unrank = True

    def __init__(self, cells: Cells) -> None:
        super().__init__(np.full(cells.free_count, cells.free_count))
        self.count = cells.count
        self.open = np.setdiff1d(np.arange(1, cells.count + 1), cells.fixed(self.parse))
        if len(self.open) != cells.free_count:
            raise TabgaError(f"column {cells.fixed_column} fixes two rows at one position. Give each its own.")

    def values(self, codes: Array) -> Array:
        return self.open.take(codes)

    def sql(self, codes: str) -> str:
        value = "code + 1" if len(self.open) == self.count else f"{literal(self.open.tolist())}[code + 1]"
        return each_code(value, codes)

    def parse(self, value: Any, cell: int) -> int:
        if not number(value, 1, self.count).is_integer():
            raise TabgaError(f"{value} is not a position. Use the whole numbers 1 to {self.count}.")
        return int(value)

    def former(self, cells: Cells) -> list[Any]:
        given, seen = cells.given_start(), set()
        for cell, position in enumerate(given):
            if position is not None and self.nearest(position, cell) in seen:
                raise cells.error(
                    cell, cells.variable.start, f"it must use each of the positions once, not {position}."
                )
            seen.add(position)
        return given

    def nearest(self, value: Any, cell: int) -> float:
        return clipped(value, -math.inf, math.inf)

    def filled(self, values: list[Any]) -> Ints:
        """Gaps close, and new rows come last."""
        return ranks(np.array([values], float)).ravel()

    def codes(self, values: Array) -> Ints:
        if not np.array_equal(np.sort(values), self.open):
            raise TabgaError(f"it must use each of the positions 1 to {self.count} once.")
        return np.searchsorted(self.open, values)

    @property
    def magnitude(self) -> float:
        return math.lgamma(len(self.open) + 1) / math.log(10)

    def may_be_invalid(self, codes: Array) -> Mask:
        return ~is_permutation(codes)

    def repair(self, codes: Array, noise: Noise) -> Array:
        return ranks(codes + noise(len(self.open)))

    def unrank(self, numbers: Ints) -> Array:
        return insertions(numbers, 0, len(self.open))


def is_permutation(codes: Array) -> Mask:
    taken = np.zeros(codes.shape, bool)
    taken[np.arange(len(codes))[:, None], codes] = True
    return np.asarray(taken.all(axis=1))


def insertions(numbers: Ints, ordered: int, count: int) -> Ints:
    """The factorial number system: after some cells that stay in order, each digit places one among the earlier."""
    places = digits(numbers, ordered + np.arange(1, count + 1))
    codes = np.hstack([np.tile(np.arange(ordered), (len(numbers), 1)), places])
    for cell in range(ordered, ordered + count):
        codes[:, :cell] += codes[:, :cell] >= codes[:, cell, None]
    return codes
