"""Gaussian process regression, with Matérn's 5/2 kernel and a length scale for each cell.

Two numbers are as far apart as they differ, and two labels are either the same or a fixed way apart.
"""

import math

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Floats, Ints

PRIOR_LENGTH = 0.5
"""Times the root of the number of cells, as Hvarfner, Hellsten and Nardi advise."""
PRIOR_NOISE, LEAST_NOISE = 1e-4, 1e-8
"""As shares of the variance."""
LENGTH_SPREAD, NOISE_SPREAD = 2.0, 4.0
"""The standard deviations of the priors, in logarithms of squares."""
FIRST_PACE, PACES, SPEED_UP, SLOW_DOWN = 0.3, (0.03, 1), 1.2, 0.5
"""Of Rprop, which fits those logarithms."""


class GaussianProcess(Stateful):
    """Its inputs are features, each of which belongs to a cell. Several columns of values share one kernel."""

    state = ("logs", "paces", "signs")

    def __init__(self, owners: Ints) -> None:
        self.owners, cells = owners, int(owners.max(initial=0)) + 1
        self.prior = np.log([*[1 / (PRIOR_LENGTH**2 * cells)] * cells, PRIOR_NOISE])
        self.spreads = np.array([*[LENGTH_SPREAD] * cells, NOISE_SPREAD])
        self.logs = self.prior
        """Of each cell's inverse squared length, and last of the noise."""
        self.paces, self.signs = np.full(cells + 1, FIRST_PACE), np.zeros(cells + 1)

    def scaled(self, features: Floats) -> Floats:
        return np.asarray(features * np.exp(self.logs / 2)[self.owners])

    def distances(self, ones: Floats, others: Floats) -> Floats:
        ones, others = self.scaled(ones), self.scaled(others)
        squares = (ones**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * ones @ others.T
        return np.asarray(np.sqrt(5 * np.maximum(squares, 0)))

    def precision(self, features: Floats) -> Floats:
        """The inverse of the covariances."""
        noise = math.exp(self.logs[-1]) + LEAST_NOISE
        return np.asarray(np.linalg.inv(matern(self.distances(features, features)) + noise * np.eye(len(features))))

    def adapt(self, features: Floats, precision: Floats, values: Floats) -> None:
        """One step towards the most probable lengths and noise, for these columns of values."""
        _, weights, variances = regressed(precision, values)
        slopes = (weights / variances) @ weights.T / values.shape[1] - precision
        r, x = self.distances(features, features), self.scaled(features)
        pairs = slopes * (1 + r) * np.exp(-r) * (-5 / 6)
        by_feature = pairs.sum(axis=1) @ x**2 - (pairs @ x * x).sum(axis=0)
        gradient = np.append(np.bincount(self.owners, by_feature), slopes.trace() * math.exp(self.logs[-1]) / 2)
        signs = np.sign(np.nan_to_num(gradient) - (self.logs - self.prior) / self.spreads**2)
        self.paces = np.clip(self.paces * np.where(signs == self.signs, SPEED_UP, SLOW_DOWN), *PACES)
        self.logs, self.signs = self.logs + self.paces * signs, signs


class Posterior:
    """What a process expects, given values at some features. It is as sure at the `pending` ones as at those."""

    def __init__(self, process: GaussianProcess, features: Floats, values: Floats, pending: Floats) -> None:
        self.process, self.features = process, np.concatenate([features, pending])
        precision = process.precision(features)
        self.means, self.weights, self.variances = regressed(precision, values)
        self.precision = process.precision(self.features) if len(pending) else precision

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        """The means and standard deviations, in a column for each column of values."""
        covariances = matern(self.process.distances(features, self.features))
        unexplained = np.maximum(1 - (covariances @ self.precision * covariances).sum(axis=1, keepdims=True), 0)
        return self.means + covariances[:, : len(self.weights)] @ self.weights, np.sqrt(unexplained * self.variances)


def matern(r: Floats) -> Floats:
    return np.asarray((1 + r + r * r / 3) * np.exp(-r))


def regressed(precision: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """For each column of values: its likeliest mean, each point's weight, and its likeliest variance."""
    totals = precision.sum(axis=0)
    means = totals @ values / totals.sum()
    weights = precision @ (values - means)
    return means, weights, np.maximum((weights * (values - means)).mean(axis=0), 1e-300)
