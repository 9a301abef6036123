"""The hill climbers' rules: from each climber's string and its trials to the string that it holds next.

A climber that a rule gives no row restarts. Steepest ascent weighs many trials at once, in `sql/rules/`.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.search.rules.frames import FrameBuffer, is_better, merit_names, slots_from
from tabga.table import Array, Ints, Table

ClimbingRule: TypeAlias = Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
"""Takes the strings and the trials, each with one row a climber, and gives the column `slot`."""


def random_mutation(strings: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """RMHC: keep the flip unless it is worse, and never restart."""
    return slots_from(is_better(strings, trials), strings, trials).to_frame()


def next_ascent(strings: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """NAHC: keep the flip if it is better, and restart if it is not and the flips have come full circle.

    `is_last` marks the flips that close a circle. If there is none, the trials lack that column.
    """
    better = is_better(trials, strings)
    following = slots_from(better, trials, strings)
    if "is_last" in trials.columns:
        following = following.filter(better | ~trials.get_column("is_last"))
    return following.to_frame()


class Acceptance:
    """Runs a climbing rule."""

    def __init__(self, rule: ClimbingRule) -> None:
        self.rule, self.strings, self.trials = rule, FrameBuffer(), FrameBuffer()

    def __call__(self, strings: Table, trials: Table, **extra: Array) -> Ints:
        """The slots that the rule picks, seeing any extra columns of the trials.

        A trial's slot is its row. Those of their groups' strings follow.
        """
        groups = trials["group"]
        count = len(groups)
        tried, held = {"slot": np.arange(count), **extra}, {"slot": np.arange(count, 2 * count)}
        for name in merit_names(strings, trials):
            tried[name], held[name] = trials[name], strings[name][groups]
        return self.rule(self.strings(count, held), self.trials(count, tried)).get_column("slot").to_numpy()
