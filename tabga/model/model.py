"""The measures that were read, as costs to minimise and rows to keep."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from tabga.model import algebra, logic
from tabga.model.circuit import Circuit
from tabga.model.encoding import Encoding
from tabga.model.graph import FALSE, TRUE, Graph
from tabga.model.learning import NOT_LEARNED, Learned
from tabga.model.locality import Locality
from tabga.model.operations import ABS
from tabga.model.reading.measures import Sketch
from tabga.model.rows import RowBounds
from tabga.problem.constraints import ROUNDING
from tabga.problem.problem import Problem
from tabga.scoring.readings import allowance, verdict, widening
from tabga.table import Array, Floats, Ints, Table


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
        self.locality: Locality | None = None
        """Where a best candidate lies, if that is known."""
        self.has_hazards = any(each.hazard != FALSE for each in sketches.values())
        rows = RowBounds(self.graph)
        encoding.require_validity(rows)
        objectives = problem.signs if self.has_objectives else {}
        self.costs = learned.costs or [self.cost(rows, sketches[name], sign) for name, sign in objectives.items()]
        """A node for each objective: its score, negated. It includes the penalties of the wishes that are known."""
        penalties = [(node, 1.0) for node in learned.penalties]
        for name, constraint in problem.constraints.items():
            if name in sketches and constraint.is_wish:
                penalties += self.penalties(rows, sketches[name], constraint.tolerance)
            elif name in sketches:
                self.constrain(rows, sketches[name], constraint.tolerance)
        if penalties:
            self.costs = [self.graph.sum([(cost, 1.0), *penalties]) for cost in self.costs]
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

    def settled(self, table: Table, tolerance: float) -> Table:
        """A constraint's rows. One `is_decided` if no variable has a say, and only then has its true `slack`."""
        lows, highs = np.array(self.graph.low), np.array(self.graph.high)
        value, low, high = (lows[table[name]] + table[f"{name}_odd"] for name in ("value", "low", "high"))
        has_fixed_bounds = (lows == highs)[table["low"]] & (lows == highs)[table["high"]]
        has_no_room = ~(low < np.inf) | ~(high > -np.inf)
        is_decided = (has_fixed_bounds & (lows == highs)[table["value"]]) | (table["value_odd"] != 0) | has_no_room
        slack, _, violation = verdict(value, low, high, tolerance)
        is_unbounded = np.isnan(low) | np.isnan(high)
        return table.add(
            is_decided=is_decided,
            is_broken=is_decided & ((violation > 0) | is_unbounded),
            slack=np.where(is_unbounded, -np.inf, slack),
            has_fixed_bounds=has_fixed_bounds,
            least=low,
            most=high,
        )

    def constrain(self, rows: RowBounds, sketch: Sketch, tolerance: float) -> None:
        table = self.settled(sketch.rows, tolerance)
        for flag in table["there"][table["is_broken"]].tolist():
            rows.forbid(flag)
        for row in np.flatnonzero(~table["is_decided"]).tolist():
            flag, node = int(table["there"][row]), int(table["value"][row])
            if table["has_fixed_bounds"][row]:
                low, high = table["least"][row], table["most"][row]
                rows.require_if(flag, node, low - widening(low, tolerance), high + widening(high, tolerance))
                continue
            for slack in self.side_slacks(table, row, tolerance):
                rows.require_if(flag, slack, 0, math.inf)

    def side_slacks(self, table: Table, row: int, tolerance: float) -> Iterator[int]:
        """A node for each bound of a row: how far the row is inside it."""
        for side, name in ((1, "low"), (-1, "high")):
            if table[f"{name}_odd"][row] == 0:
                node, bound = int(table["value"][row]), int(table[name][row])
                size = scale_of(self.graph, bound) if tolerance > ROUNDING else FALSE
                yield self.graph.sum([(node, side), (bound, -side), (size, tolerance)])

    def penalties(self, rows: RowBounds, sketch: Sketch, tolerance: float) -> Iterator[tuple[int, float]]:
        """A wish's terms of the cost. A row that has no value or no price is not allowed."""
        graph, table = self.graph, self.settled(sketch.rows, tolerance)
        is_refused = (table["is_broken"] & (table["slack"] == -np.inf)) | (table["price_odd"] != 0)
        for flag in table["there"][is_refused].tolist():
            rows.forbid(flag)
        for row in np.flatnonzero(~is_refused & (table["is_broken"] | ~table["is_decided"])).tolist():
            flag, node, price = (int(table[name][row]) for name in ("there", "value", "price"))
            allows_zero = table["has_fixed_bounds"][row] and table["least"][row] <= 0 <= table["most"][row]
            flag = TRUE if allows_zero and (flag, node) in graph.gated else flag  # Without the row, its value is 0.
            for slack in self.side_slacks(table, row, tolerance):
                shortfall = algebra.product(graph, flag, algebra.maximum(graph, [graph.scaled(slack, -1), FALSE]))
                yield algebra.product(graph, price, shortfall), 1.0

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
