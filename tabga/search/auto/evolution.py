"""Differential evolution, in which each member carries the step and the crossover rate that made it (jDE)."""

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.moves import mutate
from tabga.search.auto.parts import Codes, Part, Random, mend, scatter
from tabga.search.auto.searcher import POINT, Penalty, Searcher, children, has_settled
from tabga.table import Ints, Table, concat

PATIENCE = 25
"""It starts again after this many generations in which hardly anyone gained."""


class Evolution(Searcher):
    state = ("members", "penalty", "rates", "idle", "is_first")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.members, self.penalty, self.rates, self.idle, self.is_first = Table(), Penalty(), np.zeros((0, 2)), 0, True
        self.numeric, self.labelled = np.zeros((2, len(space.levels)), bool)
        for part in parts:
            self.numeric[part.cells], self.labelled[part.cells] = part.is_numeric, part.kind == "labels"
        self.others = [part for part in parts if not part.is_fine]
        self.top = space.levels - 1.0

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        count, self.best = (
            min(count, 20 + 8 * len(self.top)),
            elite["score"][0] if elite["violation"][0] == 0 else -np.inf,
        )
        if self.is_first:
            self.is_first = False
            self.enrol(elite.take(np.arange(min(elite.height, count))))
        if self.idle > PATIENCE:
            self.members, self.idle = Table(), 0
        if self.members.height < max(count * 0.7, 4):
            self.rates = self.rates[:0]
            return children(scatter(self.space, max(count - self.members.height, 4), self.random), "random")
        random, size, ids = self.random, self.members.height, self.members["individual_id"]
        self.rates = np.where(
            random.random((size, 2)) < 0.15, random.uniform((0.2, 0), 1, (size, 2)), self.members["rates"]
        )
        leaders = np.argsort(-self.penalty.merit(self.members)).take(random.integers(size // 5 + 2, size=size))
        return children(self.trials(leaders), "difference", ids, ids.take(leaders))

    def trials(self, leaders: Ints) -> Codes:
        """Numbers move towards a leader and along a difference; labels come from either of those two members."""
        codes, random = self.members["codes"], self.random
        size, rows = len(codes), np.arange(len(codes))
        one, own = random.permutation(size), codes.astype(float)
        target = own + self.rates[:, :1] * (own[leaders] - own + own[one] - own[np.roll(one, 1)])
        target = np.where(
            target < 0, own // 2, np.where(target > self.top, self.top - (self.top - own) // 2, np.rint(target))
        )
        crossed = random.random(codes.shape, np.float32) < self.rates[:, 1:] * 1.2
        crossed[rows, random.integers(codes.shape[1], size=size)] = True
        trials = np.where(crossed & self.numeric, target.astype(codes.dtype), codes)
        if self.others:
            donors = codes[np.where(random.random(size) < 0.5, leaders, one)]
            taken = crossed & self.labelled & (random.random(codes.shape, np.float32) < self.rates[:, :1])
            trials = mend(self.space, np.where(taken, donors, trials), random)
            rows = ((random.random(size) < 0.2) | (trials == codes).all(axis=1)).nonzero()[0]
            trials[rows] = mutate(self.space, self.others, trials[rows], random)
            return trials
        return mend(self.space, trials, random)

    def enrol(self, points: Table) -> None:
        points = points.select(*POINT).filter(points["violation"] < np.inf)
        self.members = concat([points.add(rates=np.tile([0.6, 0.9], (points.height, 1))), self.members])
        self.penalty.begin(self.members)

    def accept(self, scored: Table) -> None:
        if not len(self.rates):
            self.enrol(scored)
            return
        old, new = self.penalty.merit(self.members), self.penalty.merit(scored)
        self.idle = 0 if np.count_nonzero(new > old + 1e-12 * np.abs(old)) > 0.01 * len(old) else self.idle + 1
        won = (new >= old).nonzero()[0]
        for name, column in scored.select(*POINT).add(rates=self.rates).items():
            self.members[name][won] = column[won]
        self.penalty.adapt(scored, self.members)
        if has_settled(old.max(), np.median(old), self.best):
            self.idle += PATIENCE
