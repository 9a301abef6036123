"""A constraint: a measure with bounds."""

from dataclasses import dataclass

import numpy as np

from tabga.errors import TabgaError
from tabga.problem.measures import Measure


@dataclass(frozen=True, kw_only=True)
class Constraint(Measure):
    min: float | str | None = None
    max: float | str | None = None
    equals: float | str | None = None
    per: str | None = None
    tolerance: float = 1e-9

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
        """The lower and the upper bound: each a number, perhaps infinite, or a column's name."""
        if self.equals is not None:
            return self.equals, self.equals
        return -np.inf if self.min is None else self.min, np.inf if self.max is None else self.max
