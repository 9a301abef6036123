"""What the ways of searching have in common. Each works for one group, on tables that have a column `codes`."""

from abc import ABC, abstractmethod

import numpy as np

from tabga.problem.space import Space
from tabga.search.algorithm import ORIGINS as COMMON
from tabga.search.auto.moves import MOVES
from tabga.search.auto.parts import Codes, Part, Random
from tabga.search.auto.tune import K
from tabga.search.state import Stateful
from tabga.table import Floats, Ints, Table

MOVE_NAMES = dict.fromkeys(name for moves in MOVES.values() for name in moves)
ORIGINS = (*COMMON, *MOVE_NAMES, "merge", "mix", "difference", "covariance")
POINT = ("codes", "individual_id", "score", "violation")


class Searcher(Stateful, ABC):
    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        self.space, self.parts, self.random, self.horizon = space, parts, random, horizon

    @abstractmethod
    def propose(self, count: int, elite: Table, clock: int) -> Table:
        """About that many valid `children`. `elite` is the population, best first; `clock` counts evaluations."""

    @abstractmethod
    def accept(self, scored: Table) -> None:
        """Take them back, with the columns POINT and `is_new`."""


def children(codes: Codes, origin: str, parent_1: Ints | int = 0, parent_2: Ints | int = 0) -> Table:
    nobody = np.zeros(len(codes), np.int64)
    return Table(
        codes=codes, origin=nobody + ORIGINS.index(origin), parent_1=nobody + parent_1, parent_2=nobody + parent_2
    )


class Penalty(Stateful):
    """The price of a violation, which rises and falls so that a search stays astride the edge of what is feasible."""

    state = ("price",)

    def __init__(self) -> None:
        self.price = 0.0

    def merit(self, points: Table) -> Floats:
        merit: Floats = points["score"] - (self.price or 1e100) * points["violation"]
        return merit

    def begin(self, points: Table) -> None:
        self.price = self.price or exchange_rate(points)

    def adapt(self, tried: Table, kept: Table) -> None:
        if not self.price:
            self.price = exchange_rate(tried)
        elif tried["violation"].any():
            feasible = np.count_nonzero(kept["violation"] == 0) / kept.height
            self.price = min(max(self.price * np.exp(K.pen * (K.feas - feasible) / 0.5), 1e-100), 1e100)

    def straddle(self, points: Table) -> None:
        """For a cloud of points, which may never meet an equality: keep the edge within the cloud's reach."""
        violation = points["violation"][points["violation"] < np.inf]
        if not self.price:
            self.begin(points)
        elif violation.any():
            distance = violation.mean() / (violation.std() + 1e-300)
            self.price = min(max(self.price * np.exp(K.pen2 * min(np.log(distance / K.dist), 3)), 1e-100), 1e100)


def has_settled(high: float, low: float, best: float) -> bool:
    """Whether merits this close together are at their limit, or at one that is short of the best score."""
    return bool(high - low <= max(1e-13 * abs(high), K.settle * (best - high)))


def exchange_rate(points: Table) -> float:
    """How much score varies for each unit that violation does; 0 until there is a violation to tell by."""
    points = points.filter(np.isfinite(points["score"]))
    if not points["violation"].any():
        return 0.0
    return float((np.ptp(points["score"]) or 1) / (np.ptp(points["violation"]) or points["violation"].max()))
