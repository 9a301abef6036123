"""One descent on rounds. It finds out what distance costs the user, and sets its temperatures and prices by that."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabga.model.climbing.descent import NOISE, DescentSettings
from tabga.model.climbing.layout import Schedule
from tabga.model.climbing.metropolis import anneal
from tabga.model.climbing.terrain import Terrain
from tabga.model.legs import LEAF_FIELDS, Legs
from tabga.model.routing.annealing import anneal_rounds
from tabga.model.routing.preparing import empty_routing, roads_of, set_prices, typical_leg
from tabga.model.routing.rings import write_sequence
from tabga.model.routing.tactics import JUDGED_TACTICS, PLAIN_TACTICS, share_work, tactic_records
from tabga.table import Floats, Ints

GOING_ON = np.zeros(0, np.int64)
SAMPLED_TRIALS = 256
STRETCH = 0.01
"""The slope is measured by making every leg longer by this share."""
FAINT, NEVER = 1e-12, 2**60


@dataclass(frozen=True)
class RouteDescentSettings:
    stages: int = 40
    hot: float = 1.5
    cold: float = 0.04
    """The first and the last temperature, in typical legs."""
    probe: float = 0.02
    longest_probe: float = 2e6
    """That share of the work, up to this, goes on a quench. It measures what trials do to the cost for each unit that
    they do to the distance: the *rate*."""
    small: float = 0.2
    memory: float = 0.6
    first_rate: float = 0.3
    last_rate: float = 0.1
    """A cost that has no slope is annealed down to this share of that rate."""
    guides: tuple[float, float] = (0.01, 0.07)
    """Distance is charged this share of what the slope lacks of the rate: when cold, and when hot."""

    price: float = 1.0
    firm_price: float = 10
    """What a typical stop's overload or time warp costs at first, in typical legs; and in a quench."""
    price_steps: int = 10_000
    rise: float = 1.002
    fall: float = 0.998
    row_price: float = 5
    row_rise: float = 1.003
    row_drift: float = 1.0005
    row_fall: float = 0.999
    """The same for the user's rows, whose prices follow the rules of `Schedule`."""

    others: float = 0.3
    """In a joint descent the other variables get this share of each stage."""
    repair: float = 3000
    repair_heat: float = 0.3
    """A repair may take that much work for each stop, at this point between cold and hot."""


class RouteDescent:
    """It lowers a weighted sum of the costs, while each keeps to its limit. With no cost it lowers the distance."""

    settings = RouteDescentSettings()

    def __init__(self, terrain: Terrain, legs: Legs, cells: Floats, seed: int, weights: Floats, limits: Floats) -> None:
        self.terrain, self.legs, self.fleet = terrain, legs, legs.domain.fleet
        self.climber, self.roads = terrain.climber(cells, seed, weights), roads_of(self.fleet)
        self.rows, self.units = terrain.limit(self.climber, limits)
        circuit = terrain.model.circuit
        self.slope, self.leg = self.measure_slope(cells, weights), typical_leg(self.fleet)
        is_used = np.zeros(len(circuit.nodes), bool)
        is_used[np.concatenate([circuit.child, self.rows, terrain.costs])] = True
        used = [name for name in LEAF_FIELDS if is_used[legs.cells_of(name)].any()]
        is_plain = set(used) <= {"distance"} and len(self.rows) <= len(legs.excesses) and circuit.depth.max() <= 1
        self.routing = empty_routing(self.fleet, tactic_records(*PLAIN_TACTICS if is_plain else JUDGED_TACTICS))
        self.tally, self.state = self.routing.tally[0], self.climber.state[0]
        self.tally["first_leaf"], self.tally["is_used"] = legs.first, np.isin(LEAF_FIELDS, used)
        self.tally["slope"], self.tally["tie"] = self.slope, not len(weights)
        self.tally["rise"], self.tally["fall"] = self.settings.rise, self.settings.fall
        self.changes = np.zeros((SAMPLED_TRIALS, 2))

    def measure_slope(self, cells: Floats, weights: Floats) -> float:
        """What a unit of distance adds to the cost, if nothing else changes."""
        both = np.array([cells, cells])
        both[1, self.legs.cells_of("distance")] *= 1 + STRETCH
        before, after = weights @ self.terrain.model.circuit.evaluate(both)[1][self.terrain.costs]
        return max(float(after - before) / ((both[1] - both[0]).sum() or 1), 0)

    def run(self, sequence: Ints, seconds: float, warmth: float, is_joint: bool, check: Callable[[], None]) -> None:
        """A *joint* descent also moves the other variables. `check` may raise an error to end it."""
        settings, state, work = self.settings, self.state, seconds * DescentSettings.work_a_second
        self.quench(sequence, min(work * settings.probe, settings.longest_probe))
        measured = self.measure_rate() or self.slope or self.terrain.cost_units.min(initial=self.leg) / self.leg
        for index, heats in enumerate(pairwise(np.linspace(warmth, 0, settings.stages + 1))):
            check()
            measured = measured**settings.memory * (self.measure_rate() or measured) ** (1 - settings.memory)
            heat = heats[0]
            rate = max(measured * settings.first_rate, self.slope) ** heat * (self.slope or measured * settings.last_rate) ** (1 - heat)
            if index == 0:
                self.set_prices(rate, settings.price)
            guide = max(rate - self.slope, 0) * settings.guides[0] ** (1 - heat) * settings.guides[1] ** heat
            self.tally["guide"] = rate if self.tally["tie"] else guide
            share_work(self.routing.tactics)
            share = (work - state["work"]) / (settings.stages - index)
            schedule = self.schedule(share, *rate * self.temperature(np.array(heats)), work / settings.price_steps)
            if is_joint:
                self.move_others(schedule._replace(work=int(share * settings.others)))
                schedule = schedule._replace(work=int(share * (1 - settings.others)))
            self.stage(schedule)

    def repair(self, sequence: Ints) -> None:
        """Stop at the first rounds that are feasible."""
        settings, work = self.settings, self.settings.repair * self.fleet.stops
        self.tally["guide"], temperature = 1, float(self.temperature(np.array(settings.repair_heat)))
        self.set_prices(1, settings.firm_price)
        share_work(self.routing.tactics)
        schedule = self.schedule(work, temperature, temperature, work / settings.price_steps)
        self.stage(schedule._replace(stops_if_feasible=True), sequence)

    def quench(self, sequence: Ints, work: float) -> None:
        rate = self.slope or FAINT
        self.tally["guide"] = rate - self.slope
        self.set_prices(rate, self.settings.firm_price)
        self.stage(self.schedule(work, FAINT**2, FAINT**2, NEVER), sequence)
        self.routing.tactics["gain"] = 0

    def measure_rate(self) -> float:
        """By the latest trials; 0 if they left the cost or the distance as it was."""
        costs, distances = (each[each > NOISE * each.max()] for each in np.abs(self.changes.T))
        if not len(costs) or not len(distances):
            return 0
        return float(np.quantile(costs, self.settings.small) / np.quantile(distances, self.settings.small))

    def temperature(self, heats: Floats) -> Floats:
        """In units of distance."""
        return self.leg * self.settings.hot**heats * self.settings.cold ** (1 - heats)

    def set_prices(self, rate: float, price: float) -> None:
        prices = self.climber.network.nodes["price"]
        prices[self.rows] = self.settings.row_price * rate * self.leg / self.units
        prices[self.legs.first_excess : self.legs.cells.stop] = 0
        set_prices(self.routing, self.fleet, rate * price)

    def schedule(self, work: float, hot: float, cold: float, period: float) -> Schedule:
        factors = self.settings.row_rise, self.settings.row_drift, self.settings.row_fall
        return Schedule(max(int(work), 1), float(hot), float(cold), max(int(period), 1), *factors)

    def stage(self, schedule: Schedule, sequence: Ints = GOING_ON) -> None:
        cost = self.state["best_cost"]
        anneal_rounds(self.routing, self.roads, self.climber, schedule, sequence, self.changes)
        if self.state["best_cost"] < cost:
            self.climber.best[:] = self.climber.board.cells["value"]

    def move_others(self, schedule: Schedule) -> None:
        cost, moves = self.state["best_cost"], self.climber.moves
        moves["edge"] = np.append(np.arange(1, len(moves)) / len(moves), np.inf)
        anneal(self.climber, schedule, np.zeros((1, 2)))
        if self.state["best_cost"] < cost:
            write_sequence(self.routing.visits, self.fleet.stops, self.routing.best)

    @property
    def is_feasible(self) -> bool:
        return bool(self.state["best_cost"] < np.inf)

    def result(self) -> tuple[Floats, Ints]:
        """The best feasible candidate, or else the last: the other variables' cells, and the sequence."""
        if self.is_feasible:
            return self.climber.best, self.routing.best
        write_sequence(self.routing.visits, self.fleet.stops, self.routing.best)
        return self.climber.board.cells["value"], self.routing.best

    @property
    def seconds(self) -> float:
        return float(self.state["work"] / DescentSettings.work_a_second)
