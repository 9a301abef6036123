"""One sheet of a workbook: xlsx, xlsm, xlsb, xls or ods."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as ZlibError

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from tabga.errors import TabgaError
from tabga.inputs.area import Area, letters
from tabga.inputs.grid import UNCALCULATED, Grid, tidy
from tabga.inputs.source import TableKeys, fold_name, refuse_large, spelling
from tabga.inputs.xlsx import WORKBOOK_PART, Survey, Xlsx

DAY_ZEROS = (datetime(1899, 12, 31), datetime(1904, 1, 1))
"""Where a workbook's days count from, in its two date systems."""
LONGEST_CLOCK = timedelta(days=59)
"""Past a day, a time formatted as a clock's comes as a date. One this soon after day zero is taken for such a time."""
ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")


def read_workbook(path: Path, source: TableKeys, table: str) -> Grid:
    with opened(path) as book:
        sheet = None if source.sheet is None else book.find(str(source.sheet))
        area = None
        if source.range is not None:
            sheet, area = book.locate(source.range, sheet)
        return book.grid(sheet or book.choose(table), area)


@contextmanager
def opened(path: Path) -> Iterator["Workbook"]:
    """The content tells the format, since programs save one under another's extension."""
    try:
        with ExitStack() as stack:
            file, xlsx = stack.enter_context(path.open("rb")), None
            if is_zipfile(file):
                archive = stack.enter_context(ZipFile(file))
                refuse_large(f"{path.name}, unpacked,", size=sum(part.file_size for part in archive.infolist()))
                xlsx = Xlsx(archive) if WORKBOOK_PART in archive.namelist() else None
            file.seek(0)
            yield Workbook(path.name, file, xlsx)
    except (BadZipFile, ZlibError, LookupError, ElementTree.ParseError, CalamineError) as error:
        raise TabgaError(
            f"{path.name} is not a readable workbook ({error}). It may be damaged, too large, or locked by a password. "
            "Save it as xlsx, without one."
        ) from None


class Workbook:
    def __init__(self, label: str, file: IO[bytes], xlsx: Xlsx | None) -> None:
        self.label, self.file, self.xlsx = label, file, xlsx
        self.calamine = load_workbook(file)
        self.survey = cache(lambda sheet: xlsx and xlsx.survey(sheet))

    def find(self, sheet: str) -> str:
        return spelling(sheet, self.calamine.sheet_names, f"sheet of {self.label}")

    def locate(self, cells: str, sheet: str | None) -> tuple[str | None, Area]:
        """The sheet and the area that the key `range` means."""
        reference = self.xlsx.reference(cells, sheet) if self.xlsx and ":" not in cells else cells
        prefix, _, corners = reference.lstrip("=").rpartition("!")
        area = Area.parse(corners)
        if area is None or ":" in prefix:
            meaning = f" stands for {reference}, which" if reference != cells else ""
            raise TabgaError(
                f'range "{cells}"{meaning} is not one block of cells. Write it as in range = "A2:C5". '
                "In an xlsx file it may also be a name or an Excel table."
            )
        own = self.find(re.sub("^'(.*)'$", r"\1", prefix).replace("''", "'")) if prefix else sheet
        if sheet not in (None, own):
            raise TabgaError(f'range "{cells}" is on the sheet {own}, not {sheet}. Remove the key sheet.')
        return own, area

    def choose(self, table: str) -> str:
        """The sheet named as the table is, or else the only one that holds a table."""
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in self.calamine.sheets_metadata if (sheet.typ, sheet.visible) == shown]
        names = [name for name in names if fold_name(name) == fold_name(table)] or names
        if len(names) > 1:
            sides = {name: min(self.size(name)) for name in names}
            names = [name for name in names if sides[name] > 1] or [name for name in names if sides[name]] or names
        if len(names) != 1:
            sheets = self.calamine.sheet_names
            example = next(iter(names or sheets), "Items")
            raise TabgaError(f'{self.label} has the sheets {", ".join(sheets)}. Say which, as in sheet = "{example}".')
        return names[0]

    def size(self, sheet: str) -> tuple[int, int]:
        """Rows and columns, from A1. An xlsx sheet is not loaded for this, since calamine allocates all of it."""
        if (survey := self.survey(sheet)) and survey.rows:
            return survey.rows, survey.columns
        last_row, last_column = self.load(sheet).end or (-1, -1)
        return last_row + 1, last_column + 1

    def load(self, sheet: str) -> CalamineSheet:
        return self.calamine.get_sheet_by_name(sheet, load_merged_cells=False)

    def grid(self, sheet: str, area: Area | None) -> Grid:
        label = f"{self.label} sheet {sheet}"
        refuse_large(label, *self.size(sheet))
        rows = self.load(sheet).to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        columns = {letters(index): list(cells) for index, cells in enumerate(zip(*rows, strict=True))}
        formulas = None
        if survey := self.survey(sheet):
            correct_cells(columns, survey)
            formulas = survey.cells.filter("is_formula").select("column", "row")
        elif any(isinstance(cell, time) for cells in rows for cell in cells):
            for cells, stored in zip(columns.values(), self.xls_numbers(sheet), strict=False):
                cells[: len(stored)] = map(with_sign, cells, stored)
        text, numbers = {}, {}
        for letter, cells in columns.items():
            text[letter], numbers[letter] = text_and_numbers(with_long_times(cells))
        return Grid(label, tidy(pl.DataFrame(text)), pl.DataFrame(numbers), area=area, formulas=formulas)

    def xls_numbers(self, sheet: str) -> list[list[Any]]:
        """The cells of an xls sheet, with each time as the number that is stored. Calamine does not give that."""
        import xlrd

        self.file.seek(0)
        if xlrd.inspect_format(content=(content := self.file.read())) != "xls":
            return []
        try:
            cells = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), on_demand=True).sheet_by_name(
                sheet
            )
        except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
            raise CalamineError(error) from None
        return [cells.col_values(index) for index in range(cells.ncols)]


def with_sign(cell: Any, days: str | float) -> Any:
    """Calamine gives -0:30 as 23:30."""
    return timedelta(seconds=round(float(days) * 86_400, 3)) if isinstance(cell, time) and str(days)[0] == "-" else cell


def correct_cells(columns: dict[str, list[Any]], survey: Survey) -> None:
    """Calamine gives an uncalculated formula as 0 or not at all."""
    height = max([survey.rows, *map(len, columns.values())])
    for letter in map(letters, range(max(survey.columns, len(columns)))):
        cells = columns.setdefault(letter, [])
        cells += [None] * (height - len(cells))
    for letter, row, saved, _, is_uncalculated in survey.cells.iter_rows():
        columns[letter][row - 1] = UNCALCULATED if is_uncalculated else with_sign(columns[letter][row - 1], saved)


def with_long_times(cells: list[Any]) -> list[Any]:
    """A column whose only dates lie just after day zero holds times of 24:00 and more."""
    dates = {cell for cell in cells if isinstance(cell, date)}
    for zero in DAY_ZEROS:
        spans = {day: datetime.fromisoformat(day.isoformat()) - zero for day in dates}
        if spans and all(timedelta(0) < span <= LONGEST_CLOCK for span in spans.values()):
            return [spans[cell] if isinstance(cell, date) else cell for cell in cells]
    return cells


def text_and_numbers(cells: Sequence[Any]) -> tuple[pl.Series, pl.Series]:
    """Every cell as a text file would have it, and the number cells exactly."""
    numbers = pl.Series([cell if type(cell) in (int, float) else None for cell in cells], dtype=pl.Float64)
    others = pl.Series([None if type(cell) in (int, float) else cell_text(cell) for cell in cells], dtype=pl.String)
    return others.fill_null(numbers.cast(pl.String).str.strip_suffix(".0")), numbers


def cell_text(cell: Any) -> str | None:
    match cell:
        case None:
            return None
        case str():
            duration = ODS_DURATION.fullmatch(cell)
            return duration.expand(r"\1\2:\3:\4") if duration else cell
        case bool():
            return str(cell).lower()
        case CellError():
            return cell.value
        case timedelta():
            hours, rest = divmod(abs(cell), timedelta(hours=1))
            sign = "-" if cell < timedelta(0) else ""
            return f"{sign}{hours:02}{str(rest).removeprefix('0')}"
    return str(cell)
