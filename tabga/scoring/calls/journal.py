"""Keeps finished calls, so that a run that is killed in mid-batch does not pay for them again."""

from hashlib import blake2b
from typing import Any, Protocol, TypeGuard

from tabga.scoring.calls.call import Call
from tabga.scoring.calls.results import Cell
from tabga.table import Ints
from tabga.variables.space import Values

TOOK = " seconds"
"""After a record's key, the key of the time that its call took."""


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


def recalled(
    journal: Journal, call: Call, values: Values, tickets: Ints
) -> tuple[dict[int, list[Cell]], dict[int, float]]:
    """The cells and the seconds of the rows that an earlier process has finished."""
    keys = [record_key(call, values, tickets, row) for row in range(len(tickets))]
    known = {row: cells for row, key in enumerate(keys) if is_record(cells := journal.get(key), len(call.wants))}
    return known, {row: took for row in known if isinstance(took := journal.get(keys[row] + TOOK), float)}


def is_record(record: Any, measures: int) -> TypeGuard[list[Cell]]:
    """Whether what a journal holds is a cell for each of that many measures. Anything else is worked out again."""
    return isinstance(record, list) and len(record) == measures and all(map(is_cell, record))


def is_cell(cell: Any) -> bool:
    if isinstance(cell, list):
        return all(isinstance(number, float) for number in cell)
    return isinstance(cell, float | str) or (isinstance(cell, dict) and "value" in cell)
