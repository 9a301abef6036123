"""A measure's rows, as nodes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tabga.model.graph import FALSE, TRUE
from tabga.model.reading.columns import Attribute, Cases, Computed, Relation, each_both, each_not
from tabga.model.reading.conversions import as_numbers, flags_where
from tabga.model.reading.expressions import evaluate, taken_branches
from tabga.model.reading.formulas import Formula
from tabga.model.reading.operators import PlanStep
from tabga.model.reading.steps import Interpreter
from tabga.model.reading.workbench import Workbench
from tabga.table import Ints, Table, concat


@dataclass(frozen=True)
class Sketch:
    """`rows` has `there`, a flag; and `value`, `low` and `high`, each a node, or else what its `_odd` column says."""

    rows: Table
    hazard: int
    doubt: str | None


def sketch(interpreter: Interpreter, plan: PlanStep, names: tuple[str, ...]) -> Sketch:
    """The first columns of a query, under these names. Only here may a value be infinite or NaN."""
    bench = interpreter.bench
    rows, found = interpreter(plan.inputs[0]), None
    for name, formula in zip(names, plan.formulas, strict=False):
        options = concat(list(pieces(bench, formula, rows)))
        if name != "value" and not all(map(bench.graph.is_constant, options["node"].tolist())):
            bench.inspect(Computed.of(options["node"]))
        found = (found or Table()).take(options["row"]).add(**{name: options["node"], f"{name}_odd": options["odd"]})
        rows = rows.take(options["row"]).given(options["flag"])
    assert found is not None
    there = rows.presence(bench.graph)
    return Sketch(found.add(there=there).filter(there != FALSE), bench.hazard(), bench.doubt)


def pieces(bench: Workbench, formula: Formula, rows: Relation) -> list[Table]:
    """A formula's values, each with its row and its flag. One that is not a number has that in `odd`, and else 0."""
    if formula.name == "cast" and formula.arguments[0].type == formula.type:
        return pieces(bench, formula.arguments[0], rows)
    if formula.name not in ("case", "coalesce") or not any(word in formula.sql.lower() for word in ("'nan", "inf")):
        return split(bench, evaluate(bench, formula, rows), rows.height)
    found = []
    for own, flags, result, value in taken_branches(bench, formula, rows):
        parts = split(bench, value, len(own)) if value else pieces(bench, result, rows.take(own).given(flags))
        for part in parts:
            found.append(part.add(row=own[part["row"]], flag=each_both(bench.graph, flags[part["row"]], part["flag"])))
    return [part.filter(part["flag"] != FALSE) for part in found]


def split(bench: Workbench, column: Attribute, height: int) -> list[Table]:
    graph, odd = bench.graph, []
    if isinstance(column, Cases):
        values = column.values.cast(pl.Float64).to_numpy()
        odd = [(end, flags_where(graph, column, values == end)) for end in (np.inf, -np.inf) if end in values]
        finite = pl.Series(np.where(np.isinf(values), 0, values), nan_to_null=True)
        column = Cases(column.first, column.sizes, column.flags, finite)
    numbers = as_numbers(graph, column)
    odd.append((np.nan, numbers.null))
    ordinary = np.full(height, TRUE)
    for _, flags in odd:
        ordinary = each_both(graph, ordinary, each_not(graph, flags))

    def piece(flags: Ints, nodes: Ints, value: float) -> Table:
        return Table(row=np.arange(height), flag=flags, node=nodes, odd=np.full(height, value)).filter(flags != FALSE)

    return [piece(ordinary, numbers.nodes, 0.0), *(piece(flags, np.full(height, FALSE), value) for value, flags in odd)]
