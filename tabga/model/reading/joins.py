"""Joins. DuckDB pairs the rows by the plain conditions, and the other conditions become flags."""

import numpy as np
import polars as pl

from tabga.model import logic
from tabga.model.graph import FALSE, TRUE
from tabga.model.reading.columns import (
    Attribute,
    Computed,
    Relation,
    each_both,
    each_not,
    is_plain,
    per_group,
    series_of,
)
from tabga.model.reading.conversions import chosen_or_null, flags_equal, null_flags, nulls, pays_to_list, stacked, truth
from tabga.model.reading.expressions import cases_of, evaluate, holds, with_plain
from tabga.model.reading.formulas import Formula
from tabga.model.reading.operators import PlanStep
from tabga.model.reading.workbench import Workbench
from tabga.table import Ints

JOIN_KINDS = ("inner", "left", "right", "outer", "full", "single", "semi", "anti", "mark")
KEY_TESTS = ("=", "is not distinct from")


class Matches:
    """The pairs of rows that may match. A side has a row for each case of a key that depends on the candidate."""

    def __init__(self, bench: Workbench, left: Relation, right: Relation, conditions: tuple[Formula, ...]) -> None:
        self.bench, self.width, widths = bench, len(left.columns), (len(left.columns), len(right.columns))
        keys = [condition for condition in conditions if self.is_key(condition, left, right)]
        left = with_plain(bench, [self.sides(key)[0] for key in keys], left)[0]
        right = with_plain(bench, [self.sides(key)[1] for key in keys], right)[0]
        tests = [self.key_sql(key, index) for index, key in enumerate(keys)]
        self.left, self.right = left.showing(*left.columns[: widths[0]]), right.showing(*right.columns[: widths[1]])
        columns = (*self.left.columns, *self.right.columns)
        others = [condition for condition in conditions if condition not in keys]
        plain = [
            each for each in others if all(leaf.index >= 0 and is_plain(columns[leaf.index]) for leaf in each.leaves)
        ]
        used = {index for condition in plain for index in condition.indexes}
        frames = {
            "ones": self.frame(left, "one", widths[0], 0, used),
            "others": self.frame(right, "other", widths[1], widths[0], used),
        }
        on = " and ".join([*tests, *(condition.sql for condition in plain)]) or "true"
        ones, others_ = bench.indexes(f"select one, other from ones join others on {on}", **frames)
        order = np.lexsort((others_, ones))
        self.ones, self.others = ones[order], others_[order]
        self.tests = Relation(len(order))
        """The conditions that depend on the candidate."""
        for condition in (condition for condition in others if condition not in plain):
            flags = holds(bench, condition, self.pairs())
            self.tests = self.tests.where(flags)
            self.ones, self.others = self.ones[flags != FALSE], self.others[flags != FALSE]

    def sides(self, condition: Formula) -> tuple[Formula, Formula]:
        one, other = sorted(condition.arguments, key=lambda side: side.indexes)
        return one, other.shifted(-self.width)

    def is_key(self, condition: Formula, left: Relation, right: Relation) -> bool:
        """Whether it equates a value of each side, and those have few enough possibilities to be listed."""
        if condition.name not in KEY_TESTS or not all(side.indexes for side in condition.arguments):
            return False
        one, other = self.sides(condition)
        if max(one.indexes) >= self.width or min(other.shifted(self.width).indexes) < self.width:
            return False
        columns = evaluate(self.bench, one, left), evaluate(self.bench, other, right)
        return all(not isinstance(each, Computed) or pays_to_list(self.bench.graph, each) for each in columns)

    def key_sql(self, key: Formula, index: int) -> str:
        return f"one{index}::{key.arguments[0].type} {key.name} other{index}::{key.arguments[0].type}"

    def frame(self, rows: Relation, name: str, width: int, offset: int, used: set[int]) -> dict[str, pl.Series]:
        names = [f"c{offset + index}" if offset + index in used else "" for index in range(width)]
        names += [f"{name}{index}" for index in range(len(rows.columns) - width)]
        named = zip(names, rows.columns, strict=True)
        fields = {field: series_of(column) for field, column in named if field}
        return {name: pl.Series(np.arange(rows.height)), **fields}

    def pairs(self) -> Relation:
        left, right = self.left.take(self.ones), self.right.take(self.others)
        conditions = (*left.conditions, *right.conditions, *self.tests.conditions)
        return Relation(len(self.ones), (*left.columns, *right.columns), conditions)

    def flags(self, side: Relation, rows: Ints) -> Ints:
        """For each pair, the flag that its row of one side is there, and passes the tests."""
        graph = self.bench.graph
        return each_both(graph, side.presence(graph)[rows], self.tests.presence(graph))

    def left_is_matched(self) -> Ints:
        return per_group(
            logic.any_of, self.bench.graph, self.left.height, self.ones, self.flags(self.right, self.others)
        )

    def right_is_matched(self) -> Ints:
        return per_group(
            logic.any_of, self.bench.graph, self.right.height, self.others, self.flags(self.left, self.ones)
        )


def joined_rows(bench: Workbench, step: PlanStep, left: Relation, right: Relation) -> Relation:
    graph, matches = bench.graph, Matches(bench, left, right, step.formulas)
    if step.kind == "inner":
        return matches.pairs()
    if step.kind in ("semi", "anti"):
        found = matches.left_is_matched()
        return matches.left.where(found if step.kind == "semi" else each_not(graph, found))
    if step.kind == "mark":
        return matches.left.showing(*matches.left.columns, mark(bench, step, matches, right))
    if step.kind in ("left", "single") and np.bincount(matches.ones).max(initial=0) <= 1:
        # Each row stays one row, whose further columns may be NULL.
        options, flags = matches.right.take(matches.others), matches.flags(matches.right, matches.others)
        found_columns = (chosen_or_null(graph, matches.left.height, matches.ones, flags, c) for c in options.columns)
        return matches.left.showing(*matches.left.columns, *found_columns)
    parts = [matches.pairs()]
    if step.kind != "right":
        alone = matches.left.where(each_not(graph, matches.left_is_matched()))
        parts.append(alone.showing(*alone.columns, *[nulls(alone.height)] * len(right.columns)))
    if step.kind in ("right", "outer", "full"):
        alone = matches.right.where(each_not(graph, matches.right_is_matched()))
        parts.append(alone.showing(*[nulls(alone.height)] * len(left.columns), *alone.columns))
    return all_rows(bench, parts)


def mark(bench: Workbench, step: PlanStep, matches: Matches, right: Relation) -> Attribute:
    """The value of IN or EXISTS. Without a match IN is NULL, and not false, if a comparison with some row is."""
    graph, left, found = bench.graph, matches.left, matches.left_is_matched()
    strict = [condition for condition in step.formulas if "distinct" not in condition.name]
    sides = [matches.sides(condition) if len(condition.arguments) == 2 else () for condition in strict]
    columns = [evaluate(bench, side, rows) for pair in sides for side, rows in zip(pair, (left, right), strict=False)]
    if all((null_flags(graph, column) == FALSE).all() for column in columns):
        return truth(graph, found)
    everyone = Matches(bench, left, right, ())
    verdicts = cases_of(bench, Formula("and", "BOOLEAN", step.formulas), everyone.pairs())
    is_open = each_both(
        graph, everyone.flags(right, everyone.others), each_not(graph, flags_equal(graph, verdicts, False))
    )
    return truth(graph, found, each_not(graph, per_group(logic.any_of, graph, left.height, everyone.ones, is_open)))


def all_rows(bench: Workbench, parts: list[Relation]) -> Relation:
    parts = [part for part in parts if part.height] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    columns = (stacked(bench.graph, pieces) for pieces in zip(*(part.columns for part in parts), strict=True))
    depth = max(len(part.conditions) for part in parts)
    padded = [(*part.conditions, *[np.full(part.height, TRUE)] * (depth - len(part.conditions))) for part in parts]
    conditions = tuple(map(np.concatenate, zip(*padded, strict=True)))
    return Relation(sum(part.height for part in parts), tuple(columns), conditions)
