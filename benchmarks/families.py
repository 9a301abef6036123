"""The ablation's kinds of problem. Each makes up an instance from a generator of random numbers."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from cases import LANDSCAPES, Case, landscape, trap
from fleets import write_fleet
from rosters import write_roster
from shops import write_shop

import tabga

UNKNOWN = -1e300
"""The best cost of an instance whose optimum is not known."""
WIDE = 29

# Black boxes: each is a `Case`.


def traps(rng):
    return landscape(40, partial(trap, order=4), rng)


def royal_road(rng):
    return landscape(*LANDSCAPES["royal-road"], rng)


def knapsack(rng):
    """Five tight resources, each in units of its own."""
    amount = rng.integers(1, 100, (80, 5))
    value = amount.mean(axis=1) + rng.integers(0, 50, 80)
    amount = amount * 10 ** rng.uniform(-3, 3, 5)
    return Case("bool", 80, lambda x: -(x @ value), lambda x: x @ amount, amount.sum(axis=0) / 6, best=UNKNOWN)


def tight_knapsack(rng):
    """It holds a hundredth of the items' weight."""
    value, weight = rng.integers(1, 1000, (2, 500)).astype(float)
    return Case("bool", 500, lambda x: -(x @ value), lambda x: x @ weight, weight.sum() / 100, best=UNKNOWN)


def assignment(rng):
    amount, jobs = rng.integers(5, 26, (30, 5)), np.arange(30)
    cost = 40 - amount + rng.integers(-5, 6, amount.shape)

    def load(x):
        return np.einsum("ija,ja->ia", x[:, :, None] == np.arange(5), amount)

    capacity = 0.8 * amount.sum(axis=0) / 5
    return Case("choice", 30, lambda x: 1.0 * cost[jobs, x].sum(axis=1), load, capacity, high=4, best=UNKNOWN)


def long_assignment(rng):
    """It is given ten times the evaluations."""
    return assignment(rng)


def tour(rng):
    points = rng.random(40) + 1j * rng.random(40)

    def cost(x):
        visited = points[x.argsort(axis=1)]
        return np.abs(visited - np.roll(visited, 1, axis=1)).sum(axis=1).round(9)

    return Case("order", 40, cost, best=UNKNOWN)


def rotation(rng, size):
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


def ellipsoid(rng, size=6):
    centre, turn, scales = rng.uniform(-4, 4, size), rotation(rng, size), np.logspace(0, 5, size)
    return Case("real", size, lambda x: ((x - centre) @ turn) ** 2 @ scales, low=-5, high=5, best=1e-8)


def wide_ellipsoid(rng):
    return ellipsoid(rng, 20)


def narrow_valley(rng):
    """It is not quadratic, and 300 times as long as it is wide."""
    case = ellipsoid(rng)
    return replace(case, cost=lambda x: np.sqrt(case.cost(x)))


def rastrigin(rng):
    centre = rng.uniform(-4, 4, 6)

    def cost(x):
        return ((x - centre) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - centre))).sum(axis=1)

    return Case("real", 6, cost, low=-5, high=5, best=1e-8)


def valley(rng):
    """Rosenbrock's, turned."""
    centre, turn = rng.uniform(-3, 3, 4), rotation(rng, 4)

    def cost(x):
        z = (x - centre) @ turn / 2 + 1
        return (100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (z[:, :-1] - 1) ** 2).sum(axis=1)

    return Case("real", 4, cost, low=-5, high=5, best=1e-8)


def recipe(rng):
    """Six choices of six, with a cost for each value and a smaller one for each neighbouring pair."""
    own, pairs, cells = rng.random((6, 6)), rng.random((5, 6, 6)) / 4, np.arange(6)

    def cost(x):
        return own[cells, x].sum(axis=1) + pairs[cells[:-1], x[:, :-1], x[:, 1:]].sum(axis=1)

    return Case("choice", 6, cost, high=5, best=UNKNOWN)


def curve_fit(rng):
    """A decay and a peak, whose parameters differ by orders of magnitude."""
    t = np.linspace(0, 50, 30)

    def curve(x):
        height, rate, peak, place, width = x.T[:, :, None]
        return height * np.exp(-rate * t) + peak * np.exp(-(((t - place) / (width + 0.1)) ** 2))

    y = curve(rng.uniform([20, 0.02, 2, 10, 1], [90, 0.2, 9, 40, 4])[None])
    high = np.array([1e4, 10, 500, 100, 100])
    return Case("real", 5, lambda x: ((curve(x) - y) ** 2).sum(axis=1), high=high, best=1e-8)


def long_curve_fit(rng):
    """It is given five times the evaluations."""
    return curve_fit(rng)


def design(rng):
    """The point nearest to 0 in a thin slice of four balls, each measured in units of its own."""
    inside, units = rng.uniform(-3, 3, 5), 10 ** rng.uniform(-4, 4, 4)
    centres = inside + 2 * rng.normal(size=(4, 5))

    def load(x):
        return ((x[:, None] - centres) ** 2).sum(axis=2) * units

    limit = 1.02 * load(inside[None])[0]
    return Case("real", 5, lambda x: (x**2).sum(axis=1).round(5), load, limit, low=-5, high=5, best=UNKNOWN)


def small_space(rng):
    """The 40,320 orders of eight. What counts is how many are tried, since a proof needs them all."""
    cost = rng.random((8, 8))
    return Case("order", 8, lambda x: cost[np.arange(8), x].sum(axis=1), best=UNKNOWN)


# Trade-offs: each is a variable and two costs.


def convex_front(size, distance):
    return tabga.Real(0, 1, size=size), lambda x: x[:, 0], lambda x: distance(x) * (1 - np.sqrt(x[:, 0] / distance(x)))


def curved_front(rng, turn=None, size=9):
    centre = rng.uniform(0.2, 0.8, size)

    def distance(x):
        offset = x[:, 1:] - centre
        return 1 + 3 * (offset**2 if turn is None else (offset @ turn) ** 2 * np.logspace(0, 1, size)).sum(axis=1)

    return convex_front(size + 1, distance)


def rotated_front(rng):
    return curved_front(rng, rotation(rng, 9))


def bent_front(rng, size=7):
    phase = rng.random(size)

    def distance(x):
        return 1 + 3 * ((x[:, 1:] - 0.5 - 0.3 * np.sin(3 * (x[:, :1] + phase))) ** 2).sum(axis=1)

    return convex_front(size + 1, distance)


def wide_front(rng):
    return curved_front(rng, size=WIDE)


def wide_rotated_front(rng):
    return curved_front(rng, rotation(rng, WIDE), WIDE)


def wide_bent_front(rng):
    return bent_front(rng, WIDE)


def wells_front(rng):
    """As in DTLZ1, each number has eleven wells, whose rims are far higher than their floors differ."""
    centre = rng.uniform(0.3, 0.7, 6)

    def distance(x):
        offset = x[:, 1:] - centre
        return 1 + 10 * (offset**2 + 1 - np.cos(20 * np.pi * offset)).sum(axis=1)

    return tabga.Real(0, 1, size=7), lambda x: x[:, 0], lambda x: distance(x) * (1 - x[:, 0])


def rugged_front(rng):
    centre = rng.uniform(0.2, 0.8, 4)

    def distance(x):
        offset = 10 * (x[:, 1:] - centre)
        return 1 + (offset**2 + 2 - 2 * np.cos(2 * np.pi * offset)).sum(axis=1)

    return convex_front(5, distance)


def subset_front(rng):
    weight, value = rng.dirichlet(np.full(60, 2), 2)
    return tabga.Bool(size=60), lambda x: x @ weight, lambda x: 1 - x @ value


# Problems with a model: each is a `Problem`.


def linear_functions(rng):
    return knapsack(rng).problem(by_row=True)


def set_cover(rng):
    sets, elements = (rng.random((300, 50)) < 0.06).nonzero()
    covers = pl.DataFrame({"id": sets, "element": elements})
    times_covered = "SELECT element, sum(taken::INT) AS value FROM sets JOIN covers USING (id) GROUP BY element"
    return tabga.Problem(
        tables={"sets": pl.DataFrame({"id": range(300), "cost": rng.integers(10, 100, 300)}), "covers": covers},
        variables={"taken": tabga.Bool(per="sets")},
        minimize="SELECT sum(cost) FROM sets WHERE taken",
        constraints={"covered": {"sql": times_covered, "min": 1}},
    )


def tight_assignment(rng):
    """Of 200 jobs to 15 agents. The cheaper an agent does a job, the more of its capacity that takes."""
    (job, agent), amount = np.divmod(np.arange(3000), 15), rng.integers(1, 101, 3000)
    options = {"job": job, "agent": agent, "amount": amount, "cost": 111 - amount + rng.integers(-10, 11, 3000)}
    taken = "FROM jobs JOIN options USING (job, agent)"
    load = {"sql": f"SELECT agent, sum(amount) AS value {taken} GROUP BY agent", "max": int(0.8 * amount.sum() / 15**2)}
    return tabga.Problem(
        tables={"jobs": pl.DataFrame({"job": range(200)}), "options": pl.DataFrame(options)},
        variables={"agent": tabga.Choice(list(range(15)), per="jobs")},
        minimize=f"SELECT sum(cost) {taken}",
        constraints={"load": load},
    )


def lot_sizing(rng):
    """Of 20 products in 20 weeks, on one line. A set-up costs money and takes some of the week's hours."""
    (product, week), orders = np.divmod(np.arange(400), 20), rng.integers(0, 180, 400)
    orders[week < 3] *= rng.random(60) < 0.5
    own = {"setup": rng.integers(200, 1000, 20), "holding": rng.integers(1, 6, 20), "hours": rng.integers(10, 50, 20)}
    lots = {"product": product, "week": week, "orders": orders} | {name: own[name][product] for name in own}
    plan = "SELECT *, sum(make - orders) OVER (PARTITION BY product ORDER BY week) AS stock FROM lots"
    load = "SELECT week, sum(make + if(make > 0, hours, 0)) AS value FROM plan GROUP BY week"
    return tabga.Problem(
        tables={"lots": pl.DataFrame(lots), "plan": {"sql": plan}},
        variables={"make": tabga.Real(0, 1000, per="lots")},
        minimize="SELECT sum(if(make > 0, setup, 0) + holding * stock) FROM plan",
        constraints={
            "stock": {"sql": "SELECT product, week, stock AS value FROM plan", "min": 0},
            "load": {"sql": load, "max": 2150},
        },
    )


def from_file(name, write, **sizes):
    def family(rng):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), seed=int(rng.integers(2**31)), **sizes)
            problem = Path(folder, "problem.toml")
            problem.write_bytes((Path(__file__).parent / f"{name}.toml").read_bytes())
            return tabga.Problem.load(problem)

    return family


FILES = {
    "roster": from_file("models/roster", write_roster, staff_count=20, days=28, shift_count=3),
    "deliveries": from_file("routes/distance", write_fleet, stops=100, vans=25, window=0.15),
    "late deliveries": from_file("routes/lateness", write_fleet, stops=50, vans=5, window=0.03),
    "job shop": from_file("schedules/finish", write_shop, jobs=15, machines=15),
    "project": from_file("schedules/finish", write_shop, jobs=120),
    "late jobs": from_file("schedules/tardiness", write_shop, jobs=10, machines=10, tightness=1.3),
    "many late jobs": from_file("schedules/tardiness", write_shop, jobs=50, machines=10, tightness=1.5),
    "punctual jobs": from_file("schedules/earliness", write_shop, jobs=10, machines=10, tightness=1.4),
    "deadlines": from_file("schedules/deadlines", write_shop, jobs=15, machines=10, tightness=1.3),
}
for name, family in FILES.items():
    family.__name__ = name
roster, deliveries, late_deliveries, job_shop, project, late_jobs, many_late_jobs, punctual_jobs, deadlines = (
    FILES.values()
)
