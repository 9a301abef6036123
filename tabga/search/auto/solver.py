"""One group's search. It gives each step to one way of searching, and most steps to those that have set records."""

from typing import NamedTuple

import numpy as np

from tabga.search.auto.annealing import Annealing
from tabga.search.auto.census import is_countable, numbered
from tabga.search.auto.covariance import Covariance
from tabga.search.auto.evolution import Evolution
from tabga.search.auto.linkage import Linkage
from tabga.search.auto.searcher import POINT, Searcher, children, head
from tabga.search.engine.state import Stateful
from tabga.search.engine.stops import IDLE_STEPS
from tabga.search.moves.parts import Codes, Part, Random, scatter
from tabga.table import Floats, Table, concat
from tabga.variables.space import Space

POPULATION = 50
MIN_BATCH, MAX_BATCH = 16, 1024
MAX_BATCH_CELLS = 2_000_000
RESERVE = 0.15
"""The share of the budget that the searchers get equally, whatever their records."""
STEPS = 600
"""About how many batches a budget is split into, within the limits of their size."""
NOBODY = -1


class Terms(NamedTuple):
    weight: float
    entry: float = 0
    """The evaluations after which a searcher joins in."""
    trial: float = 0
    """The evaluations that it is then given at one go. One that needs any waits for the greedy descent to end."""
    faith: float = 0.02
    """The trust that it has without any record. Covariance adaptation pays only once it has learned."""


def lineup(space: Space, parts: list[Part], horizon: int) -> dict[type[Searcher], Terms]:
    """The searchers that suit a space."""
    cells, neighbours = len(space.levels), sum(part.neighbours for part in parts)
    numbers = sum(len(part.cells) for part in parts if part.is_numeric)
    fine = sum(len(part.cells) for part in parts if part.is_fine)
    found: dict[type[Searcher], Terms] = {Annealing: Terms(4 - 3 * fine / cells)} if parts else {}
    if numbers:
        found[Covariance] = Terms(3 * (numbers / cells) ** 2 + 0.5, faith=0.02 + 0.5 * fine / cells)
        found[Evolution] = Terms(1.5, 50 * cells)
    if cells > 2 and 0 < neighbours <= 5000 and all(part.kind != "order" and part.levels.max() <= 16 for part in parts):
        # It needs a hundred local optima or so. If the budget cannot spare them, it comes in late.
        delay = min(max(400 * neighbours / horizon, 1) ** 2, 10)
        found[Linkage] = Terms(1.5, (30 * delay - 20) * neighbours, min(70 * neighbours, horizon / 10))
    return found


class Solver(Stateful):
    state = ("searchers", "elite", "turn", "clock", "present", "records", "owed", "idle", "counted", "gain")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int, size: int | None) -> None:
        self.space, self.random, self.horizon, self.size = space, random, horizon, size
        kinds = lineup(space, parts, horizon)
        self.searchers, self.terms = [kind(space, parts, random, horizon) for kind in kinds], [*kinds.values()]
        self.weights = np.array([terms.weight for terms in self.terms])
        self.faith = np.array([terms.faith for terms in self.terms])
        self.present, self.owed = np.zeros(len(kinds), bool), np.zeros(len(kinds))
        self.records = np.zeros(len(kinds))
        """When each searcher last beat the best candidate, or joined in."""
        self.elite = Table()
        """The population, best first, headed by anything better that has been found since it was chosen."""
        self.turn, self.clock, self.counted = NOBODY, 0, 0
        self.gain = 0.0
        """By how much the latest record beat the one before."""
        self.idle = 0.0
        """Rises by up to one for a step in which under a tenth is new, and otherwise falls."""

    @property
    def batch(self) -> int:
        """Small batches learn more from each evaluation and large ones cost less, so they grow as the run goes on."""
        wanted = min(self.clock / 20, max(self.horizon, self.clock) / STEPS, max(self.clock / 100, 200))
        return int(min(self.size or max(wanted, MIN_BATCH), MAX_BATCH, self.largest))

    @property
    def largest(self) -> int:
        return max(MAX_BATCH_CELLS // len(self.space.levels), MIN_BATCH)

    def shares(self) -> Floats:
        """Trust in a searcher fades as its last record recedes; if all have faded, their weights decide."""
        present = self.present
        trust = present * self.weights * (self.faith + np.minimum(self.records / max(self.clock, 1), 1) ** 3)
        shares: Floats = (1 - RESERVE) * trust / trust.sum() + RESERVE * present / present.sum()
        return shares

    def propose(self) -> Table:
        if not self.elite.height or not self.searchers or self.idle > 10:
            self.turn = NOBODY
            return children(self.stray(), "random")
        self.enlist()
        self.turn = int(self.owed.argmax())
        return self.searchers[self.turn].propose(self.batch, self.elite, self.clock)

    def enlist(self) -> None:
        for index in (~self.present).nonzero()[0]:
            _, entry, trial, _ = self.terms[index]
            if self.clock >= entry and not (trial and self.searchers[0].is_greedy):
                self.present[index], self.owed[index], self.records[index] = True, trial, self.clock

    def stray(self) -> Codes:
        """Candidates without parents. When a small space runs dry, all of it is gone through before the run ends."""
        if not self.clock:
            return scatter(self.space, self.size or min(max(self.horizon // 10, MIN_BATCH), POPULATION), self.random)
        if not self.elite.height or not is_countable(self.space):
            return scatter(self.space, self.batch, self.random)
        count = min(max(self.batch, int(2 * 10**self.space.magnitude / IDLE_STEPS) * (self.idle > 12)), self.largest)
        self.counted += count
        return numbered(self.space, np.arange(self.counted - count, self.counted))

    def accept(self, scored: Table) -> None:
        new = int(np.count_nonzero(scored["is_new"]))
        self.clock, self.idle = self.clock + new, min(max(self.idle + 1 - 10 * new / scored.height, 0), 15)
        gain = self.consider(scored)
        if self.turn != NOBODY:
            self.searchers[self.turn].accept(scored, self.elite)
            cost = new + (scored.height - new) / 4  # A repeat is free, but takes time.
            self.owed[self.turn] -= cost
            self.owed -= min(self.owed.sum(), 0) * self.shares()
            # Polishing what another has only just found is no record.
            is_copy = self.records.argmax() != self.turn and self.clock < 2 * self.records.max()
            if gain > is_copy * self.gain / 2:
                self.records[self.turn], self.gain = self.clock, gain

    def consider(self, points: Table) -> float:
        """Put the best of the points at the head of the elite, if it is better than what is there. Gives its lead."""
        violation = points["violation"].min()
        rows = (points["violation"] == violation).nonzero()[0]
        row = rows[points["score"].take(rows).argmax()]
        least, best = (self.elite[name][0] for name in ("violation", "score")) if self.elite.height else (np.inf, 0)
        lead = points["score"][row] - best if violation == least < np.inf else least - violation
        if not lead > 0:
            return 0.0
        self.meet(concat([points.select(*POINT).take(row[None]), self.elite]))
        return float(lead)

    def meet(self, members: Table) -> None:
        """Draw on these members, best first, from now on."""
        self.elite = head(members.select(*POINT), MAX_BATCH)
