"""Simulated annealing of several climbers. The first descent is greedy; each later one starts hot, and is longer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabga.search.auto.climbers import Climbers
from tabga.search.auto.operator_selection import OperatorSelection, OperatorSettings
from tabga.search.auto.searcher import Searcher, Setup, Status, Terms, head
from tabga.search.moves import KINDS
from tabga.table import Floats, Mask, Table, concat

MAX_TEMPERATURE = 1e300


@dataclass(frozen=True)
class AnnealingSettings:
    """Of a pair, the first holds without constraints, and the second once a violation has a price."""

    weight: float = 4
    fine_weight: float = 1
    """Its weight if every cell is a real."""
    operators: OperatorSettings = OperatorSettings()  # noqa: RUF009
    merges: bool = True

    # The greedy descent
    follows: bool = True
    """Whether its climbers move to a better candidate that another searcher has found."""
    plateau_parts: int = 3
    """On a plateau, one trial in this many is matched by a random merge of level moves."""
    patience: float = 3
    """It ends after this many trials for each cell, less `gain_credit` for each gain."""
    gain_credit: tuple[int, int] = (300, 50)
    plateau_patience: int = 5000
    plateau_budget_parts: int = 10
    """On a plateau it drifts for that many trials, or for one of this many parts of the budget if that is less."""
    greedy_feasible: float = 0.4
    """The share of its climbers that the price keeps feasible."""
    greedy_pace: float = 0.1

    # The later descents
    growth: int = 6
    """Each is this many times as long as the one before."""
    batch_coverage: int = 6
    """A batch tries one in this many of a climber's moves at most."""
    lone_sweeps: int = 70
    sweeps_a_climber: int = 30
    """A sweep tries every move once. Beyond `lone_sweeps`, each of this many pays for a climber."""
    selections: int = 10
    """How often in a descent, and once more for each climber, the worst climbers are replaced."""
    replaced_parts: int = 4
    """One climber in this many is replaced."""
    elite_after: float = 0.4
    """Under constraints climbers are mostly infeasible, so from this progress on members of the population come in."""
    first_feasible: float = 0.08
    feasible_rise: float = 0.4
    feasible_power: float = 4
    """The share of the climbers that is kept feasible rises by that much, with the progress to this power."""

    # The temperature
    acceptance: float = 0.15
    """The share of losing moves that is taken in a descent of `usual_sweeps`. A short one could not recover."""
    usual_sweeps: int = 100
    acceptance_power: float = 1.3
    max_acceptance: tuple[float, float] = (0.25, 0.11)
    level_discount: float = 50
    """Level moves give mobility for free, so the acceptance is divided by 1 + this times their share squared."""
    max_repeats: tuple[float, float] = (0.3, 0.5)
    repeat_push: float = 5
    """The temperature rises by this times the share of repeats beyond `max_repeats`."""
    max_drop: float = 3
    time_constants: float = 30
    """The temperature adapts at such a pace that a descent lasts this many of its time constants."""
    min_pace: float = 0.05
    max_pace: float = 0.3
    price_pace: float = 2
    """The price adapts this many times as fast."""
    cooling: float = 0.85
    """The share by which the temperature falls, linearly, over a descent."""
    quench: float = 0.97
    """From this progress on the temperature is 0."""


class SimulatedAnnealing(Searcher):
    state = ("penalty", "climbers", "operators", "begin", "end", "progress", "base_temperature", "stagnation")
    settings = AnnealingSettings()
    overlaps = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.climbers = Climbers(setup, self.settings.merges, setup.in_flight > 1)
        self.operators = OperatorSelection(setup, self.settings.operators)
        self.begin = self.end = 0
        """When this descent began and when it will end, on the group's clock; both 0 for the greedy one."""
        self.progress = 0.0
        self.stagnation = 0.0
        """The greedy descent ends when this passes 1."""
        self.base_temperature = 0.0
        """The temperature at which the wanted share of losing moves would be taken."""

    @classmethod
    def origins(cls) -> Sequence[str]:
        return [*(name for kind in KINDS.values() for name in kind.moves), "merge"]

    @classmethod
    def suits(cls, setup: Setup) -> bool:
        return bool(setup.parts)

    def terms(self) -> Terms:
        settings = self.settings
        return Terms(settings.weight - (settings.weight - settings.fine_weight) * self.setup.fine_share)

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
        if self.progress >= self.settings.quench:
            return 0.0
        return self.base_temperature * (1 - self.settings.cooling * self.progress)

    def propose(self, status: Status) -> Table:
        has_ended = self.stagnation > 1 if self.is_greedy else status.clock >= self.end
        if has_ended:
            self.schedule(status.clock)
        if has_ended or not self.climbers.points:
            self.restart(status)
        elif not self.is_greedy:
            self.move_on(status)
        if self.settings.follows and not self.base_temperature:
            self.follow(status.elite)
        count = max(status.batch - self.climbers.merges.height, status.batch // 2)
        return self.climbers.trials(*self.operators.draw(self.climbers.points["codes"], count))

    def schedule(self, clock: int) -> None:
        """Descents end at the budget times a power of `growth`. One that would not double the clock is skipped."""
        budget, growth = self.setup.budget, self.settings.growth
        power = math.ceil(math.log(2 * max(clock, 1) / budget, growth))
        if clock < budget:
            power = min(power, 0)
        self.begin, self.end = clock, int(budget * growth**power)

    def restart(self, status: Status) -> None:
        settings = self.settings
        self.base_temperature = self.progress = 0.0
        for_the_batch = settings.batch_coverage * status.batch // self.setup.neighbours
        for_the_descent = int(self.sweeps - settings.lone_sweeps) // settings.sweeps_a_climber
        count = min(max(for_the_batch, for_the_descent), status.batch // 2)
        self.climbers.place(status.elite, np.arange(max(count, 1)) % status.elite.height)
        self.penalty.begin(status.elite)

    def move_on(self, status: Status) -> None:
        selections = self.settings.selections + self.climbers.points.height
        done = int(self.progress * selections)
        self.progress = (status.clock - self.begin) / (self.end - self.begin)
        if int(self.progress * selections) > done:
            self.replace_worst(status.elite)

    def replace_worst(self, elite: Table) -> None:
        """Go with the winners: the best climbers take the places of the worst."""
        points, parts = self.climbers.points, self.settings.replaced_parts
        replaced = min(int(points.height + self.rng.integers(parts)) // parts, points.height - 1)
        kept = points.height - replaced
        rows = np.resize(self.penalty.order(points)[:kept], points.height)
        if self.is_priced and self.progress > self.settings.elite_after:
            rows[kept:] = points.height + self.rng.integers(elite.height, size=replaced)
        self.climbers.place(concat([points, elite]), rows)

    def follow(self, elite: Table) -> None:
        points = self.climbers.points
        if self.penalty.merit(head(elite))[0] > self.penalty.merit(points).max():
            self.climbers.place(elite, np.arange(points.height) % elite.height)

    def accept(self, scored: Table, elite: Table) -> None:
        settings, gains = self.settings, self.climbers.gains(scored, self.penalty)
        counts = self.operators.out[0]
        moves = counts.sum()  # The merges come after them.
        move_gains, is_new = gains[:moves], scored["is_new"][:moves]
        self.operators.learn(move_gains, is_new)
        if self.is_greedy:
            self.count_stagnation(move_gains, is_new)
            pace, feasible = settings.greedy_pace, settings.greedy_feasible
        else:
            pace = settings.time_constants * len(gains) / (self.end - self.begin)
            pace = min(max(pace, settings.min_pace), settings.max_pace)
            # A step in a real can be as small as you like, so it says nothing about the barriers between optima.
            coarse = ~self.operators.is_fine.repeat(counts)
            self.adapt_temperature(move_gains[coarse], is_new[coarse], pace)
            feasible = settings.first_feasible + settings.feasible_rise * self.progress**settings.feasible_power
        is_on_plateau = self.is_greedy and gains.max() == 0
        self.climbers.advance(scored, gains, self.temperature, is_on_plateau * len(gains) // settings.plateau_parts)
        if elite["violation"][0]:
            feasible = 1  # Until there is a feasible candidate, finding one comes first.
        self.penalty.steer(scored, self.climbers.points, feasible, settings.price_pace * pace)

    def count_stagnation(self, gains: Floats, is_new: Mask) -> None:
        settings, new = self.settings, int(np.count_nonzero(is_new))
        patience = settings.patience * self.setup.cells
        if (gains == 0).any():
            patience = max(patience, min(settings.plateau_patience, self.setup.budget / settings.plateau_budget_parts))
        # A moving price makes gains of its own, so they count for less.
        credit = settings.gain_credit[self.is_priced] * np.count_nonzero(gains[is_new] > 0)
        self.stagnation = max(self.stagnation + (self.cost(new, len(gains) - new) - credit) / patience, 0)

    def wanted_acceptance(self, gains: Floats, is_new: Mask) -> float:
        settings = self.settings
        by_length: float = settings.acceptance * (self.sweeps / settings.usual_sweeps) ** settings.acceptance_power
        level = int(np.count_nonzero((gains == 0) & is_new)) / len(gains)
        return min(by_length, settings.max_acceptance[self.is_priced]) / (1 + settings.level_discount * level**2)

    def adapt_temperature(self, gains: Floats, is_new: Mask, pace: float) -> None:
        """Steer it towards the wanted share of losing moves taken, and up if too many trials are repeats."""
        settings, losses = self.settings, -gains[(gains < 0) & (gains > -np.inf)]
        if not len(losses):
            return
        wanted = self.wanted_acceptance(gains, is_new)
        if not self.base_temperature:
            self.base_temperature = float(np.sort(losses)[int(wanted * len(losses))])
        acceptance = np.exp(losses / -self.base_temperature).sum() / len(losses)
        repeats = 1 - np.count_nonzero(is_new) / len(gains)
        excess = repeats - settings.max_repeats[self.is_priced]
        least_push = settings.repeat_push * excess if excess > 0 else -settings.max_drop
        push = max(1 - acceptance / wanted, least_push)
        self.base_temperature = min(self.base_temperature * math.exp(pace * push), MAX_TEMPERATURE)
