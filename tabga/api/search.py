"""`run`, and `Search` for objectives that tabga cannot call."""

import hashlib
import sys
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from tabga.api.evolution import Evolution, Watch
from tabga.api.known import start_genomes
from tabga.api.progress import Progress, Watcher, python_values
from tabga.api.replanning import Replanning
from tabga.api.result import Result
from tabga.api.warming import warm_up_databases, warm_up_solver
from tabga.errors import TabgaError
from tabga.problem.problem import Problem
from tabga.scoring.calls.calls import reading_of
from tabga.scoring.calls.journal import is_record
from tabga.scoring.calls.results import NUMBER_TYPES, Cell, Want, floats
from tabga.scoring.readings import Reading
from tabga.search.engine.algorithm import KNOWN, START
from tabga.table import Table, concat
from tabga.variables.points import genomes_of

CLOSED_SEARCH = "This search is closed. Open it again with resume=True, and tell that one."


@dataclass(frozen=True)
class Candidate:
    id: int
    """What `tell` knows it by, in this process or a later one."""
    variables: dict[str, Any]


class Search:
    """A search that the caller drives. It takes the arguments of `run`; close it, or use it in `with`."""

    def __init__(self, problem: Problem | str | Path, db: str | Path | None = None, **options: Any) -> None:
        warm_up_databases()
        self.problem = Problem.of(problem, options.pop("set", None), options.pop("sheet", None))
        self.replanning = Replanning(self.problem, {"db": db, **options})
        warm_up_solver(self.problem, self.replanning.written | self.replanning.given)
        self.session = self.replanning.open()
        weakref.finalize(self, self.session.close)
        self.wants = [Want.of(self.problem, name) for name, measure in self.problem.measures.items() if measure.told]
        self.rows: dict[int, Table] = {}
        """The row of each candidate that is not yet scored, by its id."""
        self.waiting: dict[int, Candidate] = {}
        self.told: dict[int, list[Cell]] = {}
        """What has been told and not yet scored."""
        self.due: set[int] = set()
        """Those that the batch which was asked still waits for."""
        self.shown: tuple[int, int] | None = None
        """The evaluations and the early results that there were when `result` last stored everything."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.show_told()
        finally:
            self.session.close(error)

    def close(self) -> None:
        self.__exit__(None, None, None)

    @property
    def result(self) -> Result:
        """The runs as they stand now."""
        self.show_told()
        if self.session.is_open:
            writer, early = self.session.writer, self.session.inbox.results.height
            before, self.shown = self.shown, (int(self.session.loop.context.evaluations.sum()), early)
            writer.sync(always=self.shown != before and (early > 0 or writer.bookkeeper.has_work))
        return Result(self.session.db, self.session.search)

    def run(self, watch: Watch | None = None) -> Result:
        """Search to the end, or until `watch` returns True after a step, and close."""
        aside = None if isinstance(watch, Watcher) else watch  # A callback is written for the problem itself.
        with self.session.interrupts.deferred(), self:
            if self.wants:
                raise TabgaError(
                    f"{self.wants[0].name} is told, so nothing can call it. Use Search.ask and Search.tell."
                )
            Evolution(self.session).run(aside if self.session.errand.purpose else watch)
            self.replanning.follow(self.session, aside)
        if session := self.replanning.after_counting(self.session):
            self.session = session
            return self.run(watch)
        if not self.session.loop.leaders.best["individual_id"].any():
            try:
                self.result.best  # noqa: B018 - raises, with the first failure
            except TabgaError as error:
                raise error from self.session.scorer.calls.error
        return self.result

    def ask(self) -> list[Candidate]:
        """The candidates that wait to be told, `in_flight` of them at most. None are left once the search has ended."""
        self.refuse_untold()
        session, loop = self.session, self.session.loop
        while session.is_open and not loop.is_done:
            batch = session.ask()
            self.enrol()
            self.due = self.waiting.keys() & (candidate_id(batch, row) for row in range(batch.height))
            if not self.advance():
                break
        if loop.is_done:
            self.close()
        elif session.is_open and not session.writer.has_stored:
            session.writer.sync()  # With that, the journal is enough to come back to this batch.
        waiting = [each for key, each in self.waiting.items() if loop.stops.going[self.rows[key]["run"][0]]]
        return waiting[: session.settings.in_flight and session.settings.in_flight * session.settings.runs]

    def enrol(self) -> None:
        """Sort new candidates into those that an earlier process was told of, and those that wait."""
        if not (batch := self.session.loop.outstanding()).height:
            return
        batch = batch.filter(~self.session.inbox.has(batch)).select("run", "individual_id", "genome", "ticket")
        new = {key: row for row in range(batch.height) if (key := candidate_id(batch, row)) not in self.rows}
        values = python_values(self.problem.space, batch["genome"][list(new.values())])
        for (key, row), variables in zip(new.items(), values, strict=True):
            self.rows[key] = batch.take(np.array([row]))
            if is_record(record := self.session.journal.get(f"told {key}"), len(self.wants)):
                self.told[key] = record
            else:
                self.waiting[key] = Candidate(key, variables)

    def tell(self, candidate: Candidate | int | Mapping[str, Any], value: Any = None, error: str | None = None) -> None:
        """Give a candidate's number, a mapping from each told measure to its value, or why there is none.

        The candidate may also be the variables of one that was not asked for.
        """
        self.refuse_untold()
        cells: list[Cell] = self.cells(value) if error is None else [str(error)] * len(self.wants)
        if isinstance(candidate, Mapping):
            return self.tell_unasked(candidate, cells)
        key = candidate.id if isinstance(candidate, Candidate) else candidate
        if not isinstance(key, Integral) or key not in self.waiting:
            self.ask()
        if self.waiting and not self.session.is_open:
            raise TabgaError(CLOSED_SEARCH)
        if not isinstance(key, Integral) or key not in self.waiting:
            raise TabgaError(f"No candidate {key} is waiting: it was told already, or belongs to another search.")
        self.note(key, cells)
        self.advance()

    def tell_unasked(self, variables: Mapping[str, Any], cells: list[Cell]) -> None:
        """It takes its turn after the candidates that were proposed before it, and the history shows it meanwhile."""
        session, loop, space = self.session, self.session.loop, self.problem.space
        if not session.is_open:
            raise TabgaError(CLOSED_SEARCH)
        genomes, misfits = genomes_of(space, [variables])
        if misfits:
            raise TabgaError(f"That is no candidate of this problem. {misfits[0]}")
        with session.writer.gate:
            is_first = not (loop.context.evaluations.any() or loop.pending().height)
            loop.insert(genomes, KNOWN, is_known=True)
            if is_first and loop.context.uses_start:
                loop.insert(start_genomes(loop.context), START, is_known=False)
        self.enrol()
        # It may be one that waits already. Each run has it under an id of its own.
        own = {self.rows[key]["run"].item(): key for key in self.waiting if (self.rows[key]["genome"] == genomes).all()}
        if not own:
            raise TabgaError("That candidate was told already. To use every reading, give the measure noisy = true.")
        for key in own.values():
            self.note(key, cells)
        session.writer.sync(always=True)  # A later process could not propose it again.

    def refuse_untold(self) -> None:
        if not self.wants:
            raise TabgaError('Nothing is there to tell. Mark the objective, as in minimize={"told": True}.')

    def note(self, key: int, cells: list[Cell]) -> None:
        self.session.journal.add({f"told {key}": cells})
        self.told[key] = cells
        del self.waiting[key]
        self.due.discard(key)

    def cells(self, value: Any) -> list[Cell]:
        keys = [want.entry for want in self.wants]
        given = value if isinstance(value, Mapping) else dict(zip(keys, [value], strict=False))
        for key, want in zip(keys, self.wants, strict=True):
            is_vector = want.several and floats(given.get(key)) is not None
            if key not in given or (want.needed and not (is_vector or isinstance(given[key], NUMBER_TYPES))):
                raise TabgaError(f"Tell a number for each of {', '.join(keys)}, or an error; not {value!r}.")
        return [want.cell(given) for want in self.wants]

    def advance(self) -> bool:
        """Hand the batch that was asked to the search, if all of it is told."""
        session = self.session
        if (batch := session.asked) is None or self.due:
            return False
        self.score_told()
        session.tell(None if batch.height else session.scorer(batch["genome"], batch["ticket"], self.readings([])))
        return True

    def show_told(self) -> None:
        """Let the history show what has been told ahead of its turn."""
        session = self.session
        if session.is_open and self.wants:
            if session.journal and not session.loop.is_done:
                self.ask()
            self.enrol()
            self.score_told()

    def score_told(self) -> None:
        """The other measures are read only once."""
        if self.told and self.session.is_open:
            keys = [key for key in self.rows if key in self.told]
            batch = concat([self.rows[key] for key in keys])
            results = self.session.scorer(batch["genome"], batch["ticket"], self.readings(keys))
            with self.session.writer.gate:
                self.session.inbox.add(batch, results)
            for key in keys:
                del self.told[key], self.rows[key]

    def readings(self, keys: list[int]) -> dict[str, Reading]:
        return {
            want.name: reading_of([self.told[key][index] for key in keys], not want.needed)
            for index, want in enumerate(self.wants)
        }


def candidate_id(batch: Table, row: int) -> int:
    """Follows from the genome too, so that a value is never put down to another candidate. A double can hold it."""
    digest = hashlib.blake2b(batch["ticket"][row].tobytes() + batch["genome"][row].tobytes(), digest_size=6)
    return int.from_bytes(digest.digest())


def run(
    problem: Problem | str | Path,
    db: str | Path | None = None,
    *,
    callback: Callable[[Progress], object] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Result:
    """Search a problem, or a problem file, into `db`. The options are those of `tabga run`, with underscores.

    `callback` is called after each batch, and stops the run by returning True. `progress` is on in a notebook.
    """
    if not (callback is None or callable(callback)):
        raise TabgaError(f"callback must be a function, not {callback!r}.")
    shows_line = "ipykernel" in sys.modules if progress is None else progress
    return Search(problem, db, **options).run(Watcher(callback, shows_line) if callback or shows_line else None)
