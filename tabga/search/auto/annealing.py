"""Annealed climbers. The first descent is greedy; each later one starts hot and lasts longer than the one before."""

import math

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.climbers import Climbers
from tabga.search.auto.guide import Guide
from tabga.search.auto.moves import moved, moves
from tabga.search.auto.parts import Part, Random, mend
from tabga.search.auto.searcher import Penalty, Searcher, children
from tabga.search.auto.tune import K
from tabga.table import Floats, Ints, Table


class Annealing(Searcher):
    state = (
        "team",
        "penalty",
        "guides",
        "counts",
        "yields",
        "costs",
        "begin",
        "end",
        "clock",
        "temperature",
        "idle",
        "culled",
    )

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.moves = [(name, part, move) for part in parts for name, move in moves(part).items() if name != K.ban]
        self.guides = [
            Guide(
                random,
                len(part.cells) * (len(part.cells) if part.is_numeric else int(part.levels.max())),
                len(part.cells),
            )
            for _, part, _ in self.moves
        ]
        self.fine = np.array([part.is_fine for _, part, _ in self.moves])
        self.prior = np.array([len(part.cells) ** 0.5 / len(moves(part)) for _, part, _ in self.moves])
        self.prior /= self.prior.sum()
        self.team, self.penalty = Climbers(random), Penalty()
        self.counts, self.yields, self.costs = (
            np.zeros(len(self.moves), np.int64),
            self.prior.copy(),
            np.ones(len(self.moves)),
        )
        self.neighbours = sum(part.neighbours for part in parts)
        self.begin = self.end = self.clock = self.culled = 0
        self.heat = self.temperature = self.idle = 0.0

    @property
    def climbers(self):
        return self.team.points

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        self.clock = clock
        if not self.team.points:
            self.penalty.begin(elite)
            self.gather(elite, count)
        elif clock >= self.end > 0 or (not self.end and self.idle > 1):
            self.reheat(elite, count)
        elif self.end and self.progress * K.resample > self.culled + 1:
            self.cull()
        points, made, owners = self.team.points, [], []
        self.counts = self.allot(max(count - self.team.merges.height, 1))
        for index in self.counts.nonzero()[0]:
            (name, part, move), rows = self.moves[index], self.counts[index]
            owners.append(((np.arange(rows) + self.random.random()) * (points.height / rows)).astype(np.int64))
            made.append(children(moved(points["codes"], owners[-1], part, move, self.guides[index]), name))
        trials = self.team.trials(made, owners)
        mend(self.space, trials["codes"], self.random)
        return trials

    def allot(self, count: int) -> Ints:
        """How many trials each move gets: by its yield, in a few lots, since each kind of move has a fixed cost."""
        rates = (self.yields / self.costs) ** K.sharp + 1e-300
        edges = ((1 - K.opfloor) * rates / rates.sum() + K.opfloor * self.prior).cumsum()
        drawn = edges[:-1].searchsorted((np.arange(4) + self.random.random()) / 4)
        return np.bincount(drawn, minlength=len(edges)) * -(-count // 4)

    @property
    def progress(self) -> float:
        return (self.clock - self.begin) / (self.end - self.begin)

    def gather(self, elite: Table, count: int) -> None:
        size = max(count * K.lam // self.neighbours, (self.end - self.begin) // (K.per * self.neighbours), 1)
        size = min(int(size), max(count // 2, 1))
        self.team.place(elite.take(np.arange(size) % elite.height))

    def reheat(self, elite: Table, count: int) -> None:
        """The ends of the descents are the horizon, and a quarter of it or four times it, and so on."""
        power = math.ceil(math.log(2 * self.clock / self.horizon, K.grow))
        self.begin, self.end = (
            self.clock,
            int(self.horizon * K.grow ** (min(power, 0) if self.clock < 0.95 * self.horizon else power)),
        )
        self.heat, self.culled = 0.0, 0
        self.gather(elite, count)

    def cull(self) -> None:
        """The best climbers take the places of the worst."""
        order = np.argsort(-self.penalty.merit(self.team.points))
        spared = len(order) - (len(order) + self.random.integers(4)) // 4
        self.team.place(self.team.points.take(np.resize(order[: max(spared, 1)], len(order))))
        self.culled += 1

    def accept(self, scored: Table) -> None:
        gains = self.team.gains(scored, self.penalty)
        drawn = np.arange(len(self.counts)).repeat(self.counts)
        own, is_new = gains[: len(drawn)], scored["is_new"][: len(drawn)]
        self.credit(drawn, own, is_new)
        if self.end:
            self.cool(-own[(own < 0) & ~self.fine.take(drawn)], len(gains), is_new.mean())
        else:
            patience = max(3 * len(self.space.levels), 3000 * (own[is_new] == 0).any())
            self.idle = max(self.idle + (len(own) - 300 * np.count_nonzero(own[is_new] > 0)) / patience, 0)
        self.team.advance(scored, gains, self.temperature)
        self.penalty.adapt(scored, self.team.points)

    def credit(self, drawn: Ints, gains: Floats, is_new) -> None:
        rank = np.sort(gains).searchsorted(gains, "right") / len(gains)
        rewards = np.where(
            gains > 0, 1, np.where(gains == 0, K.neutral, np.exp((rank - (gains < 0).mean()) / K.tau) * K.lose)
        )
        if K.b:
            rewards = rewards * (is_new + (1 - K.b) * ~is_new)
        first = 0
        for index in self.counts.nonzero()[0]:
            rows = slice(first, first := first + self.counts[index])
            self.guides[index].learn(rewards[rows], gains[rows])
        won = np.maximum(gains, 0) * is_new
        self.yields = 0.97 * self.yields + np.bincount(
            drawn, won / (won.max() or 1) + 0.02 * (gains == 0) * is_new, len(self.counts)
        )
        self.costs = 0.97 * self.costs + self.counts + 1e-9

    def cool(self, losses: Floats, count: int, fresh) -> None:
        """Steer the temperature so that a falling share of the losing moves is taken."""
        losses = losses[losses < np.inf]
        if len(losses):
            wanted = (
                K.hot
                * min((self.end - self.begin) / self.team.points.height / self.neighbours / K.sweeps, 1) ** K.alpha
            )
            self.heat = self.heat or float(np.quantile(losses, wanted))
            taken = np.exp(-losses / self.heat).mean()
            pace = min(max(30 * count / (self.end - self.begin), 0.03), 0.3)
            self.heat *= math.exp(pace * max(1 - taken / wanted, -3, (K.fresh - fresh) * 5 if fresh < K.fresh else -3))
        self.temperature = self.heat * (1 - (1 - K.cold) * self.progress) ** K.gamma * (self.progress < 0.97)
