"""Climbers that try many moves at once. Each takes its best, and next tries all its other winners merged into one.

So a batch does nearly what the same moves would do one after another, and every score is a measured one.
"""

import numpy as np

from tabga.search.auto.penalty import Penalty
from tabga.search.auto.searcher import POINT, children
from tabga.search.engine.state import Stateful
from tabga.search.moves.parts import Random
from tabga.table import Floats, Ints, Mask, Table, concat

REVISITS = 0.3
"""The chance that a warm climber may move to a candidate that was tested before. It keeps to new ground."""


class Climbers(Stateful):
    state = ("points", "merges", "whose")

    def __init__(self, random: Random) -> None:
        self.random = random
        self.points, self.merges = Table(), Table()
        self.whose = np.zeros(0, np.int64)
        """The climber of each trial that is being scored."""

    def place(self, points: Table, rows: Ints) -> None:
        self.points, self.merges = points.select(*POINT).take(rows), Table()

    def trials(self, moves: list[Table], whose: list[Ints]) -> Table:
        """The moves, each from the climber that `whose` names, and then the merges."""
        self.whose = np.concatenate([*whose, self.merges["whose"]] if self.merges else whose)
        return concat([*moves, self.merges]).add(parent_1=self.points["individual_id"].take(self.whose))

    def gains(self, scored: Table, penalty: Penalty) -> Floats:
        return penalty.merit(scored) - penalty.merit(self.points).take(self.whose)

    def advance(self, scored: Table, gains: Floats, temperature: float, shakes: int = 0) -> None:
        """Move on by Metropolis's rule: a trial wins if it loses less than its random allowance."""
        luck = self.random.standard_exponential(len(gains))
        allowance = temperature * luck
        if self.merges:
            allowance[-self.merges.height :] += self.merges["allowance"]
        margin = gains + allowance
        is_open = scored["is_new"] | (self.random.random(len(gains)) < (REVISITS if temperature else 1))
        rows = ((margin >= 0) & is_open).nonzero()[0]
        rows = rows.take(np.lexsort((luck.take(rows), -margin.take(rows), self.whose.take(rows))))
        self.merges, whose = Table(), self.whose.take(rows)
        firsts = (whose.searchsorted(whose) == np.arange(len(rows))).nonzero()[0]
        if len(firsts) < len(rows):
            # A merge may lose what its moves lost. Level moves come in crowds and may clash, so they bring some slack.
            carried = np.where(gains == 0, allowance, np.maximum(-gains, 0))
            self.merge(scored.select("codes", "individual_id").add(allowance=carried).take(rows), whose, shakes)
        movers, rows = whose.take(firsts), rows.take(firsts)
        for name in POINT:
            self.points[name][movers] = scored[name].take(rows, axis=0)

    def merge(self, winners: Table, whose: Ints, shakes: int) -> None:
        """Plan to add to each climber's best winner some of its others: all, and the first 2, 8, 32 and 128.

        `shakes` asks for that many random halves as well, which cross a plateau faster than single moves do.
        """
        codes = self.points["codes"]
        rows, cells = unclaimed(winners["codes"] != codes.take(whose, axis=0), whose)
        merged, source = codes.copy(), np.full(codes.shape, len(whose), np.int32)
        merged[whose.take(rows), cells], source[whose.take(rows), cells] = winners["codes"][rows, cells], rows
        is_kept = np.bincount(rows, minlength=len(whose) + 1) > 0
        lasts, picks = selections(is_kept, whose, shakes, self.random)
        if len(lasts):
            owners, rows = whose.take(lasts), np.arange(len(lasts))
            taken = picks[rows[:, None], source.take(owners, axis=0)]
            merged = np.where(taken, merged.take(owners, axis=0), codes.take(owners, axis=0))
            picks[rows, picks.argmax(axis=1)] = False  # The climber has taken its best winner already.
            self.merges = children(merged, "merge", 0, winners["individual_id"].take(lasts))
            self.merges.update(whose=owners, allowance=picks[:, :-1] @ winners["allowance"])


def selections(is_kept: Mask, whose: Ints, shakes: int, random: Random) -> tuple[Ints, Mask]:
    """For each merge, the last winner that it may take and which ones it takes; always its climber's first."""
    rows = is_kept.nonzero()[0]
    whose = whose.take(rows)
    first = whose.searchsorted(whose)
    count, most = np.arange(1, len(rows) + 1) - first, whose.searchsorted(whose, "right") - first
    is_rung = (count & (count - 1) == 0) & (count % 3 == 2) & (2 * count <= most)
    is_all = (count == most) & (count > 1)
    last = (is_rung | is_all).nonzero()[0]
    if shakes := shakes * bool(len(last)):
        last = np.concatenate([last, np.resize(is_all.nonzero()[0], shakes)])
    firsts, lasts, everyone = rows.take(first.take(last))[:, None], rows.take(last), np.arange(len(is_kept))
    picks = is_kept & (everyone > firsts) & (everyone <= lasts[:, None])
    picks[len(last) - shakes :] &= random.random((shakes, len(is_kept))) < 0.5
    return lasts, picks | (everyone == firsts)


def unclaimed(changed: Mask, whose: Ints) -> tuple[Ints, Ints]:
    """The rows and cells of the changes, less the rows that touch a cell of the same climber's earlier rows."""
    rows, cells = np.divmod(changed.ravel().nonzero()[0], changed.shape[1])
    keys = whose.take(rows) * changed.shape[1] + cells
    order = keys.argsort(kind="stable")
    keys, free = keys.take(order), np.ones(len(changed), bool)
    free[rows.take(order[1:][keys[1:] == keys[:-1]])] = False
    kept = free.take(rows)
    return rows[kept], cells[kept]
