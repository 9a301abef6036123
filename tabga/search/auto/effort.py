"""How much thought a candidate is worth. The clock may not decide, so the budget tells how slow the measures are."""

import math

from tabga.problem.problem import Problem
from tabga.search.engine.settings import DEFAULT_EVALUATIONS, Limits

SMALL_BUDGET, LARGE_BUDGET = 4000, 40_000
FEW_CANDIDATES = 500
"""A space this small is soon gone through, if the budget allows."""
OPEN_ENDED = 0.5
"""For measures that are called for each candidate, with no budget to tell by."""


def effort_for(problem: Problem, limits: Limits) -> float:
    """From 0 to 1: the share of their steps that the searchers get which fit a model for each candidate."""
    budget = limits.evaluations or DEFAULT_EVALUATIONS
    if problem.space.magnitude <= math.log10(min(budget, FEW_CANDIDATES)):
        return 0
    calls = [each for each in (*problem.objectives.values(), *problem.constraints.values()) if each.sql is None]
    if limits.evaluations is None and not all(each.batch for each in calls):
        return OPEN_ENDED
    return min(SMALL_BUDGET / budget, 1) if calls and budget <= LARGE_BUDGET else 0
