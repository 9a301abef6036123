"""Turns what a call returned or raised into a cell for each measure."""

import json
import os
import reprlib
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabga.errors import TabgaError

if TYPE_CHECKING:
    from tabga.problem.problem import Problem

Cell: TypeAlias = float | list[float] | dict[str, Any] | str
"""A measure's value, a constraint's several values, an output's other `value`, or the reason why there is none."""
ResultCells: TypeAlias = Sequence[Cell] | NDArray[np.float64]
"""One cell a candidate."""

PLAIN = {float, int, bool, np.float64, np.int64}
NUMBER_TYPES = (Real, Decimal, np.bool_)
MAX_REASON = 1000
MAX_DETAIL = 1_000_000
LIBRARIES = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<frozen")


class Failure(Exception):
    """A candidate has no value; the message is the whole reason."""


@dataclass(frozen=True)
class Want:
    """What one measure takes from a call's result."""

    name: str
    key: str | None
    several: bool
    """A constraint may have several numbers."""
    needed: bool
    """A candidate does not fail for lack of an output."""
    written_name: str | None = None
    """Of a lone entry in [objectives], whose `name` is fitness."""

    @classmethod
    def of(cls, problem: "Problem", name: str) -> Self:
        written = problem.objective_name if name == "fitness" else None
        return cls(name, problem.measures[name].key, name in problem.constraints, name not in problem.outputs, written)

    @property
    def entry(self) -> str:
        """Its key, where a result is a mapping."""
        return self.key or self.written_name or self.name

    def part(self, result: Any) -> Any:
        key = self.entry
        if not isinstance(result, Mapping):
            if self.key:
                raise Failure(f'it returned {brief_repr(result)}, not a mapping with the key "{key}"')
            return result
        if key not in result:
            keys = ", ".join(map(str, result)) or "no keys"
            raise Failure(f'it returned a mapping without "{key}". Set the measure\'s key to one that it has: {keys}')
        return result[key]

    def cell(self, result: Any) -> Cell:
        """From the result for one candidate."""
        try:
            return float(result) if type(result) in PLAIN and not self.key else self.numbers(self.part(result))
        except Exception as error:
            return failure_text(error)

    def numbers(self, value: Any) -> Cell:
        if isinstance(value, NUMBER_TYPES):
            return float(value)
        array = floats(value)
        if not self.needed and (array is None or array.size != 1):
            return np.nan if value is None else {"value": detail(value)}
        if array is None or (array.size != 1 and not self.several):
            raise Failure(f"it returned {brief_repr(value)}, which is not a number")
        return array.item() if array.size == 1 else array.ravel().tolist()

    def cells(self, result: Any, count: int) -> ResultCells:
        """From the result of a batch function. A wrong shape is the function's fault, not a candidate's."""
        try:
            part = self.part(result)
        except Failure as error:
            raise TabgaError(f"{error}.") from None
        array = floats(part)
        if array is not None and array.shape == (count,):
            return array
        if array is not None and array.shape[:1] == (count,) and (self.several or array.size == count):
            return array.reshape(count) if array.size == count else array.reshape(count, array.size // count)
        is_sequence = isinstance(part, list | tuple) or len(getattr(part, "shape", ())) > 0
        if (array is None or not self.needed) and is_sequence and len(part) == count:
            lone = Want(self.name, None, self.several, self.needed)
            return [lone.cell({self.name: value}) for value in part]
        if array is not None and array.size == count == 1:
            return array.reshape(1)
        got = brief_repr(part) if array is None or array.ndim == 0 else f"shape {array.shape}"
        raise TabgaError(f"with batch = true it must return one number for each of {count} candidates, not {got}.")


def floats(value: Any) -> NDArray[np.float64] | None:
    """A copy as doubles, since the function may reuse its buffer; None unless it is an array of real numbers."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    if array.dtype.kind not in "biuf" and not all(isinstance(item, NUMBER_TYPES) for item in array.flat):
        return None
    # What lies under a mask is not a score.
    return np.array(value.astype(float).filled(np.nan)) if hasattr(value, "filled") else array.astype(float)


def detail(value: Any) -> Any:
    """An output as plain JSON values, in which a number that is not finite is null."""
    text = json.dumps(value, default=plain_form, ensure_ascii=False)
    if len(text) > MAX_DETAIL:
        raise Failure(f"it returned {len(text):,} characters, and an output holds {MAX_DETAIL:,}. Write it to a file")
    return json.loads(text.encode(errors="replace"), parse_constant=lambda _: None)


def plain_form(value: Any) -> Any:
    """Arrays, series, frames and dates each know their plain form by another name."""
    for method in ("tolist", "to_list", "to_dicts", "to_dict", "isoformat", "__fspath__", "__float__"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise Failure(f"it returned {brief_repr(value)}, which is not a number, text, a list or a mapping")


def brief_repr(value: Any) -> str:
    """A value in a few words, which hold no memory address and so are the same in every process."""
    if value is None or isinstance(value, str | int | float | complex):
        return reprlib.repr(value if value is None or type(value).__module__ == "builtins" else str(value))
    return f"a value of type {type(value).__name__}"


def failure_text(error: BaseException) -> str:
    """An exception's type and message, and the last line of the user's own code that it passed through."""
    text = str(error)[:MAX_REASON].encode(errors="replace").decode()
    if isinstance(error, Failure):
        return text
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(file, line) for file, line in frames if is_users(file)]
    place = f" ({os.path.basename(own[-1][0])} line {own[-1][1]})" if own else ""
    return f"{type(error).__name__}{': ' if text else ''}{text}{place}"


def is_users(file: str) -> bool:
    """Whether code is the user's own, and not Python's, an installed package's or this caller's."""
    return not file.startswith(LIBRARIES) and "-packages" not in file
