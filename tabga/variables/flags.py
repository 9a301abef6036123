"""`bool`: true or false, with a limit on how many are true."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.table import Array, Ints, Mask
from tabga.variables.base import Domain, Noise, Variable, count_range, each_code, ranks
from tabga.variables.cells import Cells

SPELLINGS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0"), False
)


@dataclass(frozen=True, kw_only=True)
class Bool(Variable):
    count: int | dict[str, int] | None = None

    takes_text = True

    def bind(self, cells: Cells) -> "Flags":
        return Flags(cells, {} if self.count is None else self.count)


class Flags(Domain):
    """Between `fewest` and `most` codes are 1."""

    kind = "labels"
    dtype = pl.Boolean()
    ordinal = can_unrank = True

    def __init__(self, cells: Cells, count: int | dict[str, int]) -> None:
        super().__init__(np.full(cells.free_count, 2))
        self.fewest, self.most = count_range(count, sum(cells.fixed(self.parse)), cells.free_count)
        self.coupled = (self.fewest, self.most) != (0, cells.free_count)

    def values(self, codes: Array) -> Array:
        return codes.astype(np.uint8, copy=False).view(np.bool_)

    def sql(self, codes: str) -> str:
        return each_code("code = 1", codes)

    def parse(self, value: Any, cell: int) -> bool:
        if (flag := SPELLINGS.get(str(value).lower())) is None:
            raise TabgaError(f"{value!r} is neither true nor false. Write true/false, yes/no or 1/0.")
        return flag

    def codes(self, values: Array) -> Ints:
        return values.astype(np.int64)

    @property
    def magnitude(self) -> float:
        cells = len(self.levels)
        ways = [-math.lgamma(on + 1) - math.lgamma(cells - on + 1) for on in range(self.fewest, self.most + 1)]
        return float(math.lgamma(cells + 1) + np.logaddexp.reduce(ways)) / math.log(10)

    def may_be_invalid(self, codes: Array) -> Mask:
        on: Ints = codes.sum(axis=1)
        return (on < self.fewest) | (on > self.most)

    def repair(self, codes: Array, noise: Noise) -> Array:
        if not self.coupled:
            return codes
        wanted = np.clip(codes.sum(axis=1, keepdims=True), self.fewest, self.most)
        on: Array = ranks(noise(len(self.levels)) - codes) < wanted
        return on.view(np.uint8)

    def unrank(self, numbers: Ints) -> Array:
        return subsets(len(self.levels), self.fewest, self.most, numbers) if self.coupled else super().unrank(numbers)


def subsets(size: int, fewest: int, most: int, numbers: Ints) -> Array:
    """The combinatorial number system, for each count in turn."""
    if fewest + most > size:
        return 1 - subsets(size, size - most, size - fewest, numbers)
    firsts = np.cumsum([0, *(math.comb(size, count) for count in range(fewest, most + 1))])
    beyond_fewest = firsts.searchsorted(numbers, "right") - 1
    numbers = numbers - firsts[beyond_fewest]
    flags = np.zeros((len(numbers), size), np.int8)
    for count in range(most, 0, -1):
        rows = np.flatnonzero(fewest + beyond_fewest >= count)
        ways = np.array([math.comb(cell, count) for cell in range(size)])
        cells = ways.searchsorted(numbers[rows], "right") - 1
        flags[rows, cells] = 1
        numbers[rows] -= ways[cells]
    return flags
