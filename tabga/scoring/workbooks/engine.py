"""The formula engine, formualizer. It is given cells and no file, and recalculates only what a change reaches."""

from functools import cache
from typing import Any, NamedTuple

import formualizer

from tabga.errors import TabgaError
from tabga.inputs.references import Address
from tabga.scoring.workbooks.matrices import MATRIX_FUNCTIONS
from tabga.scoring.workbooks.saved import CellValue


class Recipe(NamedTuple):
    """All that the engine is given. Unlike the engine, it can be sent to a worker."""

    sheets: list[str]
    values: dict[Address, CellValue]
    formulas: dict[Address, str]
    counts_from_1904: bool = False


class Calculator:
    def __init__(self, recipe: Recipe) -> None:
        settings = formualizer.EvaluationConfig()
        settings.enable_parallel = False  # Its threads would hang a forked process.
        settings.cycle_detection = "runtime"  # As in Excel, a branch that is not taken closes no circle.
        settings.date_system = "1904" if recipe.counts_from_1904 else "1900"
        engine = formualizer.Workbook(config=formualizer.WorkbookConfig(eval_config=settings, enable_changelog=False))
        engine.set_temporal_egress("serial")
        self.engine, self.set, self.get = engine, engine.set_value, engine.get_value
        for name, function in MATRIX_FUNCTIONS.items():
            engine.register_function(name, function, allow_override_builtin=True)
        for sheet in recipe.sheets:
            engine.add_sheet(sheet)
        for cell, value in recipe.values.items():
            engine.set_value(*cell, value)
        for cell, formula in recipe.formulas.items():
            engine.set_formula(*cell, f"={formula}")
        self.recalculate()

    def recalculate(self) -> None:
        try:
            self.engine.evaluate_all()
        except formualizer.ExcelEvaluationError as error:
            raise TabgaError(f"its formulas cannot be calculated ({error}). Write that part in another way.") from None

    def value(self, cell: Address) -> CellValue:
        value: Any = self.get(*cell)
        return float(value) if type(value) is int else value

    def spills(self, cell: Address) -> bool:
        below, beside = cell._replace(row=cell.row + 1), cell._replace(column=cell.column + 1)
        places = ("'{}'!{}".format(each.sheet.replace("'", "''"), each.local) for each in (below, beside))
        return any(self.engine.inspect_cell(place).cell.spill for place in places)


@cache
def is_known(function: str) -> bool:
    """The engine lists no functions, but it tells one that it lacks from one that lacks its arguments."""
    cell = Address("Sheet", 1, 1)
    try:
        result = Calculator(Recipe([cell.sheet], {}, {cell: f"{function}()"})).value(cell)
    except TabgaError:
        return False
    return not (isinstance(result, dict) and result["kind"] == "Name")


def syntax_error(formula: str) -> str | None:
    try:
        formualizer.parse(f"={formula}")
    except (formualizer.ParserError, formualizer.TokenizerError) as error:
        return str(error)
    return None
