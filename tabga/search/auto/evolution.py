"""Differential evolution."""

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.moves import mutate
from tabga.search.auto.parts import Part, Random, mend, scatter
from tabga.search.auto.searcher import POINT, Searcher, children
from tabga.table import Table, concat


class Evolution(Searcher):
    state = ("members", "idle")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.members, self.idle = Table(), 0
        self.numeric = np.zeros(len(space.levels), bool)
        for part in parts:
            self.numeric[part.cells] = part.kind in ("numbers", "shares")

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if self.members.height < 4 or self.idle > 30:
            self.members, self.idle = Table(), 0
            return children(scatter(self.space, count, self.random), "random")
        random, codes, ids = self.random, self.members["codes"], self.members["individual_id"]
        size = len(codes)
        order = np.lexsort((-self.members["score"], self.members["violation"]))
        lead = order[random.integers(max(size // 5, 1), size=size)]
        step = (codes[lead] * 1.0 - codes + codes[random.permutation(size)] - codes[random.permutation(size)]) * 0.6
        numbers = np.clip(np.rint(codes + step), codes // 2, (codes + self.space.levels) // 2)
        crossed = random.random(codes.shape) < np.where(self.numeric, 0.9, 0.3)
        trial = np.where(crossed, np.where(self.numeric, numbers, codes[lead]), codes).astype(codes.dtype)
        mend(self.space, trial, random)
        rows = random.random(size) < 1.1 - self.numeric.mean()
        trial[rows] = mutate(self.space, self.parts, trial[rows], random)
        return children(trial, "difference", ids, ids[lead])

    def accept(self, scored: Table) -> None:
        scored, old = scored.select(*POINT), self.members
        if not old:
            self.members = scored.filter(scored["violation"] < np.inf)
            return
        level = scored["violation"] == old["violation"]
        won = (scored["violation"] < old["violation"]) | (level & (scored["score"] > old["score"]))
        self.idle = 0 if won.any() else self.idle + 1
        self.members = concat([old, scored]).take(np.arange(old.height) + old.height * won)
