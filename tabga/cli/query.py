"""`tabga query` and `tabga runs`."""

from pathlib import Path

import click

from tabga.cli.options import db_argument, format_option, run_option


@click.command()
@db_argument
@click.argument("sql")
@run_option
@format_option
def query(db: Path, sql: str, run_id: int | None, form: str) -> None:
    """Run read-only SQL over every run of a file.

    --run picks the version of the problem whose tables, solutions and best_ views the query sees.

    \b
      tabga query knapsack.duckdb "FROM populations WHERE generation = 3"
    """
    from tabga.history.reader import reading

    with reading(db) as history:
        history.focus(run_id)
        frame = history.query(sql)
    click.echo(frame.write_csv() if form == "csv" else frame.write_json() if form == "json" else frame)


@click.command()
@db_argument
@run_option
@format_option
def runs(db: Path, run_id: int | None, form: str) -> None:
    """List the runs of a file."""
