"""Keeps the disk off the hot path: steps are buffered, and a thread commits them about once a second."""

import io
import logging
import threading
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl

from tabga.database import Connection, connect, literal
from tabga.history import file, parcels, rows
from tabga.history.journal import cannot_write
from tabga.history.parcels import Parcel
from tabga.history.standings import standings
from tabga.search.loop import Loop, Step

log = logging.getLogger("tabga")

import os

THREADS = int(os.environ.get("TH", 1))
SECONDS = 1.0
BUFFER_BYTES = int(os.environ.get("BB", 40)) * 1_000_000
"""The search waits for the disk when this much is buffered."""
PATIENCE = 0.5
"""How long to wait for a reader before spilling."""


class Writer:
    """The search holds `gate` whenever the loop's state is changing, and the thread takes it to copy that state."""

    def __init__(self, path: Path, loop: Loop, first: Parcel, constants: dict[str, Any]) -> None:
        self.path, self.loop, self.next, self.constants = path, loop, first, constants
        self.has_stored, self.pause = False, SECONDS
        self.is_whole = True
        """False while the loop is changing, and for good if it raised an error meanwhile."""
        self.holder: str | None = None
        self.is_large = False
        self.error: Exception | None = None
        self.steps: list[Step] = []
        self.retired: list[Path] = []
        self.size, self.row_bytes = 0, 8 * loop.context.space.words
        self.changed, self.wanted, self.closing = True, False, False
        self.gate, self.wake = threading.Condition(threading.Lock()), threading.Event()
        self.turn = threading.Lock()
        self.thread = threading.Thread(target=self.work, name="tabga writer", daemon=True)
        self.thread.start()

    def add(self, step: Step, retired: list[Path]) -> None:
        """Called with the gate held. Waits if the thread wants a turn, or has fallen behind."""
        self.steps.append(step)
        self.retired += retired
        self.changed = True
        self.size += (
            4000 + step.individuals.height * (self.row_bytes + 100) + step.members.height * (self.row_bytes + 30)
        )
        while (self.wanted or self.size > BUFFER_BYTES) and not self.error:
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
        with self.turn:
            self.wanted = True
            with self.gate:
                taken = self.take("running") if self.changed and self.is_whole else None
                self.wanted = False
                self.wake.clear()
                self.gate.notify_all()
            if taken:
                self.send(*taken)

    def take(self, status: str) -> tuple[list[Step], list[Path], dict[str, Any], pl.DataFrame]:
        start = time.thread_time()
        runs = standings(self.loop, status, **self.constants)
        # Bringing a huge front up to date takes seconds, and the search stands still meanwhile.
        self.pause = max(SECONDS, 20 * (time.thread_time() - start))
        taken = self.steps, self.retired, self.loop.save(), runs
        self.is_large = self.size > BUFFER_BYTES / 4 or (self.closing and self.is_large)
        self.steps, self.retired, self.size, self.changed = [], [], 0, False
        return taken

    def send(
        self, steps: list[Step], retired: list[Path], state: dict[str, Any], runs: pl.DataFrame, **more: pl.DataFrame
    ) -> None:
        parcel = self.next
        parcel.rows, parcel.state = rows.frames(steps, self.loop.context) | {"runs": runs, **more}, archive(state)
        steps.clear()
        self.store(parcel)
        self.next = Parcel(parcel.search, parcel.number + 1, {"options": parcel.header["options"]}, b"", {})
        self.has_stored = True
        for segment in retired:
            segment.unlink(missing_ok=True)

    def store(self, parcel: Parcel) -> None:
        try:
            try:
                self.commit(parcel)
                self.holder = None
            except file.Held as held:
                parcel.spill(self.path)
                if held.holder != self.holder or self.closing:
                    log.warning(
                        f"{self.path.name} is held by {held.holder}. New rows wait beside it, in .parcel files, "
                        "and the first tabga command that finds it free moves them in."
                    )
                self.holder = held.holder
        except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            raise cannot_write(self.path, error) from None

    @cached_property
    def connection(self) -> Connection:
        """One for the whole search, which reaches no other folder."""
        connection = connect(threads=THREADS)
        connection.execute(f"set allowed_directories = {literal([str(self.path.parent)])}")
        connection.execute("set enable_external_access = false")
        return connection

    def commit(self, parcel: Parcel) -> None:
        connection = self.connection
        # Each commit adds row groups. Small ones must be merged, but merging large ones would write every row twice.
        connection.execute(f"set max_vacuum_tasks = {0 if self.is_large else 2}")
        file.create(self.path)
        with file.visiting(connection, self.path, True, 0.05 if self.holder else PATIENCE):
            file.check_format(connection, self.path)
            parcels.deliver_waiting(connection, self.path)
            first_run = parcel.deliver(connection)
            connection.execute("checkpoint")  # Closing would hide a failure.
        if first_run is None:
            raise OSError(None, "it has lost this run's earlier rows, so it was removed or replaced meanwhile")

    def stop(self) -> None:
        """End the thread. Called with the gate free."""
        self.closing = True
        self.wake.set()
        self.thread.join()

    def close(self, status: str, limits: pl.DataFrame) -> None:
        self.stop()
        if self.error:
            raise self.error
        steps, retired, state, runs = self.take(status)
        if self.loop.is_done:
            steps.append(self.loop.finish())
        self.send(steps, retired, state, runs, **({"limits": limits} if limits.height else {}))


def archive(state: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **state)
    return buffer.getvalue()
