"""A pool runs chunks of calls on workers."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import cloudpickle

from tabga.errors import TabgaError
from tabga.scoring.calls.call import Call, Columns, Report, Trouble
from tabga.scoring.calls.function import Function
from tabga.scoring.calls.modules import Home
from tabga.scoring.calls.results import failure_text
from tabga.scoring.workers.worker import Workers

FILES_EACH, SPARE_FILES = 12, 40
"""The open files that a worker takes at most, which is while it starts, and those that the rest of a run takes."""


class Pool(Protocol):
    def slots(self) -> int:
        """How many chunks can run at once just now."""

    def submit(self, index: int, columns: Columns, count: int, timeout: float | None) -> Future[Report | Trouble]: ...

    def outcome(self, future: Future[Report | Trouble]) -> Report | Trouble: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, calls: dict[int, Call], folder: Path, workers: int) -> None:
        allow_open_files(workers)
        self.workers, self.count = Workers(pickled(calls), folder), workers
        self.threads = ThreadPoolExecutor(workers)

    def slots(self) -> int:
        return self.count

    def submit(self, index: int, columns: Columns, count: int, timeout: float | None) -> Future[Report | Trouble]:
        return self.threads.submit(self.workers.run, index, columns, count, timeout)

    def outcome(self, future: Future[Report | Trouble]) -> Report | Trouble:
        return future.result()

    def close(self) -> None:
        self.workers.close()
        self.threads.shutdown(cancel_futures=True)


def allow_open_files(workers: int) -> None:
    """Raise the limit on open files to what that many workers need."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = SPARE_FILES + FILES_EACH * workers
    try:
        if soft != resource.RLIM_INFINITY and soft < needed:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
    except (ValueError, OSError):
        most = max(((soft if hard == resource.RLIM_INFINITY else hard) - SPARE_FILES) // FILES_EACH, 1)
        raise TabgaError(
            f"{workers:,} workers need {needed:,} open files, which is past this system's limit. "
            f"Use --workers {most} or fewer, or have the limit raised (ulimit -n)."
        ) from None


def pickled(calls: dict[int, Call]) -> bytes:
    """The calls as they were before they were prepared: a worker loads a file for itself."""
    homes: dict[Path, Home] = {}
    nowhere: Any = None  # A Path does not load on another system, and each worker is told its own folder.
    fresh = {index: replace(call, folder=nowhere) for index, call in calls.items()}
    for call in fresh.values():
        if isinstance(call, Function):
            call.homes = homes
    try:
        return bytes(cloudpickle.dumps(fresh))
    except Exception as error:
        fix = "Open files, connections and locks inside the function, or put it in a file"
        raise TabgaError(
            f'A function cannot be sent to a worker: {failure_text(error)}. {fix}: "model.py:cost".'
        ) from None
