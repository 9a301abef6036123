"""Self-adaptation: each individual carries strategy genes, which set the rates and evolve with it."""

import numpy as np

from tabga.search.book.crossover import Layout
from tabga.search.engine.algorithm import Context
from tabga.table import Floats, Ints, Table, starts
from tabga.variables.genomes import Genomes, to_bytes

SCHEMES = ("none", "individual", "population")
STRATEGY = Layout(bits=32, middle=16)
"""Four genes of 8 bits: the first four of RATES."""
MUTATION, CROSSOVER, DESCENDANTS, CLIMB_LENGTH, CLIMB = range(5)


class Strategy:
    """Reads strategy genes. A rate that the user sets stays as set."""

    def __init__(self, context: Context, loci: int, size: int) -> None:
        self.rng, settings = context.rng, context.settings
        ranges = np.array([(0.25 / loci, min(2 / loci, 1)), (0.5, 1), (1, 3), (size / 2, 2 * size)])
        for gene, rate in ((MUTATION, settings.mutation_rate), (CROSSOVER, settings.crossover_rate)):
            if rate is not None:
                ranges[gene] = rate
        self.low, self.high = ranges.T

    def random(self, groups: Ints) -> Genomes:
        return self.rng(groups).words(1) << np.uint64(64 - STRATEGY.bits)

    def decode(self, strategies: Genomes) -> Floats:
        genes: Floats = self.low + (self.high - self.low) / 255 * to_bytes(strategies)[:, :4]
        return genes

    def means(self, members: Table) -> tuple[Ints, Floats]:
        """The groups, and the mean of each gene in each."""
        first = starts(members["group"])
        sizes = np.bincount(members["group"])[members["group"][first]]
        return members["group"][first], np.add.reduceat(self.decode(members["strategy"]), first) / sizes[:, None]


def earned(descendants: Floats, weights: Floats, groups: Ints, couples: Ints) -> Floats:
    """The individual scheme's children: a pair's mean gene, times its mean fitness over its population's best."""
    best = np.zeros(groups.max() + 1)
    np.maximum.at(best, groups, weights)
    best = best[groups[couples[:, 0]]]
    ratio = np.divide(weights[couples].mean(axis=1), best, out=np.ones(len(best)), where=best > 0)
    children: Floats = descendants[couples].mean(axis=1) * ratio
    return children
