"""`run`, and `Search` for objectives that tabga cannot call."""

import hashlib
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from tabga.api.evolution import Evolution
from tabga.api.result import Result
from tabga.api.session import Session
from tabga.errors import TabgaError
from tabga.problem.constraints import Constraint
from tabga.problem.problem import Problem
from tabga.scoring.calls.calls import reading_of
from tabga.scoring.calls.journal import is_record
from tabga.scoring.calls.results import NUMBER_TYPES, Cell, Want
from tabga.search.engine.loop import Loop
from tabga.table import Table, concat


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
        self.wants = [
            Want(name, measure.key, several=False, needed=name not in self.problem.outputs)
            for name, measure in self.problem.measures.items()
            if measure.told
        ]
        self.rows: dict[int, int] = {}
        """Each candidate's row in the batch, by its id."""
        self.waiting: dict[int, Candidate] = {}
        self.told: dict[int, list[Cell]] = {}
        """What has been told and not yet scored, by row."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.score_told()
        finally:
            self.session.close(error)

    def close(self) -> None:
        self.__exit__(None, None, None)

    @property
    def result(self) -> Result:
        """The runs as they stand now."""
        self.score_told()
        if self.session.is_open:
            self.session.writer.sync(always=bool(self.session.early))
        return Result(self.session.db, self.session.search)

    def run(self, watch: Callable[[Loop], None] | None = None) -> Result:
        """Search to the end, and close."""
        with self.session.interrupts.deferred(), self:
            if self.wants:
                raise TabgaError(
                    f"{self.wants[0].name} is told, so nothing can call it. Use Search.ask and Search.tell."
                )
            Evolution(self.session).run(watch)
        if not self.session.loop.leaders.best["individual_id"].any():
            self.result.best  # noqa: B018 - raises, with the first failure
        return self.result

    def ask(self) -> list[Candidate]:
        """The candidates of this batch that are not told yet. None are left once the search has ended."""
        if not self.wants:
            raise TabgaError('Nothing is there to tell. Mark the objective, as in minimize={"told": True}.')
        session = self.session
        while session.is_open and not self.waiting and not session.loop.is_done:
            self.open_batch()
            self.advance()
        if session.loop.is_done:
            session.close()
        elif session.is_open and not session.writer.has_stored:
            session.writer.sync()  # With that, the journal is enough to come back to this batch.
        return list(self.waiting.values())

    def open_batch(self) -> None:
        """Sort the batch into the candidates that an earlier process was told of, and those that wait."""
        batch = self.session.ask()
        values = self.problem.space.decode(batch["genome"])
        self.rows = {candidate_id(batch, row): row for row in range(batch.height)}
        for key, row in self.rows.items():
            record = self.session.journal.get(f"told {key}")
            if is_record(record, len(self.wants)):
                self.told[row] = record
            else:
                cells = {name: each[row].copy() if each.ndim > 1 else each.item(row) for name, each in values.items()}
                self.waiting[key] = Candidate(key, cells)

    def tell(self, candidate: Candidate | int, value: Any = None, error: str | None = None) -> None:
        """Give a candidate's number, a mapping from each told measure to its value, or why there is none."""
        key = candidate.id if isinstance(candidate, Candidate) else candidate
        if not self.waiting:
            self.ask()
        if self.waiting and not self.session.is_open:
            raise TabgaError("This search is closed. Open it again with resume=True, and tell that one.")
        if not isinstance(key, Integral) or key not in self.waiting:
            raise TabgaError(f"No candidate {key} is waiting: it was told already, or belongs to another search.")
        cells = self.cells(value) if error is None else [str(error)] * len(self.wants)
        self.session.journal.add({f"told {key}": cells})
        self.told[self.rows[key]] = list(cells)
        del self.waiting[key]
        self.advance()

    def cells(self, value: Any) -> list[Cell]:
        keys = [want.key or want.name for want in self.wants]
        given = value if isinstance(value, Mapping) else dict(zip(keys, [value], strict=False))
        for key, want in zip(keys, self.wants, strict=True):
            if key not in given or (want.needed and not isinstance(given[key], NUMBER_TYPES)):
                raise TabgaError(f"Tell a number for each of {', '.join(keys)}, or an error; not {value!r}.")
        return [want.cell(given) for want in self.wants]

    def advance(self) -> None:
        """Hand the batch to the search once all of it is told."""
        if not self.waiting:
            results = self.scored()
            del results["row"]
            self.session.tell(results)

    def score_told(self) -> None:
        """Let the history show what has been told of an unfinished batch."""
        session = self.session
        if session.is_open and self.wants and session.journal and not self.waiting:
            self.ask()
        if session.is_open and self.told:
            session.early = self.scored()

    def scored(self) -> Table:
        """The results, by `row`, of all that has been told of this batch. The other measures are read only once."""
        rows, readings = np.array(sorted(self.told), np.int64), {}
        for index, want in enumerate(self.wants):
            reading = readings[want.name] = reading_of([self.told[row][index] for row in rows], not want.needed)
            if isinstance(measure := self.problem.measures[want.name], Constraint):
                reading.low, reading.high = map(float, measure.bounds)
        batch = self.session.ask().take(rows)
        results = self.session.scorer(batch["genome"], batch["ticket"], readings).add(row=rows)
        self.told = {}
        return concat([self.session.early, results]).sort("row") if self.session.early else results


def candidate_id(batch: Table, row: int) -> int:
    """Follows from the genome too, so that a value is never put down to another candidate. A double can hold it."""
    digest = hashlib.blake2b(batch["ticket"][row].tobytes() + batch["genome"][row].tobytes(), digest_size=6)
    return int.from_bytes(digest.digest())


def run(problem: Problem | str | Path, db: str | Path | None = None, **options: Any) -> Result:
    """Search a problem, or a problem file, into `db`. The options are those of `tabga run`, with underscores."""
    return Search(problem, db, **options).run()
