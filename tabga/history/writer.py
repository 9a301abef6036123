"""Keeps the disk off the hot path: steps are buffered, and a thread commits them about once a second."""

import io
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tabga.history import rows
from tabga.history.parcels import Parcel
from tabga.history.standings import standings
from tabga.history.store import Store
from tabga.search.engine.algorithm import Context
from tabga.search.engine.loop import Loop, Step

SECONDS = 1.0
BUFFER_BYTES = 50_000_000
"""The search waits for the disk when this much is buffered."""


@dataclass
class Buffer:
    steps: list[Step] = field(default_factory=list)
    rows: dict[str, pl.DataFrame] = field(default_factory=dict)
    size: int = 0
    retired: list[Path] = field(default_factory=list)
    """Segments of the journal that these steps make needless."""

    def add(self, step: Step, genome_bytes: int) -> None:
        self.steps.append(step)
        self.size += 4000 + step.individuals.height * (genome_bytes + 100) + step.members.height * (genome_bytes + 30)

    def pack(self, context: Context) -> None:
        """Turn the steps into rows. None may be added after that."""
        if self.steps:
            self.rows, self.steps = rows.frames(self.steps, context), []


class Writer:
    """The search holds `gate` whenever the loop's state is changing, and the thread takes it to copy that state."""

    def __init__(self, path: Path, loop: Loop, first: Parcel, constants: dict[str, Any]) -> None:
        self.store, self.loop, self.next, self.constants = Store(path), loop, first, constants
        self.buffer, self.pause = Buffer(), SECONDS
        self.has_stored = self.is_large = self.wanted = self.closing = False
        self.is_whole = True
        """False while the loop is changing, and for good if it raised an error meanwhile."""
        self.error: Exception | None = None
        self.gate, self.wake, self.busy = threading.Condition(threading.Lock()), threading.Event(), threading.Lock()
        self.thread = threading.Thread(target=self.work, name="tabga writer", daemon=True)
        self.thread.start()

    def add(self, step: Step, retired: list[Path]) -> None:
        """Called with the gate held. Waits if the thread wants a turn, or has fallen behind."""
        buffer = self.buffer
        buffer.add(step, 8 * self.loop.context.space.words)
        buffer.retired += retired
        if buffer.size > BUFFER_BYTES and self.busy.locked() and not self.wanted:
            buffer.pack(self.loop.context)  # Rather than wait, do some of the thread's work.
        while (self.wanted or self.buffer.size > BUFFER_BYTES) and not self.error:
            self.wake.set()
            self.gate.wait()
        if self.error:
            raise self.error

    def work(self) -> None:
        try:
            self.wake.wait(SECONDS / 4)
            while not self.closing:
                self.sync()
                self.wake.wait(0 if self.closing else self.pause)
        except Exception as error:
            with self.gate:
                self.error = error
                self.gate.notify_all()

    def sync(self) -> None:
        """Store what is buffered, if anything is. Called with the gate free."""
        with self.busy:
            self.wanted = True
            with self.gate:
                is_due = self.is_whole and (self.buffer.size or not self.has_stored)
                taken = self.take("running") if is_due else None
                self.wanted = False
                self.wake.clear()
                self.gate.notify_all()
            if taken:
                self.send(*taken)

    def take(self, status: str) -> tuple[Buffer, pl.DataFrame, dict[str, Any]]:
        buffer, self.buffer = self.buffer, Buffer()
        self.is_large = buffer.size > BUFFER_BYTES / 4 or (self.closing and self.is_large)
        start = time.thread_time()
        runs, state = standings(self.loop, status, **self.constants), self.loop.save()
        # The search stands still for this, which takes long if it has a very large front.
        self.pause = max(SECONDS, 20 * (time.thread_time() - start))
        return buffer, runs, state

    def send(self, buffer: Buffer, runs: pl.DataFrame, state: dict[str, Any], **more: pl.DataFrame) -> None:
        buffer.pack(self.loop.context)
        parcel = self.next
        parcel.rows, parcel.state = buffer.rows | {"runs": runs, **more}, archive(state)
        self.store.put(parcel, self.is_large, self.closing)
        self.next = Parcel(parcel.search, parcel.number + 1, {"options": parcel.header["options"]}, b"", {})
        self.has_stored = True
        for segment in buffer.retired:
            segment.unlink(missing_ok=True)

    def stop(self) -> None:
        """End the thread. Called with the gate free."""
        self.closing = True
        self.wake.set()
        self.thread.join()

    def close(self, status: str, limits: pl.DataFrame) -> None:
        self.stop()
        if self.error:
            raise self.error
        buffer, runs, state = self.take(status)
        if self.loop.is_done:
            buffer.steps.append(self.loop.finish())
        self.send(buffer, runs, state, **({"limits": limits} if limits.height else {}))


def archive(state: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **state)
    return buffer.getvalue()
