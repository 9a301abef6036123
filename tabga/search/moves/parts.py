"""The genome as `auto` sees it: a row of codes, whose cells fall into parts that each have one kind of move."""

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tabga.table import Array, Ints
from tabga.variables import Domain
from tabga.variables.choice import Options
from tabga.variables.flags import Flags
from tabga.variables.genomes import Genomes
from tabga.variables.order import Positions
from tabga.variables.share import Shares
from tabga.variables.space import Space

Random: TypeAlias = np.random.Generator
Codes: TypeAlias = Array
"""One row a candidate and one column a free cell, in the narrowest signed type that holds them."""

KINDS: dict[type[Domain], str] = {Flags: "labels", Options: "labels", Positions: "order", Shares: "shares"}
"""Every other domain holds "numbers"."""


class Part(NamedTuple):
    kind: str
    cells: Ints
    """Its columns in the codes."""
    levels: Ints

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("numbers", "shares")

    @property
    def is_fine(self) -> bool:
        """Whether its steps can be too small to matter."""
        return self.is_numeric and bool(self.levels.max() > 1000)

    @property
    def traits(self) -> int:
        """How many different things its moves can aim at."""
        return len(self.cells) * (len(self.cells) if self.is_numeric else int(self.levels.max()) + 1)

    @property
    def neighbours(self) -> int:
        """About how many different moves there are from one candidate."""
        if self.kind == "order":
            return len(self.cells) ** 2 // 2
        return int(np.minimum(self.levels - 1, 8 if self.is_numeric else 100).sum())


def parts(space: Space) -> list[Part]:
    """A part for each variable of several cells. Lone cells of a kind make one part, and cells of one level none."""
    found: dict[tuple[str, str], list[int]] = {}
    for block, columns in zip(space.blocks, space.columns, strict=True):
        cells = (columns.start + np.flatnonzero(block.domain.levels > 1)).tolist()
        kind = KINDS.get(type(block.domain), "numbers")
        kind = "labels" if kind == "numbers" and block.domain.levels.max(initial=0) == 2 else kind
        if len(cells) > (kind in ("order", "shares")):
            found.setdefault((kind, block.name if len(cells) > 1 else ""), []).extend(cells)
    return [Part(kind, np.array(cells), space.levels[cells]) for (kind, _), cells in found.items()]


def narrow(space: Space, codes: Array) -> Codes:
    return codes.astype(code_type(space), copy=False)


@lru_cache(maxsize=1)
def code_type(space: Space) -> np.dtype[Any]:
    return np.min_scalar_type(-int(space.levels.max()) - 1)


def decode(space: Space, genomes: Genomes) -> Codes:
    return np.concatenate([narrow(space, block.fields.read(genomes)) for block in space.blocks], axis=1)


def mend(space: Space, codes: Codes, random: Random) -> Codes:
    """Repair, in place, the rows that break a count, an order or a total. Every code must be within its levels."""
    for block, columns in zip(space.blocks, space.columns, strict=True):
        if block.domain.coupled and block.fields.count:
            rows = broken(block.domain, codes[:, columns]).nonzero()[0]
            if len(rows):
                noise = random.random((len(rows), block.fields.count))
                codes[rows, columns] = block.domain.repair(codes[rows, columns].astype(np.int64), lambda _: noise)  # noqa: B023
    return codes


def broken(domain: Domain, codes: Codes) -> Array:
    """Which rows may be invalid: telling is much cheaper than repairing."""
    if isinstance(domain, Flags):
        on = codes.sum(axis=1)
        return np.asarray((on < domain.fewest) | (on > domain.most))
    if isinstance(domain, Positions):
        seen = np.zeros(codes.shape, bool)
        seen[np.arange(len(codes))[:, None], codes] = True
        return np.asarray(~seen.all(axis=1))
    return np.ones(len(codes), bool)


def scatter(space: Space, count: int, random: Random) -> Codes:
    """Random candidates. Half have mostly low or mostly high codes, as tight constraints often want."""
    uniform = random.random((count, len(space.levels)))
    kept = random.random(uniform.shape, np.float32) < len(space.levels) ** -random.uniform(-1, 1, (count, 1))
    ends = (random.random((count, 1)) < 0.3) * (space.levels - 1)
    codes = (uniform * space.levels).astype(np.int64)
    for block, columns in zip(space.blocks, space.columns, strict=True):
        if not block.domain.continuous and not isinstance(block.domain, Positions | Options):
            codes[:, columns] = np.where(kept[:, columns], codes[:, columns], ends[:, columns])
    return mend(space, narrow(space, codes), random)
