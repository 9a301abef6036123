"""Runs the table rules that are written in SQL: the book's, from `sql/`, and the user's own."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files

import duckdb
import numpy as np
import polars as pl

from tabga.database import Connection, Stream, confine, connect, script
from tabga.errors import TabgaError
from tabga.search.engine.algorithm import Context
from tabga.search.engine.ranking import best_first
from tabga.table import Array, Ints, Table, places
from tabga.variables.genomes import fingerprints, unpack

WHEELS = sorted(file.name.removesuffix(".sql") for file in files("tabga_sql").joinpath("wheels").iterdir())


def rank_column(table: Table, context: Context) -> Ints:
    rank = np.empty(table.height, np.int64)
    rank[best_first(table)] = places(table["group"]) + 1
    return rank


def genome_column(table: Table, context: Context) -> Array:
    digits = unpack(table["genome"], context.space.bits) + np.uint8(ord("0"))
    return digits.view(f"S{context.space.bits}")[:, 0].astype(str)


COLUMNS: dict[str, Callable[[Table, Context], Array]] = {
    "run_id": lambda table, context: table["group"].astype(np.int32),
    "slot": lambda table, context: np.arange(table.height, dtype=np.int32),
    "individual_id": lambda table, context: table["individual_id"],
    "score": lambda table, context: table["score"],
    "fitness": lambda table, context: table["score"] * context.signs[0],
    "violation": lambda table, context: table["violation"],
    "rank": rank_column,
    "genome": genome_column,
    "fingerprint": lambda table, context: fingerprints(table["genome"]),
    "is_child": lambda table, context: table["is_child"],
    "random": lambda table, context: context.rng(table["group"]).uniform(1)[:, 0],
}
"""What a rule can read of an individual. Only the columns that it mentions are worked out."""


def mentioned(query: str) -> list[str]:
    words = set(re.findall(r"\w+", re.sub("--.*", "", query).lower()))
    return [name for name in COLUMNS if name in words or name in ("run_id", "slot")]


@cache
def shared(threads: int) -> Connection:
    return connect(threads=threads)


class Rule:
    """One query over tables that change between calls."""

    def __init__(self, query: str, **constants: int) -> None:
        self.query, self.constants = query, constants
        self.views: dict[str, str] = {}
        self.columns = mentioned(query)
        self.streams: dict[str, Stream] = {}

    def open(self, frames: Mapping[str, pl.DataFrame]) -> None:
        self.connection = self.connect(max(frame.height for frame in frames.values()))
        self.streams = {name: Stream(frame) for name, frame in frames.items()}
        for name, stream in self.streams.items():
            self.connection.register(name, stream)
        for name, value in self.constants.items():
            self.connection.execute(f"create temp macro {name}() as {value}")
        self.prepare()

    def connect(self, rows: int) -> Connection:
        """Waking a second thread pays only on a large table."""
        return shared(2 if rows > 5000 else 1).cursor()

    def prepare(self) -> None:
        for name, view in self.views.items():
            self.connection.execute(f"create temp view {name} as {view}")
        # An optimised statement is optimised again on every call, which takes longer than running it. But the
        # optimiser must be on while it runs, or windows take quadratic time.
        self.connection.execute(f"set enable_optimizer = false; prepare rule as {self.query}; reset enable_optimizer")
        (self.statement,) = self.connection.extract_statements("execute rule")

    def __call__(self, **frames: pl.DataFrame) -> dict[str, Array]:
        if not self.streams:
            self.open(frames)
        for name, frame in frames.items():
            self.streams[name].frame = frame
        return self.connection.execute(self.statement).fetchnumpy()

    def frame(self, table: Table, context: Context) -> pl.DataFrame:
        return pl.DataFrame([pl.Series(name, COLUMNS[name](table, context)) for name in self.columns])

    def slots(self, name: str, table: Table, context: Context, **others: pl.DataFrame) -> Ints:
        """The rows of the table that the rule picks when it sees it under that name, in order of group."""
        result = self(**{name: self.frame(table, context)}, **others)
        slots = self.checked(result, table).astype(np.int64)
        if "spin" in result:
            slots = slots[np.argsort(result["spin"], kind="stable")]
        return slots[np.argsort(table["group"][slots], kind="stable")] if context.groups > 1 else slots

    def checked(self, result: dict[str, Array], table: Table) -> Ints:
        return result["slot"]


class OwnRule(Rule):
    """A rule of the user's: confined, and its faults explained."""

    def __init__(self, role: str, query: str, **constants: int) -> None:
        super().__init__(query, **constants)
        self.subject = f"Your {role} rule"
        if role == "selection" and "is_child" in self.columns:
            self.columns.remove("is_child")

    def connect(self, rows: int) -> Connection:
        return connect(threads=1, memory_limit="4GB")

    def prepare(self) -> None:
        confine(self.connection)
        statements = self.connection.extract_statements(self.query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise TabgaError(f"{self.subject} must be one SELECT query.")
        if re.search(r"\b(random|uuid\w*)\s*\(|\b(using\s+|table)sample\b", re.sub("--.*", "", self.query), re.I):
            raise TabgaError(f"{self.subject} draws its own random numbers, which no seed repeats. Read `random`.")
        (self.statement,) = statements

    def __call__(self, **frames: pl.DataFrame) -> dict[str, Array]:
        try:
            return {name.lower(): column for name, column in super().__call__(**frames).items()}
        except duckdb.Error as error:
            raise TabgaError(f"{self.subject}: {error}") from None

    def checked(self, result: dict[str, Array], table: Table) -> Ints:
        slots = result.get("slot")
        if slots is None or slots.dtype.kind not in "iu" or np.ma.is_masked(slots):
            raise TabgaError(f"{self.subject} must return the column slot, with no NULL.")
        if ((slots < 0) | (slots >= table.height)).any():
            raise TabgaError(f"{self.subject} returned a slot that no individual has. Pass slot through unchanged.")
        if len(np.unique(table["group"][slots])) < len(np.unique(table["group"])):
            raise TabgaError(f"{self.subject} picked nobody for a run. Work per run, with PARTITION BY run_id.")
        return np.asarray(slots)


def book_rule(name: str, **constants: int) -> Rule:
    return Rule(script(f"rules/{name}"), **constants)


def wheel_steps(wheel: str) -> dict[str, str]:
    """The named queries that lead from `members` to `wheel`, for the search and for the history alike."""
    return {"merits": script("rules/merits"), "weighted": script(f"wheels/{wheel}"), "wheel": script("rules/wheel")}


def wheel_rule(wheel: str, query: str, **constants: int) -> Rule:
    """A query that may read those steps, given the table `population`."""
    rule = Rule(query, **constants)
    rule.views = {"members": "select *, false as generation, false as island from population", **wheel_steps(wheel)}
    rule.columns = ["run_id", "slot", "score", "violation"]
    return rule


class Weights:
    """Each member's weight on a wheel."""

    def __init__(self, wheel: str, context: Context) -> None:
        self.rule, self.context = wheel_rule(wheel, "select slot, weight from weighted"), context

    def __call__(self, members: Table) -> Array:
        result = self.rule(population=self.rule.frame(members, self.context))
        weights = np.empty(members.height)
        weights[result["slot"]] = result["weight"]
        return weights
