"""Rows of totals, which would count twice if they were read as data."""

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.inputs.columns import Column
from tabga.inputs.layout import Body
from tabga.table import Floats, Mask

WORDS = "(?:grand |sub-? ?)?totals?|totale|totaal|sum|summe|summa|suma|somme|gesamt(?:summe)?|zwischensumme"
LABEL = rf"(?i)^(?:{WORDS}|average) ?:?$"
MENTION = rf"(?i)^(?:{WORDS})[ :]| (?:{WORDS}):?$"
LOOK = 100
"""How many rows that mention a total are added up."""


def ends_in_total(body: Body, columns: list[Column]) -> bool:
    """Whether the last row is plainly a total. One that only may be, or one among the data, is refused."""
    last = len(body.rows) - 1
    numbers = [next(iter(column.readings.values())) for column in columns if column.kind == "number"]
    if last < 1 or not numbers:
        return False
    values = pl.DataFrame({str(place): cells for place, cells in enumerate(numbers)}).to_numpy()
    labels = pl.select(pl.coalesce(column.text for column in columns)).to_series()
    labelled = labels.str.contains(LABEL)
    start = 0
    for index in (labelled | labels.str.contains(MENTION)).head(last).arg_true().head(LOOK):
        if index - start >= (1 if labelled[index] else 2) and adds_up(values[start : index + 1], 1e-3).any():
            raise doubt(body, index, labels[index])
        start = index + 1 if labelled[index] else start
    if labelled[last] and adds_up(values, 1e-3).any():
        return True
    sums = adds_up(values, 1e-9)
    all_sums = last > 1 and sums.any() and (sums == (np.nan_to_num(values[-1]) != 0)).all()
    unnamed = any(column.text.null_count() == 1 and column.text[last] is None for column in columns[:1])
    if all_sums and unnamed:
        return True
    mentioned = last > 1 and labels.tail(1).str.contains(MENTION).any() and adds_up(values, 1e-3).any()
    if labelled[last] or mentioned or (all_sums and last > 2 and sums.sum() > 1):
        raise doubt(body, last, labels[last])
    return False


def adds_up(values: Floats, tolerance: float) -> Mask:
    """For each column, whether its last value is the sum of those above."""
    with np.errstate(all="ignore"):
        close: Mask = np.abs(np.nansum(values[:-1], axis=0) - values[-1]) < tolerance * np.abs(values[-1])
    return close


def doubt(body: Body, index: int, label: str) -> TabgaError:
    row = body.rows[index]
    return TabgaError(
        f'{body.grid.label} row {row} ("{label}") looks like a total. Give the table skip = [{row}] to leave it out, '
        f"or last_row = {body.rows[-1]} if every row down to there is data."
    )
