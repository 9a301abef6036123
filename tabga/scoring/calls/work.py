"""One call's work on one batch: which candidates go next, which are tried again, and which have failed."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tabga.scoring.calls.call import Call, Columns, Report, Trouble
from tabga.scoring.calls.results import Cell, ResultCells

CHUNK_SECONDS = 0.02
"""Quick calls travel in chunks of about this much work."""
LEAST_PACE = 1e-7
FREE_DEATHS = 2
"""A worker may be killed from outside, so a candidate is blamed only once more than this many have died on it."""


class Chunk(NamedTuple):
    start: int
    stop: int
    tries: int = 0
    deaths: int = 0


class Work:
    def __init__(
        self,
        call: Call,
        columns: Columns,
        count: int,
        keep: Callable[[dict[int, list[Cell]]], None],
        pace: float,
        deadline: float,
    ) -> None:
        self.call, self.columns, self.count, self.keep = call, columns, count, keep
        self.deadline, self.pace = deadline, pace
        """The seconds that a candidate took lately. It sizes chunks, and has no bearing on any result."""
        self.waiting = deque([Chunk(0, count)] if count else [])
        self.done: list[tuple[int, list[ResultCells]]] = []
        self.reached = 0
        """The end of the furthest chunk that has given results."""

    def is_late(self) -> bool:
        """Whether to start no further candidate. One is always finished, and so is the batch of a batch function."""
        return self.reached > 0 and not self.call.batch and time.monotonic() > self.deadline

    def cut(self) -> None:
        """Give up the candidates beyond those reached. No chunk may be running."""
        self.waiting = deque(chunk for chunk in self.waiting if chunk.start < self.reached)

    def take(self, slots: int) -> tuple[Chunk, Columns]:
        """The next chunk. A batch is never cut to suit the workers, since its size can change the last bits."""
        chunk = self.waiting.popleft()
        if not self.call.batch:
            stop = chunk.start + max(1, min(int(CHUNK_SECONDS / self.pace), -(-self.count // slots)))
            if stop < chunk.stop:
                self.waiting.appendleft(Chunk(stop, chunk.stop))
                chunk = Chunk(chunk.start, stop)
        if chunk.stop - chunk.start == self.count:
            return chunk, self.columns
        return chunk, {name: column[chunk.start : chunk.stop] for name, column in self.columns.items()}

    def record(self, chunk: Chunk, outcome: Report | Trouble) -> None:
        if isinstance(outcome, Trouble):
            return self.blame(chunk, outcome)
        cells, seconds, slow = outcome
        stop = chunk.start + len(cells[0])
        self.done.append((chunk.start, cells))
        self.reached = max(self.reached, stop)
        self.pace = max(seconds / len(cells[0]), LEAST_PACE)
        if stop < chunk.stop:
            self.waiting.appendleft(Chunk(stop, chunk.stop))
        again = self.failed(chunk.start, cells) if chunk.tries < self.call.retries else set()
        if again:
            self.waiting.extendleft(Chunk(row, row + 1, chunk.tries + 1) for row in sorted(again, reverse=True))
        if slow and (rows := [row for row in range(stop - slow, stop) if row not in again]):
            self.keep({row: [unwrapped(column[row - chunk.start]) for column in cells] for row in rows})

    def failed(self, start: int, cells: list[ResultCells]) -> set[int]:
        """The rows that lack a measure; an output counts only if the call serves nothing else."""
        needed = [column for want, column in zip(self.call.wants, cells, strict=True) if want.needed] or cells
        lists = [column for column in needed if isinstance(column, list)]
        return {row for column in lists for row, cell in enumerate(column, start) if isinstance(cell, str)}

    def blame(self, chunk: Chunk, trouble: Trouble) -> None:
        """Narrow a trouble down to one candidate, which alone pays for it."""
        start, stop, _, deaths = chunk
        if trouble.died and deaths < (FREE_DEATHS if stop - start == 1 else self.call.batch):
            self.waiting.appendleft(chunk._replace(deaths=deaths + 1))
        elif stop - start == 1:
            self.record(chunk, Report([[trouble.reason] for _ in self.call.wants], self.pace, 1))
        elif self.call.batch:
            middle = (start + stop) // 2
            self.waiting.extendleft([Chunk(middle, stop, deaths=deaths), Chunk(start, middle, deaths=deaths)])
        else:
            self.waiting.extendleft(Chunk(row, row + 1) for row in reversed(range(start, stop)))

    def cells(self) -> list[ResultCells]:
        """Each measure's cells in the candidates' order. A later try replaces an earlier one."""
        if len(self.done) == 1 and self.reached == self.count:
            return self.done[0][1]
        whole: list[list[Cell]] = [[np.nan] * self.count for _ in self.call.wants]
        for start, cells in self.done:
            for column, part in zip(whole, cells, strict=True):
                column[start : start + len(part)] = unwrapped(part)
        return [*whole]


def unwrapped(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
