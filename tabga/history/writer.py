"""Keeps the disk off the hot path: steps are buffered, and a thread commits them about once a second."""

import io
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tabga.history import rows
from tabga.history.parcels import Parcel
from tabga.history.standings import standings
from tabga.history.store import Load, Store
from tabga.history.workings import Bookkeeper
from tabga.search.engine.records import Outline, Snapshot, Step

COMMIT_SECONDS = 1.0
PACK_BYTES = 5_000_000
"""Steps are turned into rows once they take about this much, while the processor's cache still holds them."""
BUFFER_BYTES = 80_000_000
"""The search waits for the disk when its rows take this much."""
LARGE_BYTES = 5_000_000
"""Rows that take more fill most of one of DuckDB's row groups."""


class Buffer:
    """What waits for the next commit: the rows of each table, and the latest steps."""

    def __init__(self, outline: Outline, origins: list[str]) -> None:
        self.outline, self.origins = outline, origins
        self.steps: list[Step] = []
        self.frames: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.step_bytes = self.row_bytes = 0
        self.retired: list[Path] = []
        """Segments of the journal that these steps make needless."""

    @property
    def is_full(self) -> bool:
        return self.row_bytes > BUFFER_BYTES

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.step_bytes += rows.bytes_of(step, self.outline)
        if self.step_bytes > PACK_BYTES:
            self.pack()

    def pack(self) -> None:
        for table, frame in rows.frames(self.steps, self.outline, self.origins).items():
            self.frames[table].append(frame)
            self.row_bytes += int(frame.estimated_size())
        self.steps, self.step_bytes = [], 0

    def rows(self) -> dict[str, pl.DataFrame]:
        self.pack()
        return {table: pl.concat(frames, how="diagonal_relaxed") for table, frames in self.frames.items()}


class Writer:
    """The search holds `gate` whenever the loop's state is changing, and the thread takes it to ask for a snapshot."""

    def __init__(
        self,
        path: Path,
        first: Parcel,
        outline: Outline,
        constants: dict[str, Any],
        snapshot: Callable[[], Snapshot],
        step: Step | None,
        bookkeeper: Bookkeeper,
    ) -> None:
        """`constants` are columns of `runs`. Their `origins` name every code that the runs have stored or will."""
        self.store, self.next, self.outline, self.bookkeeper = Store(path), first, outline, bookkeeper
        self.constants, self.snapshot, self.options = constants, snapshot, first.header["options"]
        self.buffer, self.pause = Buffer(outline, constants["origins"]), COMMIT_SECONDS
        if step:  # It was made before there was a writer.
            self.buffer.add(step)
        self.has_stored = self.is_behind = self.wanted = self.closing = False
        self.load = Load.LIGHT
        self.is_whole = True
        """False while the loop is changing, and for good if it raised an error meanwhile."""
        self.error: Exception | None = None
        self.gate, self.wake, self.busy = threading.Condition(threading.Lock()), threading.Event(), threading.Lock()
        self.thread = threading.Thread(target=self.work, name="tabga writer", daemon=True)
        self.thread.start()

    def add(self, step: Step, retired: list[Path]) -> None:
        """Called with the gate held. Waits if the thread wants a turn, or has fallen behind."""
        self.buffer.add(step)
        self.buffer.retired += retired
        while (self.wanted or self.buffer.is_full) and not self.error:
            self.wake.set()
            self.gate.wait()
        if self.error:
            raise self.error

    def work(self) -> None:
        try:
            self.wake.wait(COMMIT_SECONDS / 4)
            while not self.closing:
                self.sync()
                self.wake.wait(0 if self.closing else self.pause)
        except Exception as error:
            with self.gate:
                self.error = error
                self.gate.notify_all()

    def sync(self, always: bool = False) -> None:
        """Store what is buffered, if anything is. Called with the gate free."""
        with self.busy:
            self.wanted = True
            with self.gate:
                is_due = self.is_whole and (always or self.buffer.steps or self.buffer.frames or not self.has_stored)
                taken = self.take(self.snapshot) if is_due else None
                self.wanted = False
                self.wake.clear()
                self.gate.notify_all()
            if taken:
                self.send(*taken, "running", is_thorough=always)

    def take(self, snapshot: Callable[[], Snapshot]) -> tuple[Buffer, Snapshot]:
        buffer, self.buffer = self.buffer, Buffer(self.outline, self.constants["origins"])
        if buffer.is_full:
            load = Load.BEHIND if self.is_behind else Load.FULL
        else:
            load = Load.LARGE if buffer.row_bytes > LARGE_BYTES else Load.LIGHT
        self.load = max(load, self.load) if self.closing else load  # The last buffer is cut short.
        start = time.thread_time()
        taken = snapshot()
        # The search stands still for this, which takes long if it has a very large front.
        self.pause = max(COMMIT_SECONDS, 20 * (time.thread_time() - start))
        return buffer, taken

    def send(self, buffer: Buffer, snapshot: Snapshot, status: str, is_thorough: bool) -> None:
        buffer.steps += snapshot.provisional
        parcel, runs = self.next, standings(snapshot.runs, self.outline, status, **self.constants)
        parcel.rows, parcel.state = buffer.rows() | {"runs": runs}, archive(snapshot.state)
        parcel.rows |= self.bookkeeper.rows(snapshot.runs, is_thorough)
        parcel.header["options"] = self.options
        self.store.put(parcel, self.load, self.closing)
        self.is_behind = self.buffer.is_full
        header = withdrawal(snapshot.final) if snapshot.provisional else {}
        self.next = Parcel(parcel.search, parcel.number + 1, header, b"", {})
        self.has_stored = True
        for segment in buffer.retired:
            segment.unlink(missing_ok=True)

    def stop(self) -> None:
        """End the thread. Called with the gate free."""
        self.closing = True
        self.wake.set()
        self.thread.join()

    def close(self, snapshot: Callable[[], Snapshot], status: str, limits: pl.DataFrame) -> None:
        self.stop()
        if self.error:
            raise self.error
        buffer, taken = self.take(snapshot)
        if limits.height:
            buffer.frames["limits"].append(limits)
        self.send(buffer, taken, status, is_thorough=True)


def withdrawal(final: dict[str, list[int]]) -> dict[str, Any]:
    """The part of a parcel's header that takes back the provisional rows before it."""
    return {"resumed": True, "kept": final}


def archive(state: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **state)
    return buffer.getvalue()
