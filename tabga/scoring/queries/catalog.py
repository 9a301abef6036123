"""What a query sees: the tables with their variables, and the single values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabga.database import Connection, Stream
from tabga.inputs import InputTable
from tabga.scoring.queries.syntax import PREFIX
from tabga.variables.genomes import words
from tabga.variables.space import Block, Values


@dataclass(frozen=True)
class Single:
    """A value that SQL knows by name: cell `cell` of a block. In a bound query it is the parameter `key`."""

    key: str
    block: Block
    cell: int


@dataclass(frozen=True)
class Sheet:
    """A table as one candidate sees it: the user's columns, then a column for each of `variables`."""

    name: str
    frame: pl.DataFrame
    variables: dict[str, Block]


class Catalog:
    """Names are in lower case, as SQL ignores case."""

    def __init__(self, tables: Mapping[str, InputTable], blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.inputs = {name.lower(): table for name, table in tables.items()}
        self.sheets = {name.lower(): Sheet(name, table.frame, {}) for name, table in tables.items()}
        self.singles: dict[str, Single] = {}
        for block in blocks:
            for cell, name in enumerate([block.name] if block.cells.single else block.names):
                self.singles[name.lower()] = Single(f"{PREFIX}{len(self.singles)}", block, cell)
            if block.cells.table:
                self.sheets[block.cells.table.name.lower()].variables[block.name] = block
            elif not block.cells.single:
                frame = pl.DataFrame({"i": np.arange(1, block.cells.count + 1)})
                self.sheets[block.name.lower()] = Sheet(block.name, frame, {"value": block})
        zeros = np.zeros((1, words(max((block.fields.end for block in blocks), default=0))), np.uint64)
        self.examples: Values = {block.name: block.values(zeros) for block in blocks}
        """One candidate's worth of values of the right types."""
        self.parameters = {single.key: single for single in self.singles.values()}

    def is_fixed(self, table: str) -> bool:
        return table in self.sheets and not self.sheets[table].variables


@contextmanager
def shown(connection: Connection, frame: pl.DataFrame) -> Iterator[str]:
    """Show DuckDB a frame for a while, under the name that this gives."""
    # DuckDB cannot read a column of polars' type Null.
    connection.register(name := f"{PREFIX}frame", Stream(frame.cast({pl.Null: pl.Int32})))
    yield name
    connection.unregister(name)
