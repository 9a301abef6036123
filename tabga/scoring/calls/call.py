"""A call: one function or program, and the measures that share its result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, NamedTuple, TypeAlias

from numpy.typing import NDArray

from tabga.errors import TabgaError
from tabga.scoring.calls.results import Cell, ResultCells, Want, failure_text

Columns: TypeAlias = dict[str, NDArray[Any]]
"""The arguments that differ between candidates, one row a candidate."""

SEED = "\0seed"
"""The column of seeds, under a name that no variable can have."""
SLOW = 0.003
"""A call that takes more seconds than this is reported, and journalled, at once."""


class Report(NamedTuple):
    """The results for the first candidates of a chunk: each measure's cells."""

    cells: list[ResultCells]
    seconds: list[float] | float
    """What each candidate took, or each on average."""
    slow: int
    """How many of them, counted from the last, are worth journalling."""
    error: BaseException | None = None
    """The last exception that the user's code raised."""


class Trouble(NamedTuple):
    """A chunk gave no results, and any of its candidates may be to blame."""

    reason: str
    died: bool = False
    seconds: float = 0
    error: BaseException | None = None


@dataclass(kw_only=True)
class Call(ABC):
    label: str
    folder: Path
    wants: list[Want]
    timeout: float | None
    retries: int
    batch: bool = False
    is_program: ClassVar[bool] = False
    """A program always runs in a worker, and is not called for a candidate that SQL has ruled out."""

    @abstractmethod
    def prepare(self) -> None:
        """Get ready to run in this process, or raise TabgaError."""

    @abstractmethod
    def run(self, columns: Columns, count: int) -> Report | Trouble: ...

    def each(self, function: Callable[..., Any], rows: Iterable[tuple[Any, ...]]) -> Report:
        """Call the function on one row after another, up to the first slow call."""
        found: list[list[Cell]] = [[] for _ in self.wants]
        takers = [(want.cell, cells.append) for want, cells in zip(self.wants, found, strict=True)]
        before, seconds, raised = perf_counter(), [], None
        for row in rows:
            try:
                result = function(*row)
            except (KeyboardInterrupt, TabgaError):
                raise
            except BaseException as error:  # sys.exit and a Rust panic too
                raised = error
                for cells in found:
                    cells.append(failure_text(error))
            else:
                for cell, keep in takers:
                    keep(cell(result))
            seconds.append((now := perf_counter()) - before)
            if now - before > SLOW:
                return Report([*found], seconds, 1, raised)
            before = now
        return Report([*found], seconds, 0, raised)
