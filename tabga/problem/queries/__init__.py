"""SQL measures: written for one candidate, run for all."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import duckdb
import numpy as np
import polars as pl

from tabga.database import Stream, confine, connect, identifier
from tabga.errors import TabgaError
from tabga.problem.inputs import InputTable
from tabga.problem.measures import Reading
from tabga.problem.space import Values
from tabga.problem.variables import Variable

if TYPE_CHECKING:
    from tabga.problem.problem import Problem


def derive(
    tables: Mapping[str, InputTable], queries: Mapping[str, str], variables: Mapping[str, Variable]
) -> tuple[dict[str, InputTable], dict[str, str]]:
    """Work out the derived tables that use no variable. Gives all fixed tables, and the SQL of the rest."""
    fixed, varying = dict(tables), {}
    for name, sql in queries.items():
        with connect(threads=1) as connection:
            for table in fixed.values():
                connection.register(table.name, Stream(table.frame))
            confine(connection)
            try:
                fixed[name] = InputTable(name, pl.DataFrame(connection.sql(f"from ({sql}) order by all")))
            except duckdb.Error:
                varying[name] = sql
    return fixed, varying


class Queries:
    def __init__(self, problem: "Problem") -> None:
        self.notices: list[str] = []
        self.problem = problem
        self.sql = {name: measure.sql for name, measure in problem.measures.items() if measure.sql}
        if not self.sql and not problem.derived:
            return
        self.connection = connection = connect(threads=1)
        connection.execute("create schema data")
        for name, table in problem.tables.items():
            connection.register("_new", Stream(table.frame.with_row_index("_row")))
            connection.execute(f"create table data.{identifier(name)} as from _new")
            connection.execute(
                f"create view {identifier(name)} as select * exclude (_row) from data.{identifier(name)}"
            )
        confine(connection)

    def run(self, sql: str, values: Values, count: int) -> pl.DataFrame:
        singles, cells = {"_id": pl.Series(np.arange(count))}, dict[str, dict[str, pl.Series]]()
        for block in self.problem.space.blocks:
            flat = values[block.name].ravel()
            column = pl.Series(flat.tolist() if flat.dtype == object else flat, dtype=block.domain.dtype)
            if block.cells.single:
                singles[block.name] = column
                continue
            size, table = block.cells.count, block.cells.table
            singles |= {name: column.gather_every(size, row) for row, name in enumerate(block.names)}
            keys = {"_of": pl.Series(np.arange(count).repeat(size)), "_row": pl.Series(np.tile(np.arange(size), count))}
            cells.setdefault(table.name if table else block.name, keys)[block.name if table else "value"] = column
        self.connection.register("_candidates", Stream(pl.DataFrame(singles)))
        steps = []
        for index, (name, columns) in enumerate(cells.items()):
            self.connection.register(f"_cells{index}", Stream(pl.DataFrame(columns)))
            source = f"select _row + 1 as i, value from _cells{index}"
            if name in self.problem.tables:
                source = f"select * exclude (_row, _of) from data.{identifier(name)} join _cells{index} using (_row)"
            steps.append(f"{identifier(name)} as not materialized ({source} where _of = _id)")
        steps += [f"{identifier(name)} as ({text})" for name, text in self.problem.derived.items()]
        if not sql.lstrip().lower().startswith(("select", "with", "from")):
            sql = f"select {sql}"
        body = f"{'with' if steps else ''} {', '.join(steps)} from ({sql})"
        try:
            return pl.DataFrame(self.connection.sql(f"select _id, q.* from _candidates, lateral ({body}) q order by 1"))
        except duckdb.Error as error:
            raise TabgaError(str(error)) from None

    def read(self, values: Values, count: int) -> dict[str, Reading]:
        """Every SQL measure, by name, for `count` candidates."""
        return {name: self.reading(name, values, count) for name in self.sql}

    def reading(self, name: str, values: Values, count: int) -> Reading:
        frame = self.run(self.sql[name], values, count)
        value = frame["value" if "value" in frame.columns else frame.columns[1]].cast(pl.Float64)
        if name not in self.problem.constraints:
            found = np.full(count, np.nan)
            found[frame["_id"].to_numpy()] = value.to_numpy()
            return Reading(found)
        bounds = self.problem.constraints[name].bounds
        low, high = (frame[b].cast(pl.Float64).to_numpy() if isinstance(b, str) else b for b in bounds)
        return Reading(value.fill_null(0).to_numpy(), {}, frame["_id"].to_numpy(), low, high)

    def rows(self, name: str, values: Values) -> pl.DataFrame:
        """A constraint's rows for one candidate: label (text), value, min, max (infinite if open)."""
        reading = self.reading(name, values, 1)
        low, high = (
            np.broadcast_to(bound, reading.values.shape).astype(float) for bound in (reading.low, reading.high)
        )
        return pl.DataFrame({"label": [""] * len(low), "value": reading.values, "min": low, "max": high})

    def table(self, name: str, values: Values) -> pl.DataFrame:
        """A derived table that uses variables, for one candidate."""
        return self.run(f"from {identifier(name)}", values, 1).drop("_id")

    def close(self) -> None:
        pass
