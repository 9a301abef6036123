"""A problem's SQL measures, read for batches of candidates."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np
import polars as pl

from tabga.errors import TabgaError
from tabga.inputs import InputTable
from tabga.problem.constraints import Constraint
from tabga.problem.measures import Measure
from tabga.scoring.queries.batching import Program, compiled, joins_as_written, unbatched
from tabga.scoring.queries.binding import Binder
from tabga.scoring.queries.catalog import Catalog
from tabga.scoring.queries.derived import copied, portable
from tabga.scoring.queries.engine import Engine
from tabga.scoring.queries.failures import about_sql, interruptible
from tabga.scoring.queries.runner import Result, Runner
from tabga.scoring.queries.shapes import constrained, scalar
from tabga.scoring.queries.statement import Statement
from tabga.scoring.readings import Reading
from tabga.table import Ints
from tabga.variables.space import Space, Values

LIMITS = {"label": pl.String, "value": pl.Float64, "min": pl.Float64, "max": pl.Float64}


class Queries:
    def __init__(
        self,
        measures: Mapping[str, Measure],
        space: Space,
        tables: Mapping[str, InputTable],
        derived: Mapping[str, str],
    ) -> None:
        self.measures = {name: measure for name, measure in measures.items() if measure.sql is not None}
        self.subjects = {name: subject(name, measure) for name, measure in self.measures.items()}
        self.notices: list[str] = []
        """Why scoring is slower than it could be. The list may grow during a run."""
        self.shown: dict[str, Program] = {}
        """The programs behind `rows` and `table`, by subject."""
        self.heights: dict[str, int] = {}
        """How many rows each constraint must have that could pass its lower bound by having fewer."""
        self.statements: dict[str, Statement] = {}
        self.runner: Runner | None = None
        if self.measures or derived:
            self.runner = self.build(Catalog(tables, space.blocks), derived)
            self.notices = self.runner.notices
            self.probe(space)

    @interruptible()
    def build(self, catalog: Catalog, derived: Mapping[str, str]) -> Runner:
        with closing(Binder(catalog)) as binder:
            steps = {name: self.define(binder, name, sql) for name, sql in derived.items()}
            programs = {self.subjects[name]: self.compile(binder, name) for name in self.measures}
            as_written = any(joins_as_written(binder, each.query) for each in [*steps.values(), *programs.values()])
        return Runner(Engine(catalog, binder.types, steps, as_written), programs)

    def define(self, binder: Binder, name: str, sql: str) -> Program:
        with about_sql(f"Table {name}"):
            query = binder.bind(binder.admit(sql))
            copied(binder, query)
            binder.define(name, query)
            self.shown[f"Table {name}"] = portable(binder, query)
            return compiled(binder, query)

    def compile(self, binder: Binder, name: str) -> Program:
        measure = self.measures[name]
        with about_sql(self.subjects[name]):
            query = binder.bind(binder.admit(measure.sql or ""))
            try:
                if isinstance(measure, Constraint):
                    query, labelled = constrained(binder, query, measure)
                    self.shown[self.subjects[name]] = unbatched(binder, labelled)
                else:
                    query = scalar(binder, query)
            finally:  # If the result is text, an odd cell is the likely cause.
                binder.require(binder.reads(query, query.columns))
            return compiled(binder, query)

    def probe(self, space: Space) -> None:
        """Fix the heights from candidates that depend on the problem alone, so a resumed run holds the same ones."""
        if any(map(needs_every_row, self.measures.values())):
            noise = np.random.default_rng(0).random
            # The powers give codes that are even, mostly high, mostly low, all highest and all lowest.
            powers = np.array([[1], [0.1], [10], [1e-12], [1e9]])
            genomes = space.sample(lambda cells: noise((len(powers), cells)) ** powers * (1 - 1e-12))
            self.read(space.decode(genomes), len(powers))

    def read(self, values: Values, count: int) -> dict[str, Reading]:
        """Every SQL measure, by name, for `count` candidates."""
        if not self.runner:
            return {}
        with interruptible():
            results = self.runner.run(values, count)
        readings = {}
        for name, measure in self.measures.items():
            reader = self.limited if isinstance(measure, Constraint) else self.single
            readings[name] = reader(name, results[self.subjects[name]], count)
        return readings

    def single(self, name: str, result: Result, count: int) -> Reading:
        owners, found, nulls, _ = result.matrix()
        if (repeated := owners[1:] == owners[:-1]).any():
            rows = np.count_nonzero(owners == owners[repeated.argmax()])
            raise TabgaError(
                f"{self.subjects[name]}: it must give one number, but gave {rows:,} rows. Add them up with sum()."
            )
        if len(owners) == count and not nulls.any():
            return Reading(found)
        values, owners = np.full(count, np.nan), owners.astype(np.int64)
        values[owners] = found
        errors = dict.fromkeys(np.setdiff1d(np.arange(count), owners).tolist(), "the query gave no row")
        errors |= dict.fromkeys(
            owners[nulls > 0].tolist(), "the query gave NULL, as a sum over no rows does; coalesce(..., 0) makes that 0"
        )
        return Reading(values, errors | result.errors)

    def limited(self, name: str, result: Result, count: int) -> Reading:
        owners, values, low, high = result.matrix()
        candidates, errors = owners.astype(np.int64), result.errors
        heights = np.bincount(candidates, minlength=count)
        if needs_every_row(self.measures[name]):
            self.check_heights(name, np.delete(heights, list(errors)) if errors else heights)
        if (unbounded := np.isnan(np.minimum(low, high))).any():
            why = "a row's bound is NULL or NaN; give every row one, as a column of the per table or with coalesce"
            errors = dict.fromkeys(candidates[unbounded].tolist(), why) | errors
        return Reading(values, errors, None if (heights == 1).all() else candidates, low, high)

    def check_heights(self, name: str, heights: Ints) -> None:
        if len(heights):
            usual = self.heights.setdefault(name, int(heights[0]))
            if usual == 0 or (heights != usual).any():
                seen = " or ".join(map(str, np.unique([usual, *heights])[:3]))
                raise TabgaError(
                    f"{self.subjects[name]}: it has a lower bound, but its query gives {seen} rows, so a missing row "
                    'would pass. Add per = "the table of all rows that must hold", or LEFT JOIN from that table.'
                )

    def rows(self, name: str, values: Values) -> pl.DataFrame:
        """A constraint's rows for one candidate: label (text), value, min, max (infinite if open)."""
        frame = self.show(self.subjects[name], values)
        return frame.rename(dict(zip(frame.columns, LIMITS, strict=True)))

    def table(self, name: str, values: Values) -> pl.DataFrame:
        """A derived table that uses variables, for one candidate."""
        return self.show(f"Table {name}", values)

    def show(self, subject: str, values: Values) -> pl.DataFrame:
        assert self.runner
        with about_sql(subject):
            if subject not in self.statements:
                self.statements[subject] = Statement(self.runner.engine, [self.shown[subject]])
            return self.statements[subject].frame(values)

    def close(self) -> None:
        if self.runner:
            self.runner.engine.close()


def subject(name: str, measure: Measure) -> str:
    if isinstance(measure, Constraint):
        return f"Constraint {name}"
    return "The objective" if name == "fitness" else f"Measure {name}"


def needs_every_row(measure: Measure) -> bool:
    return isinstance(measure, Constraint) and measure.per is None and measure.bounds[0] != -np.inf
