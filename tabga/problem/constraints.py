"""A constraint: a measure with bounds."""

from dataclasses import dataclass
from datetime import date, time

import numpy as np

from tabga.errors import TabgaError
from tabga.problem.measures import Measure

ROUNDING = 1e-9
"""The default tolerance, which forgives only the rounding errors of floating point."""
MAX_PRICE = 1e100
"""The most that a search charges for a unit of violation, so that priced sums stay finite."""


@dataclass(frozen=True, kw_only=True)
class Constraint(Measure):
    min: float | str | date | time | None = None
    max: float | str | date | time | None = None
    equals: float | str | date | time | None = None
    per: str | None = None
    tolerance: float = ROUNDING

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.bounds
        if (self.equals is None) == (self.min is None and self.max is None):
            raise TabgaError("give min, max or both, or else equals.")
        if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
            raise TabgaError(f"min {low} is above max {high}. Swap them.")
        if low == np.inf or high == -np.inf:
            raise TabgaError(f"no number lies between {low} and {high}. Give a finite bound.")
        if self.sql is None and (self.per or str in map(type, self.bounds)):
            fix = "Return each row's distance from its bound, and bound that by a number"
            raise TabgaError(f"per and bounds that name a column need sql. {fix}.")
        if not 0 <= self.tolerance < np.inf:
            raise TabgaError(f"tolerance must be finite and 0 or more, not {self.tolerance}.")

    @property
    def bounds(self) -> tuple[float | str, float | str]:
        """The lower and the upper bound: each a number, perhaps infinite, or as text a column's name or a time."""
        low, high = (self.min, self.max) if self.equals is None else (self.equals, self.equals)
        return as_bound(low, -np.inf), as_bound(high, np.inf)


def as_bound(given: float | str | date | time | None, default: float) -> float | str:
    if isinstance(given, date | time):
        return str(given)
    return default if given is None else given
