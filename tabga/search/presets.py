"""The algorithms by name. Each is a preset of parts, and the parts that it lists can be replaced."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tabga.checks import build
from tabga.errors import TabgaError, unknown
from tabga.search.auto import Auto
from tabga.search.book.adaptation import SCHEMES
from tabga.search.book.climbers import NextAscent, RandomMutation, SteepestAscent
from tabga.search.book.crossover import CROSSOVERS
from tabga.search.book.eclectic import Eclectic
from tabga.search.book.kookie import SURVIVALS, Kookie
from tabga.search.book.mutation import MUTATIONS
from tabga.search.book.sga import Genetic
from tabga.search.engine.algorithm import Algorithm, Context
from tabga.search.engine.settings import Settings
from tabga.search.rules.elitism import ELITISMS
from tabga.search.rules.selection import SELECTIONS

MAX_BATCH_BITS = 2_000_000_000
ROW_BITS = 100
"""What a short genome counts as, since its row has other columns too."""


class Preset(NamedTuple):
    kind: type[Algorithm]
    parts: dict[str, Any]


PARTS = {"selection": SELECTIONS, "crossover": CROSSOVERS, "mutation": MUTATIONS, "elitism": ELITISMS}
CHOICES: dict[str, Any] = {**PARTS, "adaptation": SCHEMES}
ISLANDS = {"islands": 1, "migration_interval": 10, "migrants": None}
TUNING = {"crossover_rate": None, "mutation_rate": None, "mutation_range": 0.1, "adaptation": "none", "elites": 1}
SGA = {"population": 100, "selection": "roulette", "crossover": "one-point", "mutation": "bit", "elitism": "none"}
SGA |= TUNING | ISLANDS
PAIRED = SGA | {"population": 50, "selection": "vasconcelos", "crossover": "two-point", "elitism": "full"}
KOOKIE = {"population": 4, "selection": "roulette", "crossover": "middle", "mutation": "step", "mutation_range": 0.1}

ALGORITHMS = {
    "auto": Preset(Auto, {"population": None, "elitism": "full", "cache": True, **ISLANDS}),
    "sga": Preset(Genetic, SGA),
    "vasconcelos": Preset(Genetic, PAIRED),
    "nietzsche": Preset(Genetic, PAIRED | {"selection": "nietzsche"}),
    "eclectic": Preset(Eclectic, PAIRED | {"adaptation": "population"}),
    "kookie": Preset(Kookie, KOOKIE | ISLANDS),
    "sahc": Preset(SteepestAscent, {}),
    "nahc": Preset(NextAscent, {}),
    "rmhc": Preset(RandomMutation, {}),
}


def algorithm_for(context: Context) -> Algorithm:
    if len(context.signs) == 1:
        return ALGORITHMS[context.settings.algorithm].kind(context)
    from tabga.search.tradeoff.algorithm import TradeOff  # It brings in moocore.

    return TradeOff(context)


def foreign(algorithm: str) -> list[str]:
    """The parts that an algorithm does not have."""
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    return [key for key in SGA if key not in ALGORITHMS[algorithm].parts]


def settings_for(options: Mapping[str, Any], own_rules: Mapping[str, str]) -> Settings:
    """The settings for some options, with the user's own SQL for the parts in `own_rules`."""
    algorithm = options.get("algorithm", "auto")
    for key in foreign(algorithm):
        if key in options or key in own_rules:
            takers = ", ".join(name for name, preset in ALGORITHMS.items() if key in preset.parts)
            raise TabgaError(f"The algorithm {algorithm} takes no {key}. Leave it out, or use --algorithm {takers}.")
    settings = build(Settings, {**ALGORITHMS[algorithm].parts, **options, **own_rules})
    for key, names in CHOICES.items():
        if key in options and key not in own_rules and options[key] not in names:
            raise unknown(key, options[key], names)
    if algorithm == "kookie" and settings.selection not in SURVIVALS:
        raise TabgaError(f"kookie draws survivors, not parents. Use --selection {', '.join(SURVIVALS)}.")
    if algorithm == "auto" and settings.elitism in ("none", "partial"):
        raise TabgaError("auto keeps the best of everything. For another elitism use a .sql file, or --algorithm sga.")
    for key in ("elites", "migrants"):
        if settings.population and (getattr(settings, key) or 0) >= settings.population:
            raise TabgaError(f"{key} must be fewer than the population of {settings.population}.")
    return settings


def refuse_unfit(settings: Settings, bits: int, objectives: int) -> None:
    if objectives > 1 and settings.algorithm != "auto":
        raise TabgaError(
            f"{settings.algorithm} needs one fitness, and the problem has {objectives} objectives. "
            "Use --algorithm auto, or combine them into one."
        )
    group_rows = bits if settings.algorithm == "sahc" else settings.population or 1
    rows = group_rows * settings.runs * settings.islands
    if rows * max(bits, ROW_BITS) > MAX_BATCH_BITS:
        raise TabgaError(
            f"{rows:,} genomes of {bits:,} bits at a time is past the limit of {MAX_BATCH_BITS:,} bits "
            f"(a genome counts as {ROW_BITS} at least). Use a smaller population, or fewer runs at once."
        )
