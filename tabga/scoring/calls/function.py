"""Calls a Python function. It only ever sees copies, so it may change its arguments."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

from tabga.errors import TabgaError
from tabga.json_text import native
from tabga.scoring.calls.call import SLOW, Call, Columns, Report, Trouble
from tabga.scoring.calls.modules import Home, locate
from tabga.scoring.calls.results import failure_text

if TYPE_CHECKING:
    import polars as pl

WORTH_A_RECORD = 2e-4
"""The seconds a candidate above which journalling a batch costs little beside making it."""


@dataclass
class Argument:
    """A variable or a row name."""

    name: str

    def whole(self, columns: Columns) -> Any:
        return native(columns[self.name]).copy()

    def rows(self, columns: Columns, count: int) -> Iterable[Any]:
        column = native(columns[self.name])
        rows: Iterable[Any] = column.tolist() if column.ndim == 1 else column.copy()
        return rows


class Seed(Argument):
    """The number that a random model draws from."""


@dataclass
class Constant(Argument):
    """One of the problem's `[parameters]`."""

    value: object

    def whole(self, columns: Columns) -> Any:
        return self.value

    def rows(self, columns: Columns, count: int) -> Iterable[Any]:
        return repeat(self.value, count)


def respelled(frame: "pl.DataFrame", spellings: dict[str, list[str]]) -> "pl.DataFrame":
    """A copy whose columns go by each spelling that a function uses, since a header's letter case is an accident."""
    frame = frame.clone()
    for name in frame.columns:
        if (used := spellings.get(name.lower(), [name])) != [name]:
            own = name if name in used else used[0]
            frame = frame.with_columns(frame[name].alias(other) for other in used if other != own).rename({name: own})
    return frame


@dataclass
class DerivedTable(Argument):
    """A table that is worked out for each candidate."""

    spellings: dict[str, list[str]]

    def whole(self, columns: Columns) -> Any:
        return [respelled(frame, self.spellings) for frame in columns[self.name]]

    def rows(self, columns: Columns, count: int) -> Iterable[Any]:
        return (respelled(frame, self.spellings) for frame in columns[self.name])


@dataclass
class TableArgument(Argument):
    """One of the user's tables; a single candidate sees its `per` variables as further columns."""

    frame: "pl.DataFrame"
    variables: list[str]

    def whole(self, columns: Columns) -> Any:
        return self.frame.clone()

    def rows(self, columns: Columns, count: int) -> Iterable[Any]:
        from polars import Series

        for row in range(count):
            yield self.frame.hstack([Series(name, columns[name][row].tolist()) for name in self.variables])


@dataclass(kw_only=True)
class Function(Call):
    source: str | Callable[..., Any]
    arguments: list[Argument] = field(default_factory=list)
    positional: int = 0
    """How many of the arguments go by position, which is quicker; the rest go by name."""
    homes: dict[Path, Home]
    """Shared by a problem's functions, so that a file is loaded once."""

    def prepare(self) -> None:
        self.home: AbstractContextManager[None] = nullcontext()
        if not isinstance(self.source, str):
            self.function = self.source
            return
        path, name = locate(self.source, self.folder)
        if path.parent not in self.homes:
            self.homes[path.parent] = Home(path.parent)
        self.home = self.homes[path.parent]
        self.function = self.home.function(path.name, name)

    def by_name(self, *values: Any) -> Any:
        named = zip(self.arguments[self.positional :], values[self.positional :], strict=True)
        return self.function(*values[: self.positional], **{argument.name: value for argument, value in named})

    def run(self, columns: Columns, count: int) -> Report | Trouble:
        function = self.function if self.positional == len(self.arguments) else self.by_name
        with self.home:
            if self.batch:
                return self.together(function, columns, count)
            streams = [argument.rows(columns, count) for argument in self.arguments]
            return self.each(function, zip(*streams, strict=False) if streams else repeat((), count))

    def together(self, function: Callable[..., Any], columns: Columns, count: int) -> Report | Trouble:
        start = perf_counter()
        try:
            result = function(*[argument.whole(columns) for argument in self.arguments])
        except (KeyboardInterrupt, TabgaError):
            raise
        except BaseException as error:
            return Trouble(failure_text(error), seconds=perf_counter() - start, error=error)
        seconds = perf_counter() - start
        slow = count if seconds > max(SLOW, WORTH_A_RECORD * count) else 0
        return Report([want.cells(result, count) for want in self.wants], seconds / count, slow)
