"""The search space: the variables laid side by side in one genome.

Every stored genome is valid and is the only spelling of its solution: operators may make any bit pattern, and
`repair` turns that into a valid one before it is scored.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tabga.checks import about, check_types
from tabga.database import literal
from tabga.errors import TabgaError
from tabga.inputs import InputTable
from tabga.table import Array, Ints
from tabga.variables import Bool, Cells, Choice, Noise, Variable
from tabga.variables.genomes import Fields, Genomes, words

Values: TypeAlias = dict[str, Array]
"""Each variable's values, one row a candidate, with a second axis unless the variable is a single value."""

MAX_BITS = 4_000_000


class Block:
    """One variable's stretch of the genome."""

    def __init__(self, name: str, variable: Variable, tables: Mapping[str, InputTable], offset: int) -> None:
        check_types(variable)
        self.name, self.variable = name, variable
        self.cells = cells = Cells(variable, tables)
        self.domain = domain = variable.bind(cells)
        self.fields = Fields(offset, cells.free_count, domain.width, domain.gray)
        self.fixed = cells.fixed(domain.parse)
        # Where each cell stands among the free values followed by the fixed ones.
        self.arrangement = np.argsort(np.argsort(~cells.free, kind="stable"))
        self.can_break = domain.coupled or bool((domain.levels < 2**domain.width).any())
        self.names = self.row_names()
        with about("start"):
            self.start = None if variable.start is None else self.start_codes(variable.start)

    def row_names(self) -> list[str]:
        """The single values that the key `names` makes, in row order."""
        if self.variable.names is None:
            return []
        column = self.cells.column("names", self.variable.names)
        self.cells.refuse(column.is_null().to_numpy(), self.variable.names, "the name is empty. Fill it in.".format)
        return [str(name) for name in column]

    def start_codes(self, start: Any) -> Ints:
        cells = self.cells
        takes_text = isinstance(self.variable, Bool | Choice)
        if isinstance(start, str) and cells.table and (cells.table.find(start) or not takes_text):
            given = cells.table.column(start).to_list()
        elif isinstance(start, list | tuple | range | np.ndarray | pl.Series):
            given = list(start)
        else:
            given = [start] * cells.count
        if len(given) != cells.count:
            raise TabgaError(f"it has {len(given)} values, but the variable has {cells.count}.")
        cells.refuse(cells.free & [value is None for value in given], start, "the cell is empty. Fill it in.".format)
        free = [value if is_free else None for value, is_free in zip(given, cells.free, strict=True)]
        codes = self.domain.codes(np.array(cells.parsed(free, start, self.domain.parse)))
        if not np.array_equal(self.domain.repair(codes[None], lambda count: np.zeros((1, count)))[0], codes):
            raise TabgaError("it breaks the variable's count. Change one of them.")
        return codes

    def values(self, genomes: Genomes) -> Array:
        values = self.domain.values(self.fields.read(genomes))
        if self.fixed:
            fixed = np.broadcast_to(np.array(self.fixed, values.dtype), (len(values), len(self.fixed)))
            values = np.concatenate([values, fixed], axis=1).take(self.arrangement, axis=1)
        return values[:, 0] if self.cells.single else values

    def sql(self, genome: str) -> str:
        """`values` in SQL, for a BIT expression."""
        values = f"[{self.domain.sql()} for code, cell in {self.fields.sql(genome)}]" if self.fields.count else "[]"
        if self.fixed:
            fixed, arrangement = literal(np.array(self.fixed).tolist()), literal((self.arrangement + 1).tolist())
            values = f"list_select(list_concat({values}, {fixed}), {arrangement})"
        return f"({values})[1]" if self.cells.single else values


class Space:
    def __init__(self, variables: Mapping[str, Variable], tables: Mapping[str, InputTable]) -> None:
        self.blocks: list[Block] = []
        self.bits = 0
        for name, variable in variables.items():
            with about(f"Variable {name}"):
                self.blocks.append(Block(name, variable, tables, self.bits))
            self.bits = self.blocks[-1].fields.end
            if self.bits > MAX_BITS:
                raise TabgaError(f"The genome passes {MAX_BITS:,} bits at {name}. Use fewer values, or fewer bits.")
        if self.bits == 0:
            raise TabgaError("There is nothing to search. Add a variable that is not fixed.")
        self.words = words(self.bits)
        self.levels = np.concatenate([block.domain.levels for block in self.blocks])
        edges = np.cumsum([0, *(block.fields.count for block in self.blocks)]).tolist()
        self.columns = [slice(*edges[index : index + 2]) for index in range(len(self.blocks))]
        """Each block's columns in `codes`."""
        self.can_break = any(block.can_break for block in self.blocks)
        self.has_start = any(block.start is not None for block in self.blocks)

    @cached_property
    def magnitude(self) -> float:
        """log10 of the number of candidates."""
        return sum(block.domain.magnitude for block in self.blocks)

    def decode(self, genomes: Genomes) -> Values:
        return {block.name: block.values(genomes) for block in self.blocks}

    def codes(self, genomes: Genomes) -> Ints:
        """The genes as numbers: one column a free cell, holding 0 .. levels - 1."""
        return np.concatenate([block.fields.read(genomes) for block in self.blocks], axis=1, dtype=np.int64)

    def genomes(self, codes: Array) -> Genomes:
        genomes = np.zeros((len(codes), self.words), np.uint64)
        for block, columns in zip(self.blocks, self.columns, strict=True):
            block.fields.write(genomes, codes[:, columns])
        return genomes

    def repair(self, genomes: Genomes, noise: Noise) -> Genomes:
        return self.genomes(self.repair_codes(self.codes(genomes), noise)) if self.can_break else genomes

    def repair_codes(self, codes: Ints, noise: Noise) -> Ints:
        """Repair in place."""
        for block, columns in zip(self.blocks, self.columns, strict=True):
            if block.can_break and block.fields.count:
                codes[:, columns] = block.domain.repair(codes[:, columns], noise)
        return codes

    def sample(self, noise: Noise) -> Genomes:
        """Random valid genomes."""
        return self.genomes(self.repair_codes((noise(len(self.levels)) * self.levels).astype(np.int64), noise))

    def with_start(self, genomes: Genomes) -> Genomes:
        """The genomes, with every variable that has a `start` set to it."""
        codes = self.codes(genomes)
        for block, columns in zip(self.blocks, self.columns, strict=True):
            if block.start is not None:
                codes[:, columns] = block.start
        return self.genomes(codes)
