"""The hill climbers. Each group holds one string, and a generation is a sweep of as many trials as it has bits."""

import numpy as np

from tabga.search.book.mutation import flip
from tabga.search.engine.algorithm import MEMBER, ORIGINS, Algorithm, Context, proposals
from tabga.search.rules.runner import book_rule
from tabga.search.rules.selection import beats
from tabga.table import Ints, Mask, Table, concat

FLIP, RESTART = len(ORIGINS), len(ORIGINS) + 1


def trials(strings: Table, groups: Ints, loci: Ints, origin: int, context: Context) -> Table:
    """Each group's string with one bit flipped. `strings` has one row for every group."""
    genomes = flip(strings["genome"].take(groups, axis=0), np.arange(len(groups)), loci)
    return proposals(groups, context.repair(genomes, groups), origin, strings["individual_id"].take(groups))


def moves(strings: Table, tried: Table, ties: bool) -> Mask:
    """Whether each trial is to be kept."""
    scores, violations = (
        np.array((tried[name], strings[name].take(tried["group"]))) for name in ("score", "violation")
    )
    return beats(scores, violations, ties)


def moved(strings: Table, kept: Table) -> Table:
    """The strings, with the kept trials in their groups' rows."""
    strings = Table({name: column.copy() for name, column in strings.items()})
    for name in MEMBER[1:]:
        strings[name][kept["group"]] = kept[name]
    return strings


def no_strings(context: Context) -> Table:
    count = context.groups
    return Table(
        group=np.arange(count),
        individual_id=np.zeros(count, np.int64),
        genome=np.zeros((count, context.space.words), np.uint64),
        score=np.full(count, -np.inf),
        violation=np.full(count, np.inf),
    )


class RandomMutation(Algorithm):
    """RMHC: flip a random bit, and keep the flip unless it is worse."""

    state = (*Algorithm.state, "tried", "stuck")
    origins = (*ORIGINS, "flip", "restart")
    ties = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.population = no_strings(context)
        self.tried = np.zeros(context.groups, np.int64)
        self.stuck = np.ones(context.groups, bool)
        """Whether the next evaluation is a new start."""

    def propose(self, active: Ints) -> Table:
        stuck = self.stuck.take(active)
        if not np.count_nonzero(stuck):
            return self.neighbours(active)
        starts = self.context.random(active[stuck])
        if self.context.evaluations.any():
            starts["origin"][:] = RESTART
        else:
            starts = self.context.first(starts)
        return concat([starts, self.neighbours(active[~stuck])]).sort("group")

    def accept(self, scored: Table, active: Ints) -> Ints:
        stuck = self.stuck.take(scored["group"])
        if not np.count_nonzero(stuck):
            return self.climb(scored)
        started = scored.filter(stuck & (scored["violation"] < np.inf))
        self.population = moved(self.population, started)
        self.stuck[started["group"]] = False
        first = started["group"][self.context.generation[started["group"]] == 0]
        return first if stuck.all() else np.union1d(first, self.climb(scored.filter(~stuck)))

    def neighbours(self, groups: Ints) -> Table:
        return trials(self.population, groups, self.loci(groups), FLIP, self.context)

    def loci(self, groups: Ints) -> Ints:
        return self.rng(groups).below(self.space.bits)

    def climb(self, tried: Table) -> Ints:
        """Judge the trials, and give the groups whose sweep they end."""
        groups = tried["group"]
        self.move(tried)
        self.tried[groups] += 1
        ended: Ints = groups[self.tried[groups] % self.space.bits == 0]
        return ended

    def move(self, tried: Table) -> Mask:
        kept = moves(self.population, tried, self.ties)
        if np.count_nonzero(kept):
            self.population = moved(self.population, tried.filter(kept))
        return kept


class NextAscent(RandomMutation):
    """NAHC: flip the bits from left to right, keep a flip that is better, and restart after a round with none."""

    state = (*RandomMutation.state, "failures", "locus")
    ties = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.failures, self.locus = np.zeros((2, context.groups), np.int64)

    def loci(self, groups: Ints) -> Ints:
        return self.locus[groups]

    def move(self, tried: Table) -> Mask:
        groups, kept = tried["group"], super().move(tried)
        failures = np.where(kept, 0, self.failures[groups] + 1)
        self.stuck[groups], self.failures[groups] = failures == self.space.bits, failures % self.space.bits
        self.locus[groups] = np.where(self.stuck[groups], 0, (self.locus[groups] + 1) % self.space.bits)
        return kept


class SteepestAscent(RandomMutation):
    """SAHC: try every flip, move to the best if it is better, and restart if it is not."""

    ties = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.rule = book_rule("steepest")

    def neighbours(self, groups: Ints) -> Table:
        loci = np.tile(np.arange(self.space.bits), len(groups))
        return trials(self.population, groups.repeat(self.space.bits), loci, FLIP, self.context)

    def climb(self, tried: Table) -> Ints:
        best = tried.take(self.rule.slots("neighbours", tried, self.context))
        self.stuck[best["group"]] = ~self.move(best)
        return best["group"]
