"""Covariance matrix adaptation (CMA-ES) of the numbers, with the best candidate's other cells held still."""

import math

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.parts import Part, Random, mend
from tabga.search.auto.searcher import Penalty, Searcher, children, has_settled
from tabga.search.auto.tune import K
from tabga.search.state import Stateful
from tabga.table import Floats, Table

EDGE = 0.02
MAX_CORRELATED = 128
"""With more numbers than this, each has a scale but no correlations."""


class Normal(Stateful):
    """A normal distribution that follows its best samples. Scales and correlations are learned apart (dd-CMA)."""

    state = ("mean", "scales", "shape", "root", "drift", "stride_path", "path", "age", "condition")

    def __init__(self, mean: Floats, scales: Floats) -> None:
        size = len(mean) * (len(mean) <= MAX_CORRELATED)
        self.mean, self.scales, self.stride_path = mean, scales, np.zeros(len(mean))
        self.shape, self.root, self.drift = np.eye(size), np.eye(size), np.zeros((size, size))
        """The correlation matrix, its square root, and what has been learned since that was taken."""
        self.path, self.age, self.condition = np.zeros(len(mean)), 0, 1.0

    def steps(self, noise: Floats) -> Floats:
        return (noise @ self.root if self.root.size else noise) * self.scales

    def update(self, noise: Floats) -> None:
        """Take the noise behind the samples, best first."""
        count, size = noise.shape
        weights = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
        weights /= weights[: count // 2].sum()
        good = weights[: count // 2]
        mass, step = 1 / (good @ good), good @ noise[: count // 2]
        self.mean = self.mean + self.steps(step)
        pace = (mass + 2) / (size + mass + 5)
        self.stride_path = (1 - pace) * self.stride_path + math.sqrt(pace * (2 - pace) * mass) * step
        length = math.sqrt(self.stride_path @ self.stride_path / size) / (1 - 1 / (4 * size) + 1 / (21 * size**2))
        damping = 1 + pace + 2 * max(math.sqrt((mass - 1) / (size + 1)) - 1, 0)
        self.reshape(noise, weights, mass, step * (length < 1.4 + 2 / (size + 1)))
        self.scales *= math.exp(min(pace / damping * (length - 1), 1))

    def reshape(self, noise: Floats, weights: Floats, mass: float, step: Floats) -> None:
        """Widen along the good samples and the path of the mean, and narrow along the bad samples."""
        count, size = noise.shape
        one, many = learning_rates(size, size * (size + 1) / 2, mass, count)
        pace = math.sqrt(mass * one) / 2
        self.path = (1 - pace) * self.path + math.sqrt(pace * (2 - pace) * mass) * step
        squares, bad = noise * noise, weights < 0
        weights = np.where(bad, weights / -weights[bad].sum(), weights)
        stretched = np.where(bad, weights * size / squares.sum(axis=1), weights)
        if self.root.size:
            self.drift += many * (noise.T * stretched) @ noise + one * np.outer(self.path, self.path)
            self.drift.flat[:: size + 1] -= one
        one, many = learning_rates(size, size, mass, count)
        change = one * (self.path**2 - 1) + many * (stretched @ squares)
        self.scales *= np.exp(np.clip(change / 2 / max(self.condition - 1, 1), -1, 1))
        self.age += 1
        if self.root.size and self.age % (size // 12 + 1) == 0:
            self.factor()

    def factor(self) -> None:
        shrink = 0.75 / max(-np.linalg.eigvalsh(self.drift)[0], 0.75)
        shape = self.shape + shrink * self.root @ self.drift @ self.root
        spread = np.sqrt(shape.diagonal())
        self.scales, self.shape, self.drift = self.scales * spread, shape / np.outer(spread, spread), 0 * self.drift
        values, vectors = np.linalg.eigh(self.shape)
        roots = np.sqrt(np.maximum(values, 1e-15))
        self.root, self.condition = (vectors * roots) @ vectors.T, roots[-1] / roots[0]


def learning_rates(size: int, freedoms: float, mass: float, count: int) -> tuple[float, float]:
    one = 1 / (2 * (freedoms / size + 1) * (size + 1) ** 0.75 + mass / 2)
    return one, min((mass + 1 / mass - 2 + count / (2 * count + 10)) * one, 1 - one)


def fold(points: Floats) -> Floats:
    """Mirror into 0 to 1, rounding the corners, so that an optimum on a bound is as smooth as any other."""
    if points.min() >= EDGE and points.max() <= 1 - EDGE:
        return points
    period = 2 + 4 * EDGE
    points = np.abs(points + EDGE - np.rint((points + EDGE) / period) * period) - EDGE
    bends: Floats = np.maximum(EDGE - points, 0) ** 2 - np.maximum(points - 1 + EDGE, 0) ** 2
    return np.clip(points + bends / (4 * EDGE), 0, 1)


def unfold(points: Floats) -> Floats:
    near = np.minimum(points, 1 - points)
    near = np.where(near < EDGE, np.sqrt(4 * EDGE * near) - EDGE, near)
    return np.where(points < 0.5, near, 1 - near)


class Covariance(Searcher):
    state = ("normal", "penalty", "anchor", "noise", "starts", "recent", "parent", "count")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.cells = np.sort(np.concatenate([part.cells for part in parts if part.is_numeric]))
        self.held = np.setdiff1d(np.arange(len(space.levels)), self.cells)
        self.top = space.levels[self.cells] - 1.0
        self.normal, self.penalty, self.anchor = Normal(self.top, 0), Penalty(), Table()
        self.noise, self.recent = np.zeros((0, 0)), np.zeros(0)
        self.count = self.starts = self.parent = 0
        self.best = 0.0

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if not self.anchor or (self.anchor["codes"][0, self.held] != elite["codes"][0, self.held]).any():
            self.start(elite)
        normal, self.best = self.normal, elite["score"][0] if elite["violation"][0] == 0 else -np.inf
        # Whole numbers must go on changing now and then.
        normal.scales = np.clip(normal.scales, K.minstep / self.top, 0.5)
        self.noise = self.random.standard_normal((max(min(count, self.count), 6), len(self.cells)))
        numbers = np.rint(fold(normal.mean + normal.steps(self.noise)) * self.top)
        codes = self.anchor["codes"].repeat(len(numbers), axis=0)
        codes[:, self.cells if len(self.held) else slice(None)] = numbers
        return children(mend(self.space, codes, self.random), "covariance", self.parent)

    def start(self, elite: Table) -> None:
        """In turn: a wide search from the best, one at any scale of each number, a narrow one, and a wide one."""
        turn, random, size = 2 if self.anchor else self.starts % 4, self.random, len(self.top)
        self.anchor, self.starts = elite.take(np.array([0])), self.starts + 1
        self.parent, self.recent = int(elite["individual_id"][0]), self.recent[:0]
        best, small = elite["codes"][0, self.cells] / self.top, 10 ** random.uniform(-3, 0, size)
        mean, scales = [
            (best, 0.2),
            (small, small / 3),
            (best, 10 ** random.uniform(-2.5, -1)),
            (random.random(size), 0.3),
        ][turn]
        self.normal = Normal(unfold(mean), np.ones(size) * scales)
        self.count = int(max(size, 16) * 2 ** (random.uniform(1, 4) if turn == 3 else 1))
        self.penalty.begin(elite)

    def accept(self, scored: Table) -> None:
        merit = self.penalty.merit(scored)
        order = np.argsort(-merit, kind="stable")
        if merit[order[0]] > -np.inf:
            self.parent = int(scored["individual_id"][order[0]])
            self.normal.update(self.noise.take(order, axis=0))
            self.penalty.straddle(scored)
        else:
            self.normal.scales *= 0.5
        span = 20 + 30 * len(self.cells) // len(order)
        self.recent = np.append(self.recent[1 - 2 * span :], max(merit[order[len(order) // 4]], -1e300))
        is_flat = len(self.recent) > 10 and has_settled(merit[order[0]], self.recent[-10:].min(), self.best)
        is_stuck = len(self.recent) == 2 * span and np.median(self.recent[span:]) <= np.median(self.recent[:span])
        if is_flat or is_stuck or self.normal.scales.max() < 1e-14 or not scored["is_new"].any():
            self.anchor = Table()
