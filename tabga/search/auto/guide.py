"""Where to aim a move: a memory of how well moves with the same traits have done."""

import numpy as np

from tabga.search.auto.parts import Random
from tabga.search.auto.tune import K
from tabga.search.state import Stateful
from tabga.table import Floats, Ints

SLOTS = 2**17
OPTIONS = 16
"""How many options a move looks at for each of its choices."""


class Aim:
    """Makes the choices of some moves, one a row. This one is blind; `Guide.aim` gives one that has learned.

    A *trait* is a number that names what an option would do, such as "cell 7 becomes 1" or "7 stands beside 9".
    """

    def __init__(self, random: Random) -> None:
        self.random = random

    def below(self, limit: Ints | int, *shape: int) -> Ints:
        return (self.random.random(shape) * limit).astype(np.int64)

    def choose(self, traits: Ints) -> Ints:
        """One option of each row, as an index into the flattened rows. The options are in random order."""
        return np.arange(len(traits)) * traits.shape[1]

    def spread(self, traits: Ints, count: int) -> Ints:
        """That many of the options, none twice until all are taken."""
        return np.resize(self.random.permutation(len(traits))[:count], count)


class Guide(Stateful):
    state = ("appeal", "tried", "clock")

    def __init__(self, traits: int) -> None:
        self.appeal = np.ones(min(traits, SLOTS), np.float32)
        self.tried = np.zeros(len(self.appeal), np.float32)
        self.clock = 1

    def learn(self, slots: Ints, rewards: Floats) -> None:
        self.appeal[slots] += K.rate * (rewards + K.floor - self.appeal[slots])
        self.clock += 1


class Guided(Aim):
    def __init__(self, random: Random, guide: Guide, offset: int) -> None:
        self.random, self.guide, self.offset = random, guide, offset
        self.slots: list[Ints] = []

    def choose(self, traits: Ints) -> Ints:
        slots = (traits + self.offset) % len(self.guide.appeal)
        odds = self.guide.appeal.take(slots) / self.random.standard_exponential(slots.shape, np.float32)
        chosen: Ints = odds.argmax(axis=1) + super().choose(traits)
        self.slots.append(slots.take(chosen))
        return chosen

    def spread(self, traits: Ints, count: int) -> Ints:
        guide = self.guide
        slots = (traits + self.offset) % len(guide.appeal)
        urge = guide.appeal.take(slots) * (guide.tried.take(slots) - guide.clock - self.random.random(len(slots)))
        chosen = urge.argpartition(count)[:count] if count < len(slots) else np.arange(count) % len(slots)
        self.slots.append(slots.take(chosen))
        guide.tried[self.slots[-1]] = guide.clock
        return chosen
