"""Covariance matrix adaptation (CMA-ES) of the numbers, with the best candidate's other cells held still."""

import numpy as np

from tabga.search.auto.normal import Normal
from tabga.search.auto.searcher import Searcher, children, has_settled, head
from tabga.search.moves.parts import Part, Random, mend
from tabga.table import Floats, Table
from tabga.variables.space import Space

EDGE = 0.02
"""How much of a number's range is bent at each end."""
WIDE, SCALED, NARROW, ANYWHERE = STARTS = range(4)


class Covariance(Searcher):
    state = ("penalty", "normal", "anchor", "noise", "recent", "starts", "count", "parent")

    def __init__(self, space: Space, parts: list[Part], random: Random, horizon: int) -> None:
        super().__init__(space, parts, random, horizon)
        self.cells = np.sort(np.concatenate([part.cells for part in parts if part.is_numeric]))
        self.held = np.setdiff1d(np.arange(len(space.levels)), self.cells)
        self.top = space.levels[self.cells] - 1.0
        self.normal, self.noise = Normal(self.top, self.top), np.zeros((0, 0), np.float32)
        self.anchor, self.recent = Table(), np.zeros(0)
        """The candidate that supplies the held cells, and a good merit from each of the latest steps."""
        self.starts = self.count = self.parent = 0

    def propose(self, count: int, elite: Table, clock: int) -> Table:
        if not self.anchor:
            self.start(elite, self.starts % len(STARTS))
        elif (self.anchor["codes"][0, self.held] != elite["codes"][0, self.held]).any():
            self.start(elite, NARROW)
        normal, count = self.normal, max(min(count, self.count), 6)
        normal.scales = np.clip(normal.scales, 0.2 / self.top, 0.5)  # Whole numbers must go on changing now and then.
        self.noise = self.random.standard_normal((count, len(self.cells)), np.float32)
        codes = self.anchor["codes"].repeat(count, axis=0)
        numbers = np.rint(fold(normal.mean + normal.steps(self.noise)) * self.top)
        codes[:, self.cells if len(self.held) else slice(None)] = numbers
        return children(mend(self.space, codes, self.random), "covariance", self.parent)

    def start(self, elite: Table, kind: int) -> None:
        """SCALED is for bounds that are far too wide: it puts each number at any order of magnitude."""
        random, size = self.random, len(self.top)
        self.anchor, self.parent = head(elite), int(elite["individual_id"][0])
        self.starts, self.recent = self.starts + 1, self.recent[:0]
        best, small = elite["codes"][0, self.cells] / self.top, 10 ** random.uniform(-3, 0, size)
        options: dict[int, tuple[Floats, Floats | float]] = {
            WIDE: (best, 0.2),
            SCALED: (small, small / 3),
            NARROW: (best, 10 ** random.uniform(-2.5, -1)),
            ANYWHERE: (random.random(size), 0.3),
        }
        mean, scales = options[kind]
        self.normal = Normal(unfold(mean), np.ones(size) * scales)
        self.count = int(max(size, 16) * 2 ** (random.uniform(1, 4) if kind == ANYWHERE else 1))
        self.penalty.begin(elite)

    def accept(self, scored: Table, elite: Table) -> None:
        merit = self.penalty.merit(scored)
        order = np.argsort(-merit, kind="stable")
        top, good = merit[order[0]], max(merit[order[len(order) // 4]], -1e300)
        if top > -np.inf:
            self.parent = int(scored["individual_id"][order[0]])
            self.normal.update(self.noise.take(order, axis=0).astype(float))
            self.penalty.straddle(scored)
        else:
            self.normal.scales *= 0.5
        if self.starts == 1 and self.penalty.merit(head(elite))[0] - top > 10 * (top - good):
            # The first search is the one that must give an answer early, so it catches up with the others.
            self.normal.mean = unfold(elite["codes"][0, self.cells] / self.top)
            self.parent = int(elite["individual_id"][0])
        span = 20 + 30 * len(self.cells) // len(order)
        recent = self.recent = np.append(self.recent[1 - 2 * span :], good)
        is_flat = len(recent) > 10 and has_settled(top, recent[-10:].min(), elite)
        is_stuck = len(recent) == 2 * span and np.median(recent[span:]) <= np.median(recent[:span])
        if is_flat or is_stuck or self.normal.scales.max() < 1e-14 or not scored["is_new"].any():
            self.anchor = Table()


def fold(points: Floats) -> Floats:
    """Mirror into 0 to 1, rounding the corners, so that an optimum on a bound is as smooth as any other."""
    if points.min() >= EDGE and points.max() <= 1 - EDGE:
        return points
    period = 2 + 4 * EDGE
    points = np.abs(points + EDGE - np.rint((points + EDGE) / period) * period) - EDGE
    bends: Floats = np.maximum(EDGE - points, 0) ** 2 - np.maximum(points - 1 + EDGE, 0) ** 2
    return np.clip(points + bends / (4 * EDGE), 0, 1)


def unfold(points: Floats) -> Floats:
    near = np.minimum(points, 1 - points)
    near = np.where(near < EDGE, np.sqrt(4 * EDGE * near) - EDGE, near)
    return np.where(points < 0.5, near, 1 - near)
