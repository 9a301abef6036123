"""The measures that were read, as costs to minimise and rows to keep."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tabga.model import algebra, logic
from tabga.model.circuit import Circuit
from tabga.model.encoding import Encoding
from tabga.model.graph import FALSE, TRUE, Graph
from tabga.model.learning import NOT_LEARNED, Learned
from tabga.model.operations import ABS
from tabga.model.reading.measures import Sketch
from tabga.model.rows import RowBounds
from tabga.problem.constraints import ROUNDING
from tabga.problem.problem import Problem
from tabga.scoring.readings import allowance, verdict, widening
from tabga.table import Array, Floats, Ints


class Model:
    def __init__(
        self, problem: Problem, encoding: Encoding, sketches: Mapping[str, Sketch], learned: Learned = NOT_LEARNED
    ) -> None:
        self.encoding, self.graph, self.space = encoding, encoding.graph, encoding.space
        names = {*sketches, *learned.names, *problem.own_constraints}
        self.has_objectives = names.issuperset(problem.objectives)
        self.is_complete = self.has_objectives and names.issuperset(problem.constraints)
        self.doubts = {name: each.doubt for name, each in sketches.items() if each.doubt}
        self.can_prove = self.is_complete and not self.doubts
        """Whether a bound on the model holds for the measures, if those that were learned are as they seem."""
        self.has_hazards = any(each.hazard != FALSE for each in sketches.values())
        rows = RowBounds(self.graph)
        encoding.require_validity(rows)
        objectives = problem.signs if self.has_objectives else {}
        self.costs = learned.costs or [self.cost(rows, sketches[name], sign) for name, sign in objectives.items()]
        """A node for each objective: its score, negated."""
        for name, constraint in problem.constraints.items():
            if name in sketches:
                self.constrain(rows, sketches[name], constraint.tolerance)
        for row in learned.rows:
            rows.require(*row)
        self.rows = dict(rows.finish())
        """What every feasible candidate meets."""
        for sketch in sketches.values():
            rows.forbid(sketch.hazard)
        self.safe_rows = rows.finish()
        """Those, and what keeps a candidate where the graph can be trusted."""

    @cached_property
    def has_reals(self) -> bool:
        return not all(stretch.holds_codes for stretch in self.encoding.movable)

    def cost(self, rows: RowBounds, sketch: Sketch, sign: float) -> int:
        graph, valued = self.graph, sketch.rows.filter(sketch.rows["value_odd"] == 0)
        flags, nodes = valued["there"].tolist(), valued["value"].tolist()
        rows.forbid(logic.negation(graph, logic.any_of(graph, flags)))
        gated = nodes if len(nodes) == 1 else [algebra.product(graph, *pair) for pair in zip(flags, nodes, strict=True)]
        return graph.sum((node, -sign) for node in gated)

    def constrain(self, rows: RowBounds, sketch: Sketch, tolerance: float) -> None:
        graph, table = self.graph, sketch.rows
        lows, highs = np.array(graph.low), np.array(graph.high)
        value, low, high = (lows[table[name]] + table[f"{name}_odd"] for name in ("value", "low", "high"))
        has_fixed_bounds = (lows == highs)[table["low"]] & (lows == highs)[table["high"]]
        has_no_room = ~(low < np.inf) | ~(high > -np.inf)
        is_decided = (has_fixed_bounds & (lows == highs)[table["value"]]) | (table["value_odd"] != 0) | has_no_room
        is_broken = (verdict(value, low, high, tolerance).violation > 0) | np.isnan(low) | np.isnan(high)
        for flag in table["there"][is_decided & is_broken].tolist():
            rows.forbid(flag)
        for row in np.flatnonzero(~is_decided).tolist():
            flag, node = int(table["there"][row]), int(table["value"][row])
            if has_fixed_bounds[row]:
                rows.require_if(
                    flag, node, low[row] - widening(low[row], tolerance), high[row] + widening(high[row], tolerance)
                )
                continue
            for side, name in ((1, "low"), (-1, "high")):
                if table[f"{name}_odd"][row] == 0:
                    bound = int(table[name][row])
                    size = scale_of(graph, bound) if tolerance > ROUNDING else FALSE
                    rows.require_if(flag, graph.sum([(node, side), (bound, -side), (size, tolerance)]), 0, math.inf)

    @cached_property
    def circuit(self) -> Circuit:
        return Circuit(self.graph, [*self.safe_rows, *self.costs, TRUE])

    @cached_property
    def limits(self) -> tuple[Ints, Floats, Floats]:
        """The safe rows in the circuit, and their bounds with room for rounding."""
        low, high = np.array(list(self.safe_rows.values())).reshape(-1, 2).T
        room = allowance(low, ROUNDING / 2), allowance(high, ROUNDING / 2)
        return self.circuit.index[list(self.safe_rows)], low - room[0], high + room[1]

    def predict(self, codes: Array) -> tuple[Floats, Array]:
        """Each candidate's costs, and whether it keeps to the rows."""
        values, (nodes, low, high) = self.circuit.evaluate(self.encoding.cells_of(codes))[1], self.limits
        is_kept = (low[:, None] <= values[nodes]) & (values[nodes] <= high[:, None])
        return values[self.circuit.index[self.costs]].T, np.asarray(is_kept.all(axis=0))


def scale_of(graph: Graph, bound: int) -> int:
    """What a tolerance is a share of: the size of the bound, or 1 if that is 0."""
    return graph.sum([(algebra.apply(graph, ABS, bound), 1.0), (algebra.is_zero(graph, bound), 1.0)])
