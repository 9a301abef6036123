"""Rows of totals, which would count twice if they were read as data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.inputs.columns import Column
from tabga.inputs.header import writing_style
from tabga.inputs.layout import Body
from tabga.inputs.subtotals import SUM_ROUNDING, refuse_nameless_sum, refuse_subtotals
from tabga.table import Floats, Mask

TOTAL_WORDS = "(?:grand |sub-? ?)?totals?|totale|totaal|sum|summe|summa|suma|somme|gesamt(?:summe)?|zwischensumme"
TOTAL_WORDS += "|totalt|i alt|yhteensä|razem|celkem|összesen|toplam|итого|всего|合计|总计|合計"
TOTAL_LABEL = rf"(?i)^(?:{TOTAL_WORDS}|average) ?:?$"
TOTAL_MENTION = rf"(?i)^(?:{TOTAL_WORDS}|all|overall)(?:[ :]|$)| (?:{TOTAL_WORDS}):?$"
MOST_MENTIONS = 100
"""How many rows that mention a total are added up."""
FEW_TERMS, MANY_TERMS = 3, 5
"""Whatever its label, a row may be a total if all its numbers are sums of a few terms, or one is the sum of many."""
SUMMARIES: dict[str, Callable[..., Any]] = {"mean": np.mean, "avg": np.mean, "median": np.median, "count": np.size}
SUMMARIES |= {"min": np.min, "minimum": np.min, "max": np.max, "maximum": np.max}
SUMMARY_ROUNDING = 0.01
LARGE_SUM = 100
"""Two whole numbers seldom add up to a third of this size by chance."""


def ends_in_total(body: Body, columns: list[Column]) -> bool:
    """Whether the last row is plainly a total. One that only may be, or one among the data, is refused."""
    last = len(body.rows) - 1
    numbers = [column.likeliest for column in columns if column.kind == "number"]
    if last < 1 or not numbers:
        return False
    values = np.nan_to_num(np.column_stack([cells.to_numpy() for cells in numbers]), posinf=np.inf, neginf=-np.inf)
    labels = pl.select(pl.coalesce(column.text for column in columns)).to_series()
    labelled, mentions = labels.str.contains(TOTAL_LABEL), labels.str.contains(TOTAL_MENTION)
    refuse_subtotals(body, columns, values)
    refuse_nameless_sum(body, columns, values)
    start = 0
    for index in (labelled | mentions).head(last).arg_true().head(MOST_MENTIONS):
        if index - start >= (1 if labelled[index] else 2) and adds_up(values[start : index + 1]).any():
            raise doubted_total(body, index, labels[index])
        start = index + 1 if labelled[index] else start
    refuse_summaries(body, labels, values)
    unnamed = columns[0].text.null_count() == 1 and columns[0].text[last] is None
    if (labelled[last] and adds_up(values).any()) or (unnamed and last > 1 and all_add_up(values)):
        return True
    if labelled[last]:
        raise doubted_total(body, last, labels[last])
    # Whoever gave the last row in `range` is asked again only by a label.
    by_numbers = not (body.grid.area and body.grid.area.bottom)
    # A list sorted from the largest often starts with the sum of a few others, so there one column is not enough.
    for index, rows, least_columns in ((last, values, 1), (0, values[::-1], 2)):
        sums = adds_up(rows).sum()
        is_mentioned = mentions[index] and last > 1 and sums > 0
        is_sum = sums >= least_columns and (sums_few(rows) or sums_two(rows, labels, index))
        if is_mentioned or (by_numbers and (sums_many(rows) or is_sum)):
            raise doubted_total(body, index, labels[index])
    if by_numbers:
        refuse_afterthought(body, columns, labels)
    return False


def refuse_afterthought(body: Body, columns: list[Column], labels: pl.Series) -> None:
    """A budget or a rate often stands below the table: after its only gap, and shorter or written otherwise."""
    gaps = (body.rows.diff() > 1).arg_true()
    index = gaps[0] if len(gaps) == 1 else 0
    if index < max(FEW_TERMS, len(labels) - FEW_TERMS) or body.rows[index] - 1 in columns[0].source.skip:
        return
    is_shorter = any(column.text[index] is None and not column.text.head(index).has_nulls() for column in columns)
    if is_shorter or writing_style(labels[index]) not in map(writing_style, labels[:index].tail(MOST_MENTIONS)):
        other_fix = f"last_row = {body.rows[index - 1]} to end above it, "
        raise body.doubt(index, f'("{labels[index][:60]}") stands apart from the table', other_fix)


def refuse_summaries(body: Body, labels: pl.Series, values: Floats) -> None:
    """A row such as Mean or Max counts if it holds what it says of the rows above."""
    words = labels.str.to_lowercase().str.strip_chars(" :.")
    for index in words.is_in(list(SUMMARIES)).arg_true().head(MOST_MENTIONS):
        if index >= FEW_TERMS and (filled := values[index] != 0).any():
            expected = SUMMARIES[words[index]](values[:index, filled], axis=0)
            if np.allclose(expected, values[index, filled], SUMMARY_ROUNDING):
                raise body.doubt(index, f'("{labels[index]}") looks like a summary of the rows above')


def adds_up(values: Floats) -> Mask:
    """For each column, whether its last value is the sum of those above."""
    with np.errstate(all="ignore"):
        close: Mask = np.abs(values[:-1].sum(axis=0) - values[-1]) < SUM_ROUNDING * np.abs(values[-1])
    return close


def all_add_up(values: Floats) -> bool:
    """Whether the last row has sums, and no other number."""
    sums = adds_up(values)
    return bool(sums.any() and (sums == (values[-1] != 0)).all())


def sums_few(values: Floats) -> bool:
    terms = np.count_nonzero(values[:-1, adds_up(values)], axis=0)
    return all_add_up(values) and bool((terms >= FEW_TERMS).any())


def sums_two(values: Floats, labels: pl.Series, index: int) -> bool:
    """Small numbers such as 2, 3 and 5 often add up, and so do 100, 200 and 300, so a total needs a further sign."""
    if len(values) != 3 or not all_add_up(values):
        return False
    styles = [writing_style(label) for label in labels]
    has_odd_label = styles.count(styles[index]) == 1 and len(set(styles)) == 2
    first, second, total = values[:, adds_up(values)]
    is_telling = (first != 0) & (second != 0) & (second != 2 * first) & (first != 2 * second)
    is_rare = (total >= LARGE_SUM) | (total != total.round())
    return has_odd_label or bool(is_telling.sum() > 1 or (is_telling & is_rare).any())


def sums_many(values: Floats) -> bool:
    """Terms of both signs add up to a value like themselves by chance, so they do not count."""
    terms = values[:-1, adds_up(values)]
    return bool(((terms >= 0).all(axis=0) & (np.count_nonzero(terms, axis=0) >= MANY_TERMS)).any())


def doubted_total(body: Body, index: int, label: str) -> TabgaError:
    return body.doubt(index, f'("{label[:60]}") looks like a total')
