"""What the reading of one measure shares: the graph, a database for plain values, and the doubts that have come up."""

from collections.abc import Callable, Mapping, Sequence

import duckdb
import numpy as np
import polars as pl

from tabga.database import Connection, Stream
from tabga.model import logic
from tabga.model.graph import FALSE, Graph, TooLarge, Unreadable
from tabga.model.reading.columns import MAX_EXPANSION, Attribute, Cases, Relation, each_both
from tabga.model.reading.formulas import Formula, held_type
from tabga.table import Array, Ints

DTYPES: dict[str, pl.DataType] = {
    "BOOLEAN": pl.Boolean(),
    "BIGINT": pl.Int64(),
    "DOUBLE": pl.Float64(),
    "VARCHAR": pl.String(),
}
Frames = Mapping[str, Mapping[str, pl.Series | Array]]


class Workbench:
    def __init__(self, graph: Graph, connection: Connection, single: Callable[[str], Attribute]) -> None:
        self.graph, self.connection, self.single = graph, connection, single
        self.hazards: set[int] = set()
        """Flags under which the query may fail or give another value than the graph. The climber keeps away."""
        self.doubt: str | None = None
        """Why nothing can be proved, if a candidate may do better in the query than in the graph."""
        self.constants: dict[str, pl.Series] = {}

    def avoid(self, rows: Relation, flags: Ints, doubt: str | None = None) -> None:
        """Note that the graph is not to be trusted where one of these rows is there and its flag holds."""
        own = np.flatnonzero(flags != FALSE)
        found = set(each_both(self.graph, rows.showing().take(own).presence(self.graph), flags[own]).tolist())
        if found := found - {FALSE}:
            self.hazards |= found
            self.doubt = self.doubt or doubt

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
            raise Unreadable(
                f"it uses {formula.name}() in a way that is not known", "Write it with simpler functions"
            ) from None
        except duckdb.Error:
            rows = {**fields, "row": np.arange(height)}
            values, failures = self.query(f"select try({sql}), try({sql} is null) is null from rows", rows=rows)
            return values, failures.to_numpy()

    def ranks(self, keys: Sequence[tuple[Cases, str, str]], height: int) -> Ints:
        """Each row's place, from 0, among the different values of plain columns, each with its type and direction."""
        if not keys:
            return np.zeros(height, np.int64)
        order = ", ".join(f"c{index}::{type_} {direction}" for index, (_, type_, direction) in enumerate(keys))
        fields = {f"c{index}": column.series() for index, (column, _, _) in enumerate(keys)}
        sql = f"select dense_rank() over (order by {order}) - 1 from rows order by row"
        return self.indexes(sql, rows={**fields, "row": np.arange(height)})[0]


def held(formula: Formula) -> str:
    return f"({formula.sql})::{held_type(formula.type)}"


def dtype_of(formula: Formula) -> pl.DataType:
    return DTYPES[held_type(formula.type)]
