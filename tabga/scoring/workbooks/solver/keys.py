"""Turns a Solver model into variables, an objective and constraints."""

from collections.abc import Iterable
from itertools import chain, count
from typing import Any

from tabga.errors import TabgaError
from tabga.inputs.references import Address, rectangles_around, reference_to
from tabga.inputs.solver import MEND, USUAL_PRECISION, Rule, SolverModel
from tabga.problem.constraints import ROUNDING
from tabga.problem.problem import RESERVED
from tabga.scoring.workbooks.solver.changing import ChangingCells
from tabga.scoring.workbooks.solver.wording import Wording
from tabga.scoring.workbooks.tracing import Tracer

BOUND_KEYS = {"<=": "max", "=": "equals", ">=": "min"}
TAKEN_NAMES = (*RESERVED, "row", "column")


class SolverKeys:
    def __init__(self, tracer: Tracer, model: SolverModel, wording: Wording) -> None:
        self.book, self.model, self.wording = tracer.book, model, wording
        self.changing = ChangingCells(tracer, model)
        self.taken = set(TAKEN_NAMES)

    def keys(self) -> dict[str, Any]:
        if self.model.objective is None and not self.model.rules:
            raise TabgaError(f"Solver's model has neither an objective nor a constraint. {MEND}")
        tables, variables = {}, {}
        for cells in self.changing.groups():
            table = self.wording.headings.table(cells)
            title = self.wording.phrase(cells) if len(cells) == 1 else self.wording.name(cells)
            name = self.free_name(title, cells, table)
            variables[name] = self.variable(cells)
            if len(cells) > 1:
                tables[name], variables[name]["per"] = table, name
        constraints = dict(map(self.constraint, self.changing.rules))
        constraints |= dict(map(self.all_different, self.changing.crossing))
        return dict(self.goal(), workbook=self.book, tables=tables, variables=variables, constraints=constraints)

    def free_name(self, name: str, cells: list[Address], columns: Iterable[str] = ()) -> str:
        """One that no other variable, constraint or column has, in any letter case."""
        taken, placed = self.taken | set(map(str.lower, columns)), f"{name} ({self.wording.place(cells)})"
        names = chain([name, placed], (f"{placed} {number}" for number in count(2)))
        free = next(each for each in names if each.lower() not in taken)
        self.taken.add(free.lower())
        return free

    def variable(self, addresses: list[Address]) -> dict[str, Any]:
        cells, keys = [self.changing.cells[address] for address in addresses], {"cells": reference_to(addresses)}
        kind, lows, highs = cells[0].kind, [cell.low for cell in cells], [cell.high for cell in cells]
        if kind == "dif":
            return keys | {"type": "order"}
        if kind == "bin" and (set(lows), set(highs)) == ({0}, {1}):
            return keys | {"type": "bool"}
        bounds = {key: each if len(set(each)) > 1 else each[0] for key, each in (("min", lows), ("max", highs))}
        return keys | bounds | {"type": "real" if kind == "real" else "int"}

    def constraint(self, rule: Rule) -> tuple[str, dict[str, Any]]:
        keys = {"cell": reference_to(rule.left), BOUND_KEYS[rule.relation]: self.changing.key(rule.right)}
        # The search uses up whatever tolerance it is given, so it gets none that it can do without.
        if rule.relation == "=" and self.model.precision > USUAL_PRECISION:
            size = max(1, *map(abs, self.changing.constants(rule.right) or [1]))
            keys["tolerance"] = self.model.precision / size
        return self.free_name(self.wording.comparison(rule, with_places=False), rule.left), keys

    def all_different(self, cells: list[Address]) -> tuple[str, dict[str, Any]]:
        """For cells of which some are in an order already: none of the numbers 1 to n may be missing."""
        areas = rectangles_around(cells)
        counts = ("+".join(f"COUNTIF({area},{number})" for area in areas) for number in range(1, len(cells) + 1))
        missing = "=" + "+".join(f"({each}=0)" for each in counts)
        return self.free_name(f"numbers missing from {self.wording.place(cells)}", cells), {"cell": missing, "max": 0}

    def goal(self) -> dict[str, Any]:
        """With no objective, or a value to reach, the search stops once it is there."""
        model = self.model
        if model.objective is None:
            return {"objectives": {"no objective": {"minimize": {"cell": "=0"}}}, "search": {"target": 0}}
        name = self.free_name(self.wording.phrase([model.objective]), [model.objective])
        cell = {"cell": str(model.objective)}
        if model.goal != "value":
            return {"objectives": {name: {model.goal: cell}}}
        distance = {"cell": f"=ABS({model.objective}-({model.wanted!r}))"}
        return {
            "objectives": {f"distance of {name} from {model.wanted:.15g}": {"minimize": distance}},
            "outputs": {name: cell},
            "search": {"target": ROUNDING * abs(model.wanted)},
        }
