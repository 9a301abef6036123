"""The small dense quadratic programs of a step, as Lawson and Hanson's least distance problem."""

from typing import NamedTuple

import numpy as np

from tabga.table import Floats, Mask

ELASTICITY = 1e-4
"""In a restoring step, a unit of length counts as this much of a unit of shortfall."""
PLAY = 1e-8
"""Rows may be missed by this share of the box, or else two that say the same would contradict each other by noise."""
DAMPING = 1e-6
"""Curvature is added so that the step without any limits is at most the box over this."""
ACCURACY = 1e-7
PIVOTS = 30


class Region(NamedTuple):
    """The steps d with `slacks + normals @ d >= 0`, from `low` to `high`. Each normal has length 1."""

    normals: Floats
    slacks: Floats
    low: Floats
    high: Floats

    def shortfalls(self, step: Floats) -> Floats:
        return np.maximum(-self.slacks - self.normals @ step, 0)

    def holding(self, cells: Mask, step: Floats) -> "Region":
        """With those cells held to their part of that step."""
        return self._replace(low=np.where(cells, step, self.low), high=np.where(cells, step, self.high))

    def inequalities(self) -> tuple[Floats, Floats, Mask, Mask]:
        """G and h of `G @ d >= h` for the cells that can move, the box last; those cells; and the rows that matter."""
        is_free = self.low < self.high
        ends = self.normals * self.low, self.normals * self.high
        can_break = (self.slacks + np.minimum(*ends).sum(axis=1) < 0) & self.normals[:, is_free].any(axis=1)
        normals, box = self.normals[can_break], np.eye(is_free.sum())
        slacks = self.slacks[can_break] + normals @ np.where(is_free, 0, self.low)
        sides = np.concatenate([-slacks, self.low[is_free], -self.high[is_free]])
        return np.concatenate([normals[:, is_free], box, -box]), sides, is_free, can_break

    def filled(self, free: Floats) -> Floats:
        """A whole step, from that of the cells that can move."""
        step = self.low.copy()
        step[self.low < self.high] = free
        return np.clip(step, self.low, self.high)


def least_distance(rows: Floats, sides: Floats) -> tuple[Floats, Floats] | None:
    """The shortest z with `rows @ z >= sides`, and the rows' multipliers; None if there is none."""
    from scipy.optimize import nnls

    lengths = np.linalg.norm(rows, axis=1)
    if (unit := (sides / lengths).max(initial=0)) == 0:
        return np.zeros(rows.shape[1]), np.zeros(len(rows))
    columns = np.vstack([rows.T, sides / unit])
    sizes = np.linalg.norm(columns, axis=0)
    target = np.eye(len(columns))[-1]
    try:
        weights = nnls(columns / sizes, target, maxiter=PIVOTS * len(rows))[0] / sizes
    except (RuntimeError, ValueError):
        return None
    residual = columns @ weights - target
    if not residual[-1] < 0:
        return None
    return -unit * residual[:-1] / residual[-1], -unit * weights / residual[-1]


def restoring_step(region: Region) -> Floats:
    """The shortest step that meets the rows, or comes as near as it can."""
    rows, sides, _, can_break = region.inequalities()
    stretches = ELASTICITY * np.eye(len(rows), can_break.sum())
    found = least_distance(np.hstack([rows, stretches]), sides)
    return region.filled(found[0][: rows.shape[1]] if found else np.zeros(rows.shape[1]))


def best_step(gradient: Floats, hessian: Floats, region: Region) -> tuple[Floats, Floats]:
    """The step of least quadratic cost, and the rows' multipliers. Rows that cannot be met are eased first."""
    play = PLAY * (region.high - region.low).max()
    if found := exact_step(gradient, hessian, region._replace(slacks=region.slacks + play)):
        return found
    nearest = restoring_step(region)
    eased = region._replace(slacks=region.slacks + region.shortfalls(nearest) + play)
    return (exact_step(gradient, hessian, eased) or (nearest,))[0], np.zeros(len(region.slacks))


def exact_step(gradient: Floats, hessian: Floats, region: Region) -> tuple[Floats, Floats] | None:
    rows, sides, is_free, can_break = region.inequalities()
    multipliers, width = np.zeros(len(can_break)), (region.high - region.low).max()
    if not is_free.any():
        return region.low, multipliers
    gradient = (gradient + hessian @ np.where(is_free, 0, region.low))[is_free]
    curvatures, axes = np.linalg.eigh(hessian[np.ix_(is_free, is_free)])
    least = max(DAMPING * np.linalg.norm(gradient) / width, DAMPING**2 * curvatures[-1], np.finfo(float).tiny)
    basis = axes / np.sqrt(np.maximum(curvatures, least))
    newton = -basis @ (gradient @ basis)
    if not (found := least_distance(rows @ basis, sides - rows @ newton)):
        return None
    step = newton + basis @ found[0]
    multipliers[can_break] = found[1][: np.count_nonzero(can_break)]
    return (region.filled(step), multipliers) if (rows @ step >= sides - ACCURACY * width).all() else None
