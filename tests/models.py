"""Small problems in SQL, and a quicker pace for the search on their models."""

from dataclasses import replace

import numpy as np

import tabga
from tabga.search.auto.branch_and_bound import BranchAndBound
from tabga.search.auto.exact_breeding import ExactBreeding
from tabga.search.auto.graph_annealing import GraphAnnealing
from tabga.search.auto.lanes import Lanes
from tabga.search.auto.memetic import Memetic

WORTH = "SELECT sum(worth) FROM items WHERE take"
WEIGHT = "SELECT sum(weight) FROM items WHERE take"


def items(count):
    rng = np.random.default_rng(count)
    weight = rng.integers(100, 999, count)
    return {"item": np.arange(count), "weight": weight, "worth": weight + rng.integers(0, 200, count)}


def capacity(count):
    return int(items(count)["weight"].sum()) // 2


def knapsack(count, **keys):
    keys = ({} if {"objectives", "minimize"} & keys.keys() else {"maximize": WORTH}) | keys
    constraints = {"load": {"sql": WEIGHT, "max": capacity(count)}} | keys.pop("constraints", {})
    variables = {"take": tabga.Bool(per="items")}
    return tabga.Problem(
        name="van", tables={"items": items(count)}, variables=variables, constraints=constraints, **keys
    )


def most_worth(count):
    """By dynamic programming: for each weight up to the capacity, the most that can be carried."""
    best, table = np.zeros(capacity(count) + 1, int), items(count)
    for weight, worth in zip(table["weight"], table["worth"], strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + worth)
    return best


def hurry(patch):
    """The same search in a small part of the nominal time. `patch` is a kind of `setattr`."""
    pace = replace(Memetic.pace, least_allowance=0.05, afterthought=0.02, step=0.0003)
    patch(Memetic, "pace", replace(pace, patience=0.08, patience_a_term=0))
    patch(GraphAnnealing, "settings", replace(GraphAnnealing.settings, shortest=0.002))
    patch(ExactBreeding, "settings", replace(ExactBreeding.settings, expected=0.02, neighbourhood=0.03, crossover=0.08))
    patch(Lanes, "settings", replace(Lanes.settings, head_starts=(0.15, 0.015)))


def leave_out(patch, *searchers):
    for searcher in searchers:
        patch(searcher, "plan", lambda *_: None)


def never_prove(patch):
    """The other lanes then go on for as long as they are let."""
    hurry(patch)
    leave_out(patch, BranchAndBound)
