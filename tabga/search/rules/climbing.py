"""The hill climbers' rules: from each climber's string and its trials to the string that it holds next.

A climber that a rule gives no row restarts. Steepest ascent weighs many trials at once, in `sql/rules/`.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.search.rules.frames import FrameBuffer, is_better, merit_names, slots_from
from tabga.table import Ints, Table

ClimbingRule: TypeAlias = Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
"""Takes the strings and the trials, each with one row a climber, and gives the column `slot`."""


def random_mutation(strings: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """RMHC: keep the flip unless it is worse, and never restart."""
    return slots_from(is_better(strings, trials), strings, trials).to_frame()


def next_ascent(strings: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """NAHC: keep the flip if it is better, and restart once the flips have come full circle with no gain."""
    better = is_better(trials, strings)
    on_the_way = trials["locus"] != strings["locus"]
    return slots_from(better, trials, strings).filter(better | on_the_way).to_frame()


class Acceptance:
    """Runs a climbing rule, which sees the columns of merit and any extra ones."""

    def __init__(self, rule: ClimbingRule, *extra: str) -> None:
        self.rule, self.extra, self.strings, self.trials = rule, extra, FrameBuffer(), FrameBuffer()

    def __call__(self, strings: Table, trials: Table) -> Ints:
        """The slots that the rule picks. The trials' come first, and then those of their groups' strings."""
        groups = trials["group"]
        count = len(groups)
        tried, held = {"slot": np.arange(count)}, {"slot": np.arange(count, 2 * count)}
        for name in merit_names(strings, trials) + self.extra:
            tried[name], held[name] = trials[name], strings[name][groups]
        return self.rule(self.strings(count, held), self.trials(count, tried))["slot"].to_numpy()
