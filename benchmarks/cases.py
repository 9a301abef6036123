"""The problems of the quality benchmark, as black boxes that score a batch: published instances, and landscapes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import tabga


@dataclass
class Case:
    """`cost` is minimised, subject to `load(x) <= limit`. Choices and orders count from 0."""

    kind: str
    size: int
    cost: Callable
    load: Callable | None = None
    limit: np.ndarray | float = 0
    low: np.ndarray | float = 0
    high: np.ndarray | float = 1
    best: float = 0

    @property
    def target(self):
        """The best known cost, to the digits that are published."""
        return self.best + 1e-9 * abs(self.best)

    def violation(self, x):
        if self.load is None:
            return np.zeros(len(x))
        excess = np.maximum(self.load(x) - self.limit, 0) / np.maximum(np.abs(self.limit), 1)
        return excess.reshape(len(x), -1).sum(axis=1)

    def gap(self, cost):
        """Percent from the best known cost, capped at 100."""
        return 0 if cost <= self.target else min(100 * (cost - self.best) / abs(self.best), 100)

    def problem(self, by_row=False):
        """`by_row` shows each row's excess, in its own units, and not only the total violation."""
        bounds = pl.DataFrame({"low": np.zeros(self.size) + self.low, "high": np.zeros(self.size) + self.high})
        variable = {
            "bool": lambda: tabga.Bool(size=self.size),
            "choice": lambda: tabga.Choice(list(range(self.high + 1)), size=self.size),
            "order": lambda: tabga.Order(size=self.size),
            "real": lambda: tabga.Real("low", "high", per="bounds"),
        }[self.kind]()
        excess = (lambda x: self.load(x) - self.limit) if by_row else (lambda x: self.violation(x))
        within = {"python": excess, "batch": True, "max": 0}
        return tabga.Problem(
            tables={"bounds": bounds} if self.kind == "real" else {},
            variables={"x": variable},
            minimize={"python": lambda x: self.cost(x - 1 if self.kind == "order" else x), "batch": True},
            constraints={"within": within} if self.load else {},
        )


def matrix(table, rows, columns, values=None):
    """A tidy table's values by two columns of numbers that count from 1."""
    found = np.zeros((table[rows].max(), table[columns].max()))
    found[table[rows] - 1, table[columns] - 1] = table[values] if values else 1
    return found


def numbers(table, column):
    return table[column].cast(float).to_numpy()


def knapsack(items, capacity):
    value, weight = numbers(items, "value"), numbers(items, "weight")
    return Case("bool", len(value), lambda x: -(x @ value), lambda x: x @ weight, capacity.item())


def mkp(items, resources, usage):
    value, amount = numbers(items, "value"), matrix(usage, "item", "resource", "amount")
    return Case("bool", len(value), lambda x: -(x @ value), lambda x: x @ amount, numbers(resources, "capacity"))


def setcover(sets, covers, elements):
    cost, covered = numbers(sets, "cost"), matrix(covers, "set_id", "element").astype(np.float32)
    return Case("bool", len(cost), lambda x: x @ cost, lambda x: -(x @ covered), -1)


def facility(facilities, costs):
    fixed, serving = numbers(facilities, "fixed_cost"), matrix(costs, "facility", "customer", "cost")

    def cost(x):
        return x @ fixed + np.where(x[:, :, None], serving, serving.max(axis=0)).min(axis=1).sum(axis=1)

    return Case("bool", len(fixed), cost, lambda x: -x.sum(axis=1, dtype=int), -1)


def maxcut(nodes, edges):
    u, v, weight = edges["u"].to_numpy() - 1, edges["v"].to_numpy() - 1, edges["weight"].to_numpy().astype(np.float32)
    return Case("bool", nodes.height, lambda x: -(weight @ (x.T.take(u, axis=0) != x.T.take(v, axis=0))).astype(float))


def gap(jobs, agents, options):
    profit, amount = (matrix(options, "job", "agent", column) for column in ("profit", "amount"))
    rows, columns = np.arange(jobs.height), np.arange(agents.height)

    def load(x):
        return np.einsum("ija,ja->ia", x[:, :, None] == columns, amount)

    capacity = numbers(agents, "capacity")
    return Case("choice", len(rows), lambda x: -profit[rows, x].sum(axis=1), load, capacity, high=len(columns) - 1)


def tsp(cities):
    points = numbers(cities, "x") + 1j * numbers(cities, "y")
    distance = np.floor(np.abs(points[:, None] - points) + 0.5)

    def cost(x):
        tour = x.argsort(axis=1)
        return distance[tour, np.roll(tour, 1, axis=1)].sum(axis=1)

    return Case("order", len(points), cost)


def qap(facilities, flows, distances):
    flow = matrix(flows, "facility_a", "facility_b", "flow")
    distance = matrix(distances, "location_a", "location_b", "distance")
    one, other = flow.nonzero()
    return Case("order", facilities.height, lambda x: distance[x[:, one], x[:, other]] @ flow[one, other])


def flowshop(jobs, times):
    time = matrix(times, "machine", "job", "time")

    def cost(x):
        done = np.zeros(x.shape)
        for machine in time[:, x.argsort(axis=1)]:
            busy = machine.cumsum(axis=1)
            done = busy + np.maximum.accumulate(done - busy + machine, axis=1)
        return done[:, -1]

    return Case("order", jobs.height, cost)


def nist(params, observations, model):
    formula = compile(model["formula_python"].item(), "model.csv", "eval")
    known, y = {"x": numbers(observations, "x"), "exp": np.exp}, numbers(observations, "y")

    def cost(x):
        with np.errstate(all="ignore"):
            fitted = eval(formula, known | dict(zip(params["name"], x.T[:, :, None], strict=True)))
            return ((fitted - y) ** 2).sum(axis=1)

    return Case("real", params.height, cost, low=numbers(params, "low"), high=numbers(params, "high"))


FAMILIES = {read.__name__: read for read in (knapsack, mkp, setcover, facility, maxcut, gap, tsp, qap, flowshop, nist)}


def instances(folder: Path, family):
    """A family's cases by name. `index.csv` lists them, and `family/instance/` holds each one's tables."""
    found = {}
    for row in pl.read_csv(folder / "index.csv", infer_schema_length=None).filter(family=family).iter_rows(named=True):
        files = [file for file in (folder / family / row["instance"]).glob("*.csv") if file.stem != "solution"]
        case = FAMILIES[family](**{file.stem: pl.read_csv(file, infer_schema_length=None) for file in files})
        case.best = row["best_known"] * (-1 if row["sense"] == "max" else 1)
        found[row["instance"]] = case
    return found


def trap(x, order=5):
    ones = x.reshape(len(x), -1, order).sum(axis=2)
    return np.where(ones == order, order, order - 1 - ones).sum(axis=1)


def hiff(x):
    total, size = x.shape[1], 2
    while size <= x.shape[1]:
        total = total + size * (x.reshape(len(x), -1, size).sum(axis=2) % size == 0).sum(axis=1)
        size *= 2
    return total


def ising(x):
    grid = x.reshape(len(x), 10, 10)
    return sum((grid == np.roll(grid, 1, axis)).sum(axis=(1, 2)) for axis in (1, 2))


LANDSCAPES = {
    "onemax": (1000, lambda x: x.sum(axis=1)),
    "leading-ones": (100, lambda x: x.cumprod(axis=1).sum(axis=1)),
    "royal-road": (64, lambda x: 8 * x.reshape(len(x), 8, 8).all(axis=2).sum(axis=1)),
    "trap": (100, trap),
    "hiff": (128, hiff),
    "ising": (100, ising),
}
"""The number of bits, and a fitness that is highest when they are all ones."""


def landscape(size, fitness, seed):
    """The landscape with its bits shuffled and masked by the seed."""
    random = np.random.default_rng(seed)
    order, mask = random.permutation(size), random.random(size) < 0.5
    best = -float(fitness(np.ones((1, size), bool))[0])
    return Case("bool", size, lambda x: -1.0 * fitness(x.take(order, axis=1) != mask), best=best)
