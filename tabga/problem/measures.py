"""Measures: the objectives, constraints and outputs that are worked out for each candidate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tabga.checks import build, check_types
from tabga.errors import TabgaError
from tabga.table import Floats, Ints, starts


@dataclass(frozen=True, kw_only=True)
class Measure:
    sql: str | None = None
    python: str | Callable[..., Any] | None = None
    command: list[str] | None = None
    told: bool = False
    """The value comes from `Search.tell`."""
    batch: bool = False
    key: str | None = None
    timeout: float | None = None
    retries: int = 0
    noisy: bool = False

    @classmethod
    def of(cls, words: Any) -> Self:
        """A measure from any way of writing one: SQL text, a function, or a mapping of keys."""
        if isinstance(words, Measure):
            words = vars(words)
        elif not isinstance(words, Mapping):
            words = {"python" if callable(words) else "sql": words}
        return build(cls, words)

    def __post_init__(self) -> None:
        check_types(self)
        if [self.sql, self.python, self.command, self.told or None].count(None) != 3:
            raise TabgaError("give exactly one of sql, python and command.")
        for key in ("key", "timeout", "retries", "noisy"):
            if self.sql is not None and getattr(self, key):
                raise TabgaError(f"{key} goes with python or command, not with sql. Remove it.")
        if self.batch and self.python is None:
            raise TabgaError("batch goes with python only. Remove it.")
        if self.command is not None and not (self.command and all(isinstance(word, str) for word in self.command)):
            raise TabgaError(f'command must be a list of words, as in ["./simulate", "--fast"], not {self.command}.')
        if self.retries < 0 or (self.timeout is not None and self.timeout <= 0):
            raise TabgaError("timeout must be above 0 seconds, and retries 0 or more.")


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


@dataclass
class Reading:
    """What a measure gave for a batch: a value a candidate, or for a constraint any number of rows each."""

    values: Floats
    errors: dict[int, str] = field(default_factory=dict)
    """Why there is no value, by candidate."""
    candidates: Ints | None = None
    """Each row's candidate, ascending, unless every candidate has one row."""
    low: Floats | float = -np.inf
    high: Floats | float = np.inf

    def slack(self) -> Floats:
        """How far each row is inside its nearer bound; below 0 is a shortfall."""
        return np.minimum(self.values - self.low, self.high - self.values)

    def judge(self, count: int, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """For each candidate: the value and the slack of its tightest row, and its violation."""
        with np.errstate(invalid="ignore"):
            slack = self.slack()
            bound = np.where(self.values - self.low <= self.high - self.values, self.low, self.high)
            margin = slack / np.clip(np.abs(bound), 1, np.finfo(float).max)
        violation = np.where(margin >= -tolerance, 0, -margin)
        if self.candidates is None:
            return self.values, slack, violation
        first = starts(self.candidates)
        least = np.full(count, np.nan)
        least[self.candidates[first]] = np.minimum.reduceat(margin, first)
        rows = (margin == least[self.candidates]).nonzero()[0]
        # Among equally tight rows the order must not matter, since SQL keeps none.
        rows = rows[np.lexsort((slack[rows], self.values[rows]))]
        tightest = np.full((2, count), np.nan)
        tightest[:, self.candidates[rows]] = self.values[rows], slack[rows]
        return tightest[0], tightest[1], np.bincount(self.candidates, violation, count).astype(float)
