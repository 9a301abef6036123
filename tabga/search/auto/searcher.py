"""What the ways of searching have in common. Each works for one group, on tables that have a column `codes`."""

from abc import ABC, abstractmethod

import numpy as np

from tabga.search.auto.penalty import Penalty
from tabga.search.engine.algorithm import ORIGINS as COMMON
from tabga.search.engine.state import Stateful
from tabga.search.moves.moves import MOVES
from tabga.search.moves.parts import Codes, Part, Random
from tabga.table import Ints, Table
from tabga.variables.space import Space

MOVE_NAMES = dict.fromkeys(name for moves in MOVES.values() for name in moves)
ORIGINS = (*COMMON, *MOVE_NAMES, "merge", "mix", "difference", "covariance")
POINT = ("codes", "individual_id", "score", "violation")


class Searcher(Stateful, ABC):
    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        self.space, self.parts, self.random, self.horizon = space, parts, random, horizon
        self.penalty = Penalty()

    @property
    def is_greedy(self) -> bool:
        """Whether it is still gaining the easy way, so that a costlier search should wait."""
        return False

    @abstractmethod
    def propose(self, count: int, elite: Table, clock: int) -> Table:
        """About that many valid `children`. `elite` is the population, best first; `clock` counts evaluations."""

    @abstractmethod
    def accept(self, scored: Table, elite: Table) -> None:
        """Take them back, with the columns POINT and `is_new`."""


def children(codes: Codes, origin: str, parent_1: Ints | int = 0, parent_2: Ints | int = 0) -> Table:
    nobody = np.zeros(len(codes), np.int64)
    return Table(
        codes=codes, origin=nobody + ORIGINS.index(origin), parent_1=nobody + parent_1, parent_2=nobody + parent_2
    )


def head(table: Table, count: int = 1) -> Table:
    return Table({name: column[:count] for name, column in table.items()})


def has_settled(high: float, low: float, elite: Table) -> bool:
    """Whether merits this close together have reached their limit, or are nearing one that is short of the best."""
    shortfall = elite["score"][0] - high if elite["violation"][0] == 0 else 0
    return bool(high - low <= max(1e-13 * abs(high), 1e-4 * shortfall))
