"""Aggregates over groups of rows that may or may not be there."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import polars as pl

from tabga.model import algebra, logic
from tabga.model.graph import FALSE, TRUE, Graph, TooLarge, Unreadable
from tabga.model.operations import POWER, RELU
from tabga.model.reading.arithmetic import extreme
from tabga.model.reading.bundles import may_be_greatest
from tabga.model.reading.columns import (
    MAX_NEW_NODES,
    Attribute,
    Cases,
    Computed,
    Lists,
    Relation,
    each_not,
    per_group,
    per_row,
    weighted_sum,
)
from tabga.model.reading.conversions import (
    as_numbers,
    chosen,
    null_flags,
    nulls,
    stacked,
    weights_of,
    without_repeats,
)
from tabga.model.reading.expressions import evaluate, holds, plain_fields
from tabga.model.reading.formulas import Formula, column_at, held_type
from tabga.model.reading.grouping import Grouping
from tabga.model.reading.operators import PlanStep, SortKey, Summary
from tabga.model.reading.sums import gated_totals, totals
from tabga.model.reading.times import in_units
from tabga.model.reading.workbench import Workbench
from tabga.table import Floats, Ints, Table

LONG_CHAIN = 300
"""The least of more plain values than this is one node, and not a chain of flags."""


def group_by(bench: Workbench, step: PlanStep, rows: Relation) -> Relation:
    groups, keys = Grouping(bench, rows, np.zeros(rows.height, np.int64), np.array([TRUE])), Relation(1)
    if step.formulas:
        groups, summary = groups.split(list(map(SortKey, step.formulas)))
        keys = summary.rows
    return keys.showing(*keys.columns, *(aggregate(summary, groups) for summary in step.summaries))


def aggregate(summary: Summary, groups: Grouping) -> Attribute:
    bench, call = groups.bench, summary.call
    if (plain := by_duckdb(summary, groups)) is not None:
        return plain
    if call.name not in AGGREGATES or len(call.arguments) > 1 + call.name.startswith(("arg", "min_by", "max_by")):
        known = "sum, count, min, max, avg, stddev, variance, product, bool_or, bool_and, arg_min and arg_max"
        raise Unreadable(f"it uses {call.name}()", f"The aggregates that are read are {known}")
    if summary.filter:
        groups = groups.where(holds(bench, summary.filter, groups.rows))
    if summary.distinct:
        groups = groups.split([SortKey(call.arguments[0])])[1]
        values = groups.rows.columns[0]
    elif call.name in ORDERED:
        for key in call.arguments[1:]:
            groups = groups.where(each_not(bench.graph, null_flags(bench.graph, evaluate(bench, key, groups.rows))))
        groups, has_ties = groups.sorted_by(order_of(summary))
        values = evaluate(bench, call.arguments[0], groups.rows)
        if has_ties and not summary.is_sole and not groups.is_uniform(values):
            bench.note_doubt(f"{call.name}() may have tied rows to pick from. Use min() or max()")
    else:
        values = evaluate(bench, call.arguments[0], groups.rows) if call.arguments else Computed.of(groups.of_row)
    if AGGREGATES[call.name] in (total, mean):
        values = in_units(bench, values, call.arguments[0].type)
    groups = replace(groups, rows=groups.rows.showing(values))
    if call.name not in ("first", "last", "arbitrary", "list", "array_agg"):
        groups = groups.where(each_not(bench.graph, null_flags(bench.graph, values)))
    return AGGREGATES[call.name](groups, summary)


def by_duckdb(summary: Summary, groups: Grouping) -> Cases | None:
    """Any aggregate, if it has nothing to do with the candidate."""
    fields = plain_fields(groups.bench, formulas_in(summary), groups.rows)
    if fields is None or not groups.rows.is_plain or groups.rows.height == 0:
        return None
    values = f"select ({call_sql(summary)})::{held_type(summary.call.type)} as value, own from rows group by own"
    empty = "0" if summary.call.name in ("count", "count_star") else "null"
    every = f"range({groups.count}) left join ({values}) on own = range"
    sql = f"select if(own is null, {empty}, value) from {every} order by range"
    return Cases.plain(groups.bench.query(sql, rows={**fields, "own": groups.of_row})[0])


def formulas_in(summary: Summary) -> list[Formula]:
    keys = [key.formula for key in (*summary.orders, *summary.window_orders)]
    return [summary.call, *keys, *summary.partitions, *summary.offsets, *filter(None, [summary.filter])]


def call_sql(summary: Summary) -> str:
    arguments = ", ".join(argument.sql for argument in summary.call.arguments)
    condition = f" filter ({summary.filter.sql})" if summary.filter else ""
    return f"{summary.call.name}({'distinct ' * summary.distinct}{arguments}{order_sql(summary.orders)}){condition}"


def order_sql(keys: tuple[SortKey, ...]) -> str:
    return " order by " * bool(keys) + ", ".join(f"{key.formula.sql} {key.direction}" for key in keys)


def order_of(summary: Summary) -> tuple[SortKey, ...]:
    """The order in which the first row is the one that an aggregate picks."""
    name, arguments = summary.call.name, summary.call.arguments
    if len(arguments) == 2:
        return SortKey(arguments[1], "desc nulls last" if "max" in name else "asc nulls last"), *summary.orders
    if name == "last":
        opposites = {"asc": "desc", "desc": "asc", "nulls": "nulls", "first": "last", "last": "first"}
        return tuple(SortKey(k.formula, " ".join(opposites[w] for w in k.direction.split())) for k in summary.orders)
    return summary.orders


def count_of(groups: Grouping, summary: Summary) -> Computed:
    return groups.noted(groups.sizes(), np.full(groups.count, FALSE))


def sum_of(groups: Grouping, plain: Callable[[Floats], Floats], node: Callable[[Graph, int], int]) -> Ints:
    """The sum of a function of the values, which is given for plain ones and for nodes."""
    bench, (values,) = groups.bench, groups.rows.columns
    if isinstance(values, Cases):
        origins, entries = values.spread()
        weights = plain(weights_of(values, entries)) * values.values.is_not_null().to_numpy()[entries]
        rows = groups.rows.showing().take(origins).given(values.flags[entries])
        return totals(bench.graph, groups.count, groups.of_row[origins], rows, weights)
    nodes = per_row(node, bench.graph, as_numbers(bench.graph, values).nodes)
    nodes, factors = unscaled(bench.graph, nodes)
    terms = Table(group=groups.of_row, flag=groups.rows.presence(bench.graph), node=nodes, weight=factors)
    return gated_totals(bench.graph, groups.count, terms)


def unscaled(graph: Graph, nodes: Ints) -> tuple[Ints, Floats]:
    """Each node as a multiple of another, so that a distance at many rates is still one factor of many products."""
    distinct, which = np.unique(nodes, return_inverse=True)
    forms = zip(distinct.tolist(), map(graph.form, distinct.tolist()), strict=True)
    pairs = [terms[0] if len(terms) == 1 and not constant else (node, 1.0) for node, (terms, constant) in forms]
    cores, factors = np.array(pairs).reshape(-1, 2)[which].T
    return cores.astype(np.int64), factors


def total(groups: Grouping, summary: Summary) -> Computed:
    return groups.noted(sum_of(groups, lambda values: values, lambda graph, node: node), groups.is_empty())


def mean(groups: Grouping, summary: Summary) -> Computed:
    sums = total(groups, summary)
    return groups.noted(per_row(algebra.quotient, groups.bench.graph, sums.nodes, groups.sizes()), sums.null)


def spread(groups: Grouping, summary: Summary) -> Computed:
    """The variance or the standard deviation, from the sums of the values and of their squares."""
    graph, name, (values,) = groups.bench.graph, summary.call.name, groups.rows.columns
    # Plain values are measured from their mean, or large ones would cancel.
    centre = values.values.cast(pl.Float64).mean() if isinstance(values, Cases) else None
    shift = centre if isinstance(centre, float) else 0.0
    sums = sum_of(groups, lambda values: values - shift, lambda graph, node: node)
    squares = sum_of(groups, lambda values: (values - shift) ** 2, lambda graph, x: algebra.product(graph, x, x))
    sizes = groups.sizes()
    freedoms = sizes if "pop" in name else per_row(lambda graph, size: graph.scaled(size, 1, -1), graph, sizes)

    def variance(graph: Graph, total: int, squares: int, n: int, freedoms: int) -> int:
        explained = algebra.quotient(graph, algebra.product(graph, total, total), n)
        left = algebra.apply(graph, RELU, algebra.subtract(graph, squares, explained))
        return algebra.apply(graph, POWER, algebra.quotient(graph, left, freedoms), 0.5 if "std" in name else 1)

    null = groups.is_empty() if "pop" in name else each_not(graph, per_row(algebra.is_positive, graph, freedoms))
    return groups.noted(per_row(variance, graph, sums, squares, sizes, freedoms), null)


def product_of(groups: Grouping, summary: Summary) -> Computed:
    def multiplied(graph: Graph, flags: list[int], nodes: list[int]) -> int:
        excesses = (algebra.product(graph, flag, graph.scaled(x, 1, -1)) for flag, x in zip(flags, nodes, strict=True))
        return reduce(partial(algebra.product, graph), (graph.scaled(excess, 1, 1) for excess in excesses), TRUE)

    graph = groups.bench.graph
    nodes = as_numbers(graph, groups.rows.columns[0]).nodes
    products = per_group(multiplied, graph, groups.count, groups.of_row, groups.rows.presence(graph), nodes)
    return Computed(products, groups.is_empty())


def extremum(groups: Grouping, summary: Summary) -> Attribute:
    """Among plain values it is the first that is there, in their order."""
    bench, (values,) = groups.bench, groups.rows.columns
    is_greatest = summary.call.name in ("max", "bool_or")
    if isinstance(values, Cases):
        argument = column_at(0, summary.call.arguments[0].type)
        options = groups.split([SortKey(argument, "desc" if is_greatest else "asc")])[1]
        options = options.where(each_not(bench.graph, null_flags(bench.graph, options.rows.columns[0])))
        if np.bincount(options.of_row).max(initial=0) <= LONG_CHAIN or values.values.dtype == pl.String:
            return first_there(options, replace(groups, there=np.full(groups.count, TRUE)).is_empty())
    bench.inspect(values)
    nodes = as_numbers(bench.graph, values).nodes
    rows = groups.of_row, groups.rows.presence(bench.graph), nodes
    kept = may_be_greatest(bench.graph, *rows) if is_greatest and bench.graph.peaks else slice(None)
    found = extreme(bench.graph, groups.count, rows[0][kept], rows[1][kept], nodes[kept], is_greatest)
    return Computed(found.nodes, groups.is_empty())


def pick(groups: Grouping, summary: Summary) -> Attribute:
    return without_repeats(groups.bench.graph, first_there(groups, groups.is_empty()))


def first_there(groups: Grouping, is_empty: Ints) -> Attribute:
    """The value of each group's first row that is there. The rows are in order of group."""
    if groups.rows.height > MAX_NEW_NODES:
        raise TooLarge
    graph, there = groups.bench.graph, groups.rows.presence(groups.bench.graph)
    counts = per_group(weighted_sum, graph, groups.count, groups.of_row, there, np.ones(len(there)))
    ends = groups.of_row.searchsorted(np.arange(groups.count + 1)).tolist()
    flags = there.copy()
    for group, (start, end) in enumerate(pairwise(ends)):
        none_yet = TRUE
        for row in range(start, end if graph.high[counts[group]] > 1 else start):
            after = logic.all_of(graph, [none_yet, logic.negation(graph, int(there[row]))], longest=0)
            after = int(is_empty[group]) if row + 1 == end and none_yet != FALSE else after
            flags[row], none_yet = graph.as_flag(algebra.subtract(graph, none_yet, after)), after
    graph.gated.update(zip(each_not(graph, is_empty)[groups.of_row].tolist(), flags.tolist(), strict=True))
    options = stacked(graph, [groups.rows.columns[0], nulls(groups.count)])
    owners = np.concatenate([groups.of_row, np.arange(groups.count)])
    return chosen(graph, groups.count, owners, np.concatenate([flags, is_empty]), options)


def list_of(groups: Grouping, summary: Summary) -> Lists:
    if groups.rows.conditions or not summary.orders:
        part = "a list() has no ORDER BY, or variables decide its rows or their order"
        raise Unreadable(part, "Join the table instead")
    sizes = np.bincount(groups.of_row, minlength=groups.count)
    return Lists(sizes.cumsum() - sizes, sizes, groups.rows.columns[0])


PICKING = ("first", "last", "any_value", "arbitrary", "arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by")
ORDERED = (*PICKING, "list", "array_agg")
AGGREGATES: dict[str, Callable[[Grouping, Summary], Attribute]] = {
    **dict.fromkeys(("count", "count_star"), count_of),
    **dict.fromkeys(("sum", "fsum", "kahan_sum", "sumkahan", "count_if", "countif"), total),
    **dict.fromkeys(("avg", "favg", "mean"), mean),
    **dict.fromkeys(("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"), spread),
    **dict.fromkeys(("min", "max", "bool_and", "bool_or"), extremum),
    **dict.fromkeys(PICKING, pick),
    **dict.fromkeys(("list", "array_agg"), list_of),
    "product": product_of,
}
