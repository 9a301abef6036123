"""Runs programs on candidates' values.

DuckDB plans a prepared statement afresh each time if it scans a table or a frame, and planning costs more than a small
batch. So nothing here scans one: data is held in materialized relations, and values come in through functions.
"""

import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import duckdb
import numpy as np
import polars as pl

from tabga.database import confine, connect, identifier, literal
from tabga.errors import TabgaError
from tabga.problem.queries.batching import Program
from tabga.problem.queries.catalog import Catalog, Sheet, shown
from tabga.problem.queries.syntax import PREFIX
from tabga.problem.space import Block, Values
from tabga.table import Floats

ID = f"{PREFIX}id"
PARAMETER = re.compile(rf"\$({PREFIX}\d+)")
MEMORY = 2_000_000_000
"""The bytes that a statement may use beside the tables."""
MAX_ROWS = 10_000_000
MAX_BATCH = 1024
BATCH_ROWS = 1_000_000
"""A batch holds about this many rows of its candidates' tables."""


class Engine:
    def __init__(self, catalog: Catalog, types: Mapping[str, str], derived: Mapping[str, Program]) -> None:
        self.catalog, self.types, self.derived = catalog, types, derived
        memory = MEMORY + 4 * int(sum(sheet.frame.estimated_size() for sheet in catalog.sheets.values()))
        self.connection = connect(threads=1, memory_limit=f"{memory}B", disable_database_invalidation=True)
        confine(self.connection)
        self.held: set[str] = set()
        self.feeds: dict[str, tuple[str, list[list[Any]]]] = {}
        """For each variable: the function that gives a candidate's cells, and the list behind it."""
        self.prepared = 0

    def hold(self, name: str, frame: pl.DataFrame, columns: str = "*") -> str:
        if name not in self.held:
            with shown(self.connection, frame) as source:
                self.connection.register(name, self.connection.sql(f"select {columns} from {source}").materialize())
            self.held.add(name)
        return identifier(name)

    def feed(self, block: Block) -> str:
        if block.name not in self.feeds:
            function, cells = self.feeds[block.name] = f"{PREFIX}cells_{len(self.feeds)}", []
            # No Python code runs inside DuckDB, where it would turn Ctrl-C into a failed query.
            types: list[Any] = ["bigint", f"{self.types[block.name]}[]"]
            self.connection.create_function(function, partial(operator.getitem, cells), types[:1], types[1])
        return self.feeds[block.name][0]

    def sheet(self, sheet: Sheet, candidate: str) -> str:
        """A table with one candidate's variables beside its columns."""
        names = list(map(identifier, sheet.frame.columns))
        lists = self.hold(
            f"{PREFIX}lists_{sheet.name}",
            sheet.frame,
            ", ".join([f"0::bigint as {PREFIX}first", *(f"list({name}) as {name}" for name in names)]),
        )
        columns = [f"unnest(d.{name}) as {name}" for name in names]
        columns += [
            f"unnest({self.feed(block)}({candidate})) as {identifier(name)}" for name, block in sheet.variables.items()
        ]
        return f"select {', '.join(columns)} from {lists} d"

    def close(self) -> None:
        self.connection.close()


class Statement:
    """Some programs as one prepared query, for one candidate or for a batch."""

    def __init__(self, engine: Engine, programs: list[Program], batched: bool) -> None:
        self.engine, self.batched = engine, batched
        tables, derived = needs(programs, engine.derived)
        sheets = [sheet for name, sheet in engine.catalog.sheets.items() if name in tables]
        keys = set().union(*(program.query.parameters for program in [*programs, *derived.values()]))
        self.singles = [engine.catalog.parameters[key] for key in sorted(keys)]
        self.blocks = [block for sheet in sheets for block in sheet.variables.values()]
        self.blocks += {single.block for single in self.singles if batched} - set(self.blocks)
        rows = sum(sheet.frame.height for sheet in sheets)
        self.capacity = min(MAX_BATCH, max(1, BATCH_ROWS // (1 + rows))) if batched else 1
        steps = []
        for sheet in sheets:
            if sheet.variables:
                steps.append(
                    f"{identifier(sheet.name)} as {HOW} ({engine.sheet(sheet, ID if batched else f'd.{PREFIX}first')})"
                )
            else:
                engine.hold(sheet.name, sheet.frame)
        for name, program in derived.items():
            steps.append(
                f"{identifier(name)}({', '.join(map(identifier, program.query.columns))}) as ({self.text(program)})"
            )
        self.steps = f"with {', '.join(steps)}" if steps else ""
        self.prepare(
            " union all ".join(
                f"select *, {index} as {PREFIX}index from ({self.text(program)})"
                for index, program in enumerate(programs)
            )
        )

    def text(self, program: Program) -> str:
        return program.batched or "" if self.batched else program.alone

    def prepare(self, body: str) -> None:
        engine = self.engine
        engine.prepared += 1
        self.name = f"statement_{engine.prepared}"
        sql = f"select 0 as {ID}, * from ({self.steps} {body})"
        # A parameter that stands in two places would have the statement planned afresh each time.
        self.places = [engine.catalog.parameters[key] for key in PARAMETER.findall(sql)]
        sql = PARAMETER.sub("?", sql)
        if self.batched:
            ids = engine.hold(f"{PREFIX}ids", pl.DataFrame({ID: np.arange(MAX_BATCH)}))
            cells = [f"{engine.feed(single.block)}({ID})[{single.cell + 1}] as {single.key}" for single in self.singles]
            candidates = f"select {', '.join([ID, *cells])} from {ids} where {ID} < ?::bigint"
            sql = f"select {ID}, q.* from ({candidates}), lateral ({self.steps} {body}) q"
        engine.connection.execute(f"prepare {self.name} as {sql} limit {MAX_ROWS + 1}")

    def call(self, values: Values, span: range) -> str:
        """Load the candidates' values, and give the SQL that runs the statement on them."""
        for block in self.blocks:
            self.engine.feeds[block.name][1][:] = (
                values[block.name][span.start : span.stop].reshape(len(span), -1).tolist()
            )
        given = [f"{len(span)}::bigint"] if self.batched else []
        for single in self.places:
            value = values[single.block.name].item(span.start * single.block.cells.count + single.cell)
            given.append(f"({literal(value)})::{self.engine.types[single.block.name]}")
        return f"execute {self.name}({', '.join(given)})" if given else f"execute {self.name}"

    def numbers(self, values: Values, span: range) -> Floats:
        """The result's columns as rows of a matrix, between a row of candidates and a row of programs."""
        with interruptible():
            found = np.array(list(self.engine.connection.execute(self.call(values, span)).fetchnumpy().values()), float)
        refuse_many(found.shape[1])
        found[0] += span.start
        return found

    def frame(self, values: Values) -> pl.DataFrame:
        """The result for the first candidate."""
        with interruptible():
            found = pl.DataFrame(self.engine.connection.sql(self.call(values, range(1))).materialize())
        refuse_many(found.height)
        return found[:, 1:-1]


HOW = ""


def needs(programs: Iterable[Program], derived: Mapping[str, Program]) -> tuple[set[str], dict[str, Program]]:
    """All the tables that programs read, and the derived ones among them. A derived table follows those it reads."""
    tables: set[str] = set().union(*(program.query.tables for program in programs))
    for name, program in reversed(list(derived.items())):
        if name.lower() in tables:
            tables |= program.query.tables
    return tables, {name: program for name, program in derived.items() if name.lower() in tables}


def refuse_many(rows: int) -> None:
    if rows > MAX_ROWS:
        raise duckdb.OutOfMemoryException


def reason(error: duckdb.Error) -> str:
    """Why a query failed, without the line of generated SQL. One that is too big stops the run."""
    if isinstance(error, duckdb.OutOfMemoryException):
        raise TabgaError(
            f"it needs more than {MEMORY / 1e9:g} GB or gives more than {MAX_ROWS:,} rows. "
            "Look for a join without a condition, or a recursion without an end."
        ) from None
    return str(error).partition("\n")[0].partition(", or SET ")[0]


@contextmanager
def interruptible() -> Iterator[None]:
    yield
