"""The simple GA as an exact Markov chain, after Rudolph.

Selection leaves a population in random order, so a state need only say how many there are of each string.
Crossover and mutation are worked out on ordered populations, each a number of N * l bits, and then summed into states.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from tabga.checks import check_range
from tabga.errors import TabgaError, unknown
from tabga.table import Floats, Ints
from tabga.theory import HUGE, TINY

OPERATOR_ORDERS = ("SCM", "CMS")
KEEPS = ("nothing", "record", "elite")
MAX_CHAIN_CELLS = 12_000_000
"""The most states times ordered populations."""
WORD_BITS = 64
"""An ordered population is one number of at most this many bits."""
MAX_GENERATIONS = 10_000


class Chain:
    """`fitness` has a value for each string, in binary order. `start` is a population's strings; by default, zeros."""

    def __init__(
        self,
        fitness: Sequence[float],
        population: int = 2,
        crossover_rate: float = 0.7,
        mutation_rate: float = 0.1,
        start: Sequence[str] = (),
    ) -> None:
        check_range(TINY, HUGE, fitness=fitness)
        check_range(0, 1, crossover_rate=crossover_rate)
        if not 0 < mutation_rate < 1:
            raise TabgaError(
                f"mutation_rate must be above 0 and below 1 for the chain to have a limit: {mutation_rate}."
            )
        self.fitness, self.size, self.bits = np.array(fitness, float), population, string_length(fitness, population)
        self.shifts = self.bits * np.arange(population)
        self.ordered = np.arange(len(fitness) ** population)
        self.strings = (self.ordered[:, None] >> self.shifts) % len(fitness)
        """The members of each ordered population."""
        self.states, self.state_of = np.unique(np.sort(self.strings), axis=0, return_inverse=True)
        self.best = self.states[np.arange(len(self.states)), self.fitness[self.states].argmax(axis=1)]
        self.solved = self.fitness[self.best] == self.fitness.max()
        self.start = int(self.state(self.parse(start)))
        self.selection, self.variation = self.select(), self.vary(crossover_rate, mutation_rate)

    def state(self, members: Ints) -> Ints:
        states: Ints = self.state_of[(members << self.shifts).sum(axis=-1)]
        return states

    def parse(self, start: Sequence[str]) -> Ints:
        strings = start or ["0" * self.bits] * self.size
        if len(strings) != self.size or any(len(string) != self.bits or string.strip("01") for string in strings):
            raise TabgaError(f"start must be {self.size} strings of {self.bits} bits, not {','.join(start)}.")
        return np.array([int(string, 2) for string in strings])

    def counts(self) -> Ints:
        """How many of each string a state has."""
        counts: Ints = (self.states[:, :, None] == np.arange(len(self.fitness))).sum(axis=1)
        return counts

    def select(self) -> Floats:
        """S: N independent spins of the roulette wheel, in any of a state's orders."""
        weights = self.counts() * self.fitness
        chances = weights / weights.sum(axis=1, keepdims=True)
        matrix = np.tile(np.bincount(self.state_of).astype(float), (len(chances), 1))
        for member in self.states.T:
            matrix *= chances.take(member, 1)
        return matrix

    def vary(self, crossover_rate: float, mutation_rate: float) -> Floats:
        """CM: one-point crossover of each pair, and then bit mutation. Each only moves probability between columns."""
        orders = np.bincount(self.state_of)
        rows = (self.state_of == np.arange(len(orders))[:, None]) / orders[:, None]
        for mother in range(0, self.size - 1 if self.bits > 1 else 0, 2):
            differing = self.strings[:, mother] ^ self.strings[:, mother + 1]
            both = (1 << self.shifts[mother : mother + 2]).sum()
            swaps = [(differing % 2**tail) * both for tail in range(1, self.bits)]  # The bits that each cut changes.
            crossed = sum(rows.take(self.ordered ^ swap, axis=1) for swap in swaps)
            rows = (1 - crossover_rate) * rows + crossover_rate / (self.bits - 1) * crossed
        for locus in range(self.size * self.bits):
            rows = (1 - mutation_rate) * rows + mutation_rate * rows.take(self.ordered ^ (1 << locus), axis=1)
        return sum_columns(rows, self.state_of, len(orders))

    def matrix(self, order: str = "SCM", keep: str = "nothing") -> Floats:
        """P. An elite breeds, so it changes P; a record holder only watches."""
        for name, value, known in (("order", order, OPERATOR_ORDERS), ("keep", keep, KEEPS)):
            if value not in known:
                raise unknown(name, value, known)
        matrix = self.selection @ self.variation if order == "SCM" else self.variation @ self.selection
        for elite in np.unique(self.best) if keep == "elite" else ():
            members, outdone = self.states.copy(), self.fitness[self.best] < self.fitness[elite]
            members[outdone, self.fitness[members[outdone]].argmin(axis=1)] = elite
            matrix[self.best == elite] = sum_columns(matrix[self.best == elite], self.state(members), len(matrix))
        return np.asarray(matrix)

    def course(self, matrix: Floats, keep: str) -> Iterator[tuple[float, float]]:
        """Each generation's chance of holding an optimum, and its expected mean fitness.

        The upgrade never lowers a record, so the holder is an optimum unless no population so far had one.
        """
        now = unseen = np.eye(1, len(matrix), self.start)[0]
        means = self.fitness[self.states].mean(axis=1)
        while True:
            unseen = unseen * ~self.solved
            yield 1 - unseen.sum() if keep == "record" else now[self.solved].sum(), now @ means
            now, unseen = np.stack([now, unseen]) @ matrix

    def arrival(self, matrix: Floats) -> tuple[float, float]:
        """The chance of ever meeting an optimum, and the expected generations until then."""
        unsolved, answers = matrix[~self.solved], np.tile([1.0, 0.0], (len(matrix), 1))
        sides = np.stack([unsolved[:, self.solved].sum(axis=1), np.ones(len(unsolved))], axis=1)
        answers[~self.solved] = solve_linear(np.eye(len(unsolved)) - unsolved[:, ~self.solved], sides)
        if not np.allclose(answers[:, 0], 1, rtol=1e-7):  # It is 1 in theory, so the gap measures the rounding.
            raise TabgaError("The optimum is too rare to work out in double precision. Raise the mutation rate.")
        return answers[self.start, 0], answers[self.start, 1]


def string_length(fitness: Sequence[float], population: int) -> int:
    """The bits of a string. Refuses too large a chain before any of it is built."""
    bits = len(fitness).bit_length() - 1
    if bits < 1 or len(fitness) != 2**bits:
        raise TabgaError(
            f"Give a fitness for each string: 2, 4, 8 or another power of two of them, not {len(fitness)}."
        )
    check_range(1, math.inf, population=population)
    total_bits, strings = bits * population, len(fitness)
    if total_bits > WORD_BITS or math.comb(population + strings - 1, population) * 2**total_bits > MAX_CHAIN_CELLS:
        raise TabgaError(
            f"{population:,} strings of {bits} bits make 2^{total_bits} ordered populations, which is too many: "
            f"those times the unordered ones must be at most {MAX_CHAIN_CELLS:,}. "
            "Use a smaller population, or fewer bits."
        )
    return bits


def sum_columns(rows: Floats, targets: Ints, width: int) -> Floats:
    """Add each column into its target column."""
    sources = np.arange(len(targets))
    return np.asarray(rows @ csr_array((np.ones(len(targets)), (sources, targets)), shape=(len(targets), width)))


def solve_linear(left: Floats, right: Floats) -> Floats:
    try:
        return np.linalg.solve(left, right).astype(float)
    except np.linalg.LinAlgError:
        raise TabgaError(
            "The chain mixes too slowly to work out in double precision. Raise the mutation rate."
        ) from None


def limit_distribution(matrix: Floats) -> Floats:
    """The distribution that P leaves as it is."""
    balance = matrix.T - np.eye(len(matrix))
    balance[-1] = 1
    return solve_linear(balance, np.eye(1, len(matrix), len(matrix) - 1)[0])


def summary(chain: Chain, order: str, keep: str, generations: int = 10) -> pl.DataFrame:
    """One row: how likely an optimum is to be held after some generations and in the limit."""
    matrix, holders = chain.matrix(order, keep), len(chain.fitness) if keep == "record" else 1
    ever, wait = chain.arrival(matrix)
    row = {
        "order": order,
        "keep": keep,
        "states": len(chain.states) * holders,
        "ordered_states": len(chain.ordered) * holders,
        "p_stay": matrix[chain.start, chain.start],
        "p_optimum": trajectory(chain, order, keep, generations)["p_optimum"][-1],
        "p_limit": min(ever if keep == "record" else limit_distribution(matrix)[chain.solved].sum(), 1.0),
        "mean_generations": wait,
    }
    return pl.DataFrame([row])


def trajectory(chain: Chain, order: str, keep: str, generations: int = 10) -> pl.DataFrame:
    """One row a generation."""
    check_range(0, MAX_GENERATIONS, generations=generations)
    held, mean = np.array(list(islice(chain.course(chain.matrix(order, keep), keep), generations + 1))).T
    columns = {"generation": np.arange(len(held)), "p_optimum": held, "mean_fitness": mean}
    return pl.DataFrame({"order": order, "keep": keep, **columns})


def transitions(chain: Chain, order: str, keep: str) -> pl.DataFrame:
    """One row for each pair of states, each written as its members."""
    names = pl.Series([",".join(f"{string:0{chain.bits}b}" for string in state) for state in chain.states.tolist()])
    pairs = names.to_frame("state").join(names.to_frame("next_state"), how="cross", maintain_order="left_right")
    return pairs.select(pl.lit(order).alias("order"), pl.lit(keep).alias("keep"), pl.all()).with_columns(
        probability=chain.matrix(order, keep).ravel()
    )
