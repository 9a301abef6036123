"""Some translations as one prepared statement, for one candidate or for a batch of up to `size`."""

import math
import re
from collections.abc import Mapping, Sequence

import duckdb
import numpy as np
import polars as pl

from tabga.database import identifier, literal
from tabga.scoring.queries.batching import Translation
from tabga.scoring.queries.catalog import Sheet
from tabga.scoring.queries.engine import ID, Engine
from tabga.scoring.queries.failures import MAX_ROWS
from tabga.scoring.queries.syntax import PREFIX
from tabga.table import Floats
from tabga.variables.space import Values

PARAMETER = re.compile(rf"\$({PREFIX}\d+)")
SMALL_BATCH, MAX_BATCH = 256, 1024
"""DuckDB groups by a one-byte number without setting up a hash table, which is a third of a small batch's cost."""
PLAN_LIFE = 250
"""A kept plan that sums doubles over an ordered window grows with every call, so plans are renewed."""
BATCH_ROWS = 1_000_000
"""A batch holds about this many rows of its candidates' tables."""


class Statement:
    """Its columns are the candidate, the translations' own, and the index of the translation."""

    def __init__(self, engine: Engine, translations: Sequence[Translation], size: int = 1) -> None:
        self.engine, self.size, self.batched = engine, size, size > 1
        tables, self.derived = needs(translations, engine.derived)
        self.sheets = [sheet for name, sheet in engine.catalog.sheets.items() if name in tables]
        self.blocks = {block.name: block for sheet in self.sheets for block in sheet.variables.values()}
        self.capacity = capacity(self.sheets)
        sql = f"select 0, * from ({(body := self.body(translations))})"
        if self.batched:
            sql = f"select {ID}, q.* from ({self.candidates(translations)}), lateral ({body}) q"
        # A parameter that stood in two places would have the statement planned afresh each time.
        self.places = [engine.catalog.parameters[key] for key in PARAMETER.findall(sql)]
        engine.statements += 1
        self.name = f"statement_{engine.statements}"
        self.calls = 0
        try:
            self.prepare(PARAMETER.sub("?", sql))
        except duckdb.BinderException:  # GROUP BY must see that two places hold the same value.
            keys = list(dict.fromkeys(PARAMETER.findall(sql)))
            self.places = [engine.catalog.parameters[key] for key in keys]
            self.prepare(PARAMETER.sub(lambda match: f"${keys.index(match[1]) + 1}", sql))

    def prepare(self, sql: str) -> None:
        self.preparation = f"prepare {self.name} as {sql} limit {MAX_ROWS + 1}"
        self.engine.connection.execute(self.preparation)

    def body(self, translations: Sequence[Translation]) -> str:
        """The translations, after steps that stand for one candidate's tables."""
        steps = []
        for sheet in self.sheets:
            if sheet.variables:
                # Inlined, one candidate's whole list of cells would pass through a range join in every row.
                keyword = "as" if self.batched else "as materialized"
                steps.append(f"{identifier(sheet.name)} {keyword} ({self.engine.sheet(sheet, self.batched)})")
            else:
                self.engine.hold(sheet.name, sheet.frame)
        for name, translation in self.derived.items():
            columns = ", ".join(map(identifier, translation.query.columns))
            steps.append(
                f"{identifier(name)}({columns}) as ({translation.batched if self.batched else translation.alone})"
            )
        selects = [
            f"select *, {index} as {PREFIX}index from ({translation.batched if self.batched else translation.alone})"
            for index, translation in enumerate(translations)
        ]
        return f"{'with' * bool(steps)} {', '.join(steps)} {' union all '.join(selects)}"

    def candidates(self, translations: Sequence[Translation]) -> str:
        """One row per candidate: its number and its single values."""
        engine = self.engine
        keys = {key for translation in [*translations, *self.derived.values()] for key in translation.query.parameters}
        singles = [single for key, single in engine.catalog.parameters.items() if key in keys]
        blocks = {single.block.name: single.block for single in singles}
        self.blocks |= blocks
        calls = [engine.feed(block).call(ID) for block in blocks.values()]
        cells = [f"{engine.feed(single.block).cell(single.cell)} as {single.key}" for single in singles]
        numbers = np.arange(self.size, dtype=np.uint8 if self.size <= SMALL_BATCH else np.int64)
        ids = engine.hold(f"{PREFIX}ids_{self.size}", pl.DataFrame({ID: numbers}))
        fed = f"select {', '.join([ID, *calls])} from {ids} where {ID} < ?::bigint"
        return f"select {', '.join([ID, *cells])} from ({fed})"

    def call(self, values: Values, span: range) -> str:
        """Load some candidates, and give the SQL that runs the statement on them."""
        self.calls += 1
        if self.calls % PLAN_LIFE == 0:
            self.engine.connection.execute(self.preparation)
        for name in self.blocks:
            self.engine.feeds[name].load(values[name][span.start : span.stop])
        given = [f"{len(span)}::bigint"] if self.batched else []
        for single in self.places:
            value = values[single.block.name].item(span.start * single.block.cells.count + single.cell)
            type_ = self.engine.types[single.block.name]
            # A number with an exponent is a double as it stands, and casts are slow to parse.
            given.append(
                f"{value:.17e}" if type_ == "DOUBLE" and math.isfinite(value) else f"({literal(value)})::{type_}"
            )
        return f"execute {self.name}({', '.join(given)})" if given else f"execute {self.name}"

    def numbers(self, values: Values, span: range) -> Floats:
        """The result's columns, as the rows of a matrix. NULL is NaN."""
        columns = self.engine.connection.execute(self.call(values, span)).fetchnumpy().values()
        found = np.array([column.filled(np.nan) if hasattr(column, "filled") else column for column in columns], float)
        refuse_many(found.shape[1])
        found[0] += span.start
        return found

    def frame(self, values: Values) -> pl.DataFrame:
        """The translations' own columns, for the first candidate."""
        found = pl.DataFrame(self.engine.connection.sql(self.call(values, range(1))).materialize())
        refuse_many(found.height)
        return found[:, 1:-1]


def capacity(sheets: Sequence[Sheet]) -> int:
    """How many candidates share a statement. A long fixed table may only be looked into, and then it pays to share."""
    own = sum(sheet.height for sheet in sheets if sheet.variables)
    rows = sum(sheet.height for sheet in sheets)
    return max(1, min(MAX_BATCH, BATCH_ROWS // (1 + own), max(32, BATCH_ROWS // (1 + rows))))


def needs(
    translations: Sequence[Translation], derived: Mapping[str, Translation]
) -> tuple[set[str], dict[str, Translation]]:
    """All the tables that these read, and the derived ones among them. A derived table follows those it reads."""
    tables = {table for translation in translations for table in translation.query.tables}
    for name, translation in reversed(list(derived.items())):
        if name.lower() in tables:
            tables |= translation.query.tables
    return tables, {name: translation for name, translation in derived.items() if name.lower() in tables}


def refuse_many(rows: int) -> None:
    if rows > MAX_ROWS:
        raise duckdb.OutOfMemoryException
