"""What an xlsx file holds that calamine does not tell: names, formulas, and a sheet's size before it is loaded."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from tabga.errors import TabgaError, unknown
from tabga.inputs.area import Area, column_index, on_sheet
from tabga.inputs.source import fold_name

WORKBOOK_PART = "xl/workbook.xml"
CELL_TAG = r'<(?:\w+:)?c (?:[^>]* )?r="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>\s*'
FILLED_CELL = f"{CELL_TAG}<[^/]"
FORMULA_TAG = r"<(?:\w+:)?f[ />]"
FORMULA_OR_NEGATIVE_CELL = rf"{CELL_TAG}(?:{FORMULA_TAG}|<(?:\w+:)?v>-)(?s:.*?)</(?:\w+:)?c>"


@dataclass(frozen=True)
class Survey:
    """What a sheet's XML shows."""

    rows: int
    columns: int
    cells: pl.DataFrame
    """The formulas and negative numbers: `column`, `row`, `saved`, `is_formula` and `is_uncalculated`."""


class Xlsx:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.workbook = self.tree(WORKBOOK_PART)
        links = self.links(WORKBOOK_PART)
        self.parts = {
            sheet.attrib["name"]: links[value]
            for sheet in self.workbook.iterfind(".//{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }

    def tree(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.archive.read(part))

    def links(self, part: str) -> dict[str, str]:
        """The parts that one refers to, by their ids."""
        folder, name = posixpath.split(part)
        listing = f"{folder}/_rels/{name}.rels"
        if listing not in self.archive.namelist():
            return {}
        targets = {link.attrib["Id"]: posixpath.join(folder, link.attrib["Target"]) for link in self.tree(listing)}
        return {key: posixpath.normpath(target).lstrip("/") for key, target in targets.items()}

    def survey(self, sheet: str) -> Survey:
        xml = pl.Series("xml", [self.archive.read(self.parts[sheet]).decode(errors="replace")])
        cell = pl.col("xml").str
        place = {"column": cell.extract(r' r="([A-Z]+)'), "row": cell.extract(r' r="[A-Z]+([0-9]+)').cast(pl.Int64)}
        filled = xml.str.extract_all(FILLED_CELL)[0].to_frame("xml").select(**place)
        cells = xml.str.extract_all(FORMULA_OR_NEGATIVE_CELL)[0].to_frame("xml")
        cells = cells.with_columns(**place, saved=cell.extract(r"<(?:\w+:)?v(?: [^>]*)?>([^<]+)"))
        cells = cells.with_columns(is_formula=cell.contains(FORMULA_TAG))
        cells = cells.with_columns(is_uncalculated=self.uncalculated()).drop("xml")
        return Survey(
            rows=filled["row"].to_numpy().max(initial=0),
            columns=max(map(column_index, filled["column"].unique()), default=-1) + 1,
            cells=cells,
        )

    def uncalculated(self) -> pl.Expr:
        """A program that writes formulas saves no value, or saves 0 and asks Excel to calculate on opening."""
        is_formula, saved = pl.col("is_formula"), pl.col("saved")
        gives_text = pl.col("xml").str.contains(r'^[^>]* t="(?:str|inlineStr)"')
        lacks_value = saved.is_null() & ~gives_text
        if not any(each.get("fullCalcOnLoad") in ("1", "true") for each in self.workbook.iterfind("{*}calcPr")):
            return is_formula & lacks_value
        only_zeros = (~is_formula | (saved.fill_null("0") == "0")).all().over("column")
        return is_formula & (lacks_value | only_zeros)

    def reference(self, name: str, sheet: str | None) -> str:
        """The cells that a defined name or an Excel table stands for, as in Plan!A2:C5."""
        known = [*self.defined_names(), *self.tables()]
        found = {scope: cells for each, scope, cells in known if fold_name(each) == fold_name(name)}
        if not found:
            error = unknown("name or Excel table", name, [each for each, _, _ in known if not each.startswith("_")])
            raise TabgaError(f'{error} Cells are written as in range = "A2:C5".')
        if len(found) == 1:
            return next(iter(found.values()))
        for scope in (sheet, None):
            if scope in found:
                return found[scope]
        raise TabgaError(f'several sheets have the name {name}. Say which, as in sheet = "{next(iter(found))}".')

    def defined_names(self) -> Iterator[tuple[str, str | None, str]]:
        """Each name, the sheet that it is local to, and its cells."""
        sheets = {str(place): sheet for place, sheet in enumerate(self.parts)}
        for name in self.workbook.iterfind(".//{*}definedName"):
            yield name.attrib["name"], sheets.get(name.get("localSheetId", "")), name.text or ""

    def tables(self) -> Iterator[tuple[str, None, str]]:
        """The same for each Excel table that shows its header, without its row of totals."""
        for sheet, part in self.parts.items():
            for table in (self.tree(link) for link in self.links(part).values() if link.startswith("xl/tables/")):
                area = Area.parse(table.attrib["ref"])
                if area and area.bottom and table.get("headerRowCount") != "0":
                    area = replace(area, bottom=area.bottom - int(table.get("totalsRowCount", 0)))
                    yield table.attrib["displayName"], None, on_sheet(sheet, str(area))
