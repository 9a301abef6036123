"""Tables whose columns already have types: Parquet files, and frames from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from tabga.errors import TabgaError
from tabga.problem.inputs.source import refuse_large


def read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(path, glob=False)
        refuse_large(path.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return widen(scan.collect())
    except pl.exceptions.PolarsError as error:
        raise TabgaError(f"{path.name} is not a readable Parquet file: {error}") from None


def read_frame(data: Any) -> pl.DataFrame:
    if not isinstance(data, Mapping) and not hasattr(data, "__arrow_c_stream__"):
        raise TabgaError(f"a table is a file name, a frame or a mapping of columns, not {type(data).__name__}.")
    try:
        if isinstance(data, Mapping):
            data = pl.DataFrame({str(name): cells for name, cells in data.items()}, strict=False)
        frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise TabgaError(f"its columns do not make a table: {error}") from None
    refuse_large("it", *frame.shape)
    for name in frame.select(cs.object()).columns:
        raise TabgaError(f"column {name} holds Python objects. Give it numbers, text, dates or truth values.")
    return widen(frame)


def widen(frame: pl.DataFrame) -> pl.DataFrame:
    """The types that a file gives, so that no product overflows a narrow integer and no NaN passes for a value."""
    integers = [cells.cast(pl.Int64, strict=False) for cells in frame.select(cs.integer())]
    return frame.with_columns(
        *(cells for cells in integers if cells.count() == frame[cells.name].count()),
        (cs.float() | cs.decimal() | cs.by_dtype(pl.Null)).cast(pl.Float64).fill_nan(None),
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.datetime().dt.cast_time_unit("us"),
    )
