"""Hands a run what another run has found for it."""

import numpy as np

from tabga.api.session import Session
from tabga.search.engine.algorithm import EARLIER, proposals
from tabga.search.engine.loop import Loop
from tabga.table import Table
from tabga.variables.genomes import Genomes


def offer(session: Session, genome: Genomes) -> None:
    """Give the best run, which has stopped, a candidate that becomes its answer unless it is worse.

    It takes its turn if the run goes on, and the history shows it meanwhile.
    """
    loop, run = session.loop, session.leader()["run"].item()
    with session.writer.gate:
        batch = loop.budget.number(proposals(np.array([run * session.settings.islands]), genome, EARLIER))
        if batch["is_new"][0] and not pending_offer(loop, run, genome).height:
            loop.insert(genome, EARLIER, is_known=True, run=run)
    batch = loop.budget.ticketed(pending_offer(loop, run, genome) if batch["is_new"][0] else batch)
    results = session.scorer(batch["genome"], batch["ticket"]).add(wins_ties=np.ones(1, bool))
    with session.writer.gate:
        if batch["individual_id"][0] <= loop.context.evaluations[run]:
            loop.leaders.enter(loop.budget.joined(batch, loop.sizes.judge(batch["run"], results)))
        elif not session.inbox.has(batch).any():
            session.inbox.add(batch, results)


def pending_offer(loop: Loop, run: int, genome: Genomes) -> Table:
    """That candidate, if it is among a run's pending ones."""
    if not (pending := loop.pending()).height:
        return pending
    rows = np.flatnonzero((pending["run"] == run) & (pending["genome"] == genome).all(axis=1))
    return pending.take(rows[:1])
