"""A workbook's cells as they were saved. No other file is read, and none of its macros."""

from functools import cache, cached_property
from pathlib import Path

from tabga.errors import TabgaError
from tabga.inputs.packages import read_package, undamaged, unpacked
from tabga.inputs.references import Address, Rectangle, addresses_of
from tabga.inputs.xlsx import WORKBOOK_PART
from tabga.scoring.workbooks.arrays import FILL_FUNCTION
from tabga.scoring.workbooks.formulas import CellFormula, Speller
from tabga.scoring.workbooks.saved import CellValue, SavedSheet, Written, string_of

OWN_SHEET = "*"
"""Where the formulas of a problem file stand. No sheet of Excel's can have this name."""


class Book:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path.resolve()
        self.content, self.xlsx = read_package(path) if content is None else (content, unpacked(content, path.name))
        self.sheet, self.template = cache(self.read_sheet), cache(Speller(self.xlsx).template)
        self.own: list[str] = []
        settings = (each for tag in ("calcPr", "workbookPr") for each in self.xlsx.workbook.iterfind("{*}" + tag))
        self.settings = {
            key: {"true": "1", "false": "0"}.get(word, word) for each in settings for key, word in each.items()
        }

    @property
    def is_manual(self) -> bool:
        """Whether its saved values may be out of date."""
        return self.settings.get("calcMode") == "manual"

    @cached_property
    def strings(self) -> list[str]:
        parts = [part for part in self.xlsx.links(WORKBOOK_PART).values() if "sharedstrings" in part.lower()]
        return [string_of(item) for part in parts for item in self.xlsx.tree(part).iterfind("{*}si")]

    def read_sheet(self, name: str) -> SavedSheet:
        with undamaged(self.path.name):
            try:
                tree = self.xlsx.workbook if name == OWN_SHEET else self.xlsx.tree(self.xlsx.parts[name])
                return SavedSheet(name, tree, self.strings)
            except ValueError as error:
                raise LookupError(error) from None

    def cells(self, text: str) -> list[Address]:
        """Those of a reference or a name; or a new one that holds a formula, or a name that stands for one."""
        try:
            return addresses_of(self.xlsx, text)
        except TabgaError:
            names = {name.lower() for name, _, _ in self.xlsx.defined_names()}
            is_formula = text.startswith("=") and text.strip("= ")
            if not is_formula and text.rpartition("!")[2].lower() not in names:
                raise
        return [self.add(text.removeprefix("="))]

    def add(self, formula: str) -> Address:
        """A cell of the problem's own, which takes whole ranges as an array formula does."""
        self.own.append(f"={formula}")
        cell = Address(OWN_SHEET, len(self.own), 1)
        self.sheet(OWN_SHEET).formulas[cell] = Written(formula, cell, Rectangle(cell, cell), can_grow=True)
        return cell

    def name(self, cell: Address) -> str:
        return self.own[cell.row - 1] if cell.sheet == OWN_SHEET else str(cell)

    def saved(self, cell: Address) -> CellValue:
        return self.sheet(cell.sheet).values.get(cell)

    def lacks_value(self, cell: Address) -> bool:
        """A program that writes a formula saves no value, or saves 0 and asks Excel to calculate on opening."""
        saved = self.saved(cell)
        return saved is None or (saved == 0 and self.settings.get("fullCalcOnLoad") == "1")

    def formula(self, cell: Address) -> CellFormula | None:
        """A cell that an array formula fills has no text, and reads that formula's first cell."""
        if (written := self.sheet(cell.sheet).formulas.get(cell)) is None:
            return None
        if written.extent and cell != written.origin:
            return CellFormula("", [Rectangle(written.origin, written.origin)], set(), None)
        template, extent = self.template(written.text, written.origin, bool(written.extent)), written.extent
        formula = template.at(cell)
        if extent and not written.can_grow and (template.may_spill or extent.first != extent.last):
            return formula._replace(text=f"{FILL_FUNCTION}({formula.text},{len(extent.rows)},{len(extent.columns)})")
        return formula
