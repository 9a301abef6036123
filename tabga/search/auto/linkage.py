"""Linkage learning, after Goldman's P3: a pyramid of local optima, which newcomers climb by optimal mixing.

A cohort starts at random and descends. Then it mixes with each level in turn, and those that gain join the next.
"""

import numpy as np

from tabga.search.auto.climbers import Climbers
from tabga.search.auto.searcher import Searcher, children, head
from tabga.search.moves.moves import edited
from tabga.search.moves.parts import Codes, Part, Random, mend, narrow
from tabga.table import Array, Ints, Table, concat, places
from tabga.variables.space import Space

COHORT = 8
LEVELS = 12
LEVEL_CELLS = 2**17
"""A level keeps its latest members, up to this many cells and MAX_DONORS rows."""
MAX_DONORS = 400


class Linkage(Searcher):
    state = ("penalty", "climbers", "pyramid", "level", "sweep", "cursor", "idle", "gained")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.climbers, self.pyramid = Climbers(random), [Table() for _ in range(LEVELS)]
        self.level = -1
        """The level that the cohort mixes with; -1 while it descends."""
        self.cells = np.arange(len(space.levels)).repeat(space.levels - 1)
        self.shifts = places(self.cells) + 1
        """With `cells`, every change of one cell."""
        self.sweep = self.cursor = self.idle = self.gained = np.zeros(0, np.int64)

    @property
    def patience(self) -> int:
        """How many trials without a gain end a climber's stay at a level."""
        return len(self.cells) if self.level < 0 else int(0.6 * len(self.space.levels))

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if not self.climbers.points:
            self.penalty.begin(elite)
            codes = self.random.integers(self.space.levels, size=(max(count // 25, COHORT), len(self.space.levels)))
            return children(mend(self.space, narrow(self.space, codes), self.random), "random")
        busy = (self.idle < self.patience).nonzero()[0]
        each = min(-(-count // len(busy)), len(self.cells) // 2 + 1)
        self.idle[busy] += each
        trials = self.climbers.trials([(self.step if self.level < 0 else self.mix)(busy, each)], [busy.repeat(each)])
        mend(self.space, trials["codes"], self.random)
        return trials

    def step(self, busy: Ints, each: int) -> Table:
        """Each busy climber's next changes of one cell, in a sweep through all of them."""
        turns = self.sweep.take(self.cursor[busy, None] + np.arange(each), mode="wrap").ravel()
        self.cursor[busy] += each
        codes, whose, cells = self.climbers.points["codes"], busy.repeat(each), self.cells.take(turns)
        labels = (codes[whose, cells] + self.shifts.take(turns)) % self.space.levels.take(cells)
        return children(edited(codes, whose, (cells, labels)), "change")

    def mix(self, busy: Ints, each: int) -> Table:
        donors = self.pyramid[self.level]
        mixed, chosen = mix(self.climbers.points["codes"][busy], donors["codes"], each, self.random)
        return children(mixed, "mix", 0, donors["individual_id"].take(chosen))

    def accept(self, scored: Table, elite: Table) -> None:
        if not self.climbers.points:
            self.enrol(scored)
            return
        gains = self.climbers.gains(scored, self.penalty)
        gainers = self.climbers.whose[gains > 0]
        self.idle[gainers], self.gained[gainers] = 0, 1
        self.climbers.advance(scored, gains, 0)
        if self.idle.min() >= self.patience:
            self.promote(scored)

    def enrol(self, scored: Table) -> None:
        if len(rows := (scored["violation"] < np.inf).nonzero()[0]):
            self.climbers.place(scored, rows)
            self.level, self.sweep = -1, self.random.permutation(len(self.cells))
            self.cursor = self.random.integers(len(self.cells), size=len(rows))
            self.idle, self.gained = np.zeros_like(rows), np.ones_like(rows)

    def promote(self, scored: Table) -> None:
        """Those that have gained join the next level, and all go on to mix with it."""
        self.level, points = self.level + 1, self.climbers.points
        if self.level < LEVELS and self.gained.any():
            members = concat([points.take(self.gained.nonzero()[0]), self.pyramid[self.level]])
            self.pyramid[self.level] = head(members, min(LEVEL_CELLS // len(self.space.levels), MAX_DONORS))
        self.idle[:] = self.gained[:] = 0
        if self.level == LEVELS or self.pyramid[self.level].height < 2:
            self.penalty.steer(scored, points, 0.5, 1)
            self.climbers.points = Table()


def mix(parents: Codes, donors: Codes, each: int, random: Random) -> tuple[Codes, Ints]:
    """So many children of each parent, and their donors. A child takes one cell, and the cells linked to that one.

    Two cells are linked as far as it is the same donors that differ from the parent in both.
    """
    differs, rows = donors != parents[:, None], np.arange(len(parents))[:, None]
    varied = differs.any(axis=1)
    order = np.argsort(random.random(varied.shape) - varied, axis=1)
    seeds = order[rows, np.arange(each) % np.maximum(varied.sum(axis=1, keepdims=True), 1)]
    chosen = (differs[rows, :, seeds] * random.random((len(parents), each, len(donors)), np.float32)).argmax(axis=2)
    centred = differs.astype(np.float32)
    centred -= centred.sum(axis=1, keepdims=True) / (len(donors) + 1)
    centred /= np.sqrt(np.einsum("pdc,pdc->pc", centred, centred) + 1e-9)[:, None]
    links = np.where(differs[rows, chosen], centred[rows, :, seeds] @ centred, -1).reshape(-1, parents.shape[1])
    return np.where(strongest(links, random), donors[chosen.ravel()], parents.repeat(each, axis=0)), chosen.ravel()


def strongest(links: Array, random: Random) -> Array:
    """Each row's strongest links, two at least, down to a random drop in strength: likely a big one, and early."""
    ranked = -np.sort(-links, axis=1)
    drops = (ranked[:, 1:-1] - np.maximum(ranked[:, 2:], 0)) / np.sqrt(np.arange(2, links.shape[1]))
    cuts = (drops * random.random(drops.shape) ** 0.3).argmax(axis=1) + 1
    return np.asarray(links >= ranked[np.arange(len(links)), cuts, None])
