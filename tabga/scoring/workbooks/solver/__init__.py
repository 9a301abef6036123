"""The Solver model that is saved in a workbook, as the keys of a problem file."""

import json
from pathlib import Path
from typing import Any

from xlsxwriter.utility import quote_sheetname

from tabga.checks import about
from tabga.errors import TabgaError, log
from tabga.inputs.references import sheet_named
from tabga.inputs.solver import SolverReader, solver_names
from tabga.scoring.workbooks.book import Book
from tabga.scoring.workbooks.solver.keys import SolverKeys
from tabga.scoring.workbooks.solver.wording import Wording
from tabga.scoring.workbooks.tracing import Tracer
from tabga.shell import command_line

OWN_MODEL = """\
  workbook = {workbook}
  maximize = {{ cell = {objective} }}
  [variables]
  amounts = {{ type = "real", cells = {changing}, min = 0 }}
  [constraints]
  limits = {{ cell = {used}, max = {available} }}"""
SAMPLE_CELLS = {"objective": "F20", "changing": "B2:B13", "used": "F2:F13", "available": "G2:G13"}


def read_solver(path: Path, sheet: str | None) -> tuple[str, dict[str, Any]]:
    """The model in words, and the arguments of a `Problem`. Each of several models has a name of its own."""
    book = Book(path)
    models = solver_names(book.xlsx)
    sheet = chosen_sheet(book, models, sheet)
    with about(f"{book.path.name}, sheet {sheet}"):
        model = SolverReader(book.xlsx, sheet, models[sheet]).model()
        tracer = Tracer(book, {cell for area in model.areas for cell in area.cells})
        wording = Wording(tracer, model)
        keys = SolverKeys(tracer, model, wording).keys()
    if model.ignores_integers and any(rule.right is None for rule in model.rules):
        log.warning(
            "Solver's option Ignore Integer Constraints is on, so the changing cells may get fractions. "
            "For whole numbers, turn it off under Data > Solver > Options, and save the workbook."
        )
    name = book.path.stem if len(models) == 1 else f"{book.path.stem} ({sheet})"
    return "\n".join(wording.lines()), keys | {"name": name}


def chosen_sheet(book: Book, models: dict[str, dict[str, str]], sheet: str | None) -> str:
    sheet = None if sheet is None else sheet_named(book.xlsx, str(sheet))
    if not models:
        raise no_model(book.path, sheet or next(iter(book.xlsx.parts), "Plan"))
    if sheet in models or (sheet is None and len(models) == 1):
        return sheet or next(iter(models))
    fault = f"{len(models)} Solver models" if sheet is None else f"no Solver model on the sheet {sheet}"
    lines = [f"{book.path.name} has {fault}. Say which to use:"]
    for name, names in models.items():
        option = command_line("--sheet", name).removeprefix("tabga ")
        cells = f"objective {names.get('opt', 'none')}, by changing {names['adj']}"
        lines.append(f"  {option}  ({cells.replace(quote_sheetname(name) + '!', '').replace('$', '')})")
    raise TabgaError("\n".join(lines))


def no_model(path: Path, sheet: str) -> TabgaError:
    texts = {key: f"{quote_sheetname(sheet)}!{cells}" for key, cells in SAMPLE_CELLS.items()} | {"workbook": path.name}
    lines = OWN_MODEL.format_map({key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()})
    return TabgaError(
        f"{path.name} has no saved Solver model. Set one up in Excel under Data > Solver, and save the workbook. "
        f"Or write these lines, with your own cells, to {path.stem}.toml beside it, and run that:\n{lines}"
    )
