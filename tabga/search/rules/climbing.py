"""The hill climbers' rules: from each climber's string and its trials to the string that it holds next.

A climber that a rule gives no row restarts. Steepest ascent weighs many trials at once, in `sql/rules/`.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.search.rules.frames import halves, is_better, merit_frame, rows_where, slots_from
from tabga.table import Ints, Table

ClimbingRule: TypeAlias = Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
"""Takes the strings and the trials, each with one row a climber, and gives the column `slot`."""


def random_mutation(strings: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """RMHC: keep the flip unless it is worse, and never restart."""
    return slots_from(is_better(strings, trials), strings, trials)


def next_ascent(strings: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """NAHC: keep the flip if it is better, and restart once the flips have come full circle with no gain."""
    better = is_better(trials, strings)
    on_the_way = trials["locus"] != strings["locus"]
    return rows_where(slots_from(better, trials, strings), better | on_the_way)


def judge(rule: ClimbingRule, strings: Table, trials: Table, *extra: str) -> Ints:
    """The slots that a rule picks. The trials' come first, and then those of their groups' strings."""
    groups = trials["group"]
    both = {name: np.concatenate((trials[name], strings[name].take(groups))) for name in ("score", "violation", *extra)}
    trial_rows, string_rows = halves(merit_frame(**both))
    return rule(string_rows, trial_rows).get_column("slot").to_numpy()
