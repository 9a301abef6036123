"""One descent of the annealer: it sets its own temperatures and prices, and shares its trials among the moves."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabga.model.climbing.layout import Cooling
from tabga.model.climbing.metropolis import anneal
from tabga.model.climbing.terrain import Terrain
from tabga.table import Floats

SAMPLED_MOVES = 4096
NEVER_COLD = 1e100
NOISE = 1e-9


@dataclass(frozen=True)
class DescentSettings:
    work_a_second: float = 1.5e8
    stages: int = 40
    largest_stage: float = 1e7
    """The work between two looks at whether the descent is still wanted."""

    walk: float = 1e6
    """The work of a random walk, which measures what a move does to the cost: the *scale*."""
    probe: float = 0.02
    quench: float = 0.02
    """That share of the work goes on a quench, at this share of the scale. Then the losses of moves are measured."""
    hot: tuple[float, float] = (0.09, 0.5)
    least_cooling: float = 6
    """The first temperature is this many times the last, but within those shares of the mean loss."""
    cold: float = 0.15
    small_loss: float = 0.02
    """The last is `cold` times this quantile of the losses, with or without their prices."""
    widest_cooling: float = 1e5
    freezing: float = 10
    """The very last stage cools by this factor more."""
    liquid: float = 0.1
    haste: float = 4
    """A stage is that many times shorter after one in which this share of the trials were losses that were taken."""

    price: float = 0.55
    """What one cell's worth of shortfall costs at first, as a share of the scale."""
    price_steps: int = 10_000
    rise: float = 1.003
    drift: float = 1.0002
    fall: float = 0.999
    overtime: float = 0.5
    urgency: float = 4
    """A descent that ends infeasible gets that share more work, with its prices rising this much faster."""

    reserve: float = 0.2
    """The share of the trials that the moves get equally, whatever they have gained."""
    memory: float = 0.3


class Descent:
    """It lowers a weighted sum of the costs, while each keeps to its limit."""

    def __init__(self, terrain: Terrain, cells: Floats, seed: int, weights: Floats, limits: Floats) -> None:
        self.settings, self.climber = DescentSettings(), terrain.climber(cells, seed, weights)
        self.nodes, self.moves, self.state = self.climber.network.nodes, self.climber.moves, self.climber.state[0]
        self.rows, self.units = terrain.limit(self.climber, limits)
        self.losses = np.zeros((SAMPLED_MOVES, 2))

    def run(self, seconds: float, warmth: float, check: Callable[[], None]) -> None:
        """`warmth` is 1 to start as hot as is of use, and 0 to start cold. `check` may raise an error to end it."""
        settings, state, work = self.settings, self.state, seconds * self.settings.work_a_second
        period = max(int(work / settings.price_steps), 1)

        def stage(work: float, hot: float, cold: float, rise: float = settings.rise) -> None:
            parts = int(work // settings.largest_stage) + 1
            for start, end in pairwise(np.geomspace(hot, cold, parts + 1).tolist()):
                check()
                self.share_moves()
                cooling = Cooling(int(work / parts), start, end, period, rise, settings.drift, settings.fall)
                anneal(self.climber, cooling, self.losses)

        start = self.climber.board.cells["value"].copy()
        stage(min(work * settings.probe, settings.walk), NEVER_COLD, NEVER_COLD)
        changes = np.abs(self.losses[self.losses[:, 0] != 0, 0])
        scale = float(changes.mean()) if len(changes) else 1.0
        self.climber.board.cells["value"], self.moves["gain"], state["best_cost"] = start, 0, np.inf
        self.nodes["price"][self.rows], state["price_scale"] = settings.price * scale / self.units, 1
        stage(work * settings.probe, scale * settings.quench, scale * settings.quench)
        hot, cold = self.temperatures(scale)
        temperatures = np.geomspace(hot**warmth * cold ** (1 - warmth), cold, settings.stages)
        is_liquid = True
        for index, ends in enumerate(pairwise([*temperatures, cold / settings.freezing])):
            share, taken, trials = (work - state["work"]) / (settings.stages - index), state["taken"], state["trials"]
            stage(max(share / settings.haste if is_liquid else share, 0), *ends)
            is_liquid = state["taken"] - taken > settings.liquid * (state["trials"] - trials)
        if state["best_cost"] == np.inf:
            stage(work * settings.overtime, cold, cold, rise=settings.rise**settings.urgency)

    def temperatures(self, scale: float) -> tuple[float, float]:
        settings = self.settings
        plain, priced = (np.append(losses[losses > NOISE * scale], scale) for losses in self.losses.T)
        cold = settings.cold * float(min(np.quantile(losses, settings.small_loss) for losses in (plain, priced)))
        hot = float(np.clip(settings.least_cooling * cold, *np.multiply(settings.hot, plain.mean())))
        return hot, max(cold, hot / settings.widest_cooling)

    def share_moves(self) -> None:
        settings, quality = self.settings, self.moves["gain"] / (self.moves["work"] + 1) + 1e-300
        shares = settings.reserve / len(quality) + (1 - settings.reserve) * quality / quality.sum()
        self.moves["edge"] = np.append(shares.cumsum()[:-1], np.inf)
        self.moves["gain"] *= settings.memory
        self.moves["work"] *= settings.memory

    @property
    def result(self) -> Floats:
        """The best feasible cells, or else the last ones."""
        found = self.climber.best if self.state["best_cost"] < np.inf else self.climber.board.cells["value"]
        return np.array(found)

    @property
    def seconds(self) -> float:
        return float(self.state["work"] / self.settings.work_a_second)
