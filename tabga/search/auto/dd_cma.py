"""The distribution of CMA-ES, with diagonal decoding: Akimoto and Hansen's dd-CMA, in that paper's symbols.

A sample is m + D sqrt(C) z, for a standard normal z. The step size sigma is kept as a factor of D. The numbers in the
formulas are the paper's, and those of Hansen's tutorial.
"""

import math

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Array, Floats

DIMENSIONS_A_STEP = 12
"""C is decomposed less often by one step for each so many dimensions."""
MAX_SHRINK = 0.75
"""An update takes no more than this share off any variance, so C stays positive."""
LEAST_EIGENVALUE = 1e-15


class Gaussian(Stateful):
    """A normal distribution that follows its best samples."""

    state = ("m", "D", "C", "sqrt_C", "Z", "p_sigma", "p_c", "t", "condition")

    def __init__(self, m: Floats, scales: Floats, is_correlated: bool) -> None:
        n = len(m) if is_correlated else 0
        self.m, self.D = m, scales
        self.C, self.sqrt_C = np.eye(n), np.eye(n)
        self.Z = np.zeros((n, n))
        """What has been learned of C since it was decomposed."""
        self.p_sigma, self.p_c = np.zeros(len(m)), np.zeros(len(m))
        """The evolution paths, for the step size and for the covariance."""
        self.t, self.condition = 0, 1.0

    def steps(self, z: Array) -> Floats:
        return (z @ self.sqrt_C if self.C.size else z) * self.D

    def whitened(self, steps: Floats) -> Floats:
        """The z behind steps that an earlier distribution made, cut to a length that this one might give."""
        z, n = steps / self.D, len(self.m)
        z = np.asarray(np.linalg.solve(self.sqrt_C, z.T).T, float) if self.C.size else z
        longest = math.sqrt(n) + 2 * n / (n + 2)
        return np.asarray(z * (longest / np.maximum(np.linalg.norm(z, axis=1, keepdims=True), longest)))

    def update(self, z: Floats, offset: Floats | float = 0) -> None:
        """Take the z behind the samples, best first. The mean moves by their weighted mean, and by `offset`."""
        lam, n = z.shape
        mu = lam // 2
        w = math.log((lam + 1) / 2) - np.log(np.arange(1, lam + 1))
        w /= w[:mu].sum()
        mu_eff = 1 / float(w[:mu] @ w[:mu])
        z_w = w[:mu] @ z[:mu] + offset
        self.m = self.m + self.steps(z_w)

        c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
        d_sigma = 1 + c_sigma + 2 * max(math.sqrt((mu_eff - 1) / (n + 1)) - 1, 0)
        self.p_sigma = cumulated(self.p_sigma, z_w, c_sigma, mu_eff)
        chi_n = 1 - 1 / (4 * n) + 1 / (21 * n**2)  # The expected length of z, over sqrt(n).
        length = math.sqrt(self.p_sigma @ self.p_sigma / n) / chi_n
        h_sigma = length < 1.4 + 2 / (n + 1)
        self.adapt_covariance(z, w, mu_eff, z_w * h_sigma)
        self.D *= math.exp(min(c_sigma / d_sigma * (length - 1), 1))

    def adapt_covariance(self, z: Floats, w: Floats, mu_eff: float, z_w: Floats) -> None:
        """Widen along the good samples and the path of the mean, and narrow along the bad samples."""
        lam, n = z.shape
        c_1, c_mu = learning_rates(n, n * (n + 1) / 2, mu_eff, lam)
        self.p_c = cumulated(self.p_c, z_w, math.sqrt(mu_eff * c_1) / 2, mu_eff)
        squares, is_bad = z * z, w < 0
        w = np.where(is_bad, w / -w[is_bad].sum() * n / squares.sum(axis=1), w)
        if self.C.size:
            self.Z += c_mu * (z.T * w) @ z + c_1 * np.outer(self.p_c, self.p_c)
            self.Z.flat[:: n + 1] -= c_1

        c_1, c_mu = learning_rates(n, n, mu_eff, lam)
        delta_d = c_1 * (self.p_c**2 - 1) + c_mu * (w @ squares)
        beta = max(self.condition - 1, 1)
        self.D *= np.exp(np.clip(delta_d / 2 / beta, -1, 1))
        self.t += 1
        if self.C.size and self.t % (n // DIMENSIONS_A_STEP + 1) == 0:
            self.decompose()

    def decompose(self) -> None:
        alpha = MAX_SHRINK / max(-np.linalg.eigvalsh(self.Z)[0], MAX_SHRINK)
        covariance = self.C + alpha * self.sqrt_C @ self.Z @ self.sqrt_C
        self.Z = np.zeros_like(self.Z)
        deviations = np.sqrt(covariance.diagonal())
        self.D = self.D * deviations
        self.C = covariance / np.outer(deviations, deviations)
        eigenvalues, eigenvectors = np.linalg.eigh(self.C)
        roots = np.sqrt(np.maximum(eigenvalues, LEAST_EIGENVALUE))
        self.sqrt_C = (eigenvectors * roots) @ eigenvectors.T
        self.condition = roots[-1] / roots[0]


def cumulated(path: Floats, z_w: Floats, c: float, mu_eff: float) -> Floats:
    return (1 - c) * path + math.sqrt(c * (2 - c) * mu_eff) * z_w


def learning_rates(n: int, freedoms: float, mu_eff: float, lam: int) -> tuple[float, float]:
    """c_1 and c_mu, for a model with that many degrees of freedom."""
    c_1 = 1 / (2 * (freedoms / n + 1) * (n + 1) ** 0.75 + mu_eff / 2)
    mu_prime = mu_eff + 1 / mu_eff - 2 + lam / (2 * lam + 10)
    return c_1, min(mu_prime * c_1, 1 - c_1)
