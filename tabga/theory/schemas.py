"""Schemas: patterns of 0, 1 and *, what breaks them, and the schema theorem."""

import math
import re
from collections.abc import Callable
from itertools import pairwise

import polars as pl

from tabga.checks import check_range
from tabga.errors import TabgaError
from tabga.theory import HUGE

MAX_COUNTED_BITS = 1_000_000


class Schema:
    def __init__(self, pattern: str) -> None:
        if not re.fullmatch(r"[01*]+", pattern):
            raise TabgaError(f"{pattern!r} is not a schema. Use 0, 1 and *, in quotes: '011*1**'.")
        self.pattern, self.length = pattern, len(pattern)
        self.fixed = [locus for locus, symbol in enumerate(pattern) if symbol != "*"]
        self.order = len(self.fixed)
        self.defining_length = self.fixed[-1] - self.fixed[0] if self.fixed else 0

    def disruption(self, crossover: str) -> float:
        """The chance that a crossover parts the fixed loci, which breaks the schema if the mate differs at each."""
        return DISRUPTIONS[crossover](self) if self.order > 1 else 0.0

    def survival(self, crossover: str, crossover_rate: float, mutation_rate: float) -> float:
        """The schema theorem's bracket: at least this share of the selected instances is passed on."""
        return max(1 - crossover_rate * self.disruption(crossover) - self.order * mutation_rate, 0.0)


def ring_disruption(schema: Schema) -> float:
    """A schema stays whole when both cuts of the ring fall in one gap between its fixed loci."""
    gaps = [right - left for left, right in pairwise([*schema.fixed, schema.fixed[0] + schema.length])]
    return 1 - sum(math.comb(gap, 2) for gap in gaps) / math.comb(schema.length, 2)


DISRUPTIONS: dict[str, Callable[[Schema], float]] = {
    "one-point": lambda schema: schema.defining_length / (schema.length - 1),
    "two-point": ring_disruption,
    "uniform": lambda schema: 1 - 0.5 ** (schema.order - 1),
    "middle": lambda schema: float(schema.fixed[0] < schema.length // 2 <= schema.fixed[-1]),
    "none": lambda schema: 0.0,
}


def analysis(
    pattern: str,
    crossover_rate: float = 1,
    mutation_rate: float = 0,
    instances: float = 1,
    ratio: float = 1,
    generations: int = 1,
) -> pl.DataFrame:
    """One row a crossover, for instances whose fitness stays at `ratio` times the population's mean."""
    check_range(0, 1, crossover_rate=crossover_rate, mutation_rate=mutation_rate)
    check_range(0, HUGE, instances=instances, ratio=ratio, generations=generations)
    schema = Schema(pattern)
    survivals = pl.Series([schema.survival(name, crossover_rate, mutation_rate) for name in DISRUPTIONS])
    return pl.select(
        crossover=pl.Series(list(DISRUPTIONS)),
        order=schema.order,
        defining_length=schema.defining_length,
        disruption=pl.Series([schema.disruption(name) for name in DISRUPTIONS]),
        mutation_survival=(1.0 - mutation_rate) ** schema.order,
        selected=instances * pl.lit(float(ratio)) ** float(generations),
        bound=instances * (ratio * survivals) ** float(generations),
    )


def counts(length: int, population: int = 1, symbols: int = 2) -> pl.DataFrame:
    """How many there are of each thing that the theory counts. Only `log10` can hold the largest."""
    check_range(1, MAX_COUNTED_BITS, length=length, population=population)
    check_range(2, MAX_COUNTED_BITS, symbols=symbols)
    if (bits := length * population * math.log2(symbols)) > MAX_COUNTED_BITS:
        raise TabgaError(
            f"A population of {bits:,.0f} bits is past the limit of {MAX_COUNTED_BITS:,}. Count a smaller one."
        )
    strings, schemas = symbols**length, (symbols + 1) ** length
    numbers = {
        "strings": strings,
        "schemas": schemas,
        "schemas that a string matches": 2**length,
        "schemas in a population, at most": min(population * 2**length, schemas),
        "schemas processed a generation, about": min(population**3, population * 2**length, schemas),
        "ordered populations": strings**population,
        "unordered populations": math.comb(population + strings - 1, population),
        "ordered populations with a record holder": strings ** (population + 1),
    }
    rows = [(name, float(count) if count < 1e308 else None, math.log10(count)) for name, count in numbers.items()]
    return pl.DataFrame(rows, {"of": pl.String, "count": pl.Float64, "log10": pl.Float64}, orient="row")
