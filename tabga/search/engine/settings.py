"""What a search is told: which parts make up its algorithm, and when it stops."""

import math
from dataclasses import dataclass

from tabga.checks import check_range, check_types
from tabga.errors import TabgaError

DEFAULT_EVALUATIONS = 100_000
"""The most that a run with no stop rule makes."""
TARGET_EVALUATIONS = 10_000_000
"""The budget of a run whose only stop rule is a target, which it may never reach."""
MAX_EVALUATIONS = 2**31 - 1
MAX_IN_FLIGHT = 100_000
FEWEST = "fewest"


def check_max_changes(limit: object) -> None:
    if not (limit in (None, FEWEST) or (type(limit) is int and 0 <= limit <= MAX_EVALUATIONS)):
        raise TabgaError(f"max_changes must be a whole number from 0, or {FEWEST}; not {limit!r}.")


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
    in_flight: int | None = None
    """How many of each run's evaluations are kept going. With none, a batch is awaited before the next is proposed."""
    from_run: int | None = None
    ignore_start: bool = False
    max_changes: int | str | None = None
    runs: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        check_types(self)
        check_max_changes(self.max_changes)
        check_range(2, 1_000_000, population=self.population)
        check_range(1, 100_000, runs=self.runs)
        check_range(1, MAX_IN_FLIGHT, in_flight=self.in_flight)
        check_range(1, 1000, islands=self.islands)
        check_range(0, 2**63 - 1, seed=self.seed)
        check_range(0, 1, crossover_rate=self.crossover_rate, mutation_rate=self.mutation_rate)
        check_range(0, 1, mutation_range=self.mutation_range)
        check_range(1, math.inf, elites=self.elites)
        check_range(1, MAX_EVALUATIONS, migration_interval=self.migration_interval)
        check_range(0, math.inf, migrants=self.migrants)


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
        check_range(1, MAX_EVALUATIONS, evaluations=self.evaluations)
        check_range(0, MAX_EVALUATIONS, generations=self.generations)
        check_range(1, math.inf, stall=self.stall)
        check_range(0, math.inf, time=self.time)

    @property
    def has_end(self) -> bool:
        """A target alone may never be reached."""
        return (self.evaluations, self.generations, self.stall, self.time) != (None,) * 4

    @property
    def cap(self) -> int:
        if self.evaluations is not None:
            return self.evaluations
        if self.has_end:
            return MAX_EVALUATIONS
        return DEFAULT_EVALUATIONS if self.target is None else TARGET_EVALUATIONS
