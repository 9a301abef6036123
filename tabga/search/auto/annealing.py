"""Annealed climbers. The first descent is greedy; each later one starts hot, and is longer than the one before."""

import math

import numpy as np

from tabga.search.auto.climbers import Climbers
from tabga.search.auto.repertoire import Repertoire
from tabga.search.auto.searcher import Searcher, head
from tabga.search.moves.parts import Part, Random, mend
from tabga.table import Floats, Mask, Table, concat
from tabga.variables.space import Space

GROWTH = 6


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
            rounds = 10 + self.climbers.points.height
            if int(before * rounds) < int(self.progress * rounds):
                self.cull(elite)
        if not self.heat:
            self.follow(elite)
        count = max(count - self.climbers.merges.height, count // 2)
        trials = self.climbers.trials(*self.repertoire.draw(self.climbers.points["codes"], count))
        mend(self.space, trials["codes"], self.random)
        return trials

    def restart(self, count: int, elite: Table, clock: int) -> None:
        """Begin the next descent. They end at the horizon times a power of GROWTH."""
        if self.climbers.points:
            power = math.ceil(math.log(2 * clock / self.horizon, GROWTH))
            self.begin, self.end = (
                clock,
                int(self.horizon * GROWTH ** (min(power, 0) if clock < self.horizon else power)),
            )
        self.heat = self.progress = 0.0
        # No climber should try most of its moves at once, and sweeps that one does not need are better spent on more.
        size = max(6 * count // self.neighbours, int(self.sweeps - 70) // 30)
        self.climbers.place(elite, np.arange(max(min(size, count // 2), 1)) % elite.height)
        self.penalty.begin(elite)

    def cull(self, elite: Table) -> None:
        """The best climbers take the places of the worst quarter.

        Under constraints the climbers are mostly infeasible, so later on members of the population do.
        """
        order = np.argsort(-self.penalty.merit(self.climbers.points), kind="stable")
        spared = max(len(order) - int(len(order) + self.random.integers(4)) // 4, 1)
        rows = np.resize(order[:spared], len(order))
        if self.penalty.price and self.progress > 0.4:
            rows[spared:] = len(order) + self.random.integers(elite.height, size=len(order) - spared)
        self.climbers.place(concat([self.climbers.points, elite]), rows)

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
            coarse = ~self.repertoire.fine.repeat(counts)
            self.warm(own[coarse], is_new[coarse], pace)
            feasible = 0.08 + 0.4 * self.progress**4
        else:
            self.tire(own, own[is_new])
            pace, feasible = 0.1, 0.4
        is_level = self.is_greedy and gains.max() == 0
        self.climbers.advance(scored, gains, self.temperature, shakes=is_level * len(gains) // 3)
        # Until there is a feasible candidate, finding one comes first.
        self.penalty.steer(scored, self.climbers.points, 1 if elite["violation"][0] else feasible, 2 * pace)

    @property
    def is_greedy(self) -> bool:
        return not self.end

    @property
    def sweeps(self) -> float:
        """How many times this descent could try every move."""
        return (self.end - self.begin) / self.neighbours

    @property
    def temperature(self) -> float:
        return self.heat * (1 - 0.85 * self.progress) * (self.progress < 0.97)

    def tire(self, gains: Floats, fresh: Floats) -> None:
        """The greedy descent ends once gains are rare. It waits longer on a plateau, where it drifts."""
        rare = 50 if self.penalty.price else 300  # A moving price makes gains of its own.
        patience = max(3 * len(self.space.levels), min(5000, self.horizon / 10) * (gains == 0).any())
        self.idle = max(
            self.idle + (len(fresh) + (len(gains) - len(fresh)) / 4 - rare * np.count_nonzero(fresh > 0)) / patience, 0
        )

    def warm(self, gains: Floats, is_new: Mask, pace: float) -> None:
        """Steer the heat towards a share of losing moves taken, and up if most trials are repeats.

        The share is less for a short descent, which could not recover, and where level moves give mobility for free.
        """
        if len(losses := -gains[(gains < 0) & (gains > -np.inf)]):
            wanted = min(0.15 * (self.sweeps / 100) ** 1.3, 0.11 if self.penalty.price else 0.25)
            wanted /= 1 + 50 * (np.count_nonzero((gains == 0) & is_new) / len(gains)) ** 2
            self.heat = self.heat or float(np.sort(losses)[int(wanted * len(losses))])
            taken, repeats = np.exp(losses / -self.heat).sum() / len(losses), 1 - np.count_nonzero(is_new) / len(gains)
            excess = repeats - (0.5 if self.penalty.price else 0.3)
            push = max(1 - taken / wanted, 5 * excess if excess > 0 else -3)
            self.heat = min(self.heat * math.exp(pace * push), 1e300)
