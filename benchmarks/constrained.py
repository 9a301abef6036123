"""Constrained design with few evaluations, beside SLSQP with restarts: python benchmarks/constrained.py [options]

Each seed multiplies every row by a random factor, from a millionth to a million. A run succeeds if its answer is within
0.1% of the best known value, and meets the rows as they were published to 1e-6. A figure is the successes, and in
brackets the median evaluations that they took.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import click
import numpy as np
from pymoo.problems import get_problem
from quality import row
from scipy.optimize import minimize

import tabga
from tabga.api.wiring import loop_for
from tabga.scoring.scorer import Scorer
from tabga.search.engine.settings import Limits
from tabga.search.presets import settings_for

GAP, ROOM, DECADES = 1e-3, 1e-6, 6


@dataclass
class Design:
    low: list
    high: list
    model: Callable
    """From rows of values: the costs, the rows that must be 0 or less, and those that must be 0."""
    best: float
    kinds: dict = field(default_factory=dict)
    """By index, "int" or a list of values for each variable that is not a real."""

    def rescaled(self, rng):
        _, *rows = self.model(np.array([self.high], float))
        factors = [10 ** rng.uniform(-DECADES, DECADES, each.shape[1]) for each in rows]

        def model(x):
            cost, *rows = self.model(x)
            return cost, *(each * factor for each, factor in zip(rows, factors, strict=True))

        return model

    def is_solved(self, x):
        cost, below, zero = self.model(x[None])
        return cost[0] <= self.best + GAP * abs(self.best) and (below <= ROOM).all() and (np.abs(zero) <= ROOM).all()


def published(number):
    problem = get_problem(f"g{number}")

    def model(x):
        cost, below, zero = problem.evaluate(x, return_values_of=["F", "G", "H"])
        return cost.ravel(), below, zero

    return Design(problem.xl, problem.xu, model, problem.pareto_front().item())


def by_columns(function):
    def model(x):
        cost, below, zero = function(*x.T)
        return cost, *(np.reshape(rows, (-1, len(x))).T for rows in (below, zero))

    return model


@by_columns
def welded_beam(weld, length, height, width):
    direct, radius = 6000 / (2**0.5 * weld * length), np.hypot(length, weld + height) / 2
    twist = 6000 * (14 + length / 2) * radius / (8**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4))
    shear = np.sqrt(direct**2 + direct * twist * length / radius + twist**2)
    buckling = 4.013 * 30e6 * height * width**3 / 6 / 196 * (1 - height / 28 * (30 / 48) ** 0.5)
    stress, sag = 504_000 / (width * height**2), 2.1952 / (width * height**3)
    cost = 1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length)
    return cost, [shear - 13_600, stress - 30_000, weld - width, sag - 0.25, 6000 - buckling], []


@by_columns
def spring(wire, coil, turns):
    shear = (4 * coil**2 - wire * coil) / (12_566 * (coil * wire**3 - wire**4)) + 1 / (5108 * wire**2)
    rows = [1 - coil**3 * turns / (71_785 * wire**4), shear - 1, 1 - 140.45 * wire / (coil**2 * turns)]
    return (turns + 2) * coil * wire**2, [*rows, wire + coil - 1.5], []


@by_columns
def pressure_vessel(shell, head, radius, length):
    shell, head = shell / 16, head / 16
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2 + shell**2 * (3.1661 * length + 19.84 * radius)
    volume = np.pi * radius**2 * (length + 4 / 3 * radius)
    return cost, [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume], []


def planted(seed, reals, ints=0, choices=0):
    """Curved equalities and inequalities, whose multipliers are chosen so that a planted point is the best."""
    rng, size = np.random.default_rng(seed), reals + ints + choices
    equalities, count = reals // 2, reals // 2 + 2
    best = np.append(rng.uniform(-3, 3, reals), rng.integers(-3, 4, ints + choices))
    slopes, bends = rng.normal(size=(count, size)), rng.uniform(-0.2, 0.2, (count, size))
    multipliers, weights = rng.uniform(0.2, 1, count), 10 ** rng.uniform(-1, 0.5, size)

    def model(x):
        rows = (x - best) @ slopes.T + np.sin(x - best) ** 2 @ bends.T
        return 1 + (x - best) ** 2 @ weights - rows @ multipliers, rows[:, equalities:], rows[:, :equalities]

    kinds = dict.fromkeys(range(reals, reals + ints), "int")
    kinds |= {index: rng.permutation(np.arange(-3, 4)).tolist() for index in range(reals + ints, size)}
    return Design([-5] * size, [5] * size, model, 1, kinds)


def concave(seed, size=6):
    """Each of some switches is best at an end of its range, and buys room for wide amounts. The best is all on."""
    rng = np.random.default_rng(seed)
    bends, gains, room = rng.uniform(2, 6, size), rng.uniform(0.5, 1.5, size), rng.uniform(1, 3, size)

    def model(x):
        switches, amounts = x[:, :size], x[:, size:]
        cost = (switches * (1 - switches)) @ bends - amounts @ gains
        return cost, amounts - room * (1 + switches / 2), x[:, :0]

    return Design([0] * 2 * size, [1] * size + [60] * size, model, -1.5 * room @ gains)


REPORTED = {f"G{number}": partial(published, number) for number in (1, *range(3, 14))}
TUNING = {f"G{number}": partial(published, number) for number in range(14, 25) if number != 20} | {
    "welded-beam": partial(Design, [0.1] * 4, [2, 10, 10, 2], welded_beam, 1.724852),
    "spring": partial(Design, [0.05, 0.25, 2], [2, 1.3, 15], spring, 0.012665),
    "vessel": partial(Design, [1, 1, 10, 10], [99, 99, 200, 200], pressure_vessel, 6059.714, {0: "int", 1: "int"}),
    "concave": partial(concave, 4),
    "reals": partial(planted, 1, 20),
    "reals-ints": partial(planted, 2, 6, 4),
    "reals-choices": partial(planted, 3, 4, 1, 2),
}
"""The settings were chosen on these. G20 has no known feasible point."""


def variable(design, index):
    kind, low, high = design.kinds.get(index), float(design.low[index]), float(design.high[index])
    return tabga.Real(low, high) if kind is None else tabga.Int(low, high) if kind == "int" else tabga.Choice(kind)


def with_tabga(design, model, budget, seed, in_flight=None):
    """The answer after each batch, with the evaluations so far."""
    names = [f"x{index}" for index in range(len(design.low))]

    def function(**values):
        return dict(zip(("fitness", "below", "zero"), model(np.column_stack([*values.values()]) * 1.0), strict=True))

    measure, (_, below, zero) = {"python": function, "batch": True}, model(np.array([design.high], float))
    constraints = {"below": measure | {"max": 0}} if below.size else {}
    constraints |= {"zero": measure | {"equals": 0}} if zero.size else {}
    variables = {name: variable(design, index) for index, name in enumerate(names)}
    problem = tabga.Problem(variables=variables, minimize=measure, constraints=constraints)
    scorer = Scorer(problem)
    loop = loop_for(
        problem, settings_for({"seed": seed, "in_flight": in_flight}, {}), Limits(budget), queries=scorer.queries
    )
    try:
        while not loop.is_done:
            asked = loop.ask()
            loop.tell(scorer(asked["genome"], asked["ticket"]))
            if (best := loop.leaders.best)["violation"][0] == 0:
                yield np.concatenate([*problem.space.decode(best["genome"]).values()]), loop.context.evaluations[0]
    finally:
        loop.algorithm.release()


def with_slsqp(design, model, budget, seed):
    """Every point that it tries counts as an answer. It searches the unit box, and pays once for each point."""
    rng, low, span, results = np.random.default_rng(seed), design.low, np.subtract(design.high, design.low), {}

    def part(index, sign, point):
        if (key := tuple(point)) not in results:
            if len(results) == budget:
                raise StopIteration
            results[key] = model((low + span * point)[None])
        return sign * results[key][index][0]

    rows = [{"type": "ineq", "fun": partial(part, 1, -1)}, {"type": "eq", "fun": partial(part, 2, 1)}]
    with suppress(StopIteration):
        while not design.kinds:
            start, box = rng.random(len(span)), [(0, 1)] * len(span)
            minimize(partial(part, 0, 1), start, method="SLSQP", bounds=box, constraints=rows, tol=1e-9)
    return ((low + span * point, count) for count, point in enumerate(results, 1))


TOOLS = {"tabga": with_tabga, "tabga-16-in-flight": partial(with_tabga, in_flight=16), "slsqp": with_slsqp}


def evaluations_to_solve(tool, design, budget, seed, is_rescaled, is_whole):
    """In a whole run each of tabga's answers replaces the one before, and so must hold too."""
    model = design.rescaled(np.random.default_rng(seed)) if is_rescaled else design.model
    last, found = None, None
    for x, count in TOOLS[tool](design, model, budget, seed):
        if not np.array_equal(x, last):
            last, found = x, (found or count) if design.is_solved(x) else None
        if found and not (is_whole and tool != "slsqp"):
            break
    return found


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True, help="Run the problems on which the settings were chosen.")
@click.option("--only", multiple=True, type=click.Choice([*REPORTED, *TUNING]))
@click.option("--tool", "tools", multiple=True, type=click.Choice(TOOLS), default=["tabga", "slsqp"])
@click.option("--budget", default=3000, show_default=True)
@click.option("--seeds", default=5, show_default=True)
@click.option("--rescaled/--as-published", default=True)
@click.option("--whole/--until-solved", default=True, help="Whether a run that has succeeded goes on.")
def main(tuning, only, tools, budget, seeds, rescaled, whole):
    warnings.simplefilter("ignore")
    row("problem", *tools)
    for name in only or (TUNING if tuning else REPORTED):
        design, cells = (REPORTED | TUNING)[name](), []
        for tool in tools:
            runs = (evaluations_to_solve(tool, design, budget, seed + 1, rescaled, whole) for seed in range(seeds))
            solved = [count for count in runs if count]
            cells.append(f"{len(solved)} ({np.median(solved):,.0f})" if solved else "0")
        row(name, *cells)


if __name__ == "__main__":
    main()
