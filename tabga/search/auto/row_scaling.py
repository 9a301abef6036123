"""Violation as the searchers see it: each constraint row in units of its own spread, whatever the user's units."""

import numpy as np

from tabga.scoring.readings import NO_VALUE_VIOLATION
from tabga.search.auto.penalty import typical_deviation
from tabga.search.engine.state import Stateful
from tabga.table import Mask, Table

MEMORY = 4096
"""How many of the latest infeasible individuals are remembered."""
SPREAD_SAMPLES = 32
"""The units are fixed after this many evaluations."""
LEAST, MOST = 1e-100, 1e100
"""A scaled violation stays between these, since 0 means feasible and infinity failed."""


class RowScaling(Stateful):
    """It does nothing unless there are several rows."""

    state = ("units", "samples", "ids", "violations")

    def __init__(self) -> None:
        self.units = np.zeros(0)
        """Each row's spread among the samples; failing that, in the first batch that breaks it; until then 0."""
        self.samples = np.zeros((0, 0))
        """The slacks of the first evaluations, as long as they are too few."""
        self.ids, self.violations = np.zeros(0, np.int64), np.zeros(0)

    @property
    def is_active(self) -> bool:
        return len(self.ids) > 0

    def observe(self, evaluations: Table) -> None:
        slacks = evaluations["slacks"]
        if slacks.shape[1] < 2:
            return
        if slacks.shape[1] != len(self.units):
            self.samples, self.ids, self.violations = slacks[:0], self.ids[:0], self.violations[:0]
        if self.samples.shape[1]:
            samples = np.concatenate([self.samples, slacks])
            self.units = np.array([typical_deviation(row) for row in samples.T])
            self.samples = samples if len(samples) < SPREAD_SAMPLES else np.zeros((0, 0))
        infeasible = is_infeasible(evaluations).nonzero()[0]
        shortfalls = np.fmax(-slacks.take(infeasible, axis=0), 0)
        unknown = np.flatnonzero(self.units == 0)
        for row in unknown[shortfalls[:, unknown].any(axis=0)]:
            self.units[row] = typical_deviation(slacks[:, row]) or min(shortfalls[:, row].max(), MOST)
        scaled = np.where(shortfalls < np.inf, shortfalls / self.units, NO_VALUE_VIOLATION)
        violations = np.clip(np.fmax(scaled, 0).sum(axis=1), LEAST, MOST)
        self.ids = np.concatenate([self.ids[-MEMORY:], evaluations["individual_id"].take(infeasible)])
        self.violations = np.concatenate([self.violations[-MEMORY:], violations])

    def __call__(self, points: Table) -> Table:
        """The points with their violations scaled. One that is forgotten counts as the worst that is remembered."""
        if not self.is_active:
            return points
        rows = self.ids.searchsorted(points["individual_id"])
        is_known = self.ids.take(rows, mode="clip") == points["individual_id"]
        scaled = np.where(is_known, self.violations.take(rows, mode="clip"), self.violations.max())
        return points.add(violation=np.where(is_infeasible(points), scaled, points["violation"]))


def is_infeasible(points: Table) -> Mask:
    return np.asarray((points["violation"] > 0) & (points["violation"] < np.inf))
