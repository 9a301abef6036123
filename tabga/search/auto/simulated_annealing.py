"""Simulated annealing of several climbers. The first descent is greedy; each later one starts hot, and is longer."""

import math

import numpy as np

from tabga.search.auto.climbers import Climbers
from tabga.search.auto.operator_selection import OperatorSelection
from tabga.search.auto.searcher import Searcher, Setup, Status, Terms, head
from tabga.table import Floats, Mask, Table, concat

MAX_TEMPERATURE = 1e300

# Of a pair, the first holds without constraints, and the second once a violation has a price.
WEIGHT = 4
FINE_WEIGHT = 1
"""Its weight if every cell is a real."""

# The greedy descent
PLATEAU_PARTS = 3
"""On a plateau, one trial in this many is matched by a random merge of level moves."""
PATIENCE = 3.0
"""It ends after this many trials for each cell, less `GAIN_CREDIT` for each gain."""
GAIN_CREDIT = (300, 50)
PLATEAU_PATIENCE = 5000
PLATEAU_BUDGET_PARTS = 10
"""On a plateau it drifts for that many trials, or for one of this many parts of the budget if that is less."""
GREEDY_FEASIBLE = 0.4
"""The share of its climbers that the price keeps feasible."""
GREEDY_PACE = 0.1

# The later descents
GROWTH = 6
"""Each is this many times as long as the one before."""
BATCH_COVERAGE = 6
"""A batch tries one in this many of a climber's moves at most."""
LONE_SWEEPS = 70
SWEEPS_A_CLIMBER = 30
"""A sweep tries every move once. Beyond `LONE_SWEEPS`, each of this many pays for a climber."""
SELECTIONS = 10
"""How often in a descent, and once more for each climber, the worst climbers are replaced."""
REPLACED_PARTS = 4
"""One climber in this many is replaced."""
ELITE_AFTER = 0.4
"""Under constraints climbers are mostly infeasible, so from this progress on members of the population come in."""
FIRST_FEASIBLE = 0.08
FEASIBLE_RISE = 0.4
FEASIBLE_POWER = 4
"""The share of the climbers that is kept feasible rises by that much, with the progress to this power."""

# The temperature
ACCEPTANCE = 0.15
"""The share of losing moves that is taken in a descent of `USUAL_SWEEPS`. A short one could not recover."""
USUAL_SWEEPS = 100
ACCEPTANCE_POWER = 1.3
MAX_ACCEPTANCE = (0.25, 0.11)
LEVEL_DISCOUNT = 50
"""Level moves give mobility for free, so the acceptance is divided by 1 + this times their share squared."""
MAX_REPEATS = (0.3, 0.5)
REPEAT_PUSH = 5
"""The temperature rises by this times the share of repeats beyond `MAX_REPEATS`."""
MAX_DROP = 3
TIME_CONSTANTS = 30
"""The temperature adapts at such a pace that a descent lasts this many of its time constants."""
MIN_PACE = 0.05
MAX_PACE = 0.3
PRICE_PACE = 2
"""The price adapts this many times as fast."""
COOLING = 0.85
"""The share by which the temperature falls, linearly, over a descent."""
QUENCH = 0.97
"""From this progress on the temperature is 0."""
FOLLOWING_SHARE = 0.25
"""Where this share of the cells or more are fine, the climbers gain more by keeping away from the other searchers."""


class SimulatedAnnealing(Searcher):
    origins = ("merge",)
    state = ("penalty", "climbers", "operators", "begin", "end", "progress", "base_temperature", "stagnation")
    overlaps = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.climbers = Climbers(setup, setup.in_flight > 1)
        self.operators = OperatorSelection(setup)
        self.begin = self.end = 0
        """When this descent began and when it will end, on the group's clock; both 0 for the greedy one."""
        self.progress = 0.0
        self.stagnation = 0.0
        """The greedy descent ends when this passes 1."""
        self.base_temperature = 0.0
        """The temperature at which the wanted share of losing moves would be taken."""

    @classmethod
    def suits(cls, setup: Setup) -> bool:
        return bool(setup.parts)

    def terms(self) -> Terms:
        return Terms(WEIGHT - (WEIGHT - FINE_WEIGHT) * self.setup.fine_share)

    @property
    def is_greedy(self) -> bool:
        return not self.end

    @property
    def is_priced(self) -> bool:
        return bool(self.penalty.price)

    @property
    def sweeps(self) -> float:
        """How many times this descent could try every move."""
        return (self.end - self.begin) / self.setup.neighbours

    @property
    def temperature(self) -> float:
        if self.progress >= QUENCH:
            return 0.0
        return self.base_temperature * (1 - COOLING * self.progress)

    def propose(self, status: Status) -> Table:
        has_ended = self.stagnation > 1 if self.is_greedy else status.clock >= self.end
        if has_ended:
            self.schedule(status.clock)
        if has_ended or not self.climbers.points:
            self.restart(status)
        elif not self.is_greedy:
            self.move_on(status)
        if not self.base_temperature and self.setup.fine_share < FOLLOWING_SHARE:
            self.follow(status.elite)
        count = max(status.batch - self.climbers.merges.height, status.batch // 2)
        return self.climbers.trials(*self.operators.draw(self.climbers.points["codes"], count))

    def schedule(self, clock: int) -> None:
        """Descents end at the budget times a power of `growth`. One that would not double the clock is skipped."""
        budget, growth = self.setup.budget, GROWTH
        power = math.ceil(math.log(2 * max(clock, 1) / budget, growth))
        if clock < budget:
            power = min(power, 0)
        self.begin, self.end = clock, int(budget * growth**power)

    def restart(self, status: Status) -> None:
        self.base_temperature = self.progress = 0.0
        for_the_batch = BATCH_COVERAGE * status.batch // self.setup.neighbours
        for_the_descent = int(self.sweeps - LONE_SWEEPS) // SWEEPS_A_CLIMBER
        count = min(max(for_the_batch, for_the_descent), status.batch // 2)
        self.climbers.place(status.elite, np.arange(max(count, 1)) % status.elite.height)
        self.penalty.begin(status.elite)

    def move_on(self, status: Status) -> None:
        selections = SELECTIONS + self.climbers.points.height
        done = int(self.progress * selections)
        self.progress = (status.clock - self.begin) / (self.end - self.begin)
        if int(self.progress * selections) > done:
            self.replace_worst(status.elite)

    def replace_worst(self, elite: Table) -> None:
        """Go with the winners: the best climbers take the places of the worst."""
        points = self.climbers.points
        replaced = min(int(points.height + self.rng.integers(REPLACED_PARTS)) // REPLACED_PARTS, points.height - 1)
        kept = points.height - replaced
        rows = np.resize(self.penalty.order(points)[:kept], points.height)
        if self.is_priced and self.progress > ELITE_AFTER:
            rows[kept:] = points.height + self.rng.integers(elite.height, size=replaced)
        self.climbers.place(concat([points, elite]), rows)

    def follow(self, elite: Table) -> None:
        """Move to the elite if it is better, as when the climbers have strayed far beyond a limit."""
        points = self.climbers.points
        if self.penalty.merit(head(elite))[0] > self.penalty.merit(points).max():
            self.climbers.place(elite, np.arange(points.height) % elite.height)

    def accept(self, scored: Table, elite: Table) -> None:
        gains = self.climbers.gains(scored, self.penalty)
        counts = self.operators.out[0]
        moves = counts.sum()  # The merges come after them.
        move_gains, is_new = gains[:moves], scored["is_new"][:moves]
        self.operators.learn(move_gains, is_new)
        if self.is_greedy:
            self.count_stagnation(move_gains, is_new)
            pace, feasible = GREEDY_PACE, GREEDY_FEASIBLE
        else:
            pace = TIME_CONSTANTS * len(gains) / (self.end - self.begin)
            pace = min(max(pace, MIN_PACE), MAX_PACE)
            # A step in a real can be as small as you like, so it says nothing about the barriers between optima.
            coarse = ~self.operators.is_fine.repeat(counts)
            self.adapt_temperature(move_gains[coarse], is_new[coarse], pace)
            feasible = FIRST_FEASIBLE + FEASIBLE_RISE * self.progress**FEASIBLE_POWER
        is_on_plateau = self.is_greedy and gains.max() == 0
        self.climbers.advance(scored, gains, self.temperature, is_on_plateau * len(gains) // PLATEAU_PARTS)
        if elite["violation"][0]:
            feasible = 1  # Until there is a feasible candidate, finding one comes first.
        self.penalty.steer(scored, self.climbers.points, feasible, PRICE_PACE * pace)

    def count_stagnation(self, gains: Floats, is_new: Mask) -> None:
        new = int(np.count_nonzero(is_new))
        patience = PATIENCE * self.setup.cells
        if (gains == 0).any():
            patience = max(patience, min(PLATEAU_PATIENCE, self.setup.budget / PLATEAU_BUDGET_PARTS))
        # A moving price makes gains of its own, so they count for less.
        credit = GAIN_CREDIT[self.is_priced] * np.count_nonzero(gains[is_new] > 0)
        self.stagnation = max(self.stagnation + (self.cost(new, len(gains) - new) - credit) / patience, 0)

    def wanted_acceptance(self, gains: Floats, is_new: Mask) -> float:
        by_length: float = ACCEPTANCE * (self.sweeps / USUAL_SWEEPS) ** ACCEPTANCE_POWER
        level = int(np.count_nonzero((gains == 0) & is_new)) / len(gains)
        return min(by_length, MAX_ACCEPTANCE[self.is_priced]) / (1 + LEVEL_DISCOUNT * level**2)

    def adapt_temperature(self, gains: Floats, is_new: Mask, pace: float) -> None:
        """Steer it towards the wanted share of losing moves taken, and up if too many trials are repeats."""
        losses = -gains[(gains < 0) & (gains > -np.inf)]
        if not len(losses):
            return
        wanted = self.wanted_acceptance(gains, is_new)
        if not self.base_temperature:
            self.base_temperature = float(np.sort(losses)[int(wanted * len(losses))])
        acceptance = np.exp(losses / -self.base_temperature).sum() / len(losses)
        repeats = 1 - np.count_nonzero(is_new) / len(gains)
        excess = repeats - MAX_REPEATS[self.is_priced]
        least_push = REPEAT_PUSH * excess if excess > 0 else -MAX_DROP
        push = max(1 - acceptance / wanted, least_push)
        self.base_temperature = min(self.base_temperature * math.exp(pace * push), MAX_TEMPERATURE)
