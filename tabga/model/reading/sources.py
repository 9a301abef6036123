"""The problem's tables and single values, with cells of the graph for their variables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabga.model.reading.columns import Attribute
from tabga.scoring.queries.catalog import Catalog
from tabga.variables.space import Block


@dataclass(frozen=True)
class Sources:
    catalog: Catalog
    variable: Callable[[Block], Attribute]

    def height(self, table: str) -> int:
        return self.catalog.sheets[table].frame.height

    def column(self, table: str, name: str) -> Attribute | pl.Series:
        sheet = self.catalog.sheets[table]
        return self.variable(sheet.variables[name]) if name in sheet.variables else sheet.frame[name]

    def single(self, key: str, height: int) -> Attribute:
        """The same value in every row."""
        single = self.catalog.parameters[key]
        return self.variable(single.block).take(np.full(height, single.cell))
