"""The problem's tables and single values, with cells of the graph for their variables."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tabga.model.encoding import Encoding
from tabga.model.reading.columns import Attribute, Relation
from tabga.scoring.queries.catalog import Catalog


@dataclass(frozen=True)
class Sources:
    catalog: Catalog
    encoding: Encoding

    def rows(self, table: str) -> Relation:
        """A table without its columns."""
        if legs := self.encoding.routes.get(table):
            return Relation(len(legs.there)).given(legs.there)
        return Relation(self.catalog.sheets[table].frame.height)

    def column(self, table: str, name: str) -> Attribute | pl.Series:
        if legs := self.encoding.routes.get(table):
            return legs.column(name)
        sheet = self.catalog.sheets[table]
        return self.encoding.column(sheet.variables[name]) if name in sheet.variables else sheet.frame[name]

    def single(self, key: str, height: int) -> Attribute:
        """The same value in every row."""
        single = self.catalog.parameters[key]
        return self.encoding.column(single.block).take(np.full(height, single.cell))
