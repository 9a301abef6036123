"""Differential evolution, in which each member carries the step and the crossover rate that made it (jDE)."""

import numpy as np

from tabga.search.auto.searcher import POINT, Searcher, children, has_settled, head
from tabga.search.moves.moves import mutate
from tabga.search.moves.parts import Codes, Part, Random, mend, scatter
from tabga.table import Floats, Ints, Table, concat
from tabga.variables.space import Space

PATIENCE = 25
"""It starts again after this many generations in which hardly a member gained."""
FIRST_RATES = (0.6, 0.9)


class Evolution(Searcher):
    state = ("penalty", "members", "rates", "idle")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.members, self.idle = Table(), 0
        self.rates = np.zeros((0, 2))
        """The step and the crossover rate of each trial that is being scored; none while members are enrolled."""
        self.numeric, self.labelled = np.zeros((2, len(space.levels)), bool)
        for part in parts:
            self.numeric[part.cells], self.labelled[part.cells] = part.is_numeric, part.kind == "labels"
        self.coarse, self.top = [part for part in parts if not part.is_fine], space.levels - 1.0

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        """The first members are the population's; later ones are random."""
        count, random = min(count, 20 + 8 * len(self.top)), self.random
        if not self.members:
            self.enrol(head(elite, count))
        if self.idle > PATIENCE:
            self.members, self.idle = head(self.members, 0), 0
        if (size := self.members.height) < max(count / 2, 4):
            self.rates = self.rates[:0]
            return children(scatter(self.space, max(count - size, 4), random), "random")
        renewed = random.random((size, 2)) < 0.15
        self.rates = np.where(renewed, random.uniform((0.2, 0), (1, 1.2), (size, 2)), self.members["rates"])
        leaders = np.argsort(-self.penalty.merit(self.members), kind="stable")[
            random.integers(size // 5 + 2, size=size)
        ]
        ids = self.members["individual_id"]
        return children(self.trials(leaders), "difference", ids, ids.take(leaders))

    def trials(self, leaders: Ints) -> Codes:
        """Numbers move towards a leader and along a difference. Labels come from other members, or by mutation."""
        codes, random, (step, rate) = self.members["codes"], self.random, self.rates.T[:, :, None]
        others, own = random.permutation(len(codes)), codes.astype(float)
        target = self.inside(own + step * (own[leaders] - own + own[others] - own[np.roll(others, 1)]), own)
        crossed = random.random(codes.shape, np.float32) < rate
        crossed[np.arange(len(codes)), random.integers(codes.shape[1], size=len(codes))] = True
        trials = np.where(crossed & self.numeric, target.astype(codes.dtype), codes)
        if not self.coarse:
            return mend(self.space, trials, random)
        donors = codes[np.where(random.random(len(codes)) < 0.5, leaders, others)]
        taken = crossed & self.labelled & (random.random(codes.shape, np.float32) < step)
        trials = mend(self.space, np.where(taken, donors, trials), random)
        rows = ((random.random(len(codes)) < 0.2) | (trials == codes).all(axis=1)).nonzero()[0]
        trials[rows] = mutate(self.space, self.coarse, trials[rows], random)
        return trials

    def inside(self, target: Floats, own: Floats) -> Floats:
        """A number that would pass a bound goes half way to it."""
        rows, cells = ((target < 0) | (target > self.top)).nonzero()
        bound = (target[rows, cells] > 0) * self.top[cells]
        target[rows, cells] = bound + np.trunc((own[rows, cells] - bound) / 2)
        return np.rint(target)

    def enrol(self, points: Table) -> None:
        points = points.select(*POINT).take((points["violation"] < np.inf).nonzero()[0])
        self.members = concat([points.add(rates=np.tile(FIRST_RATES, (points.height, 1))), self.members])
        self.penalty.begin(self.members)

    def accept(self, scored: Table, elite: Table) -> None:
        if not len(self.rates):
            self.enrol(scored)
            return
        new, old = self.penalty.merit(scored), self.penalty.merit(self.members)
        self.idle = 0 if np.count_nonzero(new > old) > 0.01 * len(old) else self.idle + 1
        self.idle += PATIENCE * has_settled(old.max(), np.sort(old)[len(old) // 2], elite) * 2
        won = (new >= old).nonzero()[0]
        for name, column in scored.select(*POINT).add(rates=self.rates).items():
            self.members[name][won] = column[won]
        self.penalty.steer(scored, self.members, 0.4, 0.2)
