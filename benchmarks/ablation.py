"""What each part of `auto` earns: python benchmarks/ablation.py [--seeds N] [--only WORD]

Each part is switched off in turn, on instances that the seed generates. A run is compared with the whole algorithm's on
the same instance and seed: by its answer or, if both reach the target, by the evaluations that it took.
"""

import math
from dataclasses import replace
from functools import cache, partial

import click
import moocore
import numpy as np
from cases import LANDSCAPES, Case, landscape, trap

import tabga
from tabga.api.wiring import context_for
from tabga.scoring.scorer import Scorer
from tabga.search.auto import SEARCHERS, Auto
from tabga.search.auto.bayesian_optimisation import BayesianOptimisation
from tabga.search.auto.cma_es import CMAES
from tabga.search.auto.line_search import LineSearch
from tabga.search.auto.p3 import P3
from tabga.search.auto.simulated_annealing import SimulatedAnnealing
from tabga.search.auto.trust_region import TrustRegion
from tabga.search.engine.loop import Loop
from tabga.search.engine.settings import Limits
from tabga.search.presets import settings_for
from tabga.search.tradeoff.algorithm import TRADE_OFF, TradeOff
from tabga.search.tradeoff.matings import MATINGS, NUMERIC_MATINGS

EVALUATIONS, FRONT_EVALUATIONS = 10_000, 3000
UNKNOWN = -1e300
"""The best cost of an instance whose optimum is not known."""
NEVER = 10**9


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


def tour(rng):
    points = rng.random(40) + 1j * rng.random(40)

    def cost(x):
        visited = points[x.argsort(axis=1)]
        return np.abs(visited - np.roll(visited, 1, axis=1)).sum(axis=1).round(9)

    return Case("order", 40, cost, best=UNKNOWN)


def rotation(rng, size):
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


def ellipsoid(rng):
    centre, turn = rng.uniform(-4, 4, 6), rotation(rng, 6)
    return Case("real", 6, lambda x: ((x - centre) @ turn) ** 2 @ np.logspace(0, 5, 6), low=-5, high=5, best=1e-8)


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


def design(rng):
    """The point nearest to 0 in a thin slice of four balls, each measured in units of its own."""
    inside, units = rng.uniform(-3, 3, 5), 10 ** rng.uniform(-4, 4, 4)
    centres = inside + 2 * rng.normal(size=(4, 5))

    def load(x):
        return ((x[:, None] - centres) ** 2).sum(axis=2) * units

    limit = 1.02 * load(inside[None])[0]
    return Case("real", 5, lambda x: (x**2).sum(axis=1).round(5), load, limit, low=-5, high=5, best=UNKNOWN)


def curved_front(rng, turn=None):
    centre = rng.uniform(0.2, 0.8, 9)

    def distance(x):
        offset = x[:, 1:] - centre
        return 1 + 3 * (offset**2 if turn is None else (offset @ turn) ** 2 * np.logspace(0, 1, 9)).sum(axis=1)

    return tabga.Real(0, 1, size=10), lambda x: x[:, 0], lambda x: distance(x) * (1 - np.sqrt(x[:, 0] / distance(x)))


def rotated_front(rng):
    return curved_front(rng, rotation(rng, 9))


def bent_front(rng):
    phase = rng.random(7)

    def distance(x):
        return 1 + 3 * ((x[:, 1:] - 0.5 - 0.3 * np.sin(3 * (x[:, :1] + phase))) ** 2).sum(axis=1)

    return tabga.Real(0, 1, size=8), lambda x: x[:, 0], lambda x: distance(x) * (1 - np.sqrt(x[:, 0] / distance(x)))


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

    return tabga.Real(0, 1, size=5), lambda x: x[:, 0], lambda x: distance(x) * (1 - np.sqrt(x[:, 0] / distance(x)))


def subset_front(rng):
    weight, value = rng.dirichlet(np.full(60, 2), 2)
    return tabga.Bool(size=60), lambda x: x @ weight, lambda x: 1 - x @ value


DISCRETE = (traps, royal_road, knapsack, assignment, tour)
REAL = (ellipsoid, rastrigin, curve_fit, design)
CONSTRAINED = (knapsack, assignment, design)
FRONTS = (curved_front, rotated_front, rugged_front, subset_front)
ALL_FRONTS = (*FRONTS, bent_front, wells_front)
BUDGETS = {royal_road: 100_000, tight_knapsack: 2000, valley: 300, recipe: 60, wells_front: 8000}
"""The families whose runs have another length."""


def without(kind):
    return partial(Auto, searchers=[other for other in SEARCHERS if other is not kind])


def tuned(kind, **changes):
    changed = type(kind.__name__, (kind,), {"settings": replace(kind.settings, **changes)})
    return partial(Auto, searchers=[changed if other is kind else other for other in SEARCHERS])


def operators(**changes):
    return tuned(SimulatedAnnealing, operators=replace(SimulatedAnnealing.settings.operators, **changes))


def portfolio(**changes):
    return partial(Auto, settings=replace(Auto.portfolio_settings, **changes))


def trade_off(**changes):
    return partial(TradeOff, tuning=replace(TRADE_OFF, **changes))


VARIANTS = {
    "simulated annealing": (without(SimulatedAnnealing), (*DISCRETE, *REAL)),
    "annealing: the descents after the greedy one": (tuned(SimulatedAnnealing, patience=math.inf), DISCRETE),
    "annealing: merged moves": (tuned(SimulatedAnnealing, merges=False), DISCRETE),
    "annealing: random merges on plateaus": (tuned(SimulatedAnnealing, plateau_parts=NEVER), (royal_road,)),
    "annealing: following the best": (tuned(SimulatedAnnealing, follows=False), REAL),
    "annealing: replacing the worst climbers": (tuned(SimulatedAnnealing, replaced_parts=NEVER), DISCRETE),
    "annealing: shares of moves by gain": (operators(reserve=1), (knapsack, assignment, tour)),
    "annealing: the moves' memory": (operators(adapts_samplers=False), DISCRETE),
    "P3": (without(P3), (traps, royal_road, knapsack, assignment)),
    "trust region": (without(TrustRegion), (valley,)),
    "trust region: its shape": (tuned(TrustRegion, shaping=0), (valley,)),
    "Bayesian optimisation": (without(BayesianOptimisation), (recipe,)),
    "line searches": (without(LineSearch), (rastrigin,)),
    "CMA-ES": (without(CMAES), REAL),
    "CMA-ES: correlations": (tuned(CMAES, max_correlated=0), REAL),
    "CMA-ES: varied restarts": (tuned(CMAES, restarts=("wide",)), (rastrigin, curve_fit, design)),
    "portfolio: shares by records": (portfolio(reserve=1), (*DISCRETE, *REAL)),
    "portfolio: skewed samples": (portfolio(skews_samples=False), (tight_knapsack,)),
    "portfolio: scaled constraint rows": (portfolio(scales_rows=False), CONSTRAINED),
    "trade-off: shares by gain": (trade_off(reserve=1), FRONTS),
    "trade-off: breeding from the ends": (trade_off(ends=0), FRONTS),
    **{f"trade-off: {name}": (trade_off(without=(name,)), FRONTS) for name in MATINGS},
    **{f"trade-off: {name}": (trade_off(without=(name,)), FRONTS[:3]) for name in NUMERIC_MATINGS},
    "trade-off: redraw": (trade_off(without=("redraw",)), (wells_front,)),
    "trade-off: difference": (trade_off(without=("difference",)), (bent_front,)),
    "trade-off: graft": (trade_off(without=("graft",)), (wells_front,)),
}


def evaluated(algorithm, problem, seed, limits):
    """The results of each batch of a run that keeps no history."""
    context = context_for(problem, settings_for({"seed": seed}, {}), limits)
    loop, scorer = Loop(algorithm(context), limits), Scorer(problem)
    while not loop.is_done:
        asked = loop.ask()
        results = scorer(asked["genome"], asked["ticket"])
        loop.tell(results)
        yield results


@cache
def outcome(algorithm, family, seed):
    """Less is better."""
    instance = family(np.random.default_rng(seed))
    if family in ALL_FRONTS:
        variable, *costs = instance
        objectives = {
            name: {"minimize": {"python": cost, "batch": True}} for name, cost in zip("ab", costs, strict=True)
        }
        problem = tabga.Problem(variables={"x": variable}, objectives=objectives)
        limits = Limits(evaluations=BUDGETS.get(family, FRONT_EVALUATIONS))
        batches = evaluated(algorithm or TradeOff, problem, seed, limits)
        return (-moocore.hypervolume(np.concatenate([batch["measures"] for batch in batches]), ref=[1.1, 5]),)
    limits, best, count = Limits(evaluations=BUDGETS.get(family, EVALUATIONS), target=instance.target), np.inf, 0
    for batch in evaluated(algorithm or Auto, instance.problem(by_row=True), seed, limits):
        best = batch["fitness"].min(where=batch["violation"] == 0, initial=best)
        count += batch.height
    return max(best, instance.target), count


def sign_test(worse, better):
    """The two-sided chance of so uneven a split, if the part made no difference."""
    pairs = worse + better
    return min(2 * sum(math.comb(pairs, count) for count in range(min(worse, better) + 1)) / 2**pairs, 1)


@click.command(help=__doc__)
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True)
@click.option("--only", multiple=True, help="The parts whose name holds this.")
def main(seeds, only):
    click.echo("| without | worse | same | better | p | worse less better, by family |\n|---|--:|--:|--:|--:|---|")
    for name, (algorithm, families) in VARIANTS.items():
        if only and not any(word in name for word in only):
            continue
        signs = np.zeros((len(families), seeds), int)
        for row, seed in np.ndindex(signs.shape):
            part_off, whole = (outcome(each, families[row], seed) for each in (algorithm, None))
            signs[row, seed] = int(part_off > whole) - int(part_off < whole)
        worse, same, better = (int((signs == sign).sum()) for sign in (1, 0, -1))
        nets = zip(families, signs.sum(axis=1), strict=True)
        by_family = ", ".join(f"{family.__name__.replace('_', ' ')} {net:+}" for family, net in nets if net)
        click.echo(f"| {name} | {worse} | {same} | {better} | {sign_test(worse, better):.2f} | {by_family} |")


if __name__ == "__main__":
    main()
