"""`tabga export`."""

from pathlib import Path
from typing import Any

import click

import tabga
from tabga.cli.options import FILE, db_argument, run_option
from tabga.cli.printing import show


@click.command("export")
@db_argument
@click.argument("out", type=FILE)
@click.option("--table", metavar="NAME", help="A table or view: every run's rows, or with --run that run's.")
@click.option("--sql", metavar="QUERY", help="A query's rows, as `tabga query` gives them.")
@run_option
@click.option("--summary", is_flag=True, help="tabga's workbook of the answer, though the problem has its own.")
@click.option("--individual", type=int, metavar="ID", help="Put this candidate into the problem's own workbook.")
def export_command(db: Path, out: Path, run_id: int | None, **options: Any) -> None:
    """Write a .xlsx, .csv, .parquet or .json file.

    With neither --table nor --sql, .xlsx is a workbook of a run's answer and progress, and the others hold
    that run's solutions: every candidate, decoded.

    If the problem is a workbook, or has one, .xlsx or .xlsm is a copy of that with the changing cells filled in.

    \b
      tabga export knapsack.duckdb answer.xlsx
      tabga export knapsack.duckdb items.out.csv --table best_items
    """
    contents = tabga.export(db, out, run=run_id, **options)
    show(f"Wrote {contents} to {out}.")
