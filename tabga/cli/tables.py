"""What the commands that work out a table share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tabga.cli.options import FILE

if TYPE_CHECKING:
    import polars as pl

out_option = click.option("--out", type=FILE, metavar="FILE", help="Write it as xlsx, CSV, Parquet or JSON instead.")


def show_frame(frame: "pl.DataFrame", form: str, out: Path | None) -> None:
    from tabga.cli import printing
    from tabga.outputs.export import write_frame
    from tabga.outputs.tables import render

    if out:
        write_frame(frame, out)
    printing.show(f"Wrote {out}." if out else render(frame, form))
