"""Opening the `.duckdb` file. DuckDB allows one writer or many readers, so everyone holds it only for a moment."""

import os
import random
import re
import shutil
import sys
import tempfile
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from tabga.atomic import atomic_write
from tabga.database import Connection, confine, connect, literal
from tabga.errors import TabgaError
from tabga.history import layout
from tabga.history.integrity import check_format, damaged, distrusting, store_fault

TURNS: dict[Path, threading.Lock] = defaultdict(threading.Lock)
"""The system's file locks do not keep the threads of one process apart."""
LAST_DATABASE: dict[Path, Connection] = {}
"""The one that read a file last, with the file detached. A new one takes as long as all the rest of a small query."""
BRIEF_SECONDS = 0.1
"""After a longer visit it is closed, which gives a large query's memory back."""
LOGS = ("wal", "wal.checkpoint", "wal.recovery")
"""The suffixes of the write-ahead logs that DuckDB keeps beside a file."""
OWN_CONNECTION = "another connection of this process"
CREATION_SECONDS = 60
"""How long to wait for another process that is making the same file."""
RETRY_SECONDS = 0.005, 0.025
"""The least and the most time between two tries at a held file."""


class Held(TabgaError):
    """Another program has the file open."""

    def __init__(self, path: Path, holder: str) -> None:
        super().__init__(f"{path.name} is held by {holder}. Close it there, and try again.")
        self.holder = holder


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


def siblings(path: Path, pattern: str) -> list[Path]:
    """The files beside this one whose further suffix matches the pattern, in order."""
    return sorted(file for file in path.parent.iterdir() if re.fullmatch(re.escape(path.name) + pattern, file.name))


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """Hold a lock file, which the system lets go if the process dies."""
    with FileLock(path, timeout=seconds, thread_local=False):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def is_locked(path: Path) -> bool:
    try:
        if path.exists():
            with locked(path, 0):
                pass
    except (Timeout, OSError):
        return True
    return False


@cache
def blank() -> bytes:
    """A history with no runs, in the storage format that DuckDB 1.1 reads."""
    with tempfile.TemporaryDirectory() as folder, closing(connect(threads=1)) as connection:
        path = Path(folder, "blank.duckdb")
        connection.execute(f"attach {literal(str(path))} as tabga_file (storage_version 'v1.0.0')")
        connection.execute("use tabga_file; begin")
        layout.create_store(connection)
        layout.publish(connection)
        connection.execute("commit; checkpoint; use memory; detach tabga_file")
        return path.read_bytes()


def create(path: Path) -> None:
    """Make the file if there is none. It appears whole: a kill during creation would leave one that never opens."""
    if path.exists():
        return
    content = blank()
    with locked(beside(path, "lock"), CREATION_SECONDS):
        if not path.exists():
            for log in LOGS:
                beside(path, log).unlink(missing_ok=True)  # DuckDB would replay it into the new file.
            with atomic_write(path, beside(path, "new")) as file:
                file.write(content)


def refuse_links(path: Path) -> None:
    if link := next((log for log in LOGS if beside(path, log).is_symlink()), None):
        raise damaged(path, f"{path.name}.{link} is a link to another file")


def connect_to(path: Path, **config: str | int) -> Connection:
    """A connection that can reach that file and no other.

    It is confined before the file is attached, since attaching replays the log. After that the file's own macros,
    defaults and triggers may run in any statement.
    """
    refuse_links(path)
    connection = connect(**config)
    connection.execute(f"set allowed_paths = {literal([path, *(beside(path, log) for log in LOGS)])}")
    connection.execute("set allowed_configs = ['threads', 'max_vacuum_tasks', 'disabled_compression_methods']")
    confine(connection)
    return connection


@contextmanager
def attached(path: Path, write: bool, seconds: float) -> Iterator[Connection]:
    """The file, checked. It waits that long for the file. Each visit has a connection of its own."""
    refuse_links(path)
    database, began = LAST_DATABASE.pop(path, None) or spilling_database(path), time.monotonic()
    with distrusting(path), visiting(database, path, write, seconds), database.cursor() as connection:
        connection.execute("use tabga_file")
        if fault := store_fault(connection):
            raise damaged(path, fault)
        yield connection
    LAST_DATABASE.clear()
    if time.monotonic() < began + BRIEF_SECONDS:
        LAST_DATABASE[path] = database
    else:
        database.close()


def spilling_database(path: Path) -> Connection:
    """One in which a large query spills into a private folder."""
    spill = tempfile.mkdtemp(prefix="tabga-")
    database = connect_to(path, temp_directory=spill)
    weakref.finalize(database, shutil.rmtree, spill, ignore_errors=True)
    return database


@contextmanager
def turn(path: Path, seconds: float) -> Iterator[None]:
    """Keep the other threads of this process away from the file."""
    if not TURNS[path].acquire(timeout=seconds):
        raise Held(path, "another thread of this process")
    try:
        yield
    finally:
        TURNS[path].release()


@contextmanager
def visiting(connection: Connection, path: Path, write: bool, seconds: float) -> Iterator[None]:
    """Attach the file for a while; a writer first upgrades it. An error closes the connection, to let the file go."""
    deadline = time.monotonic() + seconds
    with turn(path, seconds):
        while holder := attach(connection, path, write):
            if time.monotonic() > deadline:
                raise Held(path, holder)
            time.sleep(random.uniform(*RETRY_SECONDS))
        try:
            check_format(connection, path)
            if write:
                layout.upgrade(connection)
            yield
            connection.execute("use memory; detach tabga_file")
        except BaseException:
            connection.close()
            raise


def attach(connection: Connection, path: Path, write: bool) -> str | None:
    """Attach the file, or say who holds it."""
    try:
        mode = "read_write" if write else "read_only"
        connection.execute(f"attach {literal(path)} as tabga_file (type duckdb, {mode}); use tabga_file")
    except duckdb.Error as error:
        message = str(error)
        if "file handle conflict" in message:
            return f"{OWN_CONNECTION} (PID {os.getpid()})"
        if holder := re.search(r"(?:held|already open) in\s+(.*?) \(PID (\d+)\)", message):
            return f"{Path(holder[1]).name} (PID {holder[2]})"
        # Windows gives the reason in the user's language, and names no holder that has let go meanwhile.
        is_shared = sys.platform == "win32" and os.access(path, os.W_OK if write else os.R_OK)
        if "Could not set lock" in message or (is_shared and "Cannot open file" in message):
            return "another process"
        raise TabgaError(f"{path} does not open as a tabga file. Name another. DuckDB says: {error}") from None
    return None
