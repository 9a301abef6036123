"""Linkage learning: a pyramid of local optima, which newcomers climb by taking the cells that vary together."""

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.climbers import Climbers
from tabga.search.auto.moves import edited
from tabga.search.auto.parts import Codes, Part, Random, mend, narrow
from tabga.search.auto.searcher import Penalty, Searcher, children
from tabga.search.auto.tune import K
from tabga.table import Ints, Table, concat, places

LEVELS = 12
MAX_DONORS = 256


class Linkage(Searcher):
    state = ("team", "penalty", "pyramid", "level", "idle", "cursor", "gained", "sweep")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.team, self.penalty = Climbers(random), Penalty()
        self.pyramid, self.level = [Table() for _ in range(LEVELS)], -1
        self.cells = np.arange(len(space.levels)).repeat(space.levels - 1)
        self.shifts = places(self.cells) + 1
        self.sweep = self.idle = self.cursor = np.zeros(0, np.int64)
        self.gained = np.zeros(0, bool)

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if not self.team.points:
            self.penalty.begin(elite)
            size = max(K.cohort * count // 128, 2)
            codes = narrow(self.space, self.random.integers(self.space.levels, size=(size, len(self.space.levels))))
            return children(mend(self.space, codes, self.random), "random")
        busy = (self.idle < self.patience).nonzero()[0]
        each = min(-(-count // len(busy)), len(self.cells) // 3 + 1)
        trials = self.team.trials(
            [self.step(busy, each) if self.level < 0 else self.mix(busy, each)], [busy.repeat(each)]
        )
        self.idle[busy] += each
        mend(self.space, trials["codes"], self.random)
        return trials

    @property
    def patience(self) -> int:
        return len(self.cells) if self.level < 0 else K.mixpat * len(self.space.levels)

    def step(self, busy: Ints, each: int) -> Table:
        """The next changes of one cell, in a sweep through all of them."""
        turns = self.sweep.take(self.cursor[busy, None] + np.arange(each), mode="wrap").ravel()
        self.cursor[busy] += each
        codes, whose, cells = self.team.points["codes"], busy.repeat(each), self.cells.take(turns)
        labels = (codes[whose, cells] + self.shifts.take(turns)) % self.space.levels.take(cells)
        return children(edited(codes, whose, (cells, labels)), "change")

    def mix(self, busy: Ints, each: int) -> Table:
        donors, codes = self.pyramid[self.level], self.team.points["codes"]
        mixed, chosen = mix(codes[busy], donors["codes"], each, self.random)
        return children(mixed, "mix", 0, donors["individual_id"].take(chosen))

    def accept(self, scored: Table) -> None:
        if not self.team.points:
            if (alive := scored.filter(scored["violation"] < np.inf)).height:
                self.team.place(alive.take(np.arange(alive.height)))
                self.level, self.sweep = -1, self.random.permutation(len(self.cells))
                self.idle, self.cursor = (
                    np.zeros(alive.height, np.int64),
                    self.random.integers(len(self.cells), size=alive.height),
                )
                self.gained = np.ones(alive.height, bool)
            return
        gains = self.team.gains(scored, self.penalty)
        gainers = self.team.whose[gains > 0]
        self.idle[gainers], self.gained[gainers] = 0, True
        self.team.advance(scored, gains, 0)
        if self.idle.min() >= self.patience:
            self.promote()

    def promote(self) -> None:
        """Those that have gained join the next level, and all go on to mix with it."""
        self.level += 1
        if self.level < LEVELS and self.gained.any():
            members = concat([self.team.points.take(self.gained.nonzero()[0]), self.pyramid[self.level]])
            self.pyramid[self.level] = members.take(np.arange(min(members.height, MAX_DONORS)))
        self.idle[:], self.gained[:] = 0, False
        if self.level == LEVELS or self.pyramid[self.level].height < 2:
            self.penalty.adapt(self.team.points, self.team.points)
            self.team.points = Table()


def mix(codes: Codes, donors: Codes, each: int, random: Random) -> tuple[Codes, Ints]:
    """Children that take from a donor one cell, and those that differ from the parent in much the same donors."""
    differs = donors != codes[:, None]
    rows = np.arange(len(codes))[:, None]
    # Seeds are cells that some donor can change.
    varied = differs.any(axis=1)
    order = np.argsort(random.random(varied.shape) - varied, axis=1)
    seeds = order[rows, np.arange(each) % np.maximum(varied.sum(axis=1, keepdims=True), 1)]
    centred = differs - differs.mean(axis=1, keepdims=True, dtype=np.float32) * np.float32(1 - 1 / len(donors))
    centred /= np.sqrt(np.einsum("pdc,pdc->pc", centred, centred) + 1e-9)[:, None]
    likeness = centred[rows, :, seeds] @ centred
    chosen = (differs[rows, :, seeds] * random.random((len(codes), each, len(donors)), np.float32)).argmax(axis=2)
    likeness = np.where(differs[rows, chosen], likeness, -1).reshape(-1, codes.shape[1])
    ranked = -np.sort(-likeness, axis=1)
    # Cut the ranking where it drops, with a leaning to small sets.
    drops = (ranked[:, :-1] - np.maximum(ranked[:, 1:], 0)) * random.random(
        (len(ranked), codes.shape[1] - 1), np.float32
    ) ** K.mixr
    drops /= np.arange(1, codes.shape[1]) ** K.mixs
    drops[:, 0] *= 1e-3
    cut = ranked[np.arange(len(ranked)), drops.argmax(axis=1)]
    return np.where(likeness >= cut[:, None], donors[chosen.ravel()], codes.repeat(each, axis=0)), chosen.ravel()
