"""Puts a search's parcels into the file, or beside it while it is held."""

import os
import sys
from contextlib import suppress
from enum import IntEnum, auto
from functools import cached_property
from pathlib import Path

from tabga.database import Connection
from tabga.errors import log
from tabga.history import file, parcels
from tabga.history.integrity import distrusting
from tabga.history.journal import cannot_write
from tabga.history.parcels import WRITE_FAILURES, Parcel

WRITE_WAIT_SECONDS = 0.5
"""How long to wait for a reader before spilling."""
HELD_WAIT_SECONDS = 0.05
"""The same, once the file has been found held."""


class Load(IntEnum):
    """How hard the search presses on the disk."""

    LIGHT = auto()
    """Each commit adds row groups, and these small ones must be merged."""
    LARGE = auto()
    """Merging would write every row twice."""
    FULL = auto()
    """The writer's buffer has filled. It takes a second thread, and the system may reuse the file's pages in memory."""
    BEHIND = auto()
    """It filled during the commit before. Unpacked integers save a quarter of the time, for 11 bytes an evaluation."""


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.holder: str | None = None

    def put(self, parcel: Parcel, load: Load, is_last: bool) -> None:
        with distrusting(self.path):
            try:
                self.commit_or_spill(parcel, load, is_last)
            except (OSError, *WRITE_FAILURES) as error:
                raise cannot_write(self.path, error) from None

    def commit_or_spill(self, parcel: Parcel, load: Load, is_last: bool) -> None:
        try:
            self.commit(parcel, load)
            self.holder = None
        except file.Held as held:
            parcel.spill(self.path)
            if held.holder != self.holder or is_last:
                log.warning(
                    f"{self.path.name} is held by {held.holder}. New rows wait beside it, in .parcel files, "
                    "and the first tabga command that finds it free moves them in."
                )
            self.holder = held.holder

    @cached_property
    def connection(self) -> Connection:
        """One for the whole search. It writes each row group at once, while that is still in the processor's cache."""
        return file.connect_to(self.path, threads=1, write_buffer_row_group_count=1)

    def commit(self, parcel: Parcel, load: Load) -> None:
        connection = self.connection
        connection.execute(f"set threads = {2 if load >= Load.FULL else 1}")
        connection.execute(f"set max_vacuum_tasks = {2 if load == Load.LIGHT else 0}")
        connection.execute(f"set disabled_compression_methods = '{'bitpacking' if load == Load.BEHIND else ''}'")
        file.create(self.path)
        with file.visiting(connection, self.path, True, HELD_WAIT_SECONDS if self.holder else WRITE_WAIT_SECONDS):
            parcels.move_in(connection, self.path)
            connection.execute("begin")
            first_run = parcel.deliver(connection)
            connection.execute("commit; checkpoint")  # Closing would hide a failure.
        if first_run is None:
            raise OSError(None, "it has lost this run's earlier rows, so it was removed or replaced meanwhile")
        if load >= Load.FULL:
            self.release_pages()

    def release_pages(self) -> None:
        """Closing a file drops the process's locks on it, so no other thread may have it attached."""
        if sys.platform == "linux":
            with suppress(file.Held, OSError), file.turn(self.path, 0), self.path.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
