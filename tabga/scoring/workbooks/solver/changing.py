"""What Solver's constraints say of the changing cells themselves: their types and their bounds."""

import math
from dataclasses import dataclass
from itertools import cycle

from tabga.errors import TabgaError, log
from tabga.inputs.references import Address, reference_to
from tabga.inputs.solver import EXCEL_FIX, USUAL_PRECISION, Side, SolverModel, SolverRule
from tabga.scoring.workbooks.tracing import Tracer

SOLVER_INFINITY = 1e30
"""How Solver writes infinity."""


@dataclass
class ChangingCell:
    kind: str = "real"
    """Or int, bin or dif, as Solver calls them."""
    low: float = -math.inf
    high: float = math.inf
    has_own_low: bool = False
    clash: str | None = None
    """The bounds that leave it no value, if there are such."""

    def narrow(self, relation: str, bound: float) -> bool:
        """Says whether the bound is kept. One that leaves no value is not, and nor is any on a place in an order."""
        if abs(bound) >= SOLVER_INFINITY and relation == ("<=" if bound > 0 else ">="):
            bound = math.copysign(math.inf, bound)
        low = self.low if relation == "<=" else max(self.low, bound)
        high = self.high if relation == ">=" else min(self.high, bound)
        if self.kind != "real":
            low, high = -whole_below(-low), whole_below(high)
        self.has_own_low |= relation != "<="
        if low > high:
            self.clash = f"at least {low:.15g} and at most {high:.15g}"
        if low > high or self.kind == "dif":
            return False
        self.low, self.high = low, high
        return True


def whole_below(bound: float) -> float:
    """A bound that misses a whole number by rounding alone takes it in."""
    return math.floor(bound + USUAL_PRECISION) if math.isfinite(bound) else bound


class ChangingCells:
    def __init__(self, tracer: Tracer, model: SolverModel) -> None:
        self.tracer, self.book, self.model = tracer, tracer.book, model
        self.cells = {cell: ChangingCell() for area in model.areas for cell in area.cells}
        self.orders: list[list[Address]] = []
        """The all-different ranges that share no cell."""
        self.crossing: list[list[Address]] = []
        """The others."""
        self.rules: list[SolverRule] = []
        """The comparisons that the bounds do not settle."""
        declarations = [rule for rule in model.rules if rule.right is None]
        bounds = [bound for rule in declarations for bound in self.declare(rule)]
        for rule in (*bounds, *(rule for rule in model.rules if rule.right is not None)):
            self.narrow(rule)
        if model.is_non_negative:
            free = [address for address, cell in self.cells.items() if not cell.has_own_low and cell.kind != "dif"]
            self.narrow(SolverRule(free, ">=", 0.0))
        if clashes := [f"{address} must be {cell.clash}" for address, cell in self.cells.items() if cell.clash]:
            log.warning(f"{clashes[0]}, so no values can meet every constraint.")

    def declare(self, rule: SolverRule) -> list[SolverRule]:
        """Give cells their kind, and return the bounds that come with it."""
        addresses = self.declared(rule)
        cells = [self.cells[address] for address in addresses]
        is_whole = not self.model.ignores_integers
        if rule.relation == "dif" and is_whole and len(cells) > 1:
            if all(cell.kind != "dif" for cell in cells):
                self.orders.append(addresses)
                for cell in cells:
                    cell.kind = "dif"
            elif set(addresses) not in map(set, self.orders):
                self.crossing.append(addresses)
        for cell in cells:
            if is_whole and cell.kind in ("real", "int"):
                cell.kind = "bin" if rule.relation == "bin" else "int"
        if rule.relation == "int":
            return []
        if rule.relation == "bin":
            return [SolverRule(addresses, ">=", 0.0), SolverRule(addresses, "<=", 1.0)]
        loose = [address for address, cell in zip(addresses, cells, strict=True) if cell.kind != "dif"]
        return [SolverRule(loose, ">=", 1.0), SolverRule(loose, "<=", float(len(cells)))]

    def declared(self, rule: SolverRule) -> list[Address]:
        """The range may still cover cells that have stopped being changing cells."""
        others = [address for address in rule.left if address not in self.cells]
        if others and (rule.relation == "dif" or any(map(self.tracer.varies, others))):
            raise TabgaError(f"{others[0]} has the constraint {rule.relation}, but it is no changing cell. {EXCEL_FIX}")
        return [address for address in dict.fromkeys(rule.left) if address in self.cells]

    def narrow(self, rule: SolverRule) -> None:
        """Keep a rule as bounds where that can be done, and else as a constraint."""
        left, relation = rule.left, rule.relation
        bounds = self.constants(rule.right) if any(address in self.cells for address in left) else None
        pairs = zip(left, cycle(bounds), strict=False) if bounds else ()
        is_kept = [address in self.cells and self.cells[address].narrow(relation, bound) for address, bound in pairs]
        if left and not (is_kept and all(is_kept)):
            self.rules.append(rule)

    def constants(self, side: Side) -> list[float] | None:
        """None if the changing cells reach it."""
        key = self.key(side)
        return self.tracer.constants(self.book.cells(key)) if isinstance(key, str) else [key]

    def key(self, side: Side) -> float | str:
        """A side of a comparison as a problem file has it, where a formula cannot use the sheet's own names."""
        if not isinstance(side, str):
            return reference_to(side) if isinstance(side, list) else side or 0.0
        origin = Address(self.model.sheet, 1, 1)
        formula = self.book.template(side.removeprefix("="), origin, True).at(origin)
        if formula.obstacle:
            raise TabgaError(f"the right side {side} of a constraint {formula.obstacle}. {EXCEL_FIX}")
        return f"={formula.text}"

    def groups(self) -> list[list[Address]]:
        """The cells of each variable: an order, or those of one area that are of one kind."""
        groups: dict[tuple[int, str], list[Address]] = {}
        areas = {cell: index for index, area in reversed([*enumerate(self.model.areas)]) for cell in area.cells}
        for address, cell in self.cells.items():
            if cell.kind != "dif":
                groups.setdefault((areas[address], cell.kind), []).append(address)
        return [*self.orders, *groups.values()]
