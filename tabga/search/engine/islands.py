"""Ring migration: every few generations, copies of each island's best go to the next island of its run."""

import numpy as np

from tabga.search.engine.algorithm import Algorithm, novel
from tabga.search.engine.ranking import unfailed
from tabga.table import Ints, Table, places


def migrate(algorithm: Algorithm, runs: Ints) -> Table:
    """Move the migrants of those runs whose generation calls for it, and give one row for each."""
    context, settings = algorithm.context, algorithm.settings
    generation = context.generation[runs]
    runs = runs[(generation > 0) & (generation % settings.migration_interval == 0)]
    if not len(runs):
        return Table()
    members = algorithm.members(np.isin(context.run_of, runs).nonzero()[0])
    count = max(1, algorithm.size // 20) if settings.migrants is None else settings.migrants
    best = algorithm.emigrants(unfailed(members))
    best = best.filter(places(best["group"]) < count)
    island = best["group"] % settings.islands
    moving = best.add(group=best["group"] - island + (island + 1) % settings.islands)
    migrants = novel(moving.sort("group"), members)
    if migrants.height:
        algorithm.admit(migrants)
    run, to_island = np.divmod(migrants["group"], settings.islands)
    return Table(
        run=run,
        generation=context.generation[run],
        individual_id=migrants["individual_id"],
        from_island=(to_island - 1) % settings.islands,
        to_island=to_island,
    )
