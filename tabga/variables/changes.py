"""When a cell has changed since an earlier plan, in which a new row has None."""

import re
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real

import numpy as np

from tabga.inputs import InputTable
from tabga.table import Array, Floats, Ints
from tabga.variables.base import ranks

UNCHANGED_SHARE = 1e-8
"""A real that has moved by no more than this share of its size has only been rounded."""


def drifts(kind: str, former: Floats) -> Floats:
    """How far each of a variable's reals may move and still be unchanged."""
    sizes = np.abs(np.nan_to_num(former))
    least = sizes.sum() if kind.startswith("share") else min(sizes.max(initial=0), 1)
    return np.asarray(UNCHANGED_SHARE * np.maximum(sizes, least))


def numbers_or_nan(values: Array) -> Floats:
    """NaN for what is none."""
    return np.array([value if isinstance(value, Real) else np.nan for value in values.tolist()], float)


def changed_cells(kind: str, former: Array, now: Array) -> Ints:
    """A position in an order is counted among the rows that both plans have."""
    kept = np.flatnonzero(np.not_equal(former.astype(object), np.array(None)))
    former, now = former[kept], now[kept]
    if kind == "order":
        former, now = ranks(np.array([numbers_or_nan(former), now]))
    if now.dtype.kind == "f":
        numbers = numbers_or_nan(former)
        return kept[~(np.abs(numbers - now) <= drifts(kind, numbers))]
    former, now = former.astype(object), now.astype(object)
    # The history keeps a start's dates as text.
    return kept[[cell for cell in np.flatnonzero(former != now) if str(former[cell]) != str(now[cell])]]


def span_in(stored: object) -> object:
    """The history keeps a start's span of time as Python prints it."""
    if not (parts := re.fullmatch(r"(?:(\d+) days?, )?(\d+):(\d+):([\d.]+)", str(stored))):
        return stored
    days, hours, minutes, seconds = (float(part or 0) for part in parts.groups())
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)


def cell_array(values: list[object]) -> Array:
    return np.fromiter(values, object, len(values))


@dataclass(frozen=True, eq=False)
class Yardstick(InputTable):
    """A table of tabga's own that holds another plan. SQL sees a `variable` in it as the column `now`."""

    variable: str | None = None
