"""From an entry of `[tables]` to an `InputTable`."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tabga.checks import about, build
from tabga.errors import TabgaError
from tabga.inputs.columns import Column, Fault, settle
from tabga.inputs.delimited import read_delimited
from tabga.inputs.frames import read_frame, read_parquet
from tabga.inputs.grid import Grid, letters
from tabga.inputs.ids import PADDED, is_id, refers
from tabga.inputs.layout import Body, find_body, refuse_short_rows
from tabga.inputs.source import LAYOUT_KEYS, Source, fold, refuse_large, spelling
from tabga.inputs.table import InputTable, first_gap
from tabga.inputs.totals import ends_in_total
from tabga.inputs.workbook import read_workbook


def read_tables(sources: Mapping[str, Any], folder: Path) -> dict[str, InputTable]:
    """Read the entries of `[tables]`. Where ids are text, so are the columns that refer to them."""
    tables = {name: read_table(name, source, folder) for name, source in sources.items()}
    keys = [
        (cells, table.name)
        for table in tables.values()
        for place, cells in enumerate(table.frame)
        if cells.dtype == pl.String and cells.name not in table.faults
        if place == 0 or is_id(cells.name) or cells.str.contains(PADDED).any()
    ]
    for name, table in tables.items():
        ids = [
            text.fill_null(table.frame[column].cast(pl.String)).alias(column)
            for column, text in table.digits.items()
            # In the table costs, the column cost holds no ids.
            if any(refers(column, text, cells, owner if owner != name else "") for cells, owner in keys)
        ]
        tables[name] = replace(table, frame=table.frame.with_columns(ids), digits={})
    return tables


def read_table(name: str, source: Any, folder: Path) -> InputTable:
    """Read an entry of `[tables]`: a path, a mapping with `file`, or a frame."""
    with about(f"Table {name}"):
        keys = keys_of(source)
        if keys.file is None:
            keys.allow("a frame")
            table = InputTable(name, read_frame(keys.frame))
            if len(set(map(fold, table.frame.columns))) < table.frame.width:
                raise TabgaError(f"SQL ignores letter case, so rename one of {', '.join(table.frame.columns)}.")
        else:
            table = read_file(name, folder / Path(keys.file).expanduser(), keys)
        if not table.frame.width:
            raise TabgaError("it has no columns. Give it one at least.")
        return fill(table, keys.empty)


def keys_of(source: Any) -> Source:
    if isinstance(source, str | Path):
        return Source(file=source)
    # A mapping of columns holds nothing but sequences.
    if isinstance(source, Mapping) and any(
        isinstance(value, str | Mapping | pl.DataFrame) or not isinstance(value, Collection)
        for value in source.values()
    ):
        return build(Source, source)
    return Source(frame=source)


def read_file(name: str, path: Path, source: Source) -> InputTable:
    try:
        refuse_large(path.name, size=path.stat().st_size)
        match path.suffix.lower():
            case ".parquet" | ".pq":
                source.allow("a Parquet file")
                frame = read_parquet(path)
                headers = {letters(index): header for index, header in enumerate(frame.columns)}
                names, faults = column_names(headers)
                frame.columns = names
                return InputTable(name, frame, path, faults=faults)
            case ".xlsx" | ".xlsm":
                source.allow("a workbook", "sheet", *LAYOUT_KEYS)
                return from_grid(name, path, read_workbook(path, source, name), source)
            case ".xls" | ".xlsb" | ".ods" | ".numbers" | ".json" | ".gz" | ".zip" | ".duckdb":
                raise TabgaError(f"{path.name} is not xlsx, CSV, TSV or Parquet. Save it as one of them.")
        source.allow("a text file", "separator", *LAYOUT_KEYS)
        return from_grid(name, path, read_delimited(path, source), source)
    except OSError as error:
        raise TabgaError(
            f"cannot read {path}: {error.strerror or error}. Paths start at the problem's folder."
        ) from None


def from_grid(name: str, path: Path, grid: Grid, source: Source) -> InputTable:
    body = find_body(grid, source, name)
    names, faults = column_names(body.headers)
    columns = columns_of(body, names, source)
    if source.last_row is None and ends_in_total(body, columns):
        body = body.without_last()
        columns = columns_of(body, names, source)
    refuse_short_rows(body, columns)
    settled = dict(zip(names, settle(columns, grid.separator), strict=True))
    frame = pl.DataFrame({column: values for column, (values, _) in settled.items()})
    faults |= {column: fault for column, (_, fault) in settled.items() if fault}
    gaps = {c.name: word for c in columns if (at := first_gap(frame[c.name])) is not None and (word := c.text[at])}
    notes = tuple(
        f'{grid.label} row {row} is left out: "{next(filter(None, grid.text.row(row - 1)))[:60]}".'
        for row in sorted(body.left_out)
    )
    faults = faults if frame.height else {}
    digits = {c.name: c.cells for c in columns if frame[c.name].dtype.is_numeric() and not c.declared}
    return InputTable(
        name, frame, path, label=grid.label, rows=body.rows, digits=digits, faults=faults, gaps=gaps, notes=notes
    )


def column_names(headers: Mapping[str, str | None]) -> tuple[list[str], dict[str, Fault]]:
    """The columns' names, and a fault for each that heads two columns, in any letter case."""
    names: dict[str, str] = {}
    faults = {}
    for letter, header in headers.items():
        name = " ".join(unicodedata.normalize("NFC", header or "").split()) or f"column_{letter.lower()}"
        while fold(name) in names:
            faults[names[fold(name)]] = Fault(0, f'"{header}" also heads column {letter}. Rename one of them.')
            name = f"{name}_{letter.lower()}"
        names[fold(name)] = name
    return list(names.values()), faults


def columns_of(body: Body, names: list[str], source: Source) -> list[Column]:
    declared = {spelling(name, names, "column in text"): "text" for name in source.text}
    declared |= {spelling(name, names, "column in numbers"): "number" for name in source.numbers}
    return [
        Column(name, body.text(letter), body.numbers(letter), source, declared.get(name), name == names[0])
        for name, letter in zip(names, body.headers, strict=True)
    ]


def fill(table: InputTable, empty: Any) -> InputTable:
    """Apply the key `empty`: a value for each named column, or one for every column that it fits."""
    if empty is None:
        return table
    frame, named = table.frame, isinstance(empty, Mapping)
    fills = dict.fromkeys(frame.columns, empty)
    if named:
        fills = {spelling(str(name), frame.columns, "column in empty"): value for name, value in empty.items()}
    nullable = {name for name, value in fills.items() if value is None or str(value).lower() == "null"}
    for name in fills.keys() - nullable - table.faults.keys():
        cells, value = frame[name], pl.Series([fills[name]])
        if value.dtype.is_nested() or value.dtype == pl.Object:
            raise TabgaError(f'empty takes a value or "null", as in empty = {{ cost = 0 }}, not {fills[name]!r}.')
        if not cells.count():
            cells = cells.cast(value.dtype)
        if cells.dtype == value.dtype or (cells.dtype.is_numeric() and value.dtype.is_numeric()):
            frame = frame.with_columns(cells.fill_null(fills[name]))
        elif named:
            raise TabgaError(f"empty gives {fills[name]!r} for {name}, a column of {cells.dtype}. Give such a value.")
    return replace(table, frame=frame, nullable=nullable)
