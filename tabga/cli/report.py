"""`tabga report`."""

from pathlib import Path

import click

from tabga.cli.options import FILE, db_argument, run_option
from tabga.cli.printing import show


@click.command("report")
@db_argument
@click.argument("out", type=FILE, required=False, metavar="[OUT.html]")
@run_option
def report_command(db: Path, out: Path | None, run_id: int | None) -> None:
    """Write one page, which works offline, with a run's answer and plots of its search.

    The page is named after the file unless you name it.

    \b
      tabga report knapsack.duckdb
    """
    from tabga.outputs.report import report

    show(f"Wrote {report(db, out, run=run_id)}")
