"""What each part of `auto` earns: python benchmarks/ablation.py [--seeds N] [--only WORD]

Each part is switched off in turn, on instances that the seed generates. A run is compared with the whole algorithm's on
the same instance and seed: by its answer or, if the answers are equal, by how soon it reached a target or a proof.
Runs are metered in evaluations, or in nominal seconds where there is a model, so the machine's speed does not count.
The loss is by how much the answers are worse, in percent of the larger of the two, with its standard error.
"""

import math
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import click
import families as f
import moocore
import numpy as np
from cases import Case
from quality import row, with_error

import tabga
from tabga.api.wiring import loop_for
from tabga.model.routing import descent, tactics
from tabga.model.scheduling import breeders
from tabga.scoring.scorer import Scorer
from tabga.search import auto
from tabga.search.auto import climbers, cma_es, lanes, operator_selection, portfolio, prober, trust_region
from tabga.search.auto import simulated_annealing as annealing
from tabga.search.engine.settings import Limits
from tabga.search.moves import sampler
from tabga.search.presets import settings_for
from tabga.search.tradeoff import algorithm as trade_off
from tabga.search.tradeoff import matings

DISCRETE = (f.traps, f.knapsack, f.assignment, f.tour)
REAL = (f.ellipsoid, f.rastrigin, f.curve_fit, f.design)
FRONTS = (f.curved_front, f.rotated_front, f.rugged_front, f.bent_front, f.wells_front)
WIDE_FRONTS = (f.wide_front, f.wide_rotated_front, f.wide_bent_front)
SHOPS = (f.late_jobs, f.punctual_jobs, f.deadlines)
LINEAR = (f.roster, f.tight_assignment, f.lot_sizing)

SEEDS, MODEL_SEEDS = 10, 6
MORE_SEEDS = {"merged moves": 40, "worst climbers": 20, "varied restarts": 30, "scaled rows": 40}
MORE_SEEDS |= {"following": 40, "trade-off: difference": 30}
"""For the parts whose effect is small."""
EVALUATIONS, FRONT_EVALUATIONS, SECONDS = 10_000, 3000, 1.5
BUDGETS = {f.royal_road: 100_000, f.tight_knapsack: 2000, f.valley: 300, f.recipe: 60, f.wells_front: 8000}
BUDGETS |= {f.design: 1000, f.linear_functions: 1000} | dict.fromkeys(WIDE_FRONTS, EVALUATIONS)
BUDGETS |= {f.narrow_valley: 300, f.wide_ellipsoid: 50_000, f.small_space: 50_000}
BUDGETS |= {f.long_assignment: 100_000, f.long_curve_fit: 50_000}
LONGER = dict.fromkeys(LINEAR, 3)
"""The families whose runs have another length: in evaluations, and in nominal seconds."""
NEVER = 10**9


def patched(owner, **changes):
    return [patch.multiple(owner, **changes)]


def skip(*_):
    return None


def without(kind, substitute=None):
    return patched(kind, suits=skip) + (patched(substitute, suits=lambda *_: True) if substitute else [])


def without_mating(name):
    lists = {key: getattr(trade_off, key) for key in ("MATINGS", "NUMERIC_MATINGS")}
    return patched(trade_off, **{key: {n: each[n] for n in each if n != name} for key, each in lists.items()})


def without_exact(origin):
    """A job of that kind is not planned."""
    plan = lanes.ExactBreeding.plan

    def other_plan(self, job, *rest):
        self.crossed = NEVER if origin == "exact-crossover" else self.crossed
        seconds = plan(self, job, *rest)
        if self.origins[job.origin] != origin:
            return seconds
        job.origin = 0
        return None

    return patched(lanes.ExactBreeding, plan=other_plan)


VARIANTS = {
    "simulated annealing": (without(auto.SimulatedAnnealing), DISCRETE),
    "annealing: later descents": (patched(annealing, PATIENCE=math.inf), DISCRETE),
    "annealing: merged moves": (patched(climbers.Climbers, plan_merges=skip), (*DISCRETE[1:], f.tight_knapsack)),
    "annealing: random merges on plateaus": (patched(annealing, PLATEAU_PARTS=NEVER), (f.royal_road,)),
    "annealing: following the best": (patched(annealing.SimulatedAnnealing, follow=skip), (f.tight_knapsack,)),
    "annealing: replacing the worst climbers": (
        patched(annealing, REPLACED_PARTS=NEVER),
        (*DISCRETE[1:], f.long_assignment),
    ),
    "annealing: shares of moves by gain": (patched(operator_selection, RESERVE=1), DISCRETE[1:]),
    "annealing: the moves' memory": (patched(sampler, LEARNING_RATE=0), DISCRETE[1:]),
    "P3": (without(auto.P3), (f.traps,)),
    "enumeration": (without(auto.ExhaustiveEnumeration), (f.small_space,)),
    "trust region": (without(auto.TrustRegion), (f.valley,)),
    "trust region: its shape": (patched(trust_region, SHAPING=0), (f.valley, f.narrow_valley)),
    "Bayesian optimisation": (without(auto.BayesianOptimisation), (f.recipe,)),
    "line searches": (without(auto.LineSearch), (f.rastrigin,)),
    "SQP": (without(auto.SQP), (f.design,)),
    "CMA-ES": (without(auto.CMAES), (f.ellipsoid, f.curve_fit, f.wide_ellipsoid)),
    "CMA-ES: correlations": (patched(cma_es, MAX_CORRELATED=0), (f.wide_ellipsoid,)),
    "CMA-ES: varied restarts": (patched(cma_es, RESTARTS=("wide",)), (f.long_curve_fit,)),
    "portfolio: shares by records": (patched(portfolio, RESERVE=1), (*DISCRETE, *REAL)),
    "portfolio: skewed samples": (patched(portfolio, skewed_sample=portfolio.Setup.sample), (f.tight_knapsack,)),
    "portfolio: scaled rows": (patched(portfolio.RowScaling, observe=skip), (f.knapsack, f.assignment, f.design)),
    "trade-off: shares by gain": (patched(trade_off, RESERVE=1), (*FRONTS, f.subset_front)),
    "trade-off: breeding from the ends": (patched(matings, ENDS=0), (*FRONTS, f.subset_front)),
    **{f"trade-off: {name}": (without_mating(name), (*FRONTS, f.subset_front)) for name in matings.MATINGS},
    **{f"trade-off: {name}": (without_mating(name), (*WIDE_FRONTS, f.wells_front)) for name in matings.NUMERIC_MATINGS},
    "model: learning by probes": (patched(prober.Prober, is_due=False), (f.linear_functions,)),
    "model: ruin and recreate": (without(lanes.RuinAndRecreate), (f.deliveries,)),
    "model: judged tactics": (patched(descent, JUDGED_TACTICS=tactics.PLAIN_TACTICS), (f.late_deliveries,)),
    "model: tabu search": (without(breeders.TabuBreeder, breeders.JustifyingBreeder), (f.job_shop,)),
    "model: forward-backward": (without(breeders.JustifyingBreeder, breeders.AnnealingBreeder), (f.project,)),
    "model: list annealing": (without(breeders.AnnealingBreeder, breeders.JobBreeder), SHOPS),
    "model: job order": (without(breeders.JobBreeder), (f.many_late_jobs,)),
    "model: branch and bound": (without(lanes.BranchAndBound), (f.set_cover,)),
    "model: annealing on the graph": (without(lanes.GraphAnnealing), (f.roster,)),
    "model: exact breeding": (without(lanes.ExactBreeding), LINEAR),
    "model: exact crossover": (without_exact("exact-crossover"), LINEAR),
    "model: exact neighbourhoods": (without_exact("exact-neighbourhood"), LINEAR),
}


@contextmanager
def search(problem, seed, limits, has_model=False):
    """A loop that keeps no history, and a function that makes one step and gives its results."""
    scorer = Scorer(problem)
    loop = loop_for(problem, settings_for({"seed": seed}, {}), limits, queries=scorer.queries if has_model else None)

    def step():
        asked = loop.ask()
        loop.tell(results := scorer(asked["genome"], asked["ticket"]))
        return results

    try:
        yield loop, step
    finally:
        loop.algorithm.release()
        scorer.close()


def evaluated(problem, seed, limits, has_model=False):
    """The results of each batch."""
    with search(problem, seed, limits, has_model) as (loop, step):
        while not loop.is_done:
            yield step()


def by_evaluations(problem, seed, limits, has_model=False):
    best, count = np.inf, 0
    for batch in evaluated(problem, seed, limits, has_model):
        best = batch["fitness"].min(where=batch["violation"] == 0, initial=best)
        count += batch.height
    return best if limits.target is None else max(best, limits.target), count


def by_nominal_time(problem, seed, seconds):
    """A report that is due after the end does not count."""
    with search(problem, seed, Limits(time=math.inf), has_model=True) as (loop, step):
        memetic = loop.algorithm
        while not loop.is_done and memetic.blind[0] < seconds:
            if memetic.is_due(0) and memetic.lanes[0].due > seconds:
                break
            step()
        best = loop.leaders.best
        return -best["score"][0] if best["violation"][0] == 0 else np.inf, not loop.is_done


def by_hypervolume(variable, costs, seed, limits):
    objectives = {name: {"minimize": {"python": cost, "batch": True}} for name, cost in zip("ab", costs, strict=True)}
    batches = evaluated(tabga.Problem(variables={"x": variable}, objectives=objectives), seed, limits)
    return (-moocore.hypervolume(np.concatenate([batch["measures"] for batch in batches]), ref=[1.1, 5]),)


def outcome(family, seed, patches=()):
    """The answer's cost, and then what settles a tie. Less is better."""
    instance = family(np.random.default_rng(seed))
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        if isinstance(instance, Case):
            limits = Limits(evaluations=BUDGETS.get(family, EVALUATIONS), target=instance.target)
            best, count = by_evaluations(instance.problem(by_row=True), seed, limits)
            return (-count,) if family is f.small_space else (best, count)
        if isinstance(instance, tuple):
            return by_hypervolume(instance[0], instance[1:], seed, Limits(BUDGETS.get(family, FRONT_EVALUATIONS)))
        if family in BUDGETS:
            return by_evaluations(instance, seed, Limits(BUDGETS[family]), has_model=True)
        return by_nominal_time(instance, seed, LONGER.get(family, SECONDS))


def loss(cost, other):
    """An infeasible answer loses 100 to a feasible one."""
    if cost == other or np.inf in (cost, other):
        return 100 * (int(cost > other) - int(cost < other))
    return 100 * (cost - other) / max(abs(cost), abs(other))


def sign_test(worse, better):
    """The two-sided chance of so uneven a split, if the part made no difference."""
    pairs = worse + better
    return min(2 * sum(math.comb(pairs, count) for count in range(min(worse, better) + 1)) / 2**pairs, 1)


def seeds_for(part):
    usual = MODEL_SEEDS if part.startswith("model") else SEEDS
    return next((seeds for word, seeds in MORE_SEEDS.items() if word in part), usual)


@click.command(help=__doc__)
@click.option("--seeds", type=click.IntRange(1), help=f"Default: {MODEL_SEEDS} or more, by the part.")
@click.option("--only", multiple=True, help="The parts whose name holds this.")
def main(seeds, only):
    row("without", "worse", "same", "better", "p", "loss, by family")
    row("---", *["--:"] * 4, "---")
    wholes = {}
    for name, (patches, families) in VARIANTS.items():
        if only and not any(word in name for word in only):
            continue
        signs, losses = [], {family.__name__.replace("_", " "): [] for family in families}
        for family, own in zip(families, losses.values(), strict=True):
            for seed in range(seeds or seeds_for(name)):
                whole = wholes[family, seed] = wholes.get((family, seed)) or outcome(family, seed)
                part_off = outcome(family, seed, patches)
                signs.append(int(part_off > whole) - int(part_off < whole))
                own.append(loss(part_off[0], whole[0]))
        worse, same, better = map(signs.count, (1, 0, -1))
        by_family = ", ".join(f"{family} {with_error(own)}" for family, own in losses.items())
        row(name, str(worse), str(same), str(better), f"{sign_test(worse, better):.2f}", by_family)


if __name__ == "__main__":
    main()
