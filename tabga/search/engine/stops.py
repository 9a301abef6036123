"""The stop rules."""

import math
from collections.abc import Iterator

import numpy as np

from tabga.search.engine.algorithm import Conclusions
from tabga.search.engine.budget import Budget
from tabga.search.engine.leaders import Leaders
from tabga.search.engine.settings import Limits
from tabga.search.engine.state import Stateful
from tabga.stopwatch import stopwatch
from tabga.table import Array, Floats, Ints, Mask, Table, constant, starts
from tabga.variables.numbers import Range

FAILED_STARTS = 100
"""A climber's first population: it gives up if this many starts all fail."""
IDLE_STEPS = 500
"""A run that proposes nothing new for this many steps, and for a sweep of its bits, is exhausted."""
TARGET_ROUNDING = 1e-12
"""A target counts as reached within this share of it."""
PROOF_ROUNDING = 2e-6
"""Two islands may each prove an answer of their own, which differ by this share."""


class Stops(Stateful):
    state = ("idle", "seconds", "to_target", "target_generation")

    def __init__(self, budget: Budget, limits: Limits, leaders: Leaders, conclusions: Conclusions | None) -> None:
        self.budget, self.conclusions, context = budget, conclusions, budget.context
        self.context, self.limits, self.leaders, runs = context, limits, leaders, context.settings.runs
        self.going = np.ones(runs, bool)
        self.reasons: list[str | None] = [None] * runs
        """Why each run has stopped."""
        self.has_calls_in_hand = False
        """Whether calls were made for the batches to come, which a time limit waits for."""
        self.excused = np.zeros(runs, np.int64)
        """How many of each run's evaluations told nothing, since the measure itself was failing."""
        self.idle = np.zeros(runs, np.int64)
        """The steps since each run last evaluated anything."""
        self.to_target, self.target_generation = np.zeros(runs, np.int64), np.zeros(runs, np.int64)
        self.seconds, self.clock = np.zeros(runs), stopwatch.now()
        self.goal = (
            None if limits.target is None else limits.target * context.signs[0] - TARGET_ROUNDING * abs(limits.target)
        )
        countable = context.settings.cache and context.space.magnitude < 6
        self.candidates = round(10**context.space.magnitude) if countable else None
        domains = [block.domain for block in context.space.blocks]
        self.is_listable = countable and all(each.can_unrank and not isinstance(each, Range) for each in domains)
        """Whether those candidates are all that there are: the codes of a range are only a sample of it."""
        self.has_one_plan = context.settings.cache and context.anchor is not None and context.anchor.holds_all
        """Whether any feasible candidate is the only one. Without the cache it may be wanted again, as under noise."""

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

    def about_to_stall(self, runs: Ints) -> Array:
        if self.limits.stall is None:
            return constant(len(runs), False)
        return np.take(self.context.generation - self.leaders.improved >= self.limits.stall, runs)

    def count_idle(self, has_stepped: Mask, new: Table) -> None:
        self.idle += has_stepped
        self.idle[new["run"]] = 0

    def check(self) -> bool:
        """Stop the runs that have met a rule, and say whether there were any."""
        stopped = False
        for reason, met in self.rules():
            if np.count_nonzero(met) and np.count_nonzero(met := met & self.going):
                self.stop(met.nonzero()[0], reason)
                stopped = True
        return stopped

    def stop(self, runs: Ints, reason: str) -> None:
        self.tick()
        self.going[runs] = False
        is_impossible = self.impossible() & (reason != "failed")
        for run in runs.tolist():
            self.reasons[run] = "impossible" if is_impossible[run] else reason

    @property
    def ends_by_itself(self) -> bool:
        """Whether a run stops once its algorithm finds that it no longer gains."""
        return self.conclusions is not None and not self.limits.has_end

    def tried_all(self) -> Array:
        """The runs that have scored every candidate, which is a proof. One that failed might have been the best."""
        if not (self.is_listable and self.candidates):
            return np.zeros_like(self.going)
        return np.asarray((self.context.evaluations >= self.candidates) & (self.budget.failures == 0))

    def found_the_one(self) -> Array:
        return np.asarray(self.has_one_plan & (self.leaders.best["violation"] == 0))

    def impossible(self) -> Array:
        """The runs that have proved that nothing is feasible."""
        is_concluded = self.by_run(self.conclusions.is_impossible).any(axis=1) if self.conclusions else False
        return np.asarray((self.tried_all() | is_concluded) & (self.leaders.best["violation"] > 0))

    def bounds(self) -> Floats:
        """The score that each run cannot pass, or infinity. One island's answer may refute another's bound."""
        best, conclusions = self.leaders.best, self.conclusions
        reached = np.where(best["violation"] == 0, best["score"], -np.inf)
        is_met = (self.tried_all() | self.found_the_one()) & (len(self.context.signs) == 1)
        bounds = self.by_run(conclusions.bound).min(axis=1) if conclusions else np.full(len(reached), np.inf)
        if conclusions:
            is_met |= self.by_run(conclusions.is_optimal).any(axis=1) & np.isclose(reached, bounds, PROOF_ROUNDING, 0)
        return np.where(is_met, reached, np.where(reached > bounds, np.inf, bounds))

    def optimal(self) -> Array:
        """The runs whose answer is proved to be the best."""
        best = self.leaders.best
        return np.asarray((best["violation"] == 0) & (best["score"] == self.bounds()))

    def by_run(self, groups: Array) -> Array:
        return groups.reshape(len(self.going), -1)

    def rules(self) -> Iterator[tuple[str, Array]]:
        """Each rule in force, with the runs that meet it. The first that a run meets is its reason."""
        context, limits, answered = self.context, self.limits, self.leaders.best["individual_id"]
        paid, conclusions = context.evaluations - context.known, self.conclusions
        spent = paid >= limits.cap
        exhausted = self.idle > IDLE_STEPS + context.space.bits
        if self.candidates is not None:
            is_counted = context.evaluations - self.excused >= self.candidates
            exhausted |= is_counted & ~self.by_run(conclusions.is_proving).any(axis=1) if conclusions else is_counted
        if np.count_nonzero(answered) < len(answered):
            tried = paid - self.excused >= np.where(context.generation > 0, 1, FAILED_STARTS)
            yield "failed", (answered == 0) & (tried | spent | exhausted)
        if self.goal is not None:
            yield "target", self.to_target > 0
        if conclusions and (conclusions.is_optimal | conclusions.is_impossible).any():
            yield "optimal", self.optimal()
            yield "impossible", self.impossible() & self.by_run(conclusions.is_finished).any(axis=1)
        if self.has_one_plan:
            yield "exhausted", self.found_the_one()
        yield "evaluations", spent
        if limits.generations is not None:
            yield "generations", context.generation > limits.generations
        if limits.stall is not None:
            yield "stall", context.generation - self.leaders.improved > limits.stall
        if conclusions and self.ends_by_itself:
            yield "stall", np.asarray(self.by_run(conclusions.is_finished).all(axis=1))
            yield "stall", context.evaluations > np.maximum(conclusions.patience, 2 * answered)
        yield "exhausted", exhausted
        if limits.time is not None and not self.has_calls_in_hand:
            yield "time", (self.tick() >= limits.time) & (context.evaluations > 0)

    def deadline(self) -> float:
        """The `stopwatch.now()` at which every run that is going has used its time."""
        if self.limits.time is None or not self.going.any():
            return math.inf
        return float(self.clock + self.limits.time - self.seconds[self.going].min())

    def tick(self) -> Floats:
        """The seconds that each run has been going."""
        before, self.clock = self.clock, stopwatch.now()
        self.seconds += (self.clock - before) * self.going
        return self.seconds
