"""The one place that puts a search's parts together."""

from tabga.problem.problem import Problem
from tabga.search.engine.algorithm import Context
from tabga.search.engine.leaders import Leaders
from tabga.search.engine.loop import Loop
from tabga.search.engine.noise import Noisy
from tabga.search.engine.settings import Limits, Settings
from tabga.search.presets import algorithm_for, refuse_unfit


def loop_for(
    problem: Problem, settings: Settings, limits: Limits, is_noisy: bool = False, first_limits: Limits | None = None
) -> Loop:
    """A loop at its start. A search that has been extended keeps its schedules to its `first_limits`."""
    signs = list(problem.signs.values())
    refuse_unfit(settings, problem.space.bits, len(signs))
    algorithm = algorithm_for(Context(problem.space, signs, settings, first_limits or limits))
    if problem.is_trade_off:
        from tabga.search.tradeoff.front import Front  # It brings in moocore.

        return Loop(algorithm, limits, Front)
    return Loop(algorithm, limits, Noisy if is_noisy else Leaders)
