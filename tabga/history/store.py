"""Puts a search's parcels into the file, or beside it while it is held."""

import logging
from functools import cached_property
from pathlib import Path

import duckdb

from tabga.database import Connection, connect, literal
from tabga.history import file, parcels
from tabga.history.journal import cannot_write
from tabga.history.parcels import Parcel

log = logging.getLogger("tabga")

PATIENCE = 0.5
"""How long to wait for a reader before spilling."""


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.holder: str | None = None

    def put(self, parcel: Parcel, is_large: bool, is_last: bool) -> None:
        try:
            try:
                self.commit(parcel, is_large)
                self.holder = None
            except file.Held as held:
                parcel.spill(self.path)
                if held.holder != self.holder or is_last:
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
        connection = connect(threads=1)
        connection.execute(f"set allowed_directories = {literal([str(self.path.parent)])}")
        connection.execute("set enable_external_access = false")
        return connection

    def commit(self, parcel: Parcel, is_large: bool) -> None:
        connection = self.connection
        # Each commit adds row groups. Small ones must be merged, but merging large ones would write every row twice.
        connection.execute(f"set max_vacuum_tasks = {0 if is_large else 2}")
        file.create(self.path)
        with file.visiting(connection, self.path, True, 0.05 if self.holder else PATIENCE):
            file.check_format(connection, self.path)
            parcels.deliver_waiting(connection, self.path)
            first_run = parcel.deliver(connection)
            connection.execute("checkpoint")  # Closing would hide a failure.
        if first_run is None:
            raise OSError(None, "it has lost this run's earlier rows, so it was removed or replaced meanwhile")
