"""Climbers that try many moves at once. Each takes its best, and next tries all its other winners merged into one."""

import numpy as np

from tabga.search.auto.parts import Random
from tabga.search.auto.searcher import POINT, Penalty, children
from tabga.search.auto.tune import K
from tabga.search.state import Stateful
from tabga.table import Array, Floats, Ints, Table, concat, places


class Climbers(Stateful):
    state = ("points", "merges", "whose")

    def __init__(self, random: Random) -> None:
        self.random = random
        self.points, self.merges, self.whose = Table(), Table(), np.zeros(0, np.int64)

    def place(self, points: Table) -> None:
        self.points, self.merges = points.select(*POINT), Table()

    def trials(self, moves: list[Table], whose: list[Ints]) -> Table:
        """The moves, each from the climber that `whose` names, and then the merges."""
        self.whose = np.concatenate([*whose, self.merges["whose"]] if self.merges else whose)
        trials = concat([*moves, self.merges])
        return trials.add(parent_1=self.points["individual_id"].take(self.whose))

    def gains(self, scored: Table, penalty: Penalty) -> Floats:
        return penalty.merit(scored) - penalty.merit(self.points).take(self.whose)

    def advance(self, scored: Table, gains: Floats, temperature: float) -> None:
        """Move on by Metropolis's rule: a trial wins if it loses less than its random allowance."""
        allowance = temperature * self.random.standard_exponential(len(gains))
        if self.merges:
            allowance[-self.merges.height :] = self.merges["allowance"]
        margin = gains + allowance
        rows = (
            (margin >= 0) & (scored["is_new"] | (self.random.random(len(gains)) >= K.c * (temperature > 0)))
        ).nonzero()[0]
        rows = rows.take(np.lexsort((self.random.random(len(rows)), -margin.take(rows), self.whose.take(rows))))
        self.merges, whose = Table(), self.whose.take(rows)
        if not len(rows):
            return
        is_best = places(whose) == 0
        if not is_best.all():
            self.merge(scored.select("codes", "individual_id").add(allowance=allowance).take(rows), whose)
        movers, rows = whose[is_best], rows[is_best]
        for name in POINT:
            self.points[name][movers] = scored[name].take(rows, axis=0)

    def merge(self, winners: Table, whose: Ints) -> None:
        """Plan to add up each climber's winners, best first: all of them, and the first 2, 8, 32 and so on."""
        codes = self.points["codes"]
        changes = winners["codes"] - codes.take(whose, axis=0)
        rows = unclaimed(changes, whose)
        whose = whose.take(rows)
        first = whose.searchsorted(whose)
        count, most = np.arange(1, len(rows) + 1) - first, whose.searchsorted(whose, "right") - first
        last = (
            (count > 1) & ((count == most) | ((count & (count - 1) == 0) & (count % 3 == 2) & (2 * count <= most)))
        ).nonzero()[0]
        if len(last):
            first, whose = first.take(last), whose.take(last)
            sums = changes.take(rows, axis=0).cumsum(axis=0, dtype=codes.dtype)
            merged = (
                winners["codes"].take(rows.take(first), axis=0) + sums.take(last, axis=0) - sums.take(first, axis=0)
            )
            allowances = winners["allowance"].take(rows).cumsum()
            self.merges = children(merged, "merge", 0, winners["individual_id"].take(rows.take(last)))
            self.merges.update(whose=whose, allowance=allowances.take(last) - allowances.take(first))


def unclaimed(changes: Array, whose: Ints) -> Ints:
    """The rows that change no cell which an earlier row of the same climber changes."""
    rows, cells = np.divmod((changes != 0).ravel().nonzero()[0], changes.shape[1])
    keys = whose.take(rows) * changes.shape[1] + cells
    order = keys.argsort(kind="stable")
    keys, free = keys.take(order), np.zeros(len(changes), bool)
    free[rows] = True
    free[rows.take(order[1:][keys[1:] == keys[:-1]])] = False
    return free.nonzero()[0]
