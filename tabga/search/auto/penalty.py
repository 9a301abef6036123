"""An adaptive penalty: constraints as a price, so that a search can cross infeasible ground along the edge."""

import math

import numpy as np

from tabga.problem.constraints import MAX_PRICE
from tabga.search.engine.ranking import unfailed
from tabga.search.engine.state import Stateful
from tabga.table import Floats, Ints, Table

EDGE_DISTANCE = 1.25
"""A cloud straddles the edge if its mean violation is this many of its standard deviations."""
STRADDLE_PACE = 0.07
MAX_STRADDLE_PUSH = 3


def typical_deviation(numbers: Floats) -> float:
    """The median distance from the median, of the finite numbers that are not at it; 0 if there are none."""
    numbers = np.sort(numbers[np.isfinite(numbers)])
    distances = np.abs(numbers - numbers[len(numbers) // 2 :][:1])
    distances = np.sort(distances[distances > 0])
    return float(distances[len(distances) // 2]) if len(distances) else 0.0


class Penalty(Stateful):
    state = ("price", "worst")

    def __init__(self) -> None:
        self.price = 0.0
        """What a unit of violation costs; 0 until there has been one to tell by."""
        self.worst = math.inf
        """The lowest score seen. It stands in for that of a candidate which was ruled out unscored."""

    def merit(self, points: Table) -> Floats:
        """One number to maximise; minus infinity for a failed candidate."""
        score = points["score"]
        if (lowest := score.min()) == -np.inf:
            lowest = score.min(where=score > -np.inf, initial=self.worst)
            score = np.maximum(score, lowest if lowest < np.inf else 0)
        self.worst = min(self.worst, float(lowest))
        merits: Floats = score - (self.price or MAX_PRICE) * points["violation"]
        return merits

    def order(self, points: Table) -> Ints:
        """The rows by falling merit."""
        return np.argsort(-self.merit(points), kind="stable")

    def begin(self, points: Table) -> None:
        """Start at the rate at which score and violation vary together."""
        if not self.price and (points := unfailed(points))["violation"].any():
            gain = typical_deviation(points["score"]) or 1
            self.price = min(gain / (typical_deviation(points["violation"]) or points["violation"].max()), MAX_PRICE)

    def steer(self, tried: Table, kept: Table, wanted: float, pace: float) -> None:
        """Move the price so that the wanted share of the kept points is feasible."""
        if tried["violation"].any():
            self.begin(tried)
            infeasible = np.count_nonzero(kept["violation"]) / kept.height
            self.scale(pace * (wanted - 1 + infeasible))

    def straddle(self, cloud: Table) -> None:
        """Move the price so that the edge stays within a cloud's reach. It may never meet an equality exactly."""
        if (violation := cloud["violation"][cloud["violation"] < np.inf]).any():
            self.begin(cloud)
            distance = violation.mean() / (violation.std() + 1e-300)
            self.scale(STRADDLE_PACE * min(math.log(distance / EDGE_DISTANCE or 1), MAX_STRADDLE_PUSH))

    def scale(self, power: float) -> None:
        if self.price:
            self.price = min(max(self.price * math.exp(power), 1 / MAX_PRICE), MAX_PRICE)
