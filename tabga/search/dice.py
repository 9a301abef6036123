"""Randomness. Each group has its own stream, so a run's rows do not depend on the runs that advance beside it."""

import math
from collections.abc import Sequence

import numpy as np

from tabga.genomes import Genomes
from tabga.search.state import Stateful
from tabga.table import Floats, Ints, starts


class Dice(Stateful):
    state = ("generators",)

    def __init__(self, seeds: Sequence[int], islands: int = 1) -> None:
        self.generators = [np.random.default_rng([seed, island]) for seed in seeds for island in range(islands)]

    def __call__(self, groups: Ints) -> "Draws":
        """Draws for rows that belong to these groups, in ascending order."""
        if len(groups) and groups[0] == groups[-1]:
            return Draws([(self.generators[groups[0]], 0, len(groups))], len(groups))
        first = starts(groups)
        edges = [*first.tolist(), len(groups)]
        generators = [self.generators[group] for group in groups[first].tolist()]
        return Draws(list(zip(generators, edges, edges[1:], strict=False)), len(groups))


class Draws:
    def __init__(self, stretches: list[tuple[np.random.Generator, int, int]], rows: int) -> None:
        self.stretches, self.rows = stretches, rows

    def uniform(self, columns: int) -> Floats:
        """That many numbers in [0, 1) for each row."""
        numbers = np.empty((self.rows, columns))
        for generator, first, end in self.stretches:
            generator.random(out=numbers[first:end])
        return numbers

    def below(self, limits: Ints | int) -> Ints:
        """A whole number from 0 up to each row's limit."""
        return (self.uniform(1)[:, 0] * limits).astype(np.int64)

    def words(self, columns: int) -> Genomes:
        words = np.empty((self.rows, columns), np.uint64)
        for generator, first, end in self.stretches:
            words[first:end] = generator.bit_generator.random_raw((end - first, columns))
        return words

    def hits(self, loci: int, rates: Floats | float, ceiling: float) -> tuple[Ints, Ints]:
        """The rows and loci that come up when each does with its row's rate, at most `ceiling`. Some may repeat."""
        if ceiling > 0.25 or not self.rows:
            rows, columns = (self.uniform(loci) < np.reshape(rates, (-1, 1))).nonzero()
            return rows, columns
        # Rare hits are drawn by position. A Poisson process of intensity -ln(1 - p) hits a locus with probability p.
        peak, thin = -math.log1p(-ceiling), isinstance(rates, np.ndarray)
        points = []
        for generator, first, end in self.stretches:
            size = loci * (end - first)
            points.append(generator.random((1 + thin, generator.poisson(peak * size))))
            points[-1][0] *= size
        drawn = np.concatenate(points, axis=1)
        cells = drawn[0].astype(np.int64)
        if len(points) > 1:
            cells += np.repeat([loci * first for _, first, _ in self.stretches], [part.shape[1] for part in points])
        rows = cells // loci
        if isinstance(rates, np.ndarray):
            kept = drawn[1] * peak < -np.log1p(-rates)[rows]
            cells, rows = cells[kept], rows[kept]
        return rows, cells - rows * loci
