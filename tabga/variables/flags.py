"""`bool`: true or false, with a limit on how many are true."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.table import Array, Ints
from tabga.variables.base import Cells, Domain, Noise, Variable, count_range, ranks

SPELLINGS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0"), False
)


@dataclass(frozen=True, kw_only=True)
class Bool(Variable):
    count: int | dict[str, int] | None = None

    def bind(self, cells: Cells) -> "Flags":
        return Flags(cells, {} if self.count is None else self.count)


class Flags(Domain):
    """Between `fewest` and `most` codes are 1."""

    dtype = pl.Boolean()

    def __init__(self, cells: Cells, count: int | dict[str, int]) -> None:
        super().__init__(np.full(cells.free_count, 2))
        self.fewest, self.most = count_range(count, sum(cells.fixed(self.parse)), cells.free_count)
        self.coupled = (self.fewest, self.most) != (0, cells.free_count)

    def values(self, codes: Array) -> Array:
        return codes.astype(np.uint8, copy=False).view(np.bool_)

    def sql(self) -> str:
        return "code = 1"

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

    def repair(self, codes: Array, noise: Noise) -> Array:
        if not self.coupled:
            return codes
        wanted = np.clip(codes.sum(axis=1, keepdims=True), self.fewest, self.most)
        on: Array = ranks(noise(len(self.levels)) - codes) < wanted
        return on.view(np.uint8)
