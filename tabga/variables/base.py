"""What all variable types share. A variable has one value a *cell*; a cell that is not fixed holds a *code*."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tabga.checks import check_type, plain
from tabga.database import literal
from tabga.errors import TabgaError, unknown
from tabga.table import Array, Floats, Ints, Mask, Table
from tabga.variables.cells import Cells
from tabga.variables.reach import reaches
from tabga.variables.row_keys import RowKeys

Noise: TypeAlias = Callable[[int], Floats]
"""Gives each candidate that many uniform numbers in [0, 1)."""


@dataclass(frozen=True, kw_only=True)
class Variable(ABC):
    per: str | None = None
    size: int | None = None
    start: Any = None
    fixed: str | None = None
    names: str | None = None
    when: str | None = None
    cells: str | None = None
    """The cells of the problem's workbook that it sets."""

    takes_text = False
    """Whether a `start` that is text may be a value, and not only the name of a column."""
    is_table = False
    """Whether it is a table of its own though it is `per` another."""

    def __post_init__(self) -> None:
        """A bound may be any kind of array, which also gives the variable its size."""
        for key in ("min", "max", "step"):
            bound: Any = getattr(self, key, None)
            if isinstance(bound, list | tuple) or len(getattr(bound, "shape", ())) == 1:
                object.__setattr__(self, key, [plain(each) for each in bound])
                if self.per is None and self.size is None:
                    object.__setattr__(self, "size", len(bound))

    def offers(self, start: Any) -> bool:
        """Whether a `start` that is a list is one value, and not one for each cell."""
        return False

    @property
    def tables(self) -> list[str]:
        """The names of the tables that it stands on."""
        start = [self.start.partition(".")[0]] if isinstance(self.start, str) else []
        return [self.per, *start] if self.per else start

    @property
    def lists(self) -> list[str]:
        """The names of the columns whose cells may list several ids."""
        return []

    @abstractmethod
    def bind(self, cells: Cells) -> "Domain": ...


class Domain(ABC):
    """What a variable can be. A candidate is a row of codes, and code i is one of 0 .. levels[i] - 1.

    As a rule each free cell has one code and one value. A variable that is a *table* sets `rows`, has a `pl.Struct`
    for its `dtype` and structured arrays for its values, and may have any number of codes. Measures see its `frame`.
    """

    dtype: pl.DataType
    rows: int | None = None
    gray = False
    ordinal = False
    """Whether a code's lowest and highest levels are opposite ends: off and on, or little and much."""
    continuous = False
    """Whether neighbouring codes are too close to tell apart."""
    coupled = False
    """Whether a code's validity depends on the other codes."""
    has_synonyms = False
    """Whether several codes give one value. The one that is stored is what `codes` gives for that value."""
    is_generous = False
    """Whether its bounds span so many orders of magnitude that they say little of where the answer lies."""
    is_wide = False
    """Whether they span so many that its codes are spread by magnitude."""

    def __init__(self, levels: Ints, width: int | None = None) -> None:
        self.levels = levels
        self.width = width or max(1, int(levels.max(initial=1) - 1).bit_length())

    @property
    @abstractmethod
    def kind(self) -> str:
        """The name under which its moves are registered."""

    @abstractmethod
    def values(self, codes: Array) -> Array: ...

    @abstractmethod
    def sql(self, codes: str) -> str:
        """`values` in SQL, from one candidate's list of codes to its list of values."""

    @abstractmethod
    def parse(self, value: Any, cell: int) -> Any:
        """A `start` or `fixed` value as this type holds it; `cell` counts all cells."""

    @abstractmethod
    def codes(self, values: Array) -> Ints:
        """The codes of one candidate's values."""

    def former(self, cells: Cells) -> list[Any]:
        """The variable's `start`, as `mended` takes it."""
        return cells.given_start()

    def mended(self, former: list[Any], cells: Cells) -> Ints:
        """The valid codes that are nearest to an earlier plan, which has None for each new cell."""
        codes = self.filled(cells.free_values(former, self.nearest))
        return self.repair(codes[None], no_noise)[0].astype(np.int64) if len(codes) else codes

    def nearest(self, value: Any, cell: int) -> Any:
        """Like `parse`, but a value that no longer fits becomes the nearest that does, or None."""
        return self.parse(value, cell)

    def fits(self, value: Any, cell: int) -> bool:
        with suppress(TabgaError):
            self.parse(value, cell)
            return True
        return False

    def spelled_out(self, former: list[Any]) -> list[Any]:
        """An earlier plan's values as this type holds them, but for those that do not fit."""
        spelled = list(former)
        for cell, value in enumerate(former):
            with suppress(TabgaError):
                spelled[cell] = None if value is None else np.array(self.parse(value, cell)).item()
        return spelled

    def gone(self, former: list[Any]) -> list[str]:
        """What an earlier table of its own names that is no longer there."""
        return []

    def filled(self, values: list[Any]) -> Ints:
        """The codes of the free cells' values, some of which may be None. They are yet to be repaired."""
        blanks = self.blanks if any(value is None for value in values) else values
        pairs = zip(values, blanks, strict=True)
        return self.codes(np.array([blank if value is None else value for value, blank in pairs]))

    @property
    def blanks(self) -> Array:
        """What each free cell starts with if it is new."""
        return np.asarray(self.values(0 * self.levels[None])[0])

    def restored(self, rows: list[dict[str, Any]]) -> Ints:
        """The codes of a table that an earlier run stored."""
        raise TabgaError("it is a table of its own, whose rows cannot be matched.")

    def is_seen(self, values: Array) -> Mask:
        """Which of a table's rows measures see."""
        return np.ones(values.shape, bool)

    def frame(self, values: Array) -> pl.DataFrame:
        """Some of a table's rows, as measures see them."""
        return pl.DataFrame(values)

    @property
    def keys(self) -> dict[str, RowKeys]:
        """Those of a table's columns that hold another table's keys."""
        return {}

    @property
    def constants(self) -> pl.DataFrame | None:
        """One row of what is too large for `sql` or `description`. The file keeps it under `constants_name`."""
        return None

    @property
    def constraints(self) -> dict[str, dict[str, Any]]:
        """The limits that come with it and that a candidate may break, as entries of `[constraints]`."""
        return {}

    @property
    def description(self) -> dict[str, Any]:
        """What the file keeps besides, as JSON, for showing its values."""
        return {}

    @property
    def notes(self) -> list[str]:
        """How its keys were read, where that is not plain to see."""
        return []

    @property
    def identity(self) -> object:
        """What else than its levels and its SQL decides which codes are valid, and what they mean."""
        return None

    @property
    def magnitude(self) -> float:
        """log10 of the number of valid candidates."""
        return float(np.log10(self.levels).sum())

    @property
    def reaches(self) -> Table:
        return reaches(self.levels)

    def sample(self, uniform: Floats, decades: Floats | None) -> Ints:
        """Random codes, from as many uniform numbers. They are repaired afterwards.

        `decades`, if given, has a row for each candidate: over how many orders of magnitude generous bounds count.
        """
        return (uniform * self.levels).astype(np.int64)

    def may_be_invalid(self, codes: Array) -> Mask:
        """Which rows need `repair`, of codes that are within their levels. Telling is often much the cheaper."""
        return np.full(len(codes), self.coupled)

    def repair(self, codes: Array, noise: Noise) -> Array:
        """Valid codes near the given ones, which stay as they are if valid. Here: fold back at the top."""
        wrapped = codes % (2 * self.levels)
        folded: Array = np.minimum(wrapped, 2 * self.levels - 1 - wrapped)
        return folded

    @property
    def can_unrank(self) -> bool:
        return not self.coupled

    def unrank(self, numbers: Ints) -> Array:
        """The valid candidates with these numbers, which count from 0."""
        return digits(numbers, self.levels)


def no_noise(count: int) -> Floats:
    """For one candidate."""
    return np.zeros((1, count))


def count_range(count: int | dict[str, int], taken: int, free: int) -> tuple[int, int]:
    """How many free cells may be on, given the key `count` and how many fixed cells are on already."""
    limits = count if isinstance(count, Mapping) else {"min": count, "max": count}
    for key, value in limits.items():
        if key not in ("min", "max"):
            raise unknown("key of count", key, ("min", "max"))
        check_type(f"count's {key}", value, int)
    fewest, most = max(limits.get("min", 0) - taken, 0), min(limits.get("max", taken + free) - taken, free)
    if fewest > most:
        raise TabgaError(f"count = {count} cannot be met with {free} free values and {taken} fixed on. Change count.")
    return fewest, most


def number(value: Any, low: float, high: float) -> float:
    """A `start` or `fixed` value that must be a number within bounds."""
    check_type("the value", value, float)
    if not low <= value <= high:
        raise TabgaError(f"{value} is outside {low:g} to {high:g}. Change it, or widen the bounds.")
    return float(value)


def clipped(value: Any, low: float, high: float) -> float:
    check_type("the value", value, float)
    return float(min(max(value, low), high))


def ranks(keys: Array) -> Ints:
    """Each cell's place, from 0, when its row is sorted."""
    order = np.argsort(keys, axis=1, kind="stable")
    found = np.empty_like(order)
    np.put_along_axis(found, order, np.arange(keys.shape[1]), axis=1)
    return found


def digits(numbers: Ints, bases: Ints) -> Ints:
    """Each number in mixed radix, the least significant digit first."""
    place_values = bases.cumprod() // bases
    return np.asarray(numbers[:, None] // place_values % bases)


def constants_name(variable: str) -> str:
    return f"tabga_constants_{variable}"


def each_code(value: str, codes: str) -> str:
    """SQL for a list of values, given SQL for the value of one `code` at the 1-based index `cell`."""
    return f"[{value} for code, cell in {codes}]"


def per_cell(values: Array) -> str:
    """SQL for the value at `cell`."""
    return literal(values[0].item()) if (values == values[0]).all() else f"{literal(values.tolist())}[cell]"
