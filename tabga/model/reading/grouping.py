"""Groups of rows that may or may not be there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from tabga.model.graph import FALSE, TRUE
from tabga.model.reading.columns import (
    Attribute,
    Cases,
    Computed,
    Relation,
    each_not,
    is_plain,
    series_of,
)
from tabga.model.reading.expressions import with_plain
from tabga.model.reading.formulas import column_at
from tabga.model.reading.operators import SortKey
from tabga.model.reading.sums import any_there, totals
from tabga.model.reading.workbench import Workbench
from tabga.table import Ints

BY_NUMBER = SortKey(column_at(0, "BIGINT"))


@dataclass(frozen=True)
class Grouping:
    """RowBounds, each with its group. `there` is the flag, for each group, under which its aggregates matter."""

    bench: Workbench
    rows: Relation
    of_row: Ints
    there: Ints

    @property
    def count(self) -> int:
        return len(self.there)

    def where(self, flags: Ints) -> "Grouping":
        return replace(self, rows=self.rows.where(flags), of_row=self.of_row[flags != FALSE])

    def split(self, keys: Sequence[SortKey]) -> tuple["Grouping", "Grouping"]:
        """Finer groups, by the values of some keys; and these groups, with a row for each finer one, in order."""
        rows, origins = with_plain(self.bench, [key.formula for key in keys], self.rows)
        values, owners = rows.columns[len(self.rows.columns) :], self.of_row[origins]
        parts = self.bench.ranks(
            [(Cases.plain(pl.Series(owners)), BY_NUMBER), *zip(values, keys, strict=True)], rows.height
        )
        examples = np.unique(parts, return_index=True)[1]
        there = any_there(self.bench.graph, len(examples), parts, rows)
        summary = Relation(len(examples), tuple(column.take(examples) for column in values)).given(there)
        return Grouping(self.bench, rows, parts, there), replace(self, rows=summary, of_row=owners[examples])

    def sorted_by(self, keys: Sequence[SortKey]) -> tuple["Grouping", bool]:
        """With their rows in order; and whether two rows of a group can be tied."""
        finer, summary = self.split(keys)
        order = np.argsort(finer.of_row, kind="stable")
        return replace(
            self, rows=finer.rows.take(order), of_row=summary.of_row[finer.of_row[order]]
        ), finer.can_be_several()

    def sizes(self) -> Ints:
        return totals(self.bench.graph, self.count, self.of_row, self.rows, np.ones(self.rows.height))

    def can_be_several(self) -> bool:
        """One condition may rule that out alone, as holding a position of an order does."""
        graph, rows = self.bench.graph, self.rows.showing()
        looser = [replace(rows, conditions=(flags,)) for flags in rows.conditions]
        counts = (replace(self, rows=each).sizes().tolist() for each in (*looser, rows))
        return all(any(graph.high[node] > 1 for node in nodes) for nodes in counts)

    def is_uniform(self, column: Attribute) -> bool:
        """Whether a column has one value in all the rows of each group."""
        if not isinstance(column, Computed) and not is_plain(column):
            return False
        parts = [column.nodes, column.null] if isinstance(column, Computed) else [series_of(column)]
        frame = pl.DataFrame({str(index): part for index, part in enumerate([self.of_row, *parts])})
        return frame.n_unique() == len(np.unique(self.of_row))

    def is_empty(self) -> Ints:
        found = any_there(self.bench.graph, self.count, self.of_row, self.rows)
        return each_not(self.bench.graph, np.where(found == self.there, TRUE, found))

    def noted(self, nodes: Ints, null: Ints) -> Computed:
        """Nodes that are 0 for a group with no rows."""
        for flags in (self.there, each_not(self.bench.graph, null)):
            self.bench.graph.gated.update(zip(flags.tolist(), nodes.tolist(), strict=True))
        return Computed(nodes, null)
