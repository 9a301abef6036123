"""Annealed climbers. The first descent is greedy; each later one starts hot, and is longer than the one before."""

import math

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.climbers import Climbers
from tabga.search.auto.parts import Part, Random, mend
from tabga.search.auto.repertoire import Repertoire
from tabga.search.auto.searcher import Searcher, head
from tabga.search.auto.tune import K
from tabga.table import Floats, Table


class Annealing(Searcher):
    state = ("penalty", "climbers", "repertoire", "begin", "end", "progress", "heat", "idle")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.climbers, self.repertoire = Climbers(random), Repertoire(parts, random)
        self.neighbours = sum(part.neighbours for part in parts)
        self.begin = self.end = 0
        """When this descent began and when it will end, on the group's clock; both 0 for the greedy one."""
        self.progress = self.idle = 0.0
        self.heat = 0.0
        """The temperature at which the wanted share of losing moves would be taken."""

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if not self.climbers.points or (clock >= self.end if self.end else self.idle > 1):
            self.restart(count, elite, clock)
        elif self.end:
            before, self.progress = self.progress, (clock - self.begin) / (self.end - self.begin)
            if int(before * K.resample) < int(self.progress * K.resample):
                self.cull()
        if not self.heat:
            self.follow(elite)
        count = max(count - self.climbers.merges.height, count // 2)
        trials = self.climbers.trials(*self.repertoire.draw(self.climbers.points["codes"], count))
        mend(self.space, trials["codes"], self.random)
        return trials

    def restart(self, count: int, elite: Table, clock: int) -> None:
        """Descents end at the horizon times a power of 4. Climbers are as many as can each be given enough to do."""
        if self.climbers.points:
            power = math.ceil(math.log(2 * clock / self.horizon, K.grow))
            self.begin, self.end = (
                clock,
                int(self.horizon * K.grow ** (0 if power == 1 and clock < self.horizon else power)),
            )
        self.heat = self.progress = 0.0
        size = max(K.lam * count // self.neighbours, int(self.sweeps - 100) // K.per + 1)
        self.climbers.place(elite, np.arange(max(min(size, count // 2), 1)) % elite.height)
        self.penalty.begin(elite)

    def cull(self) -> None:
        """The best climbers take the places of the worst quarter."""
        order = np.argsort(-self.penalty.merit(self.climbers.points), kind="stable")
        spared = max(len(order) - (len(order) + self.random.integers(4)) // 4, 1)
        self.climbers.place(self.climbers.points, np.resize(order[:spared], len(order)))

    def follow(self, elite: Table) -> None:
        """Greedy climbers move to the best candidate, if another search has outdone them all."""
        points = self.climbers.points
        if self.penalty.merit(head(elite))[0] > self.penalty.merit(points).max():
            self.climbers.place(elite, np.arange(points.height) % elite.height)

    def accept(self, scored: Table, elite: Table) -> None:
        gains, counts = self.climbers.gains(scored, self.penalty), self.repertoire.counts
        own, is_new = gains[: counts.sum()], scored["is_new"][: counts.sum()]
        self.repertoire.learn(own, is_new)
        if self.end:
            pace = min(max(30 * len(gains) / (self.end - self.begin), 0.05), 0.3)
            # A step in a real can be as small as you like, so it says nothing about the barriers between optima.
            self.warm(-own[(own < 0) & (own > -np.inf) & ~self.repertoire.fine.repeat(counts)], is_new.mean(), pace)
            feasible = 0.08 + 0.4 * self.progress**4
        else:
            self.tire(own, own[is_new])
            pace, feasible = 0.1, 0.4
        is_level = self.is_greedy and gains.max() == 0
        self.climbers.advance(scored, gains, self.temperature, shakes=is_level * len(gains) // 3)
        self.penalty.steer(scored, self.climbers.points, feasible, 2 * pace)

    @property
    def is_greedy(self) -> bool:
        return not self.end

    @property
    def sweeps(self) -> float:
        """How many times this descent could try every move."""
        return (self.end - self.begin) / self.neighbours

    @property
    def temperature(self) -> float:
        return self.heat * (1 - (1 - K.cold) * self.progress) * (self.progress < 0.97)

    def tire(self, gains: Floats, fresh: Floats) -> None:
        """The greedy descent ends once gains are rare. It waits longer on a plateau, where it drifts."""
        rare = 50 if self.penalty.price else 300  # A moving price makes gains of its own.
        patience = max(3 * len(self.space.levels), min(K.plateau, self.horizon / 10) * (gains == 0).any())
        self.idle = max(
            self.idle + (len(fresh) + (len(gains) - len(fresh)) / 4 - rare * np.count_nonzero(fresh > 0)) / patience, 0
        )

    def warm(self, losses: Floats, novelty: float, pace: float) -> None:
        """Steer the heat: lower for a short descent, which could not recover, and higher if most trials repeat."""
        if len(losses):
            wanted = K.hot * min(self.sweeps / K.sweeps, 1) ** K.alpha
            self.heat = self.heat or float(np.sort(losses)[int(wanted * len(losses))])
            taken = np.exp(losses / -self.heat).sum() / len(losses)
            push = 5 * (K.fresh - novelty) if novelty < K.fresh else -3
            self.heat = min(self.heat * math.exp(pace * max(1 - taken / wanted, push)), 1e300)
