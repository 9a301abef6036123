"""`tabga explain`: why a problem has no answer, or else which of its limits costs most."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from tabga.api.options import Options
from tabga.checks import check_type
from tabga.errors import TabgaError
from tabga.explaining.conflicts import ConflictSearch, is_irreducible, is_smallest, least_relaxation
from tabga.explaining.costs import Ranking
from tabga.explaining.effort import Effort
from tabga.explaining.explanation import Conflict, Explanation
from tabga.explaining.inquiry import Inquiry, Outcome
from tabga.explaining.loosening import fewest_vehicles, guilty_limits
from tabga.explaining.variant import Variant, VariantScorer
from tabga.problem.problem import Problem
from tabga.search.engine.settings import Limits
from tabga.search.presets import settings_for
from tabga.table import Ints
from tabga.variables.route.checks import hopelessness_noted
from tabga.variables.route.rounds import Rounds

FIRST_EFFORT, FEASIBILITY_EFFORT, RELAXATION_EFFORT, CONFLICT_EFFORT, WAY_EFFORT = 0.25, 0.2, 0.2, 0.75, 0.15
"""Each step's share of the effort that is left."""
MOST_PERCENT = 1000


def explain(
    problem: Problem | str | Path,
    *,
    by: float = 10,
    time: float | None = None,
    evaluations: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    set: Mapping[str, Any] | None = None,
    watch: Callable[[float], None] | None = None,
) -> Explanation:
    """The rows that conflict, or else what moving each bound `by` so many percent would gain. It writes nothing.

    `watch` is told the share of the effort that is used. After Ctrl-C it gives what is known, as `interrupted`.
    """
    check_type("by", by, float)
    if not 0 < by <= MOST_PERCENT:
        raise TabgaError(f"by must be a percentage above 0 and at most {MOST_PERCENT:,}, not {by}.")
    effort = Effort(Limits(evaluations, time=time), watch)
    with hopelessness_noted() as reasons:
        problem = Problem.of(problem, set)
    options = Options(problem, {"seed": seed, "workers": workers})
    settings = settings_for({"seed": (options.written | options.given).get("seed", 0)}, {})
    with closing(VariantScorer(problem, options.place.workers, options.place.cluster)) as scorer:
        refuse_unexplainable(scorer)
        effort.has_calls = bool(scorer.needs_calls)
        found = explained(Inquiry(scorer, settings, effort), Explanation(reasons=reasons, by=by))
    found.evaluations, found.interrupted = effort.evaluations, effort.is_interrupted
    return found


def refuse_unexplainable(scorer: VariantScorer) -> None:
    problem = scorer.problem
    if any(measure.told for measure in problem.measures.values()):
        raise TabgaError("explain must call the measures itself, so none can be told. Give a function or a program.")
    if scorer.calls.is_noisy:
        raise TabgaError("explain cannot tell a gain from noise. Average inside the measure, and say noisy = false.")


def explained(inquiry: Inquiry, found: Explanation) -> Explanation:
    effort, objective = inquiry.effort, next(iter(inquiry.problem.objectives))
    first = inquiry.search_as_written(effort.mark(FIRST_EFFORT * (not found.reasons)))
    everything = np.arange(inquiry.rows.count)
    if found.reasons and not inquiry.witness_for(everything):
        return why_not(inquiry, found)
    if not first.witness:
        if len(everything) and not inquiry.meet(everything, effort.mark(FEASIBILITY_EFFORT)).witness:
            return why_not(inquiry, found)
        first = inquiry.search(Variant.of(inquiry.rows, objective=objective), effort.mark(FIRST_EFFORT))
    if first.witness:
        return what_it_costs(inquiry, found, first)
    if inquiry.error:
        raise TabgaError(f"Every candidate that meets the constraints has failed. The error: {inquiry.error}")
    found.status = "feasible" if inquiry.witness_for(everything) else found.status
    return found


def why_not(inquiry: Inquiry, found: Explanation) -> Explanation:
    effort, everything = inquiry.effort, np.arange(inquiry.rows.count)
    if not inquiry.witnesses and inquiry.error:
        raise TabgaError(f"Every candidate has failed. The error: {inquiry.error}")
    relaxation = least_relaxation(inquiry, everything, everything, effort.mark(RELAXATION_EFFORT))
    for block in inquiry.problem.space.blocks:
        if isinstance(block.domain, Rounds) and (count := fewest_vehicles(inquiry, block.name, block.domain.fleet)):
            found.vehicles[block.name] = count
    conflicts = ConflictSearch(inquiry, effort.mark(CONFLICT_EFFORT)).separate_conflicts()
    found.conflicts = [described(inquiry, rows) for rows in conflicts]
    if inquiry.witness_for(everything):  # A later search has been luckier.
        first = inquiry.search(
            Variant.of(inquiry.rows, objective=next(iter(inquiry.problem.objectives))), effort.mark(FIRST_EFFORT)
        )
        found = Explanation("feasible", by=found.by)
        return what_it_costs(inquiry, found, first) if first.witness else found
    found.relaxation = (
        relaxation if relaxation and relaxation.exact else least_relaxation(inquiry, everything, everything, 0)
    )
    found.proved = bool(inquiry.impossible or found.reasons)
    found.status = "impossible" if found.proved else found.status
    return found


def described(inquiry: Inquiry, conflict: Ints) -> Conflict:
    rows, effort = inquiry.rows, inquiry.effort
    ways = [least_relaxation(inquiry, conflict, own, effort.mark(WAY_EFFORT)) for own in rows.by_constraint(conflict)]
    is_proved = inquiry.is_impossible(conflict)
    return Conflict(
        rows=[rows.named(row) for row in rows.in_order(conflict)],
        proved=is_proved,
        irreducible=is_irreducible(inquiry, conflict),
        smallest=is_proved and is_smallest(inquiry, conflict),
        variables=guilty_limits(inquiry, conflict),
        ways_out=[way for way in ways if way],
    )


def what_it_costs(inquiry: Inquiry, found: Explanation, first: Outcome) -> Explanation:
    """In a trade-off, for the best of each objective alone."""
    effort, signs = inquiry.effort, inquiry.problem.signs
    found.status, found.proved = "feasible", True
    for index, (objective, sign) in enumerate(signs.items()):
        share, as_written = 1 / (len(signs) - index), Variant.of(inquiry.rows, objective=objective)
        mark = effort.mark(share)
        best = inquiry.search(as_written, effort.mark(FIRST_EFFORT * share)) if index else first
        if best.witness:
            ranking = Ranking(inquiry, objective, found.by / 100, best.is_proved)
            ranking.rank(mark)
            found.best[objective], found.untried = (
                sign * ranking.best.score + 0,
                max(found.untried, len(ranking.untried)),
            )
            found.costs += ranking.costs()
        found.proved &= best.witness is not None and ranking.is_proved
    return found
