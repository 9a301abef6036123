"""Whether the variables' own limits are part of a conflict, and how many more vehicles a route would need."""

import bisect
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.explaining.inquiry import Inquiry
from tabga.explaining.variant import VariantScorer
from tabga.problem.problem import Problem
from tabga.table import Ints
from tabga.variables import Variable
from tabga.variables.numbers import Number
from tabga.variables.route.fleet import Fleet
from tabga.variables.space import Block

OWN_LIMITS = {
    "fixed": "the fixed cells",
    "count": "the count",
    "after": "the order of the tasks",
    "needs": "the resources",
    "release": "the release times",
}
"""The keys that may be left out."""
WIDENING = 10
"""A bound is moved out by this many times its variable's range or its own size."""
TRIAL_EFFORT, FLEET_EFFORT = 0.025, 0.05
"""The share of all the effort that one loosened problem may take; and one with more vehicles."""


def loosenings(block: Block) -> Iterator[tuple[str, Variable]]:
    variable: Any = block.variable
    for key, words in OWN_LIMITS.items():
        if getattr(variable, key, None) is not None:
            yield words, replace(variable, **{key: None}, **{"resources": None} if key == "needs" else {})
    if isinstance(variable, Number):
        lows, highs = block.cells.bounds(variable.min, variable.max)
        reach = WIDENING * np.maximum(highs - lows, np.maximum(abs(lows), abs(highs))).clip(1)
        steps = block.cells.numbers("step", variable.step or 1)
        reach = np.ceil(reach / steps) * steps
        wider = {"min": lows - reach, "max": highs + reach}
    elif block.domain.kind == "shares":
        wider = {"min": np.zeros(1), "max": np.array([variable.total])}
    else:
        return
    for key, ends in wider.items():
        if (given := getattr(variable, key)) is not None:
            plain = {"log": None, "bits": None} if isinstance(variable, Number) else {}
            yield (
                f"the {key}" + f" {given:g}" * isinstance(given, int | float),
                replace(variable, **{key: ends.tolist()}, **plain),
            )


def can_meet(inquiry: Inquiry, keys: dict[str, Any], conflict: Ints | None, effort: float) -> bool:
    """Whether the problem with those keys changed has a candidate that meets some rows, or all."""
    if inquiry.effort.used >= 1:
        return False
    try:
        scorer = VariantScorer(
            Problem(**inquiry.problem.keys | {"maximize": None, "objectives": None, "minimize": "SELECT 0"} | keys)
        )
    except TabgaError:
        return False
    with closing(scorer):
        other = Inquiry(scorer, inquiry.settings, inquiry.effort)
        rows = np.arange(other.rows.count) if conflict is None else other.rows.like(inquiry.rows, conflict)
        return other.meet(rows, inquiry.effort.used + effort).witness is not None


def guilty_limits(inquiry: Inquiry, conflict: Ints) -> list[str]:
    """Only SQL is run past a variable's limits, since a function or a program may rely on them."""
    problem, names = inquiry.problem, {inquiry.rows.name(row) for row in conflict}
    if not names <= inquiry.scorer.queries.measures.keys():
        return []
    keys = {
        "constraints": {
            name: problem.constraints[name] for name in problem.constraints if name in names - problem.own_constraints
        }
    }
    return [
        f"{words} of {block.name}"
        for block in problem.space.blocks
        for words, variable in loosenings(block)
        if can_meet(
            inquiry,
            keys | {"outputs": None, "variables": problem.variables | {block.name: variable}},
            conflict,
            TRIAL_EFFORT,
        )
    ]


def fewest_vehicles(inquiry: Inquiry, name: str, fleet: Fleet) -> int | None:
    """The new ones are copies of the last. Their number is doubled until it will do, and then bisected."""

    def will_do(more: int) -> bool:
        return can_meet(inquiry, with_vehicles(inquiry.problem, name, fleet, more), None, FLEET_EFFORT)

    if fleet.route.vehicles is None or not inquiry.problem.constraints.keys() <= inquiry.scorer.queries.measures.keys():
        return None
    if not (more := next(filter(will_do, (2**power for power in range(fleet.stops.bit_length()))), 0)):
        return None
    return len(fleet.vehicles) + bisect.bisect_left(range(more), True, lo=more // 2 + 1, key=will_do)


def with_vehicles(problem: Problem, name: str, fleet: Fleet, more: int) -> dict[str, Any]:
    if isinstance(fleet.route.vehicles, int):
        return {"variables": problem.variables | {name: replace(fleet.route, vehicles=fleet.route.vehicles + more)}}
    table, keys, numbers = fleet.vehicles.table, fleet.vehicles.values, pl.int_range(1, more + 1, eager=True)
    new = numbers + keys.max() if keys.dtype.is_numeric() else f"{keys[-1]} +" + numbers.cast(pl.String)
    frame = table.frame.with_columns(keys)
    copies = frame[[-1] * more].with_columns(new.cast(keys.dtype).alias(keys.name))
    return {"tables": {**problem.keys["tables"], table.name: pl.concat([frame, copies])}}
