"""What a search is told: which parts make up its algorithm, and when it stops."""

import math
from dataclasses import dataclass

from tabga.checks import check_types
from tabga.errors import TabgaError

DEFAULT_EVALUATIONS = 100_000
"""The budget of a run with no stop rule."""
TARGET_EVALUATIONS = 10_000_000
"""The budget of a run whose only stop rule is a target, which it may never reach."""
MAX_EVALUATIONS = 2**31 - 1


def within(instance: object, **ranges: tuple[float, float]) -> None:
    for key, (low, high) in ranges.items():
        value = getattr(instance, key)
        if value is not None and not low <= value <= high:
            allowed = f"{low:,} or more" if high == math.inf else f"from {low:,} to {high:,}"
            raise TabgaError(f"{key} must be {allowed}, not {value}.")


@dataclass(frozen=True)
class Settings:
    """Everything that decides a run's rows. `presets.settings_for` fills in what an algorithm takes by default."""

    algorithm: str = "auto"
    population: int | None = None
    selection: str = ""
    """A rule's name, or the text of the user's own; so is `elitism`."""
    elitism: str = ""
    elites: int = 1
    crossover: str = ""
    crossover_rate: float | None = None
    mutation: str = ""
    mutation_rate: float | None = None
    mutation_range: float = 0.1
    adaptation: str = ""
    islands: int = 1
    migration_interval: int = 10
    migrants: int | None = None
    cache: bool = False
    from_run: int | None = None
    runs: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        check_types(self)
        within(self, population=(2, 1_000_000), runs=(1, 100_000), islands=(1, 1000), seed=(0, 2**63 - 1))
        within(self, crossover_rate=(0, 1), mutation_rate=(0, 1), mutation_range=(0, 1))
        within(self, elites=(1, math.inf), migration_interval=(1, MAX_EVALUATIONS), migrants=(0, math.inf))


@dataclass(frozen=True)
class Limits:
    """The stop rules, for each run."""

    evaluations: int | None = None
    generations: int | None = None
    target: float | None = None
    stall: int | None = None
    time: float | None = None

    def __post_init__(self) -> None:
        check_types(self)
        within(self, evaluations=(1, MAX_EVALUATIONS), generations=(0, MAX_EVALUATIONS))
        within(self, stall=(1, math.inf), time=(0, math.inf))

    @property
    def cap(self) -> int:
        if self.evaluations is not None:
            return self.evaluations
        if (self.generations, self.stall, self.time) != (None, None, None):
            return MAX_EVALUATIONS
        return DEFAULT_EVALUATIONS if self.target is None else TARGET_EVALUATIONS
