"""The call that reads a workbook's measures: it sets the changing cells, recalculates, and reads the others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tabga.inputs.references import Address
from tabga.scoring.calls.call import Call, Columns, Report
from tabga.scoring.calls.results import Failure
from tabga.scoring.workbooks.engine import Calculator, Recipe
from tabga.scoring.workbooks.saved import cell_phrase


class Gauge(NamedTuple):
    """A measure's cells. Where a constraint's bound moves with the changing cells, a row is its cell less that."""

    cells: list[Address]
    less: dict[int, Address]
    """By row."""
    takes_text: bool = False


@dataclass(kw_only=True)
class Recalculation(Call):
    recipe: Recipe
    changing: dict[str, list[Address]]
    gauges: dict[str, Gauge]
    own_formulas: dict[Address, str]

    def prepare(self) -> None:
        self.calculator = Calculator(self.recipe)
        self.latest = {name: np.full(len(cells), None) for name, cells in self.changing.items()}

    def run(self, columns: Columns, count: int) -> Report:
        own = [columns[name].reshape(count, -1) for name in self.changing]
        return self.each(
            self.results, zip(*[c.astype(float) if c.dtype.kind in "biu" else c for c in own], strict=True)
        )

    def results(self, *variables: Any) -> "Gauges":
        """Only the cells that differ from the last candidate's are set, so the engine has the least to do."""
        for (name, cells), values in zip(self.changing.items(), variables, strict=True):
            rows = np.flatnonzero(values != self.latest[name])
            for row, value in zip(rows.tolist(), values[rows].tolist(), strict=True):
                self.calculator.set(*cells[row], value)
            self.latest[name] = values
        self.calculator.recalculate()
        return Gauges(self)

    def read(self, gauge: Gauge) -> Any:
        if gauge.takes_text:
            values = [self.calculator.value(cell) for cell in gauge.cells]
            values = [v if isinstance(v, str) else self.number(c) for c, v in zip(gauge.cells, values, strict=True)]
            return values[0] if len(values) == 1 else values
        numbers = [self.number(cell) for cell in gauge.cells]
        for row, cell in gauge.less.items():
            numbers[row] -= self.number(cell)
        return numbers[0] if len(numbers) == 1 else np.array(numbers)

    def number(self, cell: Address) -> float:
        """As in Excel, a blank is 0 and TRUE is 1."""
        value = self.calculator.get(*cell)
        if isinstance(value, dict | str):
            raise Failure(f"{self.own_formulas.get(cell, cell)} is {cell_phrase(value)}")
        return float(value or 0)


class Gauges(Mapping[str, Any]):
    """Each measure is read when it is asked for, so that an error value fails that one alone."""

    def __init__(self, call: Recalculation) -> None:
        self.call = call

    def __getitem__(self, name: str) -> Any:
        return self.call.read(self.call.gauges[name])

    def __contains__(self, name: object) -> bool:
        return name in self.call.gauges

    def __iter__(self) -> Iterator[str]:
        return iter(self.call.gauges)

    def __len__(self) -> int:
        return len(self.call.gauges)
