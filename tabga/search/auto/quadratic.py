"""A quadratic model of a cost round a centre, and its lowest point in a region.

The model is g z + z H z / 2, in coordinates z that make the region the unit ball.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabga.table import Floats

CUBIC, QUARTIC = 1e-2, 1e-4
"""The variances of the terms that the model leaves out, beside that of a change in H. So far points count less."""
JITTER = 1e-12
DAMPINGS = np.append(JITTER, np.logspace(-4, 0, 40))
"""The multipliers that are tried for a step to the ball's edge, as shares of the largest that can be needed."""
NEGLIGIBLE = 1e-6


class Quadratic(NamedTuple):
    g: Floats
    H: Floats

    def __call__(self, z: Floats) -> Floats:
        return np.asarray(((self.g + z @ self.H / 2) * z).sum(axis=-1))

    def within(self, z: Floats, basis: Floats) -> "Quadratic":
        """The model round z, along the rows of `basis`."""
        return Quadratic(basis @ (self.g + self.H @ z), basis @ self.H @ basis.T)


def fit_quadratic(z: Floats, rises: Floats, H: Floats) -> tuple[Quadratic, Floats, Floats]:
    """The model that explains how the cost rises at each z, with the least change to H, as in Powell's NEWUOA.

    Any number of points will do. Also gives directions, as rows, and how well g is known along each, the worst first.
    """
    products = z @ z.T
    squares = products.diagonal()
    kernel = products**2 * (1 + CUBIC * products) + np.diag(QUARTIC * squares**4 + JITTER * squares)
    weights = kernel.diagonal()[:, None] ** -0.5
    kernel = kernel * weights * weights.T + JITTER * np.eye(len(z))
    unexplained = rises - (z @ H * z).sum(axis=1) / 2
    solved = weights * np.linalg.solve(kernel, weights * np.column_stack([z, unexplained]))
    precisions, directions = np.linalg.eigh(z.T @ solved[:, :-1])
    along = solved[:, -1] @ z @ directions
    g = directions @ (along / np.maximum(precisions, JITTER * max(precisions[-1], 1)))
    multipliers = solved[:, -1] - solved[:, :-1] @ g
    return Quadratic(g, H + 2 * (z.T * multipliers) @ z), directions.T, precisions


def lowest_in_ball(model: Quadratic, radius: float = 1) -> Floats:
    """Levenberg's step: H is shifted until the step is short enough, or nearly, and then it is cut to length."""
    curvatures, axes = np.linalg.eigh(model.H)
    shifts = max(-curvatures[0], 0) + DAMPINGS[:, None] * np.linalg.norm(model.g) / radius
    steps = -(model.g @ axes) / np.maximum(curvatures + shifts, 1e-300)
    lengths = np.linalg.norm(steps, axis=1)
    last = max(np.count_nonzero(lengths > radius) - 1, 0)
    return np.asarray(axes @ steps[last] * radius / max(lengths[last], radius))


def lowest_allowed(model: Quadratic, frame: Floats, allowed: Callable[[Floats], Floats]) -> Floats:
    """A step z @ frame. The cells that `allowed` changes, to a bound or a whole number, stay so while the rest move."""
    step = lowest_in_ball(model) @ frame
    is_fixed, extents = np.zeros(len(frame), bool), np.linalg.norm(frame, axis=0)
    while True:
        nearest = allowed(step)
        is_changed = (np.abs(nearest - step) > NEGLIGIBLE * extents + np.finfo(float).eps) & ~is_fixed
        is_fixed |= is_changed
        if not is_changed.any() or is_fixed.all():
            return nearest
        z = np.asarray(np.linalg.lstsq(frame.T[is_fixed], nearest[is_fixed])[0], float)
        if z @ z >= 1:
            return nearest
        basis = null_space(frame[:, is_fixed])
        step = (z + lowest_in_ball(model.within(z, basis), np.sqrt(1 - z @ z)) @ basis) @ frame


def null_space(columns: Floats) -> Floats:
    """Orthonormal rows, at right angles to the columns."""
    return np.asarray(np.linalg.qr(columns, mode="complete").Q.T[columns.shape[1] :])
