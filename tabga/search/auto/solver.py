"""One group's search. It gives each step to one way of searching, and most steps to those that set records."""

import numpy as np

from tabga.problem.space import Space
from tabga.search.algorithm import Table
from tabga.search.auto.annealing import Annealing
from tabga.search.auto.census import is_countable, numbered
from tabga.search.auto.covariance import Covariance
from tabga.search.auto.evolution import Evolution
from tabga.search.auto.linkage import Linkage
from tabga.search.auto.parts import Codes, Part, Random, scatter
from tabga.search.auto.searcher import POINT, Searcher, children
from tabga.search.auto.tune import K
from tabga.search.state import Stateful
from tabga.table import Floats, Table, concat


class Solver(Stateful):
    state = ("searchers", "turn", "clock", "elite", "idle", "credit", "owed", "record", "counted", "dry")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int, size: int | None) -> None:
        self.space, self.random, self.horizon, self.size = space, random, horizon, size
        kinds = {Annealing: (4, 0)} if parts else {}
        neighbours = sum(part.neighbours for part in parts)
        if any(part.is_numeric for part in parts):
            kinds[Evolution] = 4, 0
            kinds[Covariance] = 4, 0
        if parts and all(part.kind != "order" and part.levels.max() <= 16 for part in parts) and len(space.levels) > 2:
            kinds[Linkage] = 1, 20 * neighbours
        if K.only is not None:
            kinds = {k: (1, 0) for k in kinds if k.__name__[0] in K.only}
        self.searchers: list[Searcher] = [kind(space, parts, random, horizon) for kind in kinds]
        self.prior, self.entry = np.array(list(kinds.values()), float).reshape(-1, 2).T
        self.prior /= self.prior.sum()
        self.credit, self.owed = self.prior.copy(), np.zeros(len(kinds))
        self.counted = self.dry = 0
        self.turn, self.clock, self.idle, self.record, self.elite = -1, 0, 0, 0, Table()

    @property
    def batch(self) -> int:
        return self.size or int(min(max(min(self.clock / 20, max(self.horizon, self.clock) / K.batch), 16), 512))

    def shares(self) -> Floats:
        fresh = 0.85 * min(2 * self.record / self.clock, 1)
        shares = (fresh * self.credit + (1 - fresh) * self.prior + 0.1 / len(self.prior)) * (self.clock >= self.entry)
        return shares / shares.sum()

    def propose(self) -> Table:
        if not self.elite.height or not self.searchers or self.idle > 10:
            self.turn = -1
            return children(self.stray(), "random")
        self.turn = int((self.owed + 1e-9 * self.prior).argmax())
        return self.searchers[self.turn].propose(self.batch, self.elite, self.clock)

    def stray(self) -> Codes:
        """Candidates without parents. Once a small space yields little that is new, all of it is gone through."""
        count = self.batch if self.clock else self.size or 50
        if not (self.clock and is_countable(self.space)):
            return scatter(self.space, count, self.random)
        count = max(count, int(10**self.space.magnitude / 400) * (self.dry > 3))
        self.counted += count
        return numbered(self.space, np.arange(self.counted - count, self.counted))

    def accept(self, scored: Table) -> None:
        new = int(np.count_nonzero(scored["is_new"]))
        self.clock, self.dry = self.clock + new, 0 if new else self.dry + 1
        self.idle = max(self.idle + 1 - 10 * new / scored.height, 0)
        is_record = self.consider(scored)
        if self.turn >= 0:
            self.searchers[self.turn].accept(scored)
            cost = new + 0.25 * (scored.height - new)
            self.owed += cost * self.shares()
            self.owed[self.turn] -= cost
            if is_record:
                self.credit *= 0.6
                self.credit[self.turn] += 0.4
                self.record = self.clock

    def consider(self, points: Table) -> bool:
        """Put the best of the points at the head of the elite, if it beats that."""
        violation = points["violation"].min()
        row = int(np.where(points["violation"] == violation, points["score"], -np.inf).argmax())
        head = (self.elite["violation"][0], -self.elite["score"][0]) if self.elite.height else (np.inf, np.inf)
        if is_better := bool((violation, -points["score"][row]) < head):
            self.elite = concat([points.select(*POINT).take(np.array([row])), self.elite])
        return is_better

    def meet(self, members: Table) -> None:
        """Draw on these members, best first, from now on."""
        self.elite = members.select(*POINT)
