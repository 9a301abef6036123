"""Spreads a call's work over workers."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import cloudpickle

from tabga.errors import TabgaError
from tabga.scoring.calls.call import Call, Columns, Report, Trouble
from tabga.scoring.calls.function import Function
from tabga.scoring.calls.modules import Home
from tabga.scoring.calls.results import reason
from tabga.scoring.calls.work import Chunk, Work
from tabga.scoring.workers.worker import Crew


class Pool(Protocol):
    def slots(self) -> int:
        """How many chunks can run at once just now."""

    def submit(self, index: int, columns: Columns, count: int, timeout: float | None) -> Future[Report | Trouble]: ...

    def outcome(self, future: Future[Report | Trouble]) -> Report | Trouble: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, calls: dict[int, Call], folder: Path, workers: int) -> None:
        self.crew, self.workers = Crew(pack(calls), folder), workers
        self.threads = ThreadPoolExecutor(workers)

    def slots(self) -> int:
        return self.workers

    def submit(self, index: int, columns: Columns, count: int, timeout: float | None) -> Future[Report | Trouble]:
        return self.threads.submit(self.crew.run, index, columns, count, timeout)

    def outcome(self, future: Future[Report | Trouble]) -> Report | Trouble:
        return future.result()

    def close(self) -> None:
        self.crew.close()
        self.threads.shutdown(cancel_futures=True)


def spread(work: Work, index: int, pool: Pool) -> None:
    running: dict[Future[Report | Trouble], Chunk] = {}
    while work.waiting or running:
        slots = pool.slots()
        while work.waiting and len(running) < slots:
            chunk, columns = work.take(slots)
            running[pool.submit(index, columns, chunk.stop - chunk.start, work.call.timeout)] = chunk
        # Wake now and then, since a cluster may have grown.
        for future in wait(running, 1, FIRST_COMPLETED).done:
            work.settle(running.pop(future), pool.outcome(future))


def pack(calls: dict[int, Call]) -> bytes:
    """The calls as they were before they were prepared: a worker loads a file for itself."""
    homes: dict[Path, Home] = {}
    fresh = {
        index: replace(call, homes=homes) if isinstance(call, Function) else replace(call)
        for index, call in calls.items()
    }
    try:
        return bytes(cloudpickle.dumps(fresh))
    except Exception as error:
        fix = "Open files, connections and locks inside the function, or put it in a file"
        raise TabgaError(f'A function cannot be sent to a worker: {reason(error)}. {fix}: "model.py:cost".') from None
