"""A schema in a stored run: its growth beside the theorem's bound, and the loci that hitchhike with it."""

from typing import Any

import polars as pl

from tabga.database import script
from tabga.errors import TabgaError
from tabga.history.reader import History
from tabga.search.book.sga import DEFAULT_CROSSOVER_RATE, Genetic
from tabga.search.presets import ALGORITHMS
from tabga.search.rules.runner import WHEELS
from tabga.theory.schemas import DISRUPTIONS, Schema

ASSUMED: dict[str, list[Any]] = {
    "algorithm": [name for name, preset in ALGORITHMS.items() if preset.kind is Genetic],
    "selection": WHEELS,
    "crossover": list(DISRUPTIONS),
    "elitism": ["none"],
    "mutation": ["bit"],
    "adaptation": ["none"],
    "islands": [1],
}


def obstacle(run: dict[str, Any]) -> str | None:
    """Why the schema theorem says nothing of a run, if it does not."""
    for key, values in ASSUMED.items():
        if run["settings"].get(key) not in values:
            return f"the theorem needs {key} {' or '.join(map(str, values))}"
    if run["description"]["repaired"]:
        return "its variables need repair after crossover and mutation, which the theorem does not allow for"
    if run["settings"]["crossover"] == "middle" and any(
        variable["type"] != "bool" for variable in run["description"]["variables"].values()
    ):
        return "its middle crossover cuts between genes, and the theorem counts bits"
    return None


def schema_of(run: dict[str, Any], pattern: str) -> Schema:
    """A short pattern leaves the remaining loci free."""
    if (length := Schema(pattern).length) > run["bits"]:
        raise TabgaError(
            f"The schema has {length} symbols, and run {run['run_id']} has {run['bits']} bits. Shorten it."
        )
    return Schema(pattern.ljust(run["bits"], "*"))


def growth(history: History, pattern: str, run_id: int | None = None) -> pl.DataFrame:
    run = history.run(run_id)
    schema, settings, survival = schema_of(run, pattern), run["settings"], None
    if not obstacle(run):
        rates = settings.get("crossover_rate", DEFAULT_CROSSOVER_RATE), settings.get("mutation_rate", 1 / run["bits"])
        survival = schema.survival(settings["crossover"], *rates)
    values = {"run": run["run_id"], "pattern": schema.pattern, "survival": survival}
    return pl.DataFrame(history.connection.sql(script("theory/growth"), params=values))


def loci(history: History, pattern: str, run_id: int | None = None) -> pl.DataFrame:
    run = history.run(run_id)
    values = {"run": run["run_id"], "pattern": schema_of(run, pattern).pattern}
    return pl.DataFrame(history.connection.sql(script("theory/loci"), params=values))


def strips(shares: pl.DataFrame) -> pl.DataFrame:
    """`loci` as a picture: a character a locus, giving its tenths of ones from . (under a tenth) to 9."""
    tenths = (pl.col("ones") * 10 + 1e-9).floor().clip(0, 9).cast(int).cast(str).replace("0", ".")
    return shares.group_by("generation", "instances", maintain_order=True).agg(ones=tenths.str.join())
