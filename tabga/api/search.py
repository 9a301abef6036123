"""`run`, and `Search` for objectives that tabga cannot call."""

import math
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from tabga.api.result import Result
from tabga.api.session import Session
from tabga.errors import TabgaError
from tabga.problem.constraints import Constraint
from tabga.problem.problem import Problem
from tabga.scoring.readings import Reading
from tabga.search.engine.loop import Loop


@dataclass(frozen=True)
class Candidate:
    id: int
    """What `tell` knows it by, in this process or a later one."""
    variables: dict[str, Any]


class Search:
    """A search that the caller drives. It takes the arguments of `run`; close it, or use it in `with`."""

    def __init__(self, problem: Problem | str | Path, db: str | Path | None = None, **options: Any) -> None:
        self.problem = problem if isinstance(problem, Problem) else Problem.load(problem)
        self.session = Session(self.problem, {"db": db, **options})
        weakref.finalize(self, self.session.close)
        self.names = [name for name, measure in self.problem.measures.items() if measure.told]
        self.told: dict[int, Any] = {}
        self.waiting: dict[int, Candidate] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.session.close(error)

    def close(self) -> None:
        self.session.close()

    @property
    def result(self) -> Result:
        """The runs as they stand now."""
        if self.session.is_open:
            self.session.writer.sync()
        return Result(self.session.db, self.session.search)

    def run(self, watch: Callable[[Loop], None] | None = None) -> Result:
        """Search to the end, and close."""
        with self.session.interrupts.deferred(), self:
            if self.names:
                raise TabgaError(f"{self.names[0]} is told, so nothing can call it. Use Search.ask and Search.tell.")
            self.session.evolve(watch)
        if not self.session.loop.leaders.best["individual_id"].any():
            self.result.best  # noqa: B018 - raises, with the first failure
        return self.result

    def ask(self) -> list[Candidate]:
        """The candidates of this batch that are not told yet. None are left once the search has ended."""
        if not self.names:
            raise TabgaError('Nothing is there to tell. Mark the objective, as in minimize={"told": True}.')
        session = self.session
        while session.is_open and not self.waiting and not session.loop.is_done:
            batch = session.ask()
            values = self.problem.space.decode(batch["genome"])
            for row, ticket in enumerate(batch["ticket"].tolist()):
                self.told[ticket] = session.journal.get(f"told {ticket}")
                if self.told[ticket] is None:
                    cells = {
                        name: column[row].copy() if column.ndim > 1 else column.item(row)
                        for name, column in values.items()
                    }
                    self.waiting[ticket] = Candidate(ticket, cells)
            self.advance()
        if session.loop.is_done:
            self.close()
        elif session.is_open and not session.writer.has_stored:
            session.writer.sync()  # With that, the journal is enough to come back to this batch.
        return list(self.waiting.values())

    def tell(self, candidate: Candidate | int, value: Any = None, error: str | None = None) -> None:
        """Give a candidate's number, a mapping from each told measure to its number, or why there is none."""
        ticket = candidate.id if isinstance(candidate, Candidate) else candidate
        if not self.waiting:
            self.ask()
        if self.waiting and not self.session.is_open:
            raise TabgaError("This search is closed. Open it again with resume=True, and tell that one.")
        if not isinstance(ticket, Integral) or ticket not in self.waiting:
            raise TabgaError(f"No candidate {ticket} is waiting: it was told already, or belongs to another search.")
        self.told[ticket] = str(error) if error is not None else self.numbers(value)
        self.session.journal.add({f"told {ticket}": self.told[ticket]})
        del self.waiting[ticket]
        self.advance()

    def numbers(self, value: Any) -> list[float]:
        keys = [self.problem.measures[name].key or name for name in self.names]
        numbers = [value.get(key) for key in keys] if isinstance(value, Mapping) else [value]
        if len(numbers) != len(keys) or not all(isinstance(number, Real | np.bool_) for number in numbers):
            raise TabgaError(f"Tell a number for each of {', '.join(keys)}, or an error; not {value!r}.")
        return [float(number) for number in numbers]  # type: ignore[arg-type]

    def advance(self) -> None:
        """Score the batch once all of it is told."""
        if self.waiting:
            return
        results, batch, readings = list(self.told.values()), self.session.ask(), {}
        errors = {row: result for row, result in enumerate(results) if isinstance(result, str)}
        for index, name in enumerate(self.names):
            values = [math.nan if row in errors else result[index] for row, result in enumerate(results)]
            reading = readings[name] = Reading(np.array(values, float), errors)
            if isinstance(measure := self.problem.measures[name], Constraint):
                reading.low, reading.high = map(float, measure.bounds)
        self.told = {}
        self.session.tell(self.session.scorer(batch["genome"], batch["ticket"], readings))


def run(problem: Problem | str | Path, db: str | Path | None = None, **options: Any) -> Result:
    """Search a problem, or a problem file, into `db`. The options are those of `tabga run`, with underscores."""
    return Search(problem, db, **options).run()
