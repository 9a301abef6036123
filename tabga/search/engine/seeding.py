"""Gives a fresh algorithm a population of stored individuals, by way of its own first batch."""

import numpy as np

from tabga.search.engine.budget import Budget, serials
from tabga.table import Table, concat, places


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
