"""A lone climber's *sequels*: the trials that it will make next, for as long as it rejects each.

Scoring them one by one within a step spares each a step of the loop. That has no bearing on any row.
"""

from tabga.api.session import Session
from tabga.search.engine.leaders import Leaders
from tabga.search.engine.loop import Loop
from tabga.search.engine.records import NOTHING
from tabga.stopwatch import stopwatch
from tabga.table import Table, concat

SEQUEL_SECONDS = 0.02
"""A step takes in sequels for this long at most."""


def can_foresee(loop: Loop) -> bool:
    """Whether a proposal goes to its score as it is, and that score depends on nothing else."""
    context, settings = loop.context, loop.context.settings
    is_changed = context.space.can_break or context.anchor or type(loop.leaders) is not Leaders
    depends_on_others = context.is_constrained or settings.cache or settings.in_flight
    return context.groups == 1 and not (is_changed or depends_on_others)


def sequels_of(loop: Loop) -> Table:
    """Those that the budget allows, each with its `ticket`. There may be none."""
    if loop.backlog.rows or "is_inserted" in loop.batch or not (sequels := loop.algorithm.sequels()):
        return NOTHING
    sequels = loop.budget.number(sequels, loop.batch)
    return loop.budget.ticketed(sequels.take(loop.budget.due(sequels)))


def score_until_kept(session: Session, first: Table, sequels: Table, began: float) -> Table:
    """The result of the `first` trial, and of each sequel that the climber comes to."""
    results, deadline = [first], min(began + SEQUEL_SECONDS, session.scorer.calls.deadline)
    session.interrupts.allow()
    for genome, ticket in zip(sequels["genome"][:, None], sequels["ticket"][:, None], strict=True):
        if stopwatch.now() > deadline or not is_rejected(session.loop, results[-1]):
            break
        results.append(session.scorer(genome, ticket))
    session.interrupts.allowed = False
    return concat(results)


def is_rejected(loop: Loop, result: Table) -> bool:
    trial = loop.budget.signed(result)
    trial.update(group=loop.active, violation=result["violation"])
    return loop.algorithm.rejects(trial)
