"""Rows among the data that hold the sums of their groups, whatever their labels."""

import numpy as np

from tabga.errors import TabgaError
from tabga.inputs.columns import Column
from tabga.inputs.layout import Body
from tabga.table import Floats, Ints

SUM_ROUNDING = 1e-3
"""How far, relatively, a total may be from the sum of its rounded terms."""
VARIED = 6
"""A column of fewer different numbers falls into sums by chance, so the rows need a further sign."""
LARGEST_GROUP, ENOUGH_SUMS = 10_000, 500
"""The most rows that a subtotal is looked for in, and how many subtotals are proof enough."""
LONE_ROWS = 10
"""How many groups of one row there may be for each larger one. A column of equal numbers has no others."""
MOST_SHOWN = 200
"""How many rows a message lists."""


def refuse_subtotals(body: Body, columns: list[Column], values: Floats) -> None:
    """`values` has the columns of numbers. A subtotal may stand below its group or above it, and so may a total."""
    rows = np.arange(len(values))
    gaps = [column.text.is_null().arg_true().to_numpy() for column in columns if column.text.has_nulls()]
    for numbers in values.T:
        for order in (rows, rows[:-1], rows[::-1], rows[:0:-1]):
            if not len(found := order[closing_sums(numbers[order])]):
                continue
            total = np.setdiff1d(rows, order)
            if len(total) and not np.isclose(numbers[total[0]], numbers[found].sum(), SUM_ROUNDING):
                continue
            is_marked = any(np.array_equal(np.setdiff1d(gap, total), np.sort(found)) for gap in gaps)
            if is_marked or len(np.unique(numbers[order])) >= VARIED:
                raise doubted_subtotals(body, np.union1d(found, total))


def refuse_nameless_sum(body: Body, columns: list[Column], values: Floats) -> None:
    """Where only some groups have a subtotal, the first shows as a row that lacks a label and adds up those above."""
    for column in columns:
        if (column.leads or column.kind == "text") and column.text.has_nulls():
            index = column.text.is_null().arg_true()[0]
            filled = values[index] != 0
            is_sum = np.allclose(values[:index, filled].sum(axis=0), values[index, filled], SUM_ROUNDING, 0)
            if is_sum and filled.any() and 1 < index < len(values) - 1 and column.text.count() > len(values) / 2:
                raise body.doubt(index, f"has no {column.name}, and looks like a subtotal")


def closing_sums(numbers: Floats) -> Ints:
    """The last row of each group, if the rows fall into groups that each end in their sum. Two must have two terms."""
    ends: list[int] = []
    end, true_sums = len(numbers) - 1, 0
    while end > 0 and true_sums < ENOUGH_SUMS and len(ends) <= LONE_ROWS * (true_sums + 1):
        terms = terms_of(numbers[end], numbers[end - 1 :: -1])
        if not terms:
            break
        ends.append(end)
        true_sums += int(np.count_nonzero(numbers[end - terms : end]) > 1)
        end -= terms + 1
    is_whole = end < 0 or true_sums == ENOUGH_SUMS
    return np.array(ends if is_whole and true_sums > 1 else [], np.int64)


def terms_of(total: float, above: Floats) -> int:
    """How many of the nearest rows add up to a total, with any zeros beyond them; 0 if none do."""
    with np.errstate(all="ignore"):
        matches = np.abs(np.cumsum(above[:LARGEST_GROUP]) - total) < SUM_ROUNDING * abs(total)
    run = np.flatnonzero(matches)
    return int(run[run - np.arange(len(run)) == run[0]][-1]) + 1 if len(run) else 0


def doubted_subtotals(body: Body, indices: Ints) -> TabgaError:
    rows = body.rows.gather(indices).to_list()
    listed = ", ".join(map(str, rows[:MOST_SHOWN])) + ", ..." * (len(rows) > MOST_SHOWN)
    return TabgaError(
        f"{body.grid.label} row {rows[0]} and {len(rows) - 1:,} more look like subtotals. Give the table "
        f"skip = [{listed}] to leave them out, or last_row = {body.rows[-1]} if every row down to there is data."
    )
