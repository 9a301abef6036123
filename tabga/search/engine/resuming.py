"""Brings a fresh loop to where a stored search stopped: exactly from its state, or else from its rows."""

from collections.abc import Mapping

import numpy as np

from tabga.search.engine.budget import Budget, serials
from tabga.search.engine.loop import Loop
from tabga.search.engine.records import Stored
from tabga.table import Array, Table, concat, places


def from_state(loop: Loop, state: Mapping[str, Array], stored: Stored) -> None:
    loop.restore(state)
    recall(loop, stored)
    if (front := loop.budget.scored(stored.front)).height:
        loop.leaders.recall(front)
    loop.review_stops()


def from_rows(loop: Loop, stored: Stored, contenders: Table, fittest: Table) -> None:
    """The rows are any that may be an answer, and those to breed from, in order of preference."""
    context, budget, runs = loop.context, loop.budget, stored.runs
    context.evaluations[:], context.generation[:] = runs["evaluations"], runs["generation"]
    loop.recorded[:], budget.failures[:], context.known[:] = runs["recorded"], runs["failures"], runs["known"]
    loop.stops.seconds[:] = runs["seconds"]
    context.rng.branch(context.evaluations[context.run_of])
    recall(loop, stored)
    loop.algorithm.take_over(runs)
    loop.leaders.take_over(budget.scored(contenders), runs)
    batch = seeded(loop.algorithm.propose(np.arange(context.groups)), budget.scored(fittest), budget)
    # A group with too few stored rows keeps some of its own proposals, which have yet to be evaluated.
    loop.owing = np.isin(context.run_of, batch["run"][batch["is_new"]])
    loop.held = batch.filter(loop.owing[batch["group"]])
    if not loop.owing.all():
        loop.leaders.review(batch.filter(~loop.owing[batch["group"]]), loop.algorithm, (~loop.owing).nonzero()[0])
    loop.review_stops()


def recall(loop: Loop, stored: Stored) -> None:
    stops = loop.stops
    stops.excused = loop.budget.excuse(stored.outage)
    stops.to_target[:], stops.target_generation[:] = stored.runs["to_target"], stored.runs["target_generation"]
    loop.budget.recall(stored.recent)


def seeded(batch: Table, fittest: Table, budget: Budget) -> Table:
    """A first batch, numbered, whose leading rows are cache hits on `fittest`, dealt out to each run's islands."""
    if not fittest.height:
        return budget.number(batch)
    islands = budget.context.settings.islands
    run, island = np.divmod(batch["group"], islands)
    wanted = serials(Table(run=run, individual_id=places(batch["group"]) * islands + island))
    offered = serials(Table(run=fittest["run"], individual_id=places(fittest["run"])))
    is_known = np.isin(wanted, offered)
    stored = fittest.take(offered.searchsorted(wanted[is_known]))
    known = budget.number(batch.filter(is_known).add(genome=stored["genome"]))
    known.update(stored.select("individual_id", *budget.scores), is_new=np.zeros(stored.height, bool))
    return concat([known, budget.number(batch.filter(~is_known))]).sort("group")
