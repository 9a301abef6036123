"""From an entry of `[tables]` to an `InputTable`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tabga.checks import about, build
from tabga.errors import TabgaError
from tabga.inputs.area import letters
from tabga.inputs.columns import Column, Fault, type_columns
from tabga.inputs.delimited import read_delimited
from tabga.inputs.frames import read_frame, read_parquet, widen
from tabga.inputs.grid import as_in_cells
from tabga.inputs.ids import PADDED, is_id, refers
from tabga.inputs.layout import Body, find_body, refuse_second_header, refuse_short_rows
from tabga.inputs.source import LAYOUT_KEYS, TableKeys, fold_name, is_pattern, refuse_large, spelling
from tabga.inputs.table import InputTable, first_gap
from tabga.inputs.totals import ends_in_total


def read_tables(
    sources: Mapping[str, Any], folder: Path, used: Collection[str] = (), lists: Collection[str] = ()
) -> dict[str, InputTable]:
    """Read the entries of `[tables]`. Where ids are text, so are the columns that refer to them.

    `used` holds the names, in lower case, that the problem may use for columns. Such a name is no title.
    `lists` holds those of the columns in which 1,2 is two ids, and no number.
    """
    tables = {name: read_table(name, source, folder, used) for name, source in sources.items()}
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
            or (column.lower() in lists and text.str.contains("[, ]").any())
        ]
        tables[name] = replace(table, frame=table.frame.with_columns(ids), digits={})
    return tables


def read_table(name: str, source: Any, folder: Path, used: Collection[str] = ()) -> InputTable:
    """Read an entry of `[tables]`: a path, a mapping with `file`, or a frame. It may have been read already."""
    if isinstance(source, InputTable):
        return source
    with about(f"Table {name}"):
        keys = keys_of(source)
        if keys.file is None:
            keys.allow("a frame")
            table = InputTable(name, read_frame(keys.frame))
            if len(set(map(fold_name, table.frame.columns))) < table.frame.width:
                raise TabgaError(f"SQL ignores letter case, so rename one of {', '.join(table.frame.columns)}.")
        else:
            table = read_file(name, folder / Path(keys.file).expanduser(), keys, used)
        if not table.frame.width:
            raise TabgaError("it has no columns. Give it one at least.")
        return fill_empty(table, keys.empty)


def keys_of(source: Any) -> TableKeys:
    if isinstance(source, str | Path):
        return TableKeys(file=source)
    # A mapping of columns holds nothing but sequences.
    if isinstance(source, Mapping) and any(
        isinstance(value, str | Mapping) or hasattr(value, "columns") or not isinstance(value, Collection)
        for value in source.values()
    ):
        return build(TableKeys, source)
    return TableKeys(frame=source)


def read_file(name: str, path: Path, source: TableKeys, used: Collection[str]) -> InputTable:
    try:
        refuse_large(path.name, size=path.stat().st_size)
        match path.suffix.lower():
            case ".parquet" | ".pq":
                source.allow("a Parquet file")
                frame = read_parquet(path)
                headers = {letters(index): header for index, header in enumerate(frame.columns)}
                names, faults = column_names(headers)
                frame.columns = names
                return InputTable(name, widen(frame), path, faults=faults, notes=renamings(headers, names))
            case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
                from tabga.inputs.workbook import read_workbook

                source.allow("a workbook", "sheet", *LAYOUT_KEYS)
                grid = read_workbook(path, source, name)
            case ".numbers" | ".json" | ".gz" | ".zip" | ".duckdb":
                raise TabgaError(f"{path.name} is not a workbook, CSV, TSV or Parquet. Save it as one of them.")
            case _:
                source.allow("a text file", "encoding", "separator", *LAYOUT_KEYS)
                grid = read_delimited(path, source)
    except OSError as error:
        raise TabgaError(
            f"cannot read {path}: {error.strerror or error}. Paths start at the problem's folder."
        ) from None
    return from_body(name, path, find_body(grid, source, name, used), source)


def from_body(name: str, path: Path, body: Body, source: TableKeys) -> InputTable:
    grid = body.grid
    names, faults = column_names(body.headers)
    columns = columns_of(body, names, source)
    if source.last_row is None:
        refuse_second_header(body, columns)
        if ends_in_total(body, columns):
            body = body.without_last()
            columns = columns_of(body, names, source)
    refuse_short_rows(body, columns)
    typed = dict(zip(names, type_columns(columns, grid.separator), strict=True))
    frame = pl.DataFrame({column: values for column, (values, _) in typed.items()})
    faults |= {column: fault for column, (_, fault) in typed.items() if fault}
    gaps = {c.name: word for c in columns if (at := first_gap(frame[c.name])) is not None and (word := c.text[at])}
    left_out = [
        f'{grid.label} row {row} is left out: "{next(filter(None, grid.text.row(row - 1)))[:60]}".'
        for row in sorted(body.left_out)
    ]
    return InputTable(
        name,
        frame,
        path,
        label=grid.label,
        rows=body.rows,
        digits={c.name: c.cells for c in columns if frame[c.name].dtype.is_numeric() and not c.declared},
        faults=faults if frame.height else {},
        gaps=gaps,
        formula_columns=tuple(name for name, at in zip(names, body.headers, strict=True) if body.has_formulas(at)),
        notes=(*grid.notes, *left_out, *renamings(body.headers, names)),
    )


def column_names(headers: Mapping[str, str | None]) -> tuple[list[str], dict[str, Fault]]:
    """The columns' names, and a fault for each that heads two columns, in any letter case."""
    names: dict[str, str] = {}
    faults = {}
    for letter, header in headers.items():
        name = " ".join(as_in_cells(header or "").split()) or f"column_{letter.lower()}"
        if is_pattern(name):
            name = f"{name}_{letter.lower()}"
        while fold_name(name) in names:
            faults[names[fold_name(name)]] = Fault(0, f'"{header}" also heads column {letter}. Rename one of them.')
            name = f"{name}_{letter.lower()}"
        names[fold_name(name)] = name
    return list(names.values()), faults


def renamings(headers: Mapping[str, str | None], names: list[str]) -> tuple[str, ...]:
    return tuple(
        f'The column "{header}" is named "{name}", since polars would take it for a pattern.'
        for header, name in zip(headers.values(), names, strict=True)
        if header and is_pattern(header)
    )


def columns_of(body: Body, names: list[str], source: TableKeys) -> list[Column]:
    declared = {spelling(name, names, "column in text"): "text" for name in source.text}
    declared |= {spelling(name, names, "column in numbers"): "number" for name in source.numbers}
    declared |= {spelling(name, names, "column in serials"): "date" for name in source.serials}
    return [
        Column(name, body.text(letter), body.numbers(letter), source, declared.get(name), name == names[0])
        for name, letter in zip(names, body.headers, strict=True)
    ]


def fill_empty(table: InputTable, empty: Any) -> InputTable:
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
