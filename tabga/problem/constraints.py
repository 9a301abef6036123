"""A constraint: a measure with bounds. One with a penalty is a *wish*, which may be missed at that price."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time
from typing import Any, Self, TypeAlias

import numpy as np

from tabga.checks import check_type, plain
from tabga.errors import TabgaError
from tabga.problem.measures import Measure
from tabga.table import Floats

ROUNDING = 1e-9
"""The default tolerance, which forgives only the rounding errors of floating point."""
MAX_PRICE = 1e100
"""The most that a search charges for a unit of violation, so that priced sums stay finite."""

WrittenBound: TypeAlias = float | str | date | time | list[float] | None


@dataclass(frozen=True, kw_only=True)
class Constraint(Measure):
    min: WrittenBound = None
    max: WrittenBound = None
    equals: WrittenBound = None
    per: str | None = None
    tolerance: float = ROUNDING
    penalty: float | str | list[float] | None = None
    """By how much each unit of shortfall worsens the objective: for all rows, or as a column or a list for each."""

    @classmethod
    def of(cls, words: Any) -> Self:
        """By now the parameters are numbers, so a name that is left is a column's."""
        found, fix = super().of(words), "Name one of [parameters], or give a list with one for each row."
        if found.sql is None and (found.per or (str in map(type, found.bounds) and found.cell is None)):
            raise TabgaError(f"per and bounds that name a column need sql. {fix}")
        if found.sql is None and isinstance(found.penalty, str):
            raise TabgaError(f"a penalty that names a column needs sql. {fix}")
        return found

    def __post_init__(self) -> None:
        for key, open_end in (("min", -np.inf), ("max", np.inf), ("equals", None), ("penalty", None)):
            object.__setattr__(self, key, row_bounds(key, getattr(self, key), open_end))
        super().__post_init__()
        if (self.equals is None) == (self.min is None and self.max is None):
            raise TabgaError("give min, max or both, or else equals.")
        self.refuse_empty_range()
        if self.sql is not None and list in map(type, self.bounds):
            raise TabgaError("a query's rows have no order, so it takes no list of bounds. Name a column of them.")
        if not 0 <= self.tolerance < np.inf:
            raise TabgaError(f"tolerance must be finite and 0 or more, not {self.tolerance}.")
        self.refuse_unfit_penalty()

    def refuse_unfit_penalty(self) -> None:
        if isinstance(self.penalty, str):
            return
        for price in np.ravel(self.penalty or 0).tolist():
            if not 0 <= price <= MAX_PRICE:
                fix = "It always worsens the objective." if price < 0 else "For a rule that must hold, leave it out."
                raise TabgaError(f"penalty must be from 0 to {MAX_PRICE:g}, not {price:g}. {fix}")
        if isinstance(self.penalty, list):
            if self.sql is not None:
                raise TabgaError("a query's rows have no order, so it takes no list of penalties. Name a column.")
            for rows in {len(bound) for bound in self.bounds if isinstance(bound, list)} - {len(self.penalty)}:
                raise TabgaError(f"it has {rows} bounds and {len(self.penalty)} penalties. Give one for every row.")

    @property
    def is_wish(self) -> bool:
        return self.penalty is not None

    def refuse_empty_range(self) -> None:
        lows, highs = self.numeric_bounds
        if lows.shape and highs.shape and lows.shape != highs.shape:
            raise TabgaError(f"min has {len(lows)} numbers and max has {len(highs)}. Give one of each for every row.")
        for row, (low, high) in enumerate(np.broadcast(lows, highs), 1):
            place = f" in row {row}" if lows.shape or highs.shape else ""
            if low > high:
                raise TabgaError(f"min {low:.15g} is above max {high:.15g}{place}. Swap them.")
            if low == np.inf or high == -np.inf:
                raise TabgaError(f"no number lies between {low:g} and {high:g}{place}. Give a finite bound.")

    @property
    def bounds(self) -> tuple[Any, Any]:
        """The lower and the upper bound: a number, perhaps infinite; a list of those; or a column's name or a time."""
        low, high = (self.min, self.max) if self.equals is None else (self.equals, self.equals)
        return as_bound(low, -np.inf), as_bound(high, np.inf)

    @property
    def numeric_bounds(self) -> tuple[Floats, Floats]:
        """Each with an axis if it is a list, and NaN if only a query can tell."""
        low, high = (np.array(np.nan if isinstance(bound, str) else bound, float) for bound in self.bounds)
        return low, high

    @property
    def sides(self) -> list[bool]:
        """Whether any row has a lower bound, and whether any has an upper one."""
        return [not np.isinf(bound).all() for bound in self.numeric_bounds]


def row_bounds(key: str, given: Any, open_end: float | None) -> Any:
    """An array or a series of bounds as a flat list, in which None is no bound. Anything else stays as it is."""
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping):
        return given
    bounds = [open_end if bound is None else plain(bound) for bound in np.asarray(given, object).ravel()]
    if not bounds:
        raise TabgaError(f"{key} is an empty list. Give a number, or one for each row.")
    for row, bound in enumerate(bounds, 1):
        check_type(f"{key} in row {row}", bound, float)
    return bounds


def as_bound(given: WrittenBound, default: float) -> float | str | list[float]:
    if isinstance(given, date | time):
        return str(given)
    return default if given is None else given
