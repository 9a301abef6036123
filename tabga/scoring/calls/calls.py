"""Reads every Python and program measure for a batch of candidates."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.problem.constraints import Constraint
from tabga.problem.problem import Problem
from tabga.scoring.calls.call import SEED, Call, Columns
from tabga.scoring.calls.function import DerivedTable, Function, TableArgument
from tabga.scoring.calls.journal import Journal, is_record, record_key
from tabga.scoring.calls.plan import plan, takes_seed
from tabga.scoring.calls.results import Cell, ResultCells
from tabga.scoring.calls.work import Work, unwrapped
from tabga.scoring.readings import Reading
from tabga.table import Ints, Mask
from tabga.variables.genomes import GOLDEN, scramble
from tabga.variables.space import Values

if TYPE_CHECKING:
    from tabga.scoring.workers.pool import Pool

GRACE = 0.2
"""The seconds past the deadline in which each further call may complete the candidates of the one before."""


class Calls:
    def __init__(
        self,
        problem: Problem,
        workers: int,
        cluster: str | None,
        journal: Journal | None,
        table: Callable[[str, Values], pl.DataFrame],
    ) -> None:
        """`table` works out a derived table for one candidate."""
        self.problem, self.workers, self.cluster, self.journal, self.table = problem, workers, cluster, journal, table
        self.calls = plan(problem, is_local=cluster is None)
        self.paces = [1.0] * len(self.calls)
        self.deadline = math.inf
        """The `time.monotonic()` after which no further candidate is started."""
        self.finished = 0
        """How many candidates of the latest batch, from its first, have their readings. The rest read as NaN."""
        self.row_names = {name: (b.name, cell) for b in problem.space.blocks for cell, name in enumerate(b.names)}
        self.bounds = {name: [*map(float, c.bounds)] for name, c in problem.constraints.items() if is_called(c)}
        spread = workers > 1 or cluster is not None
        self.away = {
            index: call
            for index, call in enumerate(self.calls)
            if spread or call.timeout or not isinstance(call, Function)
        }
        """The calls that run in worker processes, which can be ended with all that they started."""
        self.pool = self.open() if self.away else None

    @property
    def is_noisy(self) -> bool:
        return self.problem.is_noisy or any(takes_seed(call, self.problem) for call in self.calls)

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        """Each Python function as it was loaded, by the first measure that names it."""
        return {call.wants[0].name: call.function for call in self.calls if isinstance(call, Function)}

    def open(self) -> "Pool":
        from tabga.scoring.workers.pool import LocalPool

        if self.cluster is None:
            return LocalPool(self.away, self.problem.folder, self.workers)
        try:
            from tabga.scoring.workers.cluster import Cluster
        except ImportError as error:
            raise TabgaError(f"A cluster needs Dask ({error}). Run: pip install 'tabga[cluster]'") from None
        return Cluster(self.away, self.problem, self.cluster)

    def read(self, values: Values, tickets: Ints, ruled_out: Mask | None) -> dict[str, Reading]:
        """Every Python and program measure, by name. A ticket is unique to its evaluation and gives it its seed."""
        readings, self.finished = {}, len(tickets)
        for index, call in enumerate(self.calls):
            try:
                found = self.cells(index, values, tickets, None if isinstance(call, Function) else ruled_out)
            except BaseException as error:
                self.close()  # Calls that are under way must not outlive an error or Ctrl-C.
                if isinstance(error, TabgaError):
                    raise TabgaError(f"{call.label}: {error}") from None
                raise
            for want, cells in zip(call.wants, found, strict=True):
                readings[want.name] = read = reading_of(cells, is_output=not want.needed)
                if want.several:
                    read.low, read.high = self.bounds[want.name]
        return readings

    def cells(self, index: int, values: Values, tickets: Ints, skipped: Mask | None) -> list[ResultCells]:
        call, count = self.calls[index], len(tickets)
        known = self.recalled(call, values, tickets) if self.journal else {}
        if skipped is not None:
            known.update({row: [np.nan] * len(call.wants) for row in skipped.nonzero()[0].tolist()})
        known.update({row: [np.nan] * len(call.wants) for row in range(self.finished, count)})
        columns = self.columns(call, values, tickets, known)
        rows: Any = range(count)
        if known:
            rows = [row for row in rows if row not in known]
            columns = {name: column[rows] for name, column in columns.items()}

        def keep(finished: dict[int, list[Cell]]) -> None:
            if self.journal is not None:
                self.journal.add({record_key(call, values, tickets, rows[at]): finished[at] for at in finished})

        deadline = max(self.deadline, time.monotonic() + GRACE) if index else self.deadline
        work = Work(call, columns, len(rows), keep, self.paces[index], deadline)
        found = self.finish(index, work)
        if work.reached < len(rows):
            self.finished = rows[work.reached]
        if not known:
            return found
        known.update(zip(rows, map(list, zip(*map(unwrapped, found), strict=True)), strict=True))
        return [[known[row][place] for row in range(count)] for place in range(len(call.wants))]

    def finish(self, index: int, work: Work) -> list[ResultCells]:
        if index in self.away:
            from tabga.scoring.workers.pool import distribute

            self.pool = self.pool or self.open()
            distribute(work, index, self.pool)
        while work.waiting:
            chunk, columns = work.take(1)
            work.record(chunk, work.call.run(columns, chunk.stop - chunk.start))
            if work.is_late():
                work.cut()
        self.paces[index] = work.pace
        return work.cells()

    def recalled(self, call: Call, values: Values, tickets: Ints) -> dict[int, list[Cell]]:
        assert self.journal is not None
        records = (self.journal.get(record_key(call, values, tickets, row)) for row in range(len(tickets)))
        return {row: record for row, record in enumerate(records) if is_record(record, len(call.wants))}

    def columns(self, call: Call, values: Values, tickets: Ints, known: dict[int, list[Cell]]) -> Columns:
        """What the call needs of each candidate."""
        if not isinstance(call, Function):
            return {**values, SEED: seeds(tickets)}
        columns: Columns = {}
        for argument in call.arguments:
            if (name := argument.name) in values:
                columns[name] = values[name]
            elif isinstance(argument, TableArgument):
                columns.update({variable: values[variable] for variable in argument.variables})
            elif isinstance(argument, DerivedTable):
                columns[name] = self.derived(call, name, values, len(tickets), known)
            elif name in self.row_names:
                variable, cell = self.row_names[name]
                columns[name] = values[variable][:, cell]
            else:
                columns[name] = seeds(tickets)
        return columns

    def derived(self, call: Call, name: str, values: Values, count: int, known: dict[int, list[Cell]]) -> Any:
        """A frame for each candidate that is not `known`; one whose query fails becomes known, as failed."""
        frames = np.empty(count, object)
        for row in (row for row in range(count) if row not in known):
            try:
                frames[row] = self.table(name, {key: column[row : row + 1] for key, column in values.items()})
            except TabgaError as error:
                known[row] = [str(error)] * len(call.wants)
        return frames

    def close(self) -> None:
        pool, self.pool = self.pool, None
        if pool is not None:
            pool.close()


def is_called(constraint: Constraint) -> bool:
    return constraint.python is not None or constraint.command is not None


def seeds(tickets: Ints) -> Ints:
    """SplitMix64, cut to the 31 bits that any generator accepts."""
    return (scramble(tickets.astype(np.uint64) + GOLDEN) >> np.uint64(33)).astype(np.int64)


def reading_of(cells: ResultCells, is_output: bool = False) -> Reading:
    if isinstance(cells, np.ndarray):
        if cells.ndim == 1:
            return Reading(cells)
        return Reading(cells.ravel(), candidates=np.arange(len(cells)).repeat(cells.shape[1]))
    kinds = set(map(type, cells))
    if is_output and kinds & {dict, str}:
        details = {row: cell["value"] for row, cell in enumerate(cells) if isinstance(cell, dict)}
        details |= {row: {"error": cell} for row, cell in enumerate(cells) if isinstance(cell, str)}
        values = [np.nan if row in details else cell for row, cell in enumerate(cells)]
        return Reading(np.array(values, float), details=details)
    errors = {row: cell for row, cell in enumerate(cells) if isinstance(cell, str)} if str in kinds else {}
    numbers: Any = [np.nan if isinstance(cell, str) else cell for cell in cells] if errors else cells
    if list not in kinds:
        return Reading(np.array(numbers, float), errors)
    sizes = [len(cell) if isinstance(cell, list) else 1 for cell in numbers]
    return Reading(np.hstack(numbers, dtype=float), errors, np.arange(len(cells)).repeat(sizes))
