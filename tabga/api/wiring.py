"""The one place that puts a search's parts together."""

from functools import partial

from tabga.problem.problem import Problem
from tabga.problem.tallies import CHANGE_LIMIT
from tabga.scoring.queries import Queries
from tabga.scoring.scorer import measure_columns
from tabga.search.auto.effort import effort_for
from tabga.search.engine.algorithm import Algorithm, Context
from tabga.search.engine.leaders import Leaders
from tabga.search.engine.loop import Loop
from tabga.search.engine.noise import Noisy
from tabga.search.engine.settings import Limits, Settings
from tabga.search.engine.steady import Steady
from tabga.search.presets import algorithm_for, refuse_unfit


def loop_for(
    problem: Problem,
    settings: Settings,
    limits: Limits,
    is_noisy: bool = False,
    first_limits: Limits | None = None,
    queries: Queries | None = None,
) -> Loop:
    """A loop at its start. A search that has been extended keeps its schedules to its `first_limits`.

    `auto` also searches on a model of the `queries`, if there are any to read, and of what probes show.
    """
    refuse_unfit(settings, problem.space.bits, len(problem.signs))
    context = context_for(problem, settings, first_limits or limits)
    context.anchor = problem.anchor
    if queries and settings.algorithm == "auto":
        algorithm = memetic_for(context, problem, queries, is_noisy)
    else:
        algorithm = algorithm_for(context)
    if problem.is_trade_off:
        from tabga.search.tradeoff.front import Front  # It brings in moocore.

        return Loop(algorithm, limits, Front)
    if settings.max_changes is not None and CHANGE_LIMIT in problem.constraints and not is_noisy:
        return Loop(algorithm, limits, partial(Steady, column=measure_columns(problem).index((CHANGE_LIMIT, "value"))))
    return Loop(algorithm, limits, Noisy if is_noisy else Leaders)


def context_for(problem: Problem, settings: Settings, limits: Limits) -> Context:
    signs = list(problem.signs.values())
    return Context(problem.space, signs, settings, limits, bool(problem.constraints), effort_for(problem, limits))


def reads_queries(problem: Problem, settings: Settings, queries: Queries) -> bool:
    from tabga.model.reader import has_model  # It brings in the reader.

    return settings.algorithm == "auto" and has_model(problem, queries)


def memetic_for(context: Context, problem: Problem, queries: Queries, is_noisy: bool) -> Algorithm:
    """Only one objective without noise is learned. The modules are imported here, since they bring in the reader."""
    if not (problem.is_trade_off or is_noisy):
        from tabga.search.auto.learning import LearningAuto

        return LearningAuto(context, problem, queries)
    if not reads_queries(problem, context.settings, queries):
        return algorithm_for(context)
    if problem.is_trade_off:
        from tabga.search.tradeoff.memetic import MemeticTradeOff

        return MemeticTradeOff(context, problem, queries)
    from tabga.search.auto.memetic import MemeticAuto

    return MemeticAuto(context, problem, queries)
