"""The individuals of an earlier run that a new one starts from."""

from typing import Any

from tabga.errors import TabgaError
from tabga.history.reader import History
from tabga.history.resume import stored
from tabga.variables.genomes import Genomes


def founders(history: History, problem: dict[str, Any], run_id: int, count: int) -> Genomes:
    """A run's best genomes, which must mean in this problem what they meant in that one."""
    run = history.run(run_id)
    if run["description"]["coding"] != problem["description"]["coding"]:
        raise TabgaError(f"Run {run_id} had other variables or bounds, so its individuals do not fit this problem.")
    # A trade-off's front goes first, shuffled so that all of it has a chance.
    on_front = f"individual_id in (select unnest(front) from tabga_store.runs where run_id = {run['run_id']})"
    best = stored(
        history,
        f"select genome from tabga_store.evaluations where run_id = {run['run_id']} and error is null group by genome "
        f"order by min(md5(genome)) filter ({on_front}) nulls last, "
        f"avg(violation), avg(fitness) * {run['sign']} desc nulls last, min(individual_id) limit {count}",
    )
    if not best.height:
        raise TabgaError(f"Run {run_id} has no individuals to start from.")
    return best["genome"]
