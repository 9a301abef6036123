"""Tables whose columns already have types: Parquet files, and frames from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from tabga.errors import TabgaError
from tabga.inputs.source import is_pattern, refuse_large


def read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path, glob=False)
        refuse_large(path.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return scan.collect()
    except pl.exceptions.PolarsError as error:
        raise TabgaError(f"{path.name} is not a readable Parquet file: {error}") from None


def read_frame(data: Any) -> pl.DataFrame:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        data = pandas_columns(data)
    if not isinstance(data, Mapping | pl.LazyFrame) and not hasattr(data, "__arrow_c_stream__"):
        raise TabgaError(f"a table is a file name, a frame or a mapping of columns, not {type(data).__name__}.")
    try:
        if isinstance(data, Mapping):
            data = pl.DataFrame([to_series(str(name), cells) for name, cells in data.items()])
        frame = data.lazy().collect() if isinstance(data, pl.DataFrame | pl.LazyFrame) else pl.DataFrame(data)
    except (pl.exceptions.PolarsError, TypeError, ValueError, OverflowError) as error:
        raise TabgaError(f"its columns do not make a table: {error}") from None
    refuse_large("it", *frame.shape)
    for name in filter(is_pattern, frame.columns):
        raise TabgaError(f'polars takes the column name "{name}" for a pattern. Rename the column.')
    for name in frame.select(cs.object()).columns:
        raise TabgaError(f"column {name} holds Python objects. Give it numbers, text, dates or truth values.")
    return widen(frame)


def pandas_columns(data: Any) -> dict[str, Any]:
    """Its own way to Arrow needs pyarrow. An index counts if it has a name, or is not the rows' numbers."""
    if any(data.index.names) or data.index.dtype.kind not in "iu":
        data = data.reset_index(drop=set(data.index.names) <= set(data.columns))
    if data.columns.has_duplicates:
        raise TabgaError(f"two columns are named {data.columns[data.columns.duplicated()][0]}. Rename one.")
    return {
        name: cells.to_numpy() if cells.dtype in (float, int, bool) else cells.astype(object).where(cells.notna(), None)
        for name, cells in data.items()
    }


def to_series(name: str, cells: Any) -> pl.Series:
    """Whole numbers may stand among reals. Any other mixture polars would turn into text or nulls unasked."""
    if isinstance(cells, pl.Series | np.ndarray) and cells.dtype != object:
        return pl.Series(name, cells)
    # NaN is how pandas marks an empty cell, among text too.
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    if len(kinds := {type(cell).__name__ for cell in cells if cell is not None}) > 1 and kinds != {"int", "float"}:
        raise TabgaError(f"column {name} mixes {' and '.join(sorted(kinds))}. Give it one kind of value, or None.")
    return pl.Series(name, cells, strict=False)


def widen(frame: pl.DataFrame) -> pl.DataFrame:
    """The types that a file gives, so that no product overflows a narrow integer and no NaN passes for a value."""
    integers = frame.select(cs.integer())
    fits = {cells.name: cells.cast(pl.Int64, strict=False).count() == cells.count() for cells in integers}
    return frame.with_columns(
        *(frame[name].cast(pl.Int64 if fit else pl.String) for name, fit in fits.items()),
        (cs.float() | cs.decimal() | cs.by_dtype(pl.Null)).cast(pl.Float64).fill_nan(None),
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.datetime().dt.cast_time_unit("us"),
    )
