"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import IO


@contextmanager
def atomic_write(path: Path, draft: Path | None = None) -> Iterator[IO[bytes]]:
    """A draft that takes the place of `path`, and its permissions, only once it is complete and on the disk.

    The draft lies beside `path`, to get the folder's access rights; one from `tempfile` would stay its owner's alone.
    A caller that has the name `draft` to itself may give it, so that what a kill leaves is gone after the next write.
    """
    draft = draft or path.with_name(f".tabga-{token_hex(8)}.new")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            with suppress(OSError):  # There may be no such file yet, or a drive that keeps no permissions.
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
