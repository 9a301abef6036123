"""The user's own workbook with an answer in its changing cells, and all else as it was."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

import numpy as np

from tabga.errors import TabgaError, log
from tabga.history.answers import Answer, Run, answer
from tabga.history.reader import History
from tabga.history.workbooks import stored_workbook
from tabga.inputs.references import Address, addresses_of
from tabga.outputs.filling.package import Package
from tabga.outputs.filling.sheet import SheetPatch
from tabga.outputs.text import counted
from tabga.scoring.workbooks.book import Book
from tabga.scoring.workbooks.saved import CellValue
from tabga.scoring.workbooks.tracing import recalculated


def write_filled(history: History, run: Run, individual: int | None, suffix: str, file: IO[bytes]) -> str:
    """Write the workbook as it was run, with an individual's values, by default the answer's. Says which."""
    stored, chosen = run["description"]["workbook"], answer(history, run["run_id"], individual)
    content = stored_workbook(history.connection, run["problem_schema"])
    book = Book(Path(PureWindowsPath(stored["path"]).name), content)
    changes = dict(chosen_values(book, stored["changing"], chosen))
    refuse_arrays(book, changes)
    package = filled_package(book, changes)
    if suffix == ".xlsx" and package.drop("vbaProject"):
        log.warning(f"An .xlsx file cannot hold the macros of {book.path.name}. To keep them, export to .xlsm.")
    package.declare(suffix)
    package.write(file)
    if others := [name for name in chosen.variables if name not in stored["changing"]]:
        log.warning(f"No cell holds {', '.join(others)}. For the whole answer, export with --summary.")
    usual = "the balanced choice" if len(chosen.objectives) > 1 else "the answer"
    which = f"individual {individual}" if individual else usual
    verdict = ", which is INFEASIBLE," if not chosen.feasible else ", which is UNBOUNDED," * bool(chosen.unbounded)
    return f"{book.path.name} with {which} of run {run['run_id']}{verdict} in {counted(len(changes), 'cell')}"


def filled_package(book: Book, changes: dict[Address, CellValue]) -> Package:
    """The formulas' saved values follow, since some viewers never calculate."""
    package = Package(book.xlsx)
    by_sheet: dict[str, dict[Address, CellValue]] = defaultdict(dict)
    for cell, value in (recalculated(book.content, changes) | changes).items():
        if cell in changes or repr(value) != repr(book.saved(cell)):  # FALSE is not 0.
            by_sheet[cell.sheet][cell] = value
    had_formulas = False
    for sheet, values in by_sheet.items():
        patch = SheetPatch(sheet, package.edit(book.xlsx.parts[sheet]))
        patch.add_missing(values)
        had_formulas |= patch.remove_formulas(values.keys() & changes.keys())
        for cell, value in values.items():
            patch.store(cell, value)
    if had_formulas:
        package.drop("calcChain")  # It lists every formula, and Excel makes it anew.
    package.recalculate_on_load()
    return package


def chosen_values(book: Book, changing: dict[str, str], chosen: Answer) -> Iterator[tuple[Address, CellValue]]:
    """A bool is a 1 or a 0, as in Solver."""
    for name, reference in changing.items():
        values = np.ravel(chosen.variables[name]).tolist()
        for cell, value in zip(addresses_of(book.xlsx, reference), values, strict=True):
            yield cell, value if isinstance(value, str) else float(value)


def refuse_arrays(book: Book, changes: dict[Address, CellValue]) -> None:
    formulas = (book.sheet(cell.sheet).formulas.get(cell) for cell in changes)
    for extent in {formula.extent for formula in formulas if formula and formula.extent}:
        if not all(cell in changes for cell in extent.cells):
            raise TabgaError(
                f"{extent} is one array formula, and only part of it is changing cells, which Excel does not allow. "
                "Replace it with its values and run again, or export with --summary."
            )
