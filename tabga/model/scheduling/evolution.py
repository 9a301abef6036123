"""A breeder's population, from random schedules to the end of its time. The graph says which schedules survive."""

from collections.abc import Iterator

import numpy as np

from tabga.model.scheduling.breeders import Breeder, Commission
from tabga.table import Ints, Table, concat
from tabga.variables.genomes import fingerprints


def evolve(breeder: Breeder, optima: Ints) -> Iterator[tuple[Ints, bool]]:
    """Each generation's best, as one row, and whether it is the last. `optima` are earlier results, best first."""
    commission, rng, size = breeder.commission, breeder.rng, breeder.size
    founders = breeder.shop.sample(rng.random((size, breeder.shop.count)))
    is_ample = size >= breeder.settings.ample
    if not is_ample:
        founders = np.concatenate([optima[: size // 2 + 1], founders])[:size]
    members = fittest([judged(commission, breeder.improved(founders))], size)
    for generation in range(1, breeder.generations):
        yield members["starts"][:1], False
        breeder.shop = commission.goal.shop_to_beat(members["starts"][:1])
        mothers = members["starts"][np.arange(size) % members.height]
        fathers = members["starts"][rng.integers(members.height, size=size)]
        children = breeder.children(mothers, fathers)
        if generation == breeder.generations // 2:
            children = np.concatenate([children, optima])
        members = fittest([judged(commission, children), members], size)
    yield members["starts"][:1], True


def judged(commission: Commission, starts: Ints) -> Table:
    model = commission.goal.model
    values, (rows, low, high) = model.circuit.evaluate(commission.cells_with(starts))[1], model.limits
    costs, values = values[model.circuit.index[model.costs]].T, values[rows].T
    excess = np.hstack([low - values, values - high, costs - commission.limits])
    return Table(starts=starts, cost=costs @ commission.weights, violation=np.maximum(excess, 0).sum(axis=1))


def fittest(tables: list[Table], size: int) -> Table:
    """The best that differ, best first. Of equally good ones, the earlier."""
    everyone = concat(tables)
    firsts = np.unique(fingerprints(everyone["starts"].astype(np.uint64)), return_index=True)[1]
    return everyone.take(firsts[np.lexsort((firsts, everyone["cost"][firsts], everyone["violation"][firsts]))[:size]])
