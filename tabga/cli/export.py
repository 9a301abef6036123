"""`tabga export`."""

from pathlib import Path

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
def export_command(db: Path, out: Path, table: str | None, sql: str | None, run_id: int | None) -> None:
    """Write a .xlsx, .csv, .parquet or .json file.

    With neither --table nor --sql, .xlsx is a workbook of a run's answer and progress, and the others hold
    that run's solutions: every candidate, decoded.

    \b
      tabga export knapsack.duckdb answer.xlsx
      tabga export knapsack.duckdb items.out.csv --table best_items
    """
    contents = tabga.export(db, out, table=table, sql=sql, run=run_id)
    show(f"Wrote {contents} to {out}.")
