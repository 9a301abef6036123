"""Where to aim a move: a memory of how well moves with the same traits have done."""

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.search.moves.parts import Random
from tabga.table import Floats, Ints

OPTIONS = 24
"""How many options a move looks at for each of its choices."""
RATE = 0.3
"""How far one result moves a trait's appeal."""
FLOOR = 0.01
"""The appeal of a trait that never does well."""
MAX_TRAITS = 2**15
"""Beyond this many, traits share their memory."""


class Aim:
    """Makes the choices of some moves, one a row. This one is blind, and a `Guide` learns.

    A *trait* is a number that names what an option would do, such as "cell 7 becomes 1" or "7 stands beside 9".
    """

    def __init__(self, random: Random) -> None:
        self.random = random

    def below(self, limit: Ints | int, *shape: int) -> Ints:
        return (self.random.random(shape) * limit).astype(np.int64)

    def choose(self, traits: Ints, *others: Ints) -> Ints:
        """One option of each row, as an index into the flattened rows. The options are in random order.

        Each may have further traits, in `others`.
        """
        return np.arange(0, traits.size, traits.shape[1])

    def halvings(self, cells: Ints, bits: Floats) -> Floats:
        """For each cell, how often to halve its range to get a step."""
        return self.random.random(len(cells)) ** 3 * bits


class Guide(Aim, Stateful):
    """Aims one kind of move. It favours the traits that have done well, and those that have waited long."""

    state = ("appeal", "tried", "clock", "chosen", "depth", "stepped")

    def __init__(self, random: Random, traits: int, cells: int) -> None:
        super().__init__(random)
        self.appeal = np.ones(min(1 << traits.bit_length(), MAX_TRAITS), np.float32)
        self.tried, self.clock = np.zeros(len(self.appeal), np.float32), 1
        self.chosen = np.zeros(0, np.int64)
        """The traits of the moves that are being scored, one choice after another."""
        self.depth, self.stepped = np.full(cells, 2.0), np.zeros((3, 0))

    def choose(self, traits: Ints, *others: Ints) -> Ints:
        slots = traits & (len(self.appeal) - 1)
        urge = self.appeal.take(slots) * (self.clock - self.tried.take(slots))
        more = [other & (len(self.appeal) - 1) for other in others]
        for other in more:
            urge *= self.appeal.take(other)
        urge /= self.random.standard_exponential(urge.shape, np.float32) + 1e-9
        chosen: Ints = urge.argmax(axis=1) + super().choose(traits)
        self.chosen = np.concatenate([self.chosen, *(each.take(chosen) for each in (slots, *more))])
        return chosen

    def halvings(self, cells: Ints, bits: Floats) -> Floats:
        blind = self.random.random(len(cells)) < 0.25
        halvings = np.where(blind, super().halvings(cells, bits), self.depth.take(cells))
        self.stepped = np.array([cells, halvings, np.where(blind, 0, bits)])
        return halvings

    def learn(self, rewards: Floats, gains: Floats) -> None:
        """Take a reward from 0 to 1 for each move that was aimed, and what it gained."""
        if len(self.chosen):
            slots = self.chosen.reshape(-1, len(rewards))
            self.appeal[slots] += RATE * (rewards + FLOOR - self.appeal[slots])
            self.tried[slots], self.clock, self.chosen = self.clock, self.clock + 1, self.chosen[:0]
        if self.stepped.size:
            # Steps grow after a gain and shrink after a loss, which is in balance when one in five gains.
            cells, (halvings, bits) = self.stepped[0].astype(np.int64), self.stepped[1:]
            lost, won = (gains < 0) & (bits > 0), gains > 0
            self.depth[cells[lost]] = np.minimum(halvings + 0.3, bits)[lost]
            self.depth[cells[won]] = np.maximum(halvings[won] - 1, 0)
            self.stepped = self.stepped[:, :0]
