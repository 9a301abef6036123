"""The genome as moves see it: a row of codes, whose cells fall into parts that are each of one kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tabga.search.moves.sampler import Sampler
from tabga.table import Array, Ints, Table
from tabga.variables import Domain
from tabga.variables.space import Codes

Move: TypeAlias = Callable[[Codes, Ints, "Part", Sampler], Codes]
"""From one part's codes of some parents, and the row of each child's parent (its *owner*), to the children's codes.

Every code stays within its levels, but a count or a total may need repair.
"""

FINE_LEVELS = 1000


@dataclass(frozen=True, eq=False)
class Kind:
    moves: Mapping[str, Move]
    """By origin, simplest first: a part of one cell gets only the first, and a part of two levels the first two."""
    neighbours: Callable[[Ints], int]
    """About how many different moves there are from one candidate, given the cells' levels."""
    is_numeric: bool = False
    """Whether codes are quantities, which may be added and averaged."""
    is_cellwise: bool = False
    """Whether a cell means something by itself, so that it may be copied from another candidate."""
    fewest_cells: int = 1
    """With fewer cells than this there is nothing to move."""


@dataclass(frozen=True)
class Part:
    kind: Kind
    cells: Ints
    """Its columns in the codes."""
    levels: Ints
    domain: Domain | None
    """None for a part that is made of lone cells."""
    reaches: Table | None
    """For numbers with generous bounds, the table for `reach`."""

    @property
    def moves(self) -> dict[str, Move]:
        useful = 1 if len(self.cells) == 1 else 2 if self.levels.max() == 2 else None
        return dict(list(self.kind.moves.items())[:useful])

    @property
    def is_fine(self) -> bool:
        """Whether its steps can be too small to matter."""
        return self.kind.is_numeric and bool(self.levels.max() > FINE_LEVELS)

    @property
    def attributes(self) -> int:
        """How many different attributes its moves can have."""
        return len(self.cells) * (len(self.cells) if self.kind.is_numeric else int(self.levels.max()) + 1)

    def apply(self, move: Move, parents: Codes, owners: Ints, sampler: Sampler) -> Codes:
        """Whole children, of whole parents."""
        if len(self.cells) == parents.shape[1]:
            return move(parents, owners, self, sampler)
        children = parents.take(owners, axis=0)
        children[:, self.cells] = move(parents.take(self.cells, axis=1), owners, self, sampler)
        return children


def edited(parents: Codes, owners: Ints, *edits: tuple[Ints, Array]) -> Codes:
    """Copies of the parents. An edit gives each child a cell and its new code."""
    children, rows = parents.take(owners, axis=0), np.arange(len(owners))
    for cells, codes in edits:
        children[rows, cells] = codes
    return children
