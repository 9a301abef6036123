"""Between cases, numbers and flags; and one column out of several."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import polars as pl

from tabga.model import algebra, logic
from tabga.model.graph import FALSE, TRUE, Graph, Unreadable
from tabga.model.operations import CELL
from tabga.model.reading.columns import (
    MAX_EXPANSION,
    Attribute,
    Cases,
    Computed,
    Lists,
    Relation,
    each_both,
    each_not,
    per_group,
    per_row,
    weighted_sum,
)
from tabga.table import Floats, Ints, Mask, starts

MAX_CASES = 1000
"""A whole number is listed value by value if it has no more values than this."""
CASES_A_USE = 8
"""The literals of a whole cell pay if there are no more than this many for each row that uses them."""
GRID_DIGITS = 14
"""A value on a grid of steps is rounded to this many digits, so that 3 times 0.1 is 0.3."""


def flags_where(graph: Graph, cases: Cases, wanted: Mask) -> Ints:
    """For each row, the flag that its case is a wanted one, given a mask over `cases.values`."""
    rows, entries = cases.spread()
    flags, kept = np.full(len(cases.sizes), FALSE), wanted[entries]
    rows, entries = rows[kept], entries[kept]
    counts = np.bincount(rows, minlength=len(flags))
    flags[rows] = cases.flags[entries]
    flags[counts == cases.sizes] = TRUE
    several = (counts > 1) & (counts < cases.sizes)
    groups = (several.cumsum() - 1)[rows[several[rows]]]
    flags[several] = per_group(logic.one_of, graph, int(several.sum()), groups, cases.flags[entries[several[rows]]])
    return flags


def flags_equal(graph: Graph, cases: Cases, value: bool | float) -> Ints:
    return flags_where(graph, cases, cases.values.eq_missing(value).to_numpy())


def null_flags(graph: Graph, column: Attribute) -> Ints:
    if isinstance(column, Cases):
        return flags_where(graph, column, column.values.is_null().to_numpy())
    return column.null if isinstance(column, Computed) else np.where(column.sizes, FALSE, TRUE)


def truth(graph: Graph, true: Ints, false: Ints | None = None) -> Cases:
    """A boolean column. It is NULL where neither flag holds."""
    parts = [true, each_not(graph, true) if false is None else false, np.full(len(true), FALSE)]
    if false is not None:
        parts[2] = each_not(graph, per_row(lambda graph, *pair: logic.one_of(graph, pair), graph, true, false))
    values = pl.Series([True, False, None]).gather(np.arange(3).repeat(len(true)))
    return Cases.of(len(true), np.tile(np.arange(len(true)), 3), np.concatenate(parts), values)


def as_numbers(graph: Graph, column: Attribute) -> Computed:
    if isinstance(column, Computed):
        return column
    if isinstance(column, Lists):
        raise whole_list()
    rows, entries = column.spread()
    weights = weights_of(column, entries)
    if column.is_plain:
        return Computed(per_row(Graph.constant, graph, weights), null_flags(graph, column))
    nodes = per_group(weighted_sum, graph, len(column.sizes), rows, column.flags[entries], weights)
    return Computed(nodes, null_flags(graph, column))


def whole_list() -> Unreadable:
    return Unreadable("it works on a whole list of variables", "Take items by index, or join the table")


def weights_of(cases: Cases, entries: Ints) -> Floats:
    """Some cases as numbers, with 0 for NULL."""
    if cases.values.dtype == pl.String and cases.values.count():
        raise Unreadable("it mixes a computed number with text or times", "Work in numbers, such as minutes")
    weights: Floats = cases.values.cast(pl.Float64).fill_null(0).to_numpy()[entries]
    if not np.isfinite(weights).all():
        raise Unreadable("it calculates with infinity or NaN", "Use a large number, or divide by nullif(divisor, 0)")
    return weights


def as_cases(graph: Graph, column: Attribute, dtype: pl.DataType) -> Cases:
    if isinstance(column, Cases):
        return column
    if isinstance(column, Lists):
        raise whole_list()
    if dtype == pl.String or not all(has_few_values(graph, node) for node in set(column.nodes.tolist())):
        part = f"it groups, sorts or joins by a real, or by a number or time with over {MAX_CASES:,} values"
        raise Unreadable(part, "Use comparisons on it, or give the variable fewer values")
    listed = list(map(cache(partial(possibilities, graph)), column.nodes.tolist()))
    rows = np.arange(len(listed)).repeat([len(flags) for flags, _ in listed])
    flags = np.array([flag for flags, _ in listed for flag in flags], np.int64)
    values = pl.Series([value for _, values in listed for value in values], dtype=pl.Float64)
    flags = np.concatenate([each_both(graph, flags, each_not(graph, column.null)[rows]), column.null])
    values = values.extend_constant(None, len(listed)).cast(dtype)
    return Cases.of(len(listed), np.concatenate([rows, np.arange(len(listed))]), flags, values)


def has_few_values(graph: Graph, node: int) -> bool:
    if (cell := cell_of(graph, node)) is not None:
        return graph.levels(cell) <= MAX_CASES
    return graph.is_constant(node) or (graph.whole[node] and graph.high[node] - graph.low[node] < MAX_CASES)


def possibilities(graph: Graph, node: int) -> tuple[list[int], list[float]]:
    """A node's values, and the flag of each."""
    low, high = algebra.ends(graph, node)
    if low == high:
        return [TRUE], [low]
    if cell := cell_of(graph, node):
        ((_, step),), offset = graph.form(node)
        codes = range(graph.levels(cell))
        return [logic.has_code(graph, cell, code) for code in codes], on_grid([offset + step * code for code in codes])
    values = [float(value) for value in range(int(low), int(high) + 1)]
    at_least = [algebra.is_positive(graph, graph.scaled(node, 1, 1 - value)) for value in [*values, high + 1]]
    return [graph.as_flag(algebra.subtract(graph, *at_least[k : k + 2])) for k in range(len(values))], values


def on_grid(values: list[float]) -> list[float]:
    decimals = GRID_DIGITS - math.ceil(math.log10(max(map(abs, values))))
    return [value if value.is_integer() else round(value, decimals) for value in values]


def cell_of(graph: Graph, node: int) -> int | None:
    """The whole cell of which a node is a multiple plus a constant."""
    terms, _ = graph.form(node)
    is_cell = len(terms) == 1 and graph.nodes[terms[0][0]].operation == CELL and graph.whole[terms[0][0]]
    return terms[0][0] if is_cell else None


def pays_to_list(graph: Graph, numbers: Computed) -> bool:
    """Whether these are cells whose literals would be well used. Those of an order always are.

    A fraction that was calculated is not listed, since DuckDB may round it to another double.
    """
    nodes = [node for node in np.unique(numbers.nodes).tolist() if not graph.is_constant(node)]
    cells = [cell for node in nodes if (cell := cell_of(graph, node)) and (graph.whole[node] or node in graph.stepped)]
    levels, uses = [graph.levels(cell) for cell in cells], len(numbers.nodes)
    if len(cells) < len(nodes) or max(levels, default=1) > min(MAX_CASES, MAX_EXPANSION / max(uses, 1)):
        return False
    return all(cell in graph.places for cell in cells) or sum(levels) <= CASES_A_USE * uses


def merged(graph: Graph, height: int, rows: Ints, combinations: Relation, values: pl.Series) -> Cases:
    """One case for each different value of a row, given combinations of which exactly one holds for each row.

    The value with the most combinations gets what the others leave, so no flags are made for those.
    """
    ranks = values.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    width = int(ranks.max(initial=0)) + 1
    _, examples, classes, counts = np.unique(
        rows * width + ranks, return_index=True, return_inverse=True, return_counts=True
    )
    owners = rows[examples]
    is_rest = np.zeros(len(counts), bool)
    is_rest[np.lexsort((-counts, owners))[starts(owners)]] = True
    is_rest &= counts > 1
    own = np.flatnonzero(~is_rest[classes])
    flags = per_group(logic.one_of, graph, len(counts), classes[own], combinations.take(own).presence(graph))
    has_rest = np.bincount(owners[is_rest], minlength=height) > 0
    others = has_rest[owners] & ~is_rest
    flags[is_rest] = each_not(graph, per_group(logic.one_of, graph, height, owners[others], flags[others])[has_rest])
    return Cases.of(height, owners, flags, values.gather(examples))


def without_repeats(graph: Graph, column: Attribute) -> Attribute:
    """With one case for each different value of a row."""
    if not isinstance(column, Cases) or column.is_plain:
        return column
    rows, entries = column.spread()
    combinations = Relation(len(rows)).given(column.flags[entries])
    return merged(graph, len(column.sizes), rows, combinations, column.values.gather(entries))


def stacked(graph: Graph, columns: Sequence[Attribute]) -> Attribute:
    """The rows of one column after another."""
    cases = [column for column in columns if isinstance(column, Cases)]
    if len(cases) < len(columns):
        parts = [as_numbers(graph, column) for column in columns]
        return Computed(np.concatenate([part.nodes for part in parts]), np.concatenate([part.null for part in parts]))
    offsets = np.cumsum([0, *(len(column.flags) for column in cases)])
    return Cases(
        np.concatenate([column.first + offset for column, offset in zip(cases, offsets, strict=False)]),
        np.concatenate([column.sizes for column in cases]),
        np.concatenate([column.flags for column in cases]),
        pl.concat([column.values.to_frame("value") for column in cases], how="vertical_relaxed").to_series(),
    )


def chosen(graph: Graph, height: int, rows: Ints, flags: Ints, options: Attribute) -> Attribute:
    """For each of `height` rows, the one of its options whose flag holds. Exactly one must."""
    if len(rows) == height and (flags == TRUE).all():
        return options.take(np.argsort(rows))
    if isinstance(options, Cases):
        owners, entries = options.spread()
        both = each_both(graph, flags[owners], options.flags[entries])
        return Cases.of(height, rows[owners], both, options.values.gather(entries))
    numbers = as_numbers(graph, options)
    gated, null = per_row(algebra.product, graph, flags, numbers.nodes), each_both(graph, flags, numbers.null)
    total = per_group(weighted_sum, graph, height, rows, gated, np.ones(len(rows)))
    return Computed(total, per_group(logic.one_of, graph, height, rows, null))


def chosen_or_null(graph: Graph, height: int, rows: Ints, flags: Ints, options: Attribute) -> Attribute:
    """The same, if at most one option of a row holds."""
    none = each_not(graph, per_group(logic.one_of, graph, height, rows, flags))
    empty = np.flatnonzero(none != FALSE)
    if len(empty):
        options = stacked(graph, [options, nulls(len(empty))])
    return chosen(graph, height, np.concatenate([rows, empty]), np.concatenate([flags, none[empty]]), options)


def nulls(height: int) -> Cases:
    return Cases.plain(pl.repeat(None, height, eager=True))


def held_series(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    held = pl.Int64 if dtype.is_integer() else pl.Float64 if dtype.is_numeric() else pl.String
    return series if dtype == pl.Boolean else series.cast(held)
