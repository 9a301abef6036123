"""Opening the `.duckdb` file. DuckDB allows one writer or many readers, so everyone holds it only for a moment."""

import os
import random
import re
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from tabga.database import Connection, confine, connect, literal
from tabga.errors import TabgaError
from tabga.history import layout

TURNS: dict[Path, threading.Lock] = defaultdict(threading.Lock)
"""The system's file locks do not keep the threads of one process apart."""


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
        layout.create(connection)
        connection.execute("commit; checkpoint; use memory; detach tabga_file")
        return path.read_bytes()


def create(path: Path) -> None:
    """Make the file if there is none. It appears whole: a kill during creation would leave one that never opens."""
    if path.exists():
        return
    content = blank()
    with locked(beside(path, "lock"), 60):
        if not path.exists():
            beside(path, "wal").unlink(missing_ok=True)  # DuckDB would replay it into the new file.
            write_whole(path, beside(path, "new"), content)


def write_whole(path: Path, draft: Path, content: bytes) -> None:
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def attached(path: Path, write: bool, seconds: float) -> Iterator[Connection]:
    """A connection that reaches the file and nothing else. It waits that long for the file."""
    with closing(connect()) as connection, visiting(connection, path, write, seconds):
        confine(connection)
        check_format(connection, path)
        yield connection


@contextmanager
def visiting(connection: Connection, path: Path, write: bool, seconds: float) -> Iterator[None]:
    """Attach the file for a while. An error inside closes the connection, which lets the file go."""
    deadline = time.monotonic() + seconds
    if not TURNS[path].acquire(timeout=seconds):
        raise Held(path, "another thread of this process")
    try:
        while holder := attach(connection, path, write):
            if time.monotonic() > deadline:
                raise Held(path, holder)
            time.sleep(random.uniform(0.005, 0.025))
        try:
            yield
            connection.execute("use memory; detach tabga_file")
        except BaseException:
            connection.close()
            raise
    finally:
        TURNS[path].release()


def attach(connection: Connection, path: Path, write: bool) -> str | None:
    """Attach the file, or say who holds it."""
    try:
        mode = "read_write" if write else "read_only"
        connection.execute(f"attach {literal(str(path))} as tabga_file (type duckdb, {mode}); use tabga_file")
    except duckdb.Error as error:
        if "Could not set lock" in str(error) or "already open" in str(error):
            holder = re.search(r"held in (.*?) \(PID (\d+)\)", str(error))
            return f"{Path(holder[1]).name} (PID {holder[2]})" if holder else "another process"
        if "file handle conflict" in str(error):
            return f"another connection of this process (PID {os.getpid()})"
        raise TabgaError(f"{path} does not open as a tabga file. Name another. DuckDB says: {error}") from None
    return None


def check_format(connection: Connection, path: Path) -> None:
    try:
        ((version,),) = connection.execute("from tabga_store.format").fetchall()
    except (duckdb.Error, ValueError):
        raise TabgaError(f"{path} is not a tabga file, so it is left as it is. Name another file.") from None
    if version > layout.FORMAT_VERSION:
        raise TabgaError(f"{path} has format {version}, and this tabga reads {layout.FORMAT_VERSION}. Upgrade tabga.")
