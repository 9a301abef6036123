"""Sizes a function's rows against a bound of 0 by a run's own evaluations, since it cannot be called for nothing.

A verdict rests only on evaluations with lower ids, so it does not depend on how the results arrive.
"""

import numpy as np

from tabga.scoring.judge import LARGEST
from tabga.scoring.sizes import Leeway
from tabga.search.engine.algorithm import Context
from tabga.search.engine.state import Stateful
from tabga.table import Floats, Ints, Table

SIZING_EVALUATIONS = 100
"""A row's leeway follows its largest value in this many of a run's first evaluations."""


class RowSizes(Stateful):
    state = ("units", "largest", "samples")

    def __init__(self, context: Context) -> None:
        self.samples = np.zeros(context.settings.runs, np.int64)
        self.units, self.largest = np.zeros((2, len(self.samples), 0))
        """For each run and row: its first shortfall, and its largest value."""
        self.leeway = Leeway(context.space)

    def judge(self, runs: Ints, results: Table) -> Table:
        """The scorer's results, in order of run and id, with the final violations."""
        return self.sized(runs, results) if "shortfalls" in results else results

    @np.errstate(all="ignore")
    def sized(self, runs: Ints, results: Table) -> Table:
        results, is_living = Table(results), results["violation"] < np.inf
        shortfalls, magnitudes = (np.fmax(results.pop(name), 0) for name in ("shortfalls", "magnitudes"))
        violation = results.pop("other_violation").copy()
        if (new := shortfalls.shape[1] - self.units.shape[1]) > 0:
            self.units, self.largest = (np.pad(each, [(0, 0), (0, new)]) for each in (self.units, self.largest))
        for run in np.unique(runs[is_living]).tolist():
            rows = np.flatnonzero(is_living & (runs == run))
            violation[rows] += self.violations(run, shortfalls[rows], magnitudes[rows])
        return results.add(violation=np.where(is_living, np.minimum(violation, LARGEST), np.inf))

    def violations(self, run: int, shortfalls: Floats, magnitudes: Floats) -> Floats:
        width = shortfalls.shape[1]
        units, is_sample = self.units[run, :width], self.samples[run] + np.arange(len(magnitudes)) < SIZING_EVALUATIONS
        largest = np.maximum(np.maximum.accumulate(magnitudes * is_sample[:, None]), self.largest[run, :width])
        shortfalls = np.where(shortfalls > self.leeway.of(largest), shortfalls, 0)
        firsts = shortfalls[(shortfalls > 0).argmax(axis=0), np.arange(width)]
        units[:], self.largest[run, :width] = np.where(units > 0, units, firsts), largest[-1]
        self.samples[run] += len(magnitudes)
        # A running sum adds in order, however many columns of zeros follow.
        return np.where(shortfalls > 0, shortfalls / units, 0).cumsum(axis=1)[:, -1]
