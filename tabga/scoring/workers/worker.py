"""A worker: a process that runs one chunk at a time, and that ends together with everything it started.

Each has a loky executor of its own, so a death or a timeout costs the other workers nothing.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from tabga.errors import TabgaError
from tabga.scoring.calls.call import Call, Columns, Report, Trouble
from tabga.scoring.calls.results import failure_text

DIED = Trouble("its worker process died each time: a crash, an exit, or too little memory", died=True)
NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
"""Otherwise loky replaces a process whose model has grown by 300 MB."""

CALLS: dict[int, Call] = {}
"""In a worker process: what it may be asked to run."""


class Worker:
    def __init__(self) -> None:
        self.lifeline, self.far_end = Pipe()
        self.executor = ProcessPoolExecutor(1, initializer=detach, initargs=(self.far_end,), env=NO_RECYCLING)
        self.pid: int | None = None
        self.lock = threading.Lock()

    def start(self, payload: bytes, folder: Path) -> None:
        """Load the calls, which no timeout counts."""
        self.pid = self.executor.submit(os.getpid).result()
        self.far_end.close()
        self.executor.submit(load, payload, folder).result()

    def run(self, index: int, columns: Columns, count: int, timeout: float | None) -> Report | Trouble:
        future = self.executor.submit(run_chunk, index, columns, count)
        outcome: Report | Trouble = future.result(timeout and min(timeout, threading.TIMEOUT_MAX))
        return outcome

    def stop(self, patience: float = 0) -> None:
        """End the process and all its descendants; with patience it may first flush its files."""
        with self.lock:
            if self.lifeline.closed:
                return
            family = descendants(self.pid) if self.pid else []
            self.executor.shutdown(wait=not patience, kill_workers=not patience)
            with suppress(BrokenPipeError):  # How Windows says that the process has gone.
                self.lifeline.poll(patience)
            if self.pid:
                end(self.pid, family)
            self.lifeline.close()


class Workers:
    """The workers of one machine. Each thread that calls `run` gets one to itself, started on demand."""

    def __init__(self, payload: bytes, folder: Path) -> None:
        self.payload, self.folder = payload, folder
        self.idle: list[Worker] = []
        self.busy: set[Worker] = set()
        self.lock, self.closed = threading.Lock(), False

    def run(self, index: int, columns: Columns, count: int, timeout: float | None) -> Report | Trouble:
        with self.lock:
            if self.closed:
                return DIED
            self.busy.add(worker := self.idle.pop() if self.idle else Worker())
        try:
            if worker.pid is None:
                worker.start(self.payload, self.folder)
            outcome = worker.run(index, columns, count, timeout)
        except (BrokenProcessPool, TimeoutError) as error:
            worker.stop()
            is_overdue = timeout is not None and isinstance(error, TimeoutError)
            outcome = Trouble(f"timed out after {timeout:g} s", seconds=timeout or 0) if is_overdue else DIED
        with self.lock:
            self.busy.discard(worker)
            if not worker.lifeline.closed:
                self.idle.append(worker)
        return outcome

    def close(self) -> None:
        with self.lock:
            self.closed = True
            stops = [threading.Thread(target=worker.stop) for worker in self.busy]
            stops += [threading.Thread(target=worker.stop, args=(1,)) for worker in self.idle]
        for thread in stops:
            thread.start()
        for thread in stops:
            thread.join()


def descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def end(pid: int, family: list[psutil.Process]) -> None:
    """The family has those that left the worker's process group; the group has those whose parent is gone."""
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


# What follows runs in the worker process.


def detach(lifeline: Any) -> None:
    """Leave the terminal's process group, and end when tabga does."""
    if sys.platform != "win32":
        os.setsid()
    threading.Thread(target=watch, args=(lifeline,), daemon=True).start()


def watch(lifeline: Any) -> None:
    """The pipe closes however tabga ends, kill -9 included."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    end(os.getpid(), descendants(os.getpid()))
    os._exit(1)


def load(payload: bytes, folder: Path) -> None:
    try:
        CALLS.update(pickle.loads(payload))
    except Exception as error:
        raise TabgaError(f"a worker cannot load it: {failure_text(error)}. Install there what it needs.") from None
    for call in CALLS.values():
        call.folder = folder
        call.prepare()


def run_chunk(index: int, columns: Columns, count: int) -> Report | Trouble:
    outcome = CALLS[index].run(columns, count)
    return outcome._replace(error=portable(outcome.error)) if outcome.error else outcome


def portable(error: BaseException) -> BaseException:
    """A likeness that any process can unpickle, with the traceback as a note."""
    is_plain = type(error).__module__ == "builtins" and all(type(each) in (str, int) for each in error.args)
    likeness = type(error)(*error.args) if is_plain else RuntimeError(failure_text(error))
    likeness.add_note("In the worker: " + "".join(traceback.format_exception(error)).rstrip())
    return likeness
