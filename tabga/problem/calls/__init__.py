"""Python and program measures."""

from typing import Protocol

import numpy as np

from tabga.problem.measures import Constraint, Reading
from tabga.problem.problem import Problem
from tabga.problem.space import Values
from tabga.table import Ints, Mask


class Journal(Protocol):
    """Keeps finished calls, as JSON values, until their batch is in the history."""

    def get(self, key: str) -> object | None: ...

    def add(self, records: dict[str, object]) -> None: ...


class Calls:
    def __init__(self, problem: Problem, workers: int, cluster: str | None, journal: Journal | None) -> None:
        self.measures = {name: measure for name, measure in problem.measures.items() if measure.python}

    def read(self, values: Values, tickets: Ints, ruled_out: Mask | None) -> dict[str, Reading]:
        """Every Python and program measure, by name. A ticket is unique to its evaluation and gives it its seed."""
        readings = {}
        for name, measure in self.measures.items():
            call = measure.python
            assert callable(call)
            each = (call(**{key: column[row] for key, column in values.items()}) for row in range(len(tickets)))
            readings[name] = Reading(np.asarray(call(**values) if measure.batch else list(each), float))
            if isinstance(measure, Constraint):
                readings[name].low, readings[name].high = map(float, measure.bounds)
        return readings

    def close(self) -> None:
        pass
