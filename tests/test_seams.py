"""A variable type and a searcher, each added as docs/architecture.md says."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import tabga
from tabga.variables import TYPES, Domain, Variable


@dataclass(frozen=True)
class Slot(Variable):
    """For each row, a stretch of the hours 0 to 7: a table of `first` and `last`."""

    def bind(self, cells):
        return Slots(cells.count)


class Slots(Domain):
    kind = "numbers"
    dtype = pl.Struct({"first": pl.Int64, "last": pl.Int64})
    coupled = True

    def __init__(self, rows):
        super().__init__(np.full(2 * rows, 8))
        self.rows = rows

    def values(self, codes):
        return np.ascontiguousarray(codes, np.int64).view([("first", np.int64), ("last", np.int64)])

    def sql(self, codes):
        return f"[{{'first': {codes}[2 * i + 1], 'last': {codes}[2 * i + 2]}} for i in range({self.rows})]"

    def parse(self, value, cell):
        return value

    def codes(self, values):
        return values.ravel()

    def repair(self, codes, noise):
        return np.sort(codes.reshape(len(codes), -1, 2)).reshape(codes.shape)


WISHES = pl.DataFrame({"i": [1, 2], "opens": [1, 4], "closes": [3, 6]})
MISSES = {
    "function": lambda slot: abs(slot["first"] - [1, 4]).sum() + abs(slot["last"] - [3, 6]).sum(),
    "batch": {"python": lambda slot: (abs(slot["first"] - [1, 4]) + abs(slot["last"] - [3, 6])).sum(1), "batch": True},
    "sql": "select sum(abs(first - opens) + abs(last - closes)) from slot join wishes using (i)",
}


@pytest.mark.parametrize("measure", MISSES)
def test_a_new_type_with_two_columns_is_searched_scored_and_shown(tmp_path, monkeypatch, measure):
    monkeypatch.setitem(TYPES, "slot", Slot)
    variables = {"slot": {"type": "slot", "per": "wishes", "start": [(0, 0), (2, 7)]}}
    problem = tabga.Problem(tables={"wishes": WISHES}, variables=variables, minimize=MISSES[measure])
    result = tabga.run(problem, tmp_path / "runs.duckdb", evaluations=500, target=0, seed=1)
    assert result.query("from best_slot").to_dict(as_series=False) == {"i": [1, 2], "first": [1, 4], "last": [3, 6]}
    tried = result.query("select fitness, unnest(slot, max_depth := 2) from solutions order by individual_id")
    assert tried.head(2).rows() == [(7, 0, 0), (7, 2, 7)]
    assert (tried["first"] <= tried["last"]).all()
