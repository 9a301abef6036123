"""One sheet of an xlsx workbook."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import polars as pl

from tabga.errors import TabgaError
from tabga.inputs.grid import Grid, letters, tidy
from tabga.inputs.source import Source, fold, refuse_large, spelling

FILLED_CELL = r'<(?:\w+:)?c (?:[^>]* )?r="[A-Z]+[0-9]+"(?:[^>]*[^/>])?><[^/]'
ERROR_CELL = re.compile(r'<(?:\w+:)?c ([^>]*\bt="e"[^>]*)(?<!/)>.*?v>(#[^<]*)<', re.DOTALL)
DAY_ZERO = datetime(1899, 12, 31)


@dataclass(frozen=True)
class Survey:
    """What fastexcel does not tell: it allocates a sheet's whole extent unasked, and reads `#REF!` as empty."""

    rows: int
    columns: int
    errors: list[tuple[str, int, str]]

    @classmethod
    def of(cls, xml: str) -> "Survey":
        cells = pl.Series([xml]).str.extract_all(FILLED_CELL)[0]
        columns = cells.str.extract(r' r="([A-Z]+)').unique()
        indices = [sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(name))) for name in columns]
        rows = cells.str.extract(r' r="[A-Z]+([0-9]+)').cast(pl.Int64).max() or 0
        found = ERROR_CELL.findall(xml) if 't="e"' in xml else []
        errors = [(at[1], int(at[2]), text) for tag, text in found if (at := re.search(r'\br="([A-Z]+)(\d+)', tag))]
        return cls(rows, max(indices, default=0), errors)


def read_workbook(path: Path, source: Source, table: str) -> Grid:
    import fastexcel

    try:
        with ZipFile(path) as archive:
            refuse_large(f"{path.name}, unpacked,", size=sum(part.file_size for part in archive.infolist()))
            sheet, survey = choose_sheet(archive, source, table, path.name)
        label = f"{path.name} sheet {sheet}"
        refuse_large(label, survey.rows, survey.columns)
        book = fastexcel.read_excel(path)
        text, numbers, moments = (load(book, sheet, dtype) for dtype in ("string", "float", "datetime"))
    except (BadZipFile, ZlibError, KeyError, ElementTree.ParseError, fastexcel.FastExcelError) as error:
        raise TabgaError(f"{path.name} is not a readable workbook ({error}). Save it as xlsx, no password.") from None
    cells = [merge(text[name], numbers[name], moments[name], survey) for name in text.columns]
    return Grid(label, tidy(pl.DataFrame([text for text, _ in cells])), pl.DataFrame([exact for _, exact in cells]))


def choose_sheet(archive: ZipFile, source: Source, table: str, label: str) -> tuple[str, Survey]:
    """The sheet asked for, or else the one named as the table is, or else the only one that holds a table."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: "xl/" + link.attrib["Target"].removeprefix("/xl/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    parts = {s.attrib["name"]: targets[value] for s in sheets for key, value in s.items() if key.endswith("}id")}
    if source.sheet is not None:
        names = [spelling(str(source.sheet), list(parts), f"sheet of {label}")]
    else:
        names = [sheet.attrib["name"] for sheet in sheets if sheet.get("state", "visible") == "visible"]
        names = [name for name in names if fold(name) == fold(table)] or names
    surveys = {name: Survey.of(archive.read(parts[name]).decode(errors="replace")) for name in names}
    filled = [name for name in names if surveys[name].rows]
    names = [name for name in filled if min(surveys[name].rows, surveys[name].columns) > 1] or filled or names[:1]
    if len(names) != 1:
        example = next(iter(names or parts), "Items")
        raise TabgaError(f'{label} has the sheets {", ".join(parts)}. Say which, as in sheet = "{example}".')
    return names[0], surveys[names[0]]


def load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    frame: pl.DataFrame = loaded.to_polars()
    frame.columns = [letters(column.absolute_index) for column in loaded.selected_columns]
    return frame


def merge(text: pl.Series, numbers: pl.Series, moments: pl.Series, survey: Survey) -> tuple[pl.Series, pl.Series]:
    """A column's text and its number cells, from three readings that are each wrong alone.

    As text, numbers are rounded. As numbers, the text "1.200" is 1.2. As moments, only number and date cells read,
    which tells them from text; a number too large for a moment keeps all its digits as text.
    """
    number, moment = pl.col("number"), pl.col("moment")
    span = (moment - DAY_ZERO).dt.total_hours()
    clock = span.cast(pl.String).str.zfill(2) + moment.dt.to_string(":%M:%S")
    merged = pl.DataFrame({"text": text, "number": numbers, "moment": moments}).select(
        text=pl.when(moment.is_null() | number.is_not_null())
        .then("text")
        # Times of day and durations are kept as moments just after day zero.
        .when(span < 24 * 60)
        .then(clock)
        .otherwise(moment.dt.to_string("%F %T").str.strip_suffix(" 00:00:00")),
        number=pl.when(moment.is_not_null()).then(number),
    )
    errors = {row - 1: error for column, row, error in survey.errors if column == text.name and row <= len(text)}
    cells = merged["text"].scatter(list(errors), list(errors.values())) if errors else merged["text"]
    return cells.alias(text.name), merged["number"].alias(text.name)
