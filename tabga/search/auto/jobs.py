"""What the searchers of a model have in common. Each works in *jobs*, which run on threads beside the loop.

A job's result follows from its plan alone. Its time is *nominal*: counted steps, at about the rate of a core of today.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from tabga.model.climbing.commission import Commission
from tabga.model.solving import Solver
from tabga.search.auto.workshop import Workshop
from tabga.search.engine.state import Stateful
from tabga.table import Floats, Table

IDLE = -1


class Job(Stateful):
    """A lane's plan. It is all that a resume needs to make the same job again."""

    state = (
        *("searcher", "origin", "seed", "warmth", "shape", "width", "variable", "seconds"),
        *("parents", "weights", "limits", "begin", "due", "reports"),
    )

    def __init__(self) -> None:
        self.searcher, self.origin, self.seed = IDLE, 0, 0
        """`origin` counts the searcher's own."""
        self.warmth = 1.0
        """Of a descent: 1 to start as hot as is of use, and 0 to start cold."""
        self.shape, self.width = 0, 0.0
        """Of a neighbourhood: its index, and the share of the cells that it frees."""
        self.variable = 0
        """Of a specialist: which of the variables of its kind it moves."""
        self.seconds = 0.0
        """How long it may take."""
        self.parents = Table()
        self.weights, self.limits = np.zeros(0), np.zeros(0)
        """The job lowers this weighted sum of the costs, and keeps each cost within its limit."""
        self.begin = self.due = 0.0
        """When it began, and when its next report is taken."""
        self.reports = 0
        """How many have been taken."""

    def commission(self, workshop: Workshop, solver: Solver) -> Commission:
        cells = workshop.cells(self.parents["codes"][:1])[0]
        return Commission(workshop.terrain, cells, self.weights, self.limits, self.seed, self.seconds, solver.halt)


@dataclass(frozen=True)
class JobReport:
    seconds: float
    """Since the job began."""
    children: list[Floats] = field(default_factory=list)
    """As values of the graph's cells."""
    trials: int = 0
    bound: float = -np.inf
    """No feasible candidate costs less. It is infinite if there is none."""
    is_last: bool = True
    is_solved: bool = False
    is_pivoting: bool = False
    """A linear program is under way, which shows no progress until it ends."""


class Standing(NamedTuple):
    """What a job is planned by."""

    now: float
    best: Table
    """The best candidate for the job's weights, with `codes`, `individual_id`, `cost` and `violation`."""
    optima: Table
    """The same of the best results of different descents, best first."""
    bound: float


class ModelSearcher(Stateful, ABC):
    origins: ClassVar[Sequence[str]]
    kind: ClassVar[str | None] = None
    """A *specialist* names the kind of variable whose held cells it moves."""
    descends: ClassVar[bool] = False
    """Whether its children are local optima, which are kept as parents."""
    interval: ClassVar[float] = 0.2
    """The nominal seconds between two reports of one job."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def suits(self, workshop: Workshop) -> bool:
        encoding = workshop.model.encoding
        return bool(encoding.of_kind(self.kind) if self.kind else encoding.movable)

    def patience(self, workshop: Workshop) -> float:
        """The nominal seconds that a run with no stop rule waits for a gain, at least."""
        return 0.0

    def repair(self, workshop: Workshop, commission: Commission) -> Floats | None:
        """A candidate near the commission's that breaks no row, if it can soon find one."""
        return None

    @abstractmethod
    def plan(self, job: Job, workshop: Workshop, standing: Standing) -> float | None:
        """Fill in a job, and say when its first report is expected; None if there is nothing to do."""

    @abstractmethod
    def work(self, job: Job, workshop: Workshop, solver: Solver) -> Iterator[JobReport]:
        """This runs on a thread, and reads none of the searcher's state."""

    def learn(self, job: Job, report: JobReport, standing: Standing, has_gained: bool) -> bool:
        """Take a report, whose children have been scored. Says whether the job is to go on."""
        return False

    def is_shared(self, job: Job) -> bool:
        """Whether every group plans this same job, so that it is run only once."""
        return False
