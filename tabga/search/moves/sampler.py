"""The random choices inside a move: made blindly, or from a memory of how well such moves have done."""

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Array, Floats, Ints

OPTIONS = 24
"""How many options a move looks at for each of its choices."""
LARGE_STEP_BIAS = 3
"""A blind step's halvings are a uniform number to this power, so most steps are large."""
LEARNING_RATE = 0.3
"""How far one reward moves an attribute's quality."""
LEAST_QUALITY = 0.01
MAX_ATTRIBUTES = 2**15
"""Beyond this many, attributes share their memory."""
FIRST_HALVINGS = 2.0
BLIND_STEPS = 0.25
"""The share of the steps whose size ignores the memory."""
SHRINK, GROW = 0.3, 1.0
"""The halvings added after a loss and taken off after a gain: Rechenberg's one-fifth rule, nearly."""


class Sampler:
    """Makes the choices of some moves, one a row, blindly.

    As in tabu search, an *attribute* is a number that names what an option would do: "cell 7 becomes 1", or "7 stands
    beside 9".
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def below(self, limit: Ints | int, *shape: int) -> Ints:
        return (self.rng.random(shape) * limit).astype(np.int64)

    def other_than(self, numbers: Array, limit: Ints | int, *shape: int) -> Ints:
        """Numbers below the limit that differ from the given ones."""
        return np.asarray((numbers + 1 + self.below(limit - 1, *shape)) % limit)

    def choose(self, attributes: Ints, *further: Ints) -> Ints:
        """One option of each row, as an index into the flattened rows. The options are in random order."""
        return np.arange(0, attributes.size, attributes.shape[1])

    def halvings(self, cells: Ints, fewest: Floats | float, most: Floats) -> Floats:
        """For each cell, how often to halve its range to get a step."""
        return fewest + self.rng.random(len(cells)) ** LARGE_STEP_BIAS * (most - fewest)


class AdaptiveSampler(Sampler, Stateful):
    """Serves one move. It favours the attributes that have done well, and those that have waited long."""

    state = ("quality", "last_tried", "clock", "chosen", "cell_halvings", "steps", "lots")

    def __init__(self, rng: np.random.Generator, attributes: int, cells: int) -> None:
        super().__init__(rng)
        slots = min(1 << attributes.bit_length(), MAX_ATTRIBUTES)
        self.quality, self.last_tried = np.ones(slots, np.float32), np.zeros(slots, np.float32)
        self.clock = 1
        self.chosen = np.zeros(0, np.int64)
        """The slots of the moves that are being scored, one choice after another."""
        self.lots = np.zeros((0, 2), np.int64)
        """How many slots and steps each lot of those moves has, oldest first."""
        self.cell_halvings = np.full(cells, FIRST_HALVINGS)
        self.steps = np.zeros((3, 0))
        """Of each step that is being scored: its cell, its halvings, and the most halvings, or 0 if it was blind."""

    def choose(self, attributes: Ints, *further: Ints) -> Ints:
        slots = [each & (len(self.quality) - 1) for each in (attributes, *further)]
        weights = self.quality.take(slots[0]) * (self.clock - self.last_tried.take(slots[0]))
        for each in slots[1:]:
            weights *= self.quality.take(each)
        # The largest weight over an exponential is a draw in proportion to the weights.
        weights /= self.rng.standard_exponential(weights.shape, np.float32) + 1e-9
        chosen: Ints = weights.argmax(axis=1) + super().choose(attributes)
        self.chosen = np.concatenate([self.chosen, *(each.take(chosen) for each in slots)])
        return chosen

    def halvings(self, cells: Ints, fewest: Floats | float, most: Floats) -> Floats:
        blind = self.rng.random(len(cells)) < BLIND_STEPS
        halvings = np.where(blind, super().halvings(cells, fewest, most), self.cell_halvings.take(cells))
        self.steps = np.concatenate([self.steps, [cells, halvings, np.where(blind, 0, most)]], axis=1)
        return halvings

    def close_lot(self) -> None:
        """The moves since the last lot go out together."""
        slots, steps = self.lots.sum(axis=0).tolist()
        self.lots = np.concatenate([self.lots, [[len(self.chosen) - slots, self.steps.shape[1] - steps]]])
        if len(self.chosen) > slots:
            self.last_tried[self.chosen[slots:]] = self.clock
            self.clock += 1

    def learn(self, rewards: Floats, gains: Floats) -> None:
        """Take a reward from 0 to 1 for each move of the oldest lot, and what it gained."""
        (chosen, stepped), self.lots = self.lots[0].tolist(), self.lots[1:]
        if chosen:
            slots, self.chosen = self.chosen[:chosen].reshape(-1, len(rewards)), self.chosen[chosen:]
            self.quality[slots] += LEARNING_RATE * (rewards + LEAST_QUALITY - self.quality[slots])
        if stepped:
            cells, (halvings, most) = self.steps[0, :stepped].astype(np.int64), self.steps[1:, :stepped]
            lost, won = (gains < 0) & (most > 0), gains > 0
            self.cell_halvings[cells[lost]] = np.minimum(halvings + SHRINK, most)[lost]
            self.cell_halvings[cells[won]] = np.maximum(halvings[won] - GROW, 0)
            self.steps = self.steps[:, stepped:]
