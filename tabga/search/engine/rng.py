"""Randomness. Each group has its own stream, so a run's rows do not depend on the runs that advance beside it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Floats, Ints, starts
from tabga.variables.genomes import Genomes

AHEAD_BYTES, AHEAD_BATCHES = 50_000, 32


def spans(groups: Ints) -> list[tuple[int, int, int]]:
    """Each group of a sorted column, with its first row and its end."""
    if len(groups) and (group := groups.item(0)) == groups.item(-1):
        return [(group, 0, len(groups))]
    first = starts(groups)
    edges = [*first.tolist(), len(groups)]
    return list(zip(groups[first].tolist(), edges, edges[1:], strict=False))


class RNG(Stateful):
    state = ("generators",)

    def __init__(self, seeds: Sequence[int], islands: int = 1) -> None:
        self.seeds = [(seed, island) for seed in seeds for island in range(islands)]
        self.generators = [np.random.default_rng(seed) for seed in self.seeds]

    def branch(self, branches: Ints) -> None:
        """Move each group to another stream, so that it does not draw again what it drew at its start."""
        for generator, seed, branch in zip(self.generators, self.seeds, branches.tolist(), strict=True):
            generator.bit_generator.state = np.random.PCG64(seed).jumped(branch).state

    def __call__(self, groups: Ints) -> "Draws":
        """Draws for rows that belong to these groups, in ascending order."""
        rows = len(groups)
        if rows and len(self.generators) == 1:
            return Draws([(self.generators[0], 0, rows)], rows)
        return Draws([(self.generators[group], first, end) for group, first, end in spans(groups)], rows)


class Supply(Stateful):
    """Random masks, made many batches ahead, since for a small batch numpy's calls cost more than their work.

    A block of masks follows from its number, so all that a resume needs is how many have been used.
    """

    state = ("used",)

    def __init__(self, rng: RNG, stream: int, make: Callable[["Draws"], Genomes], batch: int, words: int) -> None:
        self.seeds, self.stream, self.make, self.words = rng.seeds, stream, make, words
        self.size = batch * min(max(AHEAD_BYTES // (8 * words * batch), 1), AHEAD_BATCHES)
        self.used = np.zeros(len(rng.seeds), np.int64)
        self.blocks: dict[int, tuple[int, Genomes]] = {}

    def __call__(self, groups: Ints) -> Genomes:
        if len(groups) and len(self.seeds) == 1:
            return self.take(0, len(groups))
        parts = [self.take(group, end - first) for group, first, end in spans(groups)]
        return np.concatenate([np.zeros((0, self.words), np.uint64), *parts])

    def take(self, group: int, count: int) -> Genomes:
        number, start = divmod(self.used.item(group), self.size)
        if start and start + count > self.size:
            number, start = number + 1, 0
        if start == 0 or self.blocks.get(group, (-1,))[0] != number:
            rows, generator = max(self.size, count), np.random.default_rng((*self.seeds[group], self.stream, number))
            self.blocks[group] = number, self.make(Draws([(generator, 0, rows)], rows))
        self.used[group] = number * self.size + min(start + count, self.size)
        return self.blocks[group][1][start : start + count]


class Draws:
    def __init__(self, stretches: list[tuple[np.random.Generator, int, int]], rows: int) -> None:
        self.stretches, self.rows = stretches, rows

    def halved(self) -> "Draws":
        """Draws for pairs of rows."""
        return Draws([(generator, first // 2, end // 2) for generator, first, end in self.stretches], self.rows // 2)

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
