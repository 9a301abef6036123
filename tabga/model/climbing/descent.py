"""One descent of the annealer: it sets its own temperatures and prices, and shares its trials among the moves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabga.model.climbing.metropolis import anneal
from tabga.model.climbing.terrain import Terrain
from tabga.table import Floats

SAMPLES = 4096
NEVER_COLD = 1e100


@dataclass(frozen=True)
class DescentSettings:
    work_a_second: float = 1.5e8
    stages: int = 40
    largest_stage: float = 1e7
    """The work between two looks at whether the descent is still wanted."""

    probe: float = 0.02
    """The share of the work that goes on a quench, at whose end the losses of moves are measured."""
    quench: float = 0.02
    hot: tuple[float, float] = (0.12, 0.5)
    least_cooling: float = 6
    """The first temperature is this many times the last, but within those shares of the mean loss."""
    cold: float = 0.15
    small_loss: float = 0.02
    """The last is `cold` times this quantile of the losses."""
    widest_cooling: float = 1e5
    liquid: float = 0.1
    haste: float = 4
    """A stage is that many times shorter after one in which this share of the trials were losses that were taken."""

    price: float = 0.7
    """What one cell's worth of shortfall costs at first, as a share of what a move does to the cost."""
    price_steps: int = 10_000
    rise: float = 1.003
    drift: float = 1.0002
    fall: float = 0.999
    """At each step a broken row's price rises. All of them drift up while any is broken, and fall while none is."""
    overtime: float = 0.5
    urgency: float = 4
    """A descent that ends infeasible gets that share more work, with its prices rising this much faster."""

    reserve: float = 0.2
    """The share of the trials that the moves get equally, whatever they have gained."""
    memory: float = 0.3


class Descent:
    def __init__(
        self, terrain: Terrain, cells: Floats, seed: int, settings: DescentSettings, check: Callable[[], None]
    ) -> None:
        self.terrain, self.settings, self.check = terrain, settings, check
        self.climber = terrain.climber(cells, seed)
        self.nodes, self.moves, self.state = self.climber.network.nodes, self.climber.moves, self.climber.state[0]
        self.rows, self.units = terrain.rows, terrain.units
        self.losses, self.period, self.rise = np.zeros(SAMPLES), 1, settings.rise

    def aim(self, weights: Floats, limits: Floats) -> None:
        """Lower a weighted sum of the costs, while each keeps to its limit."""
        np.add.at(self.nodes["cost"], self.terrain.costs, weights)
        limited = np.isfinite(limits)
        np.minimum.at(self.nodes["high"], self.terrain.costs[limited], limits[limited])
        self.rows = np.append(self.rows, self.terrain.costs[limited])
        self.units = np.append(self.units, self.terrain.cost_units[limited])

    def run(self, seconds: float, warmth: float) -> None:
        """`warmth` is 1 to start as hot as is of use, and 0 to start cold."""
        settings, work = self.settings, seconds * self.settings.work_a_second
        self.period = max(int(work / settings.price_steps), 1)
        start = self.climber.board.cells["value"].copy()
        self.stage(min(work * settings.probe, settings.largest_stage) / 10, NEVER_COLD, NEVER_COLD)
        scale = float(np.abs(self.losses[self.losses != 0]).mean()) if self.losses.any() else 1.0
        self.climber.board.cells["value"], self.moves["gain"] = start, 0
        self.nodes["price"][self.rows], self.state["price_scale"] = settings.price * scale / self.units, 1
        self.stage(work * settings.probe, scale * settings.quench, scale * settings.quench / 2)
        hot, cold = self.temperatures(scale)
        temperatures = np.geomspace(hot**warmth * cold ** (1 - warmth), cold, settings.stages)
        temperatures = np.append(temperatures, cold / 10)
        is_liquid = True
        for index in range(settings.stages):
            share = (work - self.state["work"]) / (settings.stages - index)
            taken, trials = self.state["taken"], self.state["trials"]
            self.stage(share / settings.haste if is_liquid else share, *temperatures[index : index + 2])
            is_liquid = self.state["taken"] - taken > settings.liquid * (self.state["trials"] - trials)
        if self.state["best_cost"] == np.inf:
            self.rise **= settings.urgency
            self.stage(work * settings.overtime, cold, cold / 10)

    def temperatures(self, scale: float) -> tuple[float, float]:
        settings, losses = self.settings, self.losses[self.losses > 1e-9 * scale]
        losses = losses if len(losses) else np.array([scale])
        cold = settings.cold * float(np.quantile(losses, settings.small_loss))
        hot = float(np.clip(settings.least_cooling * cold, *np.multiply(settings.hot, losses.mean())))
        return hot, max(cold, hot / settings.widest_cooling)

    def stage(self, work: float, hot: float, cold: float) -> None:
        settings, parts = self.settings, int(work // self.settings.largest_stage) + 1
        for _ in range(parts):
            self.check()
            quality = self.moves["gain"] / (self.moves["work"] + 1) + 1e-300
            shares = settings.reserve / len(quality) + (1 - settings.reserve) * quality / quality.sum()
            self.moves["edge"] = np.append(shares.cumsum()[:-1], np.inf)
            self.moves["gain"] *= settings.memory
            self.moves["work"] *= settings.memory
            following = hot * (cold / hot) ** (1 / parts)
            anneal(
                self.climber,
                int(work / parts),
                float(hot),
                float(following),
                self.period,
                self.rise,
                settings.fall,
                settings.drift,
                self.losses,
            )
            hot, parts = following, parts - 1

    @property
    def result(self) -> Floats:
        """The best feasible cells, or else the last ones."""
        found = self.climber.best if self.state["best_cost"] < np.inf else self.climber.board.cells["value"]
        return np.array(found)


REPAIR_HEAT, REPAIR_RISE, REPAIR_PERIOD = 0.05, 1.2, 2000
REPAIR_WORK, REPAIR_PASSES = 2e5, 50
MENDING = 0.9
"""The share of a repair's trials that start from a broken row."""


def repaired(terrain: Terrain, cells: Floats, seed: int) -> Floats | None:
    """Cells near these that keep to the rows, if they are soon found."""
    climber = terrain.climber(cells, seed)
    climber.network.nodes["price"][terrain.rows] = 1 / terrain.units
    climber.moves["edge"] = np.append(np.linspace(MENDING, 1, len(climber.moves))[:-1], np.inf)
    work = int(REPAIR_WORK + REPAIR_PASSES * len(terrain.terms))
    anneal(climber, work, REPAIR_HEAT, 0.0, REPAIR_PERIOD, REPAIR_RISE, 1.0, 1.0, np.zeros(1))
    return None if climber.state["broken"][0] else np.array(climber.board.cells["value"])
