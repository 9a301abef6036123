"""The moves that a problem allows, each with its guide. They share a batch by what they have gained lately."""

import numpy as np

from tabga.search.auto.searcher import children
from tabga.search.engine.state import Stateful
from tabga.search.moves.guide import Guide
from tabga.search.moves.moves import moved, moves
from tabga.search.moves.parts import Codes, Part, Random
from tabga.table import Floats, Ints, Mask, Table

RESERVE = 0.15
"""The share of the trials that is given out whatever the yields."""
NEAR = 0.15
"""A losing move is a near miss if it is about this share of the batch behind those that lose nothing."""
LOTS = 4
"""A batch goes out in a few equal lots, since each kind of move has a fixed cost."""


class Repertoire(Stateful):
    state = ("guides", "counts", "yields", "costs")

    def __init__(self, parts: list[Part], random: Random) -> None:
        self.random = random
        self.moves = [(name, part, move) for part in parts for name, move in moves(part).items()]
        self.guides = [Guide(random, part.traits, len(part.cells)) for _, part, _ in self.moves]
        self.fine = np.array([part.is_fine for _, part, _ in self.moves])
        weights = np.array([len(part.cells) ** 0.5 / len(moves(part)) for _, part, _ in self.moves])
        self.prior = weights / weights.sum()
        self.counts, self.yields, self.costs = (
            np.zeros(len(weights), np.int64),
            self.prior.copy(),
            np.ones(len(weights)),
        )

    def draw(self, parents: Codes, count: int) -> tuple[list[Table], list[Ints]]:
        """Children in lots, spread evenly over the parents, and each one's parent."""
        rates = (self.yields / self.costs) ** 2 + 1e-300
        edges = ((1 - RESERVE) * rates / rates.sum() + RESERVE * self.prior).cumsum()
        lots = edges[:-1].searchsorted((np.arange(LOTS) + self.random.random()) / LOTS)
        self.counts, made, owners = np.bincount(lots, minlength=len(edges)) * -(-count // LOTS), [], []
        for index in self.counts.nonzero()[0]:
            (name, part, move), rows = self.moves[index], self.counts[index]
            owners.append((np.arange(rows) * len(parents) + int(self.random.random() * len(parents))) // rows)
            made.append(children(moved(parents, owners[-1], part, move, self.guides[index]), name))
        return made, owners

    def learn(self, gains: Floats, is_new: Mask) -> None:
        """Take what each of those children gained. A near miss is worth aiming at again, and a repeat is not."""
        ranked = np.sort(gains)
        behind = ranked.searchsorted(0) - (ranked.searchsorted(gains) + ranked.searchsorted(gains, "right")) / 2
        rewards = np.where(gains < 0, 0.5 * np.exp(behind / (-NEAR * len(gains))), np.where(gains > 0, 1, 0.5))
        rewards *= is_new
        won = np.fmax(gains, 0) * is_new
        won = np.fmin(won / (won.max() or 1), 1) + 0.02 * ((gains == 0) & is_new)
        self.yields, self.costs, end = 0.97 * self.yields, 0.97 * self.costs + self.counts / 4 + 1e-9, 0
        for index in self.counts.nonzero()[0]:
            rows = slice(end, end := end + int(self.counts[index]))
            self.guides[index].learn(rewards[rows], gains[rows])
            self.yields[index] += won[rows].sum()
            self.costs[index] += 0.75 * np.count_nonzero(is_new[rows])
