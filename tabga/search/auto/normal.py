"""The distribution of CMA-ES, with scales and correlations learned apart, as in Akimoto and Hansen's dd-CMA."""

import math

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Array, Floats

MAX_CORRELATED = 128
"""With more numbers than this, each has a scale but no correlations."""


class Normal(Stateful):
    """A normal distribution that follows its best samples."""

    state = ("mean", "scales", "shape", "root", "drift", "stride_path", "path", "age", "condition")

    def __init__(self, mean: Floats, scales: Floats) -> None:
        size = len(mean) * (len(mean) <= MAX_CORRELATED)
        self.mean, self.scales, self.stride_path = mean, scales, np.zeros(len(mean))
        self.shape, self.root, self.drift = np.eye(size), np.eye(size), np.zeros((size, size))
        """The correlation matrix, its square root, and what has been learned since that was taken."""
        self.path, self.age, self.condition = np.zeros(len(mean)), 0, 1.0

    def steps(self, noise: Array) -> Floats:
        return (noise @ self.root if self.root.size else noise) * self.scales

    def update(self, noise: Floats) -> None:
        """Take the noise behind the samples, best first."""
        count, size = noise.shape
        weights = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
        weights /= weights[: count // 2].sum()
        good = weights[: count // 2]
        mass, step = 1 / float(good @ good), good @ noise[: count // 2]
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
        """Take in what has been learned, but no more than leaves the matrix positive."""
        shrink = 0.75 / max(-np.linalg.eigvalsh(self.drift)[0], 0.75)
        shape = self.shape + shrink * self.root @ self.drift @ self.root
        spread = np.sqrt(shape.diagonal())
        self.scales, self.shape, self.drift = self.scales * spread, shape / np.outer(spread, spread), 0 * self.drift
        values, vectors = np.linalg.eigh(self.shape)
        roots = np.sqrt(np.maximum(values, 1e-15))
        self.root, self.condition = (vectors * roots) @ vectors.T, roots[-1] / roots[0]


def learning_rates(size: int, freedoms: float, mass: float, count: int) -> tuple[float, float]:
    """From the path, and from the samples, for a model with that many degrees of freedom."""
    one = 1 / (2 * (freedoms / size + 1) * (size + 1) ** 0.75 + mass / 2)
    return one, min((mass + 1 / mass - 2 + count / (2 * count + 10)) * one, 1 - one)
