"""Annealed climbers."""

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.guide import Aim, Guide
from tabga.search.auto.moves import moved, moves
from tabga.search.auto.parts import Part, Random, mend
from tabga.search.auto.searcher import POINT, Penalty, Searcher, children
from tabga.table import Table, concat


class Annealing(Searcher):
    state = ("climbers", "penalty", "guide", "whose", "slots", "rows", "drawn", "gains", "costs")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.moves = [(name, part, move) for part in parts for name, move in moves(part).items()]
        self.climbers, self.penalty, self.guide = Table(), Penalty(), Guide(2**15)
        self.gains, self.costs = np.ones((2, len(self.moves)))
        self.whose = self.slots = self.rows = self.drawn = np.zeros(0, np.int64)

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if not self.climbers or self.random.random() < 0.1:
            self.climbers = elite.take(np.arange(max(count // 8, 1)) % elite.height)
        odds = self.gains / self.costs + 1e-9
        odds = odds / odds.sum() + 0.2 / len(odds)
        self.drawn = np.sort(self.random.choice(len(odds), count, p=odds / odds.sum()))
        self.whose = self.random.permutation(count) % self.climbers.height
        made = []
        for index in np.unique(self.drawn):
            name, part, move = self.moves[index]
            whose = self.whose[self.drawn == index]
            codes = moved(self.climbers["codes"], whose, part, move, Aim(self.random))
            made.append(children(codes, name, self.climbers["individual_id"][whose]))
        batch = concat(made)
        mend(self.space, batch["codes"], self.random)
        return batch

    def accept(self, scored: Table) -> None:
        everyone = concat([scored.select(*POINT), self.climbers])
        whose = np.concatenate([self.whose, np.arange(self.climbers.height)])
        merit = self.penalty.merit(everyone)
        won = merit[: scored.height] > merit[scored.height :][self.whose]
        self.gains = 0.95 * self.gains + np.bincount(self.drawn, won, len(self.moves))
        self.costs = 0.95 * self.costs + np.bincount(self.drawn, minlength=len(self.moves))
        order = np.lexsort((-merit, whose))
        self.climbers = everyone.take(order[whose[order].searchsorted(np.arange(self.climbers.height))])
        self.penalty.adapt(scored, self.climbers)
