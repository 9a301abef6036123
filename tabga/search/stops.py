"""The stop rules."""

import time

import numpy as np

from tabga.search.algorithm import Context
from tabga.search.leaders import Leaders
from tabga.search.settings import Limits
from tabga.search.state import Stateful
from tabga.table import Array, Ints, Table, starts

REASONS = (None, "failed", "target", "evaluations", "generations", "stall", "exhausted", "time")
FAILED_STARTS = 100
"""A climber's first population: it gives up if this many starts all fail."""
IDLE_STEPS = 500
"""A run that proposes nothing new for this many steps, and for a sweep of its bits, is exhausted."""


class Stops(Stateful):
    state = ("idle", "seconds", "to_target", "target_generation")

    def __init__(self, context: Context, limits: Limits, leaders: Leaders) -> None:
        self.context, self.limits, self.leaders, runs = context, limits, leaders, context.settings.runs
        self.reasons = np.zeros(runs, np.int64)
        """Each run's index into REASONS; 0 while it goes on."""
        self.idle = np.zeros(runs, np.int64)
        self.to_target, self.target_generation = np.zeros(runs, np.int64), np.zeros(runs, np.int64)
        self.seconds, self.clock = np.zeros(runs), time.monotonic()
        # A target counts as reached within rounding.
        self.goal = None if limits.target is None else limits.target * context.signs[0] - 1e-12 * abs(limits.target)
        countable = context.settings.cache and context.space.magnitude < 6
        self.candidates = round(10**context.space.magnitude) if countable else None

    def enter(self, new: Table) -> None:
        """Note the first evaluation of each run that reached the target."""
        if self.goal is None:
            return
        reached = self.leaders.reached(self.goal) & (self.to_target == 0)
        if reached.any():
            self.to_target[reached] = self.context.evaluations[reached]
            self.target_generation[reached] = self.context.generation[reached]
            hits = new.filter(reached[new["run"]] & (new["violation"] == 0) & (new["score"] >= self.goal))
            first = starts(hits["run"])
            self.to_target[hits["run"][first]] = hits["individual_id"][first]

    def stalled(self, ahead: int = 0) -> Array:
        if self.limits.stall is None:
            return np.zeros(len(self.idle), bool)
        return self.context.generation + ahead - self.leaders.improved > self.limits.stall

    def check(self, stepped: Ints | slice = slice(0), new: Table | None = None) -> bool:
        """Stop the runs that have met a rule, and say whether there were any."""
        context, limits, now = self.context, self.limits, time.monotonic()
        live = self.reasons == 0
        self.seconds += (now - self.clock) * live
        self.clock = now
        self.idle[stepped] += 1
        if new is not None:
            self.idle[new["run"]] = 0
        rules = {"evaluations": context.evaluations >= limits.budget}
        rules["exhausted"] = self.idle > IDLE_STEPS + context.space.bits
        if not self.leaders.best["individual_id"].all():
            tried = (context.generation > 0) | (context.evaluations >= FAILED_STARTS) | rules["evaluations"]
            rules["failed"] = (self.leaders.best["individual_id"] == 0) & (tried | rules["exhausted"])
        if self.goal is not None:
            rules["target"] = self.to_target > 0
        if limits.generations is not None:
            rules["generations"] = context.generation > limits.generations
        if limits.stall is not None:
            rules["stall"] = self.stalled()
        if self.candidates is not None:
            rules["exhausted"] |= context.evaluations >= self.candidates
        if limits.time is not None:
            rules["time"] = (self.seconds >= limits.time) & (context.evaluations > 0)
        met = np.array(list(rules.values())) & live
        if not met.any():
            return False
        codes = np.array([REASONS.index(name) for name in rules])
        self.reasons = np.where(met.any(axis=0), np.where(met, codes[:, None], len(REASONS)).min(axis=0), self.reasons)
        return True
