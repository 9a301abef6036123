"""Kuri's Eclectic GA: a self-adapting genetic algorithm that now and then climbs instead of breeding."""

import numpy as np

from tabga.search.book.adaptation import CLIMB, CLIMB_LENGTH
from tabga.search.book.climbers import moved, moves, no_strings, trials
from tabga.search.book.sga import CROSSED, Genetic
from tabga.search.engine.algorithm import MEMBER, Context
from tabga.search.engine.ranking import best_first, unfailed
from tabga.search.rules.selection import stretches
from tabga.table import Floats, Ints, Table, concat

CLIMBED = CROSSED + 1
CLIMB_RATES = 0.05, 0.5
CLIMBERS_FROM = 5
"""A climb starts from one of this many best members."""


def climb_rate(flagged: Floats) -> Floats:
    """The chance of a climb, given the share of the members that the climber made."""
    return np.minimum(np.maximum(flagged, CLIMB_RATES[0]), CLIMB_RATES[1])


class Eclectic(Genetic):
    state = (*Genetic.state, "strings", "sources", "left")
    genes = CLIMB_LENGTH + 1

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.origins = (*self.origins, "climb")
        self.columns = (*self.columns, "origin")
        self.rates[:, [CLIMB_LENGTH, CLIMB]] = 1.25 * self.size, CLIMB_RATES[0]
        self.strings = no_strings(context)
        self.sources = Table(genome=self.strings["genome"].copy(), strategy=np.zeros((context.groups, 1), np.uint64))
        """What each climb started from."""
        self.left = np.zeros(context.groups, np.int64)
        """The trials that each group's climb has left; 0 if it is not climbing."""

    def propose(self, active: Ints) -> Table:
        if not self.population:
            return super().propose(active)
        climbing = self.left[active] > 0
        if np.count_nonzero(climbing) < len(active):
            free = active[~climbing]
            self.start_climbs(free[self.rng(free).uniform(1)[:, 0] < self.rates[free, CLIMB]])
            climbing = self.left[active] > 0
        if not np.count_nonzero(climbing):
            return self.breed(active)
        groups = active[climbing]
        tried = trials(self.strings, groups, self.rng(groups).below(self.space.bits), CLIMBED, self.context)
        if self.adapts:
            tried["strategy"] = self.sources["strategy"][groups]
        return tried if len(groups) == len(active) else concat([tried, self.breed(active[~climbing])]).sort("group")

    def start_climbs(self, groups: Ints) -> None:
        if not len(groups):
            return
        members = unfailed(self.members(groups))
        first_row, size = stretches(members["group"], groups)
        chosen = members.take(best_first(members)[first_row + self.rng(groups).below(size.clip(max=CLIMBERS_FROM))])
        self.strings = moved(self.strings, chosen)
        for name in self.sources.keys() & chosen.keys():
            self.sources[name][groups] = chosen[name]
        self.left[groups] = np.maximum(np.rint(self.rates[groups, CLIMB_LENGTH]), 1)

    def accept(self, scored: Table, active: Ints) -> Ints:
        climbing = self.left[scored["group"]] > 0
        if not np.count_nonzero(climbing):
            return super().accept(scored, active)
        tried = scored.filter(climbing)
        kept = moves(self.strings, tried, ties=True)
        if np.count_nonzero(kept):
            self.strings = moved(self.strings, tried.filter(kept))
        self.left[tried["group"]] -= 1
        done: Ints = active[self.left[active] == 0]
        if not len(done):
            return done
        ends = self.end_points(tried["group"][self.left[tried["group"]] == 0])
        return super().accept(concat([ends, scored.filter(~climbing).select(*ends)]).sort("group"), done)

    def end_points(self, groups: Ints) -> Table:
        """A climb's only newcomer is its last string, if that is not its first."""
        groups = groups[(self.strings["genome"][groups] != self.sources["genome"][groups]).any(axis=1)]
        ends = self.strings.select(*MEMBER).take(groups)
        ends = ends.add(strategy=self.sources["strategy"][groups], origin=np.full(len(groups), CLIMBED, np.uint8))
        return ends.select(*self.columns)

    def finish(self) -> None:
        groups = self.left.nonzero()[0]
        if len(groups):
            super().accept(self.end_points(groups), groups)

    def adapt(self, members: Table) -> None:
        super().adapt(members)
        sizes = np.bincount(members["group"])
        groups = sizes.nonzero()[0]
        flagged = np.bincount(members["group"], members["origin"] == CLIMBED)
        self.rates[groups, CLIMB] = climb_rate(flagged[groups] / sizes[groups])
