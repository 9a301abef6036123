"""One group's search: it gives each step to one way of searching."""

import numpy as np

from tabga.problem.space import Space
from tabga.search.auto.annealing import Annealing
from tabga.search.auto.evolution import Evolution
from tabga.search.auto.parts import Part, Random, scatter
from tabga.search.auto.searcher import Searcher, children
from tabga.search.state import Stateful
from tabga.table import Table


class Solver(Stateful):
    state = ("searchers", "turn", "clock", "elite", "idle")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int, size: int) -> None:
        self.space, self.random, self.size = space, random, size
        kinds = [Annealing, Evolution] if parts else []
        self.searchers: list[Searcher] = [kind(space, parts, random, horizon) for kind in kinds]
        self.turn, self.clock, self.idle, self.elite = -1, 0, 0, Table()

    def propose(self) -> Table:
        if not self.elite.height or not self.searchers or self.idle > 5:
            self.turn = -1
            return children(scatter(self.space, self.size * min(max(self.idle, 1), 30), self.random), "random")
        self.turn = (self.turn + 1) % len(self.searchers)
        return self.searchers[self.turn].propose(self.size, self.elite, self.clock)

    def accept(self, scored: Table) -> None:
        new = int(np.count_nonzero(scored["is_new"]))
        self.clock, self.idle = self.clock + new, 0 if new else self.idle + 1
        if self.turn >= 0:
            self.searchers[self.turn].accept(scored)
