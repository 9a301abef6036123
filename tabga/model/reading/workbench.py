"""What the reading of one measure shares: the graph, a database for plain values, and the doubts that have come up."""

from collections.abc import Mapping, Sequence

import duckdb
import numpy as np
import polars as pl

from tabga.database import Connection, Stream
from tabga.model import logic
from tabga.model.graph import FALSE, Graph, TooLarge, Unreadable
from tabga.model.reading.columns import MAX_EXPANSION, Attribute, Computed, Relation, each_both, series_of
from tabga.model.reading.formulas import Formula, held_type
from tabga.model.reading.operators import SortKey
from tabga.model.reading.sources import Sources
from tabga.table import Array, Ints

DTYPES: dict[str, pl.DataType] = {
    "BOOLEAN": pl.Boolean(),
    "BIGINT": pl.Int64(),
    "DOUBLE": pl.Float64(),
    "VARCHAR": pl.String(),
}


class Workbench:
    def __init__(self, graph: Graph, connection: Connection, tables: Sources) -> None:
        self.graph, self.connection, self.tables = graph, connection, tables
        self.hazards: set[int] = set()
        """Flags under which the query may fail or give another value than the graph. The climber keeps away."""
        self.doubt: str | None = None
        """Why nothing can be proved, if a candidate may do better in the query than in the graph."""
        self.may_be_infinite = False
        """Whether a divisor so far can be 0. That spoils a sum, so the candidate fails; but a comparison hides it."""
        self.constants: dict[str, pl.Series] = {}

    def note_doubt(self, doubt: str | None) -> None:
        self.doubt = self.doubt or doubt

    def inspect(self, *columns: Attribute) -> None:
        """Note that these are used in a way that may make an ordinary number of an infinite one."""
        if self.may_be_infinite and any(isinstance(column, Computed) for column in columns):
            self.note_doubt("a ratio whose divisor can be 0 is used further. Divide by nullif(divisor, 0)")

    def avoid(self, rows: Relation, flags: Ints, doubt: str | None = None) -> bool:
        """Note that the graph is wrong where one of these rows is there and its flag holds. Says if that can be."""
        own = np.flatnonzero(flags != FALSE)
        found = set(each_both(self.graph, rows.showing().take(own).presence(self.graph), flags[own]).tolist())
        if found := found - {FALSE}:
            self.hazards |= found
            self.note_doubt(doubt)
        return bool(found)

    def hazard(self) -> int:
        return logic.any_of(self.graph, self.hazards)

    def query(self, sql: str, **frames: Mapping[str, pl.Series | Array]) -> list[pl.Series]:
        self.graph.poll()
        for name, columns in frames.items():
            frame = pl.DataFrame(dict(columns)).cast({pl.Null: pl.Boolean})
            self.connection.register(name, Stream(frame))
        found = pl.DataFrame(self.connection.sql(f"from ({sql}) limit {MAX_EXPANSION + 1}").materialize())
        if found.height > MAX_EXPANSION:
            raise TooLarge
        return found.get_columns()

    def indexes(self, sql: str, **frames: Mapping[str, pl.Series | Array]) -> list[Ints]:
        """Columns of row numbers, with -1 for NULL."""
        return [column.fill_null(-1).to_numpy().astype(np.int64) for column in self.query(sql, **frames)]

    def compute(self, formula: Formula, height: int, fields: Mapping[str, pl.Series]) -> tuple[pl.Series, Array]:
        """A formula on plain values, and where it fails."""
        sql, failed = held(formula), np.zeros(height, bool)
        try:
            if fields:
                return self.query(f"select {sql} from rows", rows=fields)[0], failed
            if sql not in self.constants:
                self.constants[sql] = self.query(f"select {sql}")[0]
            return self.constants[sql].gather(np.zeros(height, np.int64)), failed
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException):
            part = f"it uses {formula.name}() in a way that is not known"
            raise Unreadable(part, "Write it with simpler functions") from None
        except duckdb.Error:
            fails = f"try({formula.sql} is null) is null"
            sql = f"select try({formula.sql})::{held_type(formula.type)}, {fails} from rows"
            values, failures = self.query(sql, rows={**fields, "row": np.arange(height)})
            return values, failures.to_numpy()

    def ranks(self, keys: Sequence[tuple[Attribute, SortKey]], height: int) -> Ints:
        """Each row's place, from 0, among the different values of plain columns."""
        if not keys:
            return np.zeros(height, np.int64)
        order = ", ".join(f"c{index}::{key.formula.type} {key.direction}" for index, (_, key) in enumerate(keys))
        fields = {f"c{index}": series_of(column) for index, (column, _) in enumerate(keys)}
        sql = f"select dense_rank() over (order by {order}) - 1 from rows order by row"
        return self.indexes(sql, rows={**fields, "row": np.arange(height)})[0]


def held(formula: Formula) -> str:
    return f"({formula.sql})::{held_type(formula.type)}"


def dtype_of(formula: Formula) -> pl.DataType:
    return DTYPES[held_type(formula.type)]
