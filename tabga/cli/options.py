"""The arguments and options that several commands share."""

from pathlib import Path

import click

FILE = click.Path(path_type=Path)
db_argument = click.argument("db", type=FILE)
run_option = click.option("--run", "run_id", type=int, metavar="ID", help="The run to read.  [default: the latest]")
format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", help="How to print it."
)
