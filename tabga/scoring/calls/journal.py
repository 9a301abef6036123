"""Keeps finished calls, so that a run that is killed in mid-batch does not pay for them again."""

from hashlib import blake2b
from typing import Any, Protocol

from tabga.scoring.calls.call import Call
from tabga.table import Ints
from tabga.variables.space import Values


class Journal(Protocol):
    """Keeps finished calls, as JSON values, until their batch is in the history."""

    def __bool__(self) -> bool:
        """Whether it was loaded with records from an earlier process. If not, nothing is looked up."""

    def get(self, key: str) -> Any | None: ...

    def add(self, records: dict[str, object]) -> None: ...


def record_key(call: Call, values: Values, tickets: Ints, row: int) -> str:
    """The ticket, and a digest that ties the record to these measures and this candidate."""
    digest = blake2b(repr(call.wants).encode(), digest_size=12)
    for column in values.values():
        cells = column[row : row + 1]
        digest.update(cells.tobytes() if cells.dtype.kind in "biuf" else repr(cells.tolist()).encode())
    return f"{tickets[row]}:{digest.hexdigest()}"
