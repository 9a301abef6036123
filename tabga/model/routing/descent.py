"""One descent on rounds. It finds out what distance costs the user, and sets its temperatures and prices by that."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabga.model.climbing.descent import NOISE, DescentSettings
from tabga.model.climbing.layout import Cooling
from tabga.model.climbing.metropolis import anneal
from tabga.model.climbing.terrain import Terrain
from tabga.model.legs import LEAF_FIELDS, Legs
from tabga.model.routing.annealing import anneal_rounds
from tabga.model.routing.measuring import slopes, stop_sizes, used_fields
from tabga.model.routing.preparing import empty_routing, price_excesses, roads_of, typical_leg
from tabga.model.routing.rings import write_sequence
from tabga.model.routing.tactics import JUDGED_TACTICS, PLAIN_TACTICS, share_work, tactic_records
from tabga.table import Floats, Ints

GOING_ON = np.zeros(0, np.int64)
SAMPLED_TRIALS = 256
FAINT, NEVER = 1e-12, 2**60


@dataclass(frozen=True)
class RouteDescentSettings:
    stages: int = 40
    temperatures: tuple[float, float] = (0.04, 1.5)
    """Like all pairs here, when cold and when hot. These are in typical legs, at the *rate* that distance costs."""
    rates: tuple[float, float] = (0.1, 0.3)
    """A cost that has no slope is given these shares of the rate that is measured."""
    guides: tuple[float, float] = (0.01, 0.07)
    """Distance is charged these shares of what the slope lacks of the rate, which leads the search over plateaus."""
    probe: float = 0.02
    longest_probe: float = 2e6
    """That share of the work, up to this, goes on a first quench."""
    small_change: float = 0.2
    memory: float = 0.6
    """The rate is measured at each stage, as the ratio of that quantile of the changes in cost and in distance."""

    price: float = 1
    firm_price: float = 10
    row_price: float = 5
    """In typical legs: a typical stop's overload or time warp at first, and in a quench; and a unit of a user's row."""
    least_price: float = 0.01
    """A price falls no further than this share of its first, so that it is soon of use again."""
    price_steps: int = 10_000
    step: float = 1.002
    row_factors: tuple[float, float, float] = (1.003, 1.0005, 0.999)
    """The `rise`, `drift` and `fall` of the user's rows."""
    urgency: float = 4
    hasty: float = 0.25
    """Prices change that much faster in this share of the descents, and in any that is half over and never feasible."""

    others: float = 0.3
    """In a joint descent the other variables get this share of each stage."""
    repair: float = 3000
    repair_heat: float = 0.3
    """A repair may take that much work for each stop, at this point between cold and hot."""


class RouteDescent:
    """It lowers a weighted sum of the costs, while each keeps to its limit. With no cost it lowers the distance."""

    settings = RouteDescentSettings()

    def __init__(self, terrain: Terrain, legs: Legs, cells: Floats, seed: int, weights: Floats, limits: Floats) -> None:
        self.legs, self.fleet = legs, legs.domain.fleet
        self.climber, self.roads = terrain.climber(cells, seed, weights), roads_of(self.fleet)
        circuit, self.leg = terrain.model.circuit, typical_leg(self.fleet)
        self.rows, self.sizes = terrain.limit(self.climber, limits)[0], stop_sizes(circuit, legs)
        self.slope = max(float(weights @ slopes(circuit, legs, cells)[terrain.costs]), 0)
        self.stop_cost = float(weights @ self.sizes[terrain.costs]) or self.leg
        used = used_fields(circuit, legs, np.append(self.rows, terrain.costs))
        is_plain = set(used) <= {"distance"} and len(self.rows) <= len(legs.excesses) and circuit.depth.max() <= 1
        self.routing = empty_routing(self.fleet, tactic_records(*PLAIN_TACTICS if is_plain else JUDGED_TACTICS))
        self.tally, self.state = self.routing.tally[0], self.climber.state[0]
        self.tally["first_leaf"], self.tally["is_used"] = legs.first, np.isin(LEAF_FIELDS, used)
        self.tally["slope"], self.tally["tie"] = self.slope, not len(weights)
        self.tally["step"] = self.settings.step
        self.is_hasty = np.random.default_rng(seed).random() < self.settings.hasty
        self.changes = np.zeros((SAMPLED_TRIALS, 2))

    def run(self, sequence: Ints, seconds: float, warmth: float, is_joint: bool, check: Callable[[], None]) -> None:
        """A *joint* descent also moves the other variables. `check` may raise an error to end it."""
        settings, work = self.settings, seconds * DescentSettings.work_a_second
        self.quench(sequence, min(work * settings.probe, settings.longest_probe))
        measured = self.measure_rate() or self.slope or self.stop_cost / self.leg
        self.set_prices(self.rate(measured, warmth), settings.price)
        floors = {name: self.tally[name] * settings.least_price for name in ("load_price", "time_price")}
        for index, heats in enumerate(pairwise(np.linspace(warmth, 0, settings.stages + 1).tolist())):
            check()
            measured = between((self.measure_rate() or measured, measured), settings.memory)
            rate = self.rate(measured, heats[0])
            guide = max(rate - self.slope, 0) * between(settings.guides, heats[0])
            self.tally["guide"] = rate if self.tally["tie"] else guide
            is_urgent = self.is_hasty or (2 * index > settings.stages and not self.is_feasible)
            share = (work - self.state["work"]) / (settings.stages - index)
            cooling = self.cooling(share, rate, heats, work / settings.price_steps / settings.urgency**is_urgent)
            if is_joint:
                self.move_others(cooling._replace(work=int(share * settings.others)))
                cooling = cooling._replace(work=cooling.work - int(share * settings.others))
            share_work(self.routing.tactics)
            self.stage(cooling)
            self.state["price_scale"] = max(self.state["price_scale"], settings.least_price)
            for name, floor in floors.items():
                self.tally[name] = max(self.tally[name], floor)

    def repair(self, sequence: Ints) -> None:
        """Stop at the first rounds that are feasible."""
        settings, work = self.settings, self.settings.repair * self.fleet.stops
        self.tally["guide"] = 1
        self.set_prices(1, settings.firm_price)
        share_work(self.routing.tactics)
        cooling = self.cooling(work, 1, (settings.repair_heat,) * 2, work / settings.price_steps)
        self.stage(cooling._replace(stops_if_feasible=True), sequence)

    def quench(self, sequence: Ints, work: float) -> None:
        """Load the rounds, and make the first trials to measure."""
        rate = self.slope or FAINT
        self.tally["guide"] = rate - self.slope
        self.set_prices(rate, self.settings.firm_price)
        self.stage(self.cooling(work, rate * FAINT, (0, 0), NEVER), sequence)
        self.routing.tactics["gain"] = 0

    def measure_rate(self) -> float:
        """By the latest trials; 0 if they left the cost or the distance as it was."""
        changes = [each[each > NOISE * each.max()] for each in np.abs(self.changes.T)]
        if not all(map(len, changes)):
            return 0
        cost, distance = (np.quantile(each, self.settings.small_change) for each in changes)
        return float(cost / distance)

    def rate(self, measured: float, heat: float) -> float:
        """It ends at the slope, if there is one: the last gains are in the distance."""
        cold, hot = (share * measured for share in self.settings.rates)
        return between((self.slope or cold, max(hot, self.slope)), heat)

    def set_prices(self, rate: float, price: float) -> None:
        prices = self.climber.network.nodes["price"]
        prices[self.rows] = self.settings.row_price * rate * self.leg / self.sizes[self.rows]
        prices[self.legs.first_excess : self.legs.cells.stop] = 0
        price_excesses(self.routing, self.fleet, rate * price)

    def cooling(self, work: float, rate: float, heats: tuple[float, float], period: float) -> Cooling:
        hot, cold = (float(rate * self.leg * between(self.settings.temperatures, heat)) for heat in heats)
        return Cooling(max(int(work), 1), hot, cold, max(int(period), 1), *self.settings.row_factors)

    def stage(self, cooling: Cooling, sequence: Ints = GOING_ON) -> None:
        cost = self.state["best_cost"]
        anneal_rounds(self.routing, self.roads, self.climber, cooling, sequence, self.changes)
        if self.state["best_cost"] < cost:
            self.climber.best[:] = self.climber.board.cells["value"]

    def move_others(self, cooling: Cooling) -> None:
        cost, moves = self.state["best_cost"], self.climber.moves
        moves["edge"] = np.append(np.arange(1, len(moves)) / len(moves), np.inf)
        anneal(self.climber, cooling, np.zeros((1, 2)))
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


def between(ends: tuple[float, float], share: float) -> float:
    """That share of the way from one number to another, by ratios."""
    return float(ends[0] ** (1 - share) * ends[1] ** share)
