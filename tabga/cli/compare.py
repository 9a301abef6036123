"""`tabga compare`."""

from pathlib import Path

import click

from tabga.cli.options import db_argument, format_option
from tabga.cli.tables import out_option, show_frame
from tabga.outputs.text import printable


@click.command("compare")
@db_argument
@click.option(
    "--by",
    type=click.Choice(["evaluations", "generations"]),
    default="evaluations",
    help="What makes one solved run quicker than another.  [default: evaluations]",
)
@click.option("--pairs", is_flag=True, help="Show the test of every two groups instead.")
@format_option
@out_option
def compare_command(db: Path, by: str, pairs: bool, form: str, out: Path | None) -> None:
    """Set algorithms and settings side by side over repeated runs, best first.

    The means and medians of evaluations are over the runs that reached the target. The final fitness, with its 95%
    interval, is over the feasible runs. `beats` lists the groups that a group is significantly better than, by a rank
    test over all runs at the 5% level, corrected for the number of tests.

    \b
      tabga run trap.toml --runs 30
      tabga run trap.toml --runs 30 --algorithm vasconcelos
      tabga compare trap.duckdb
    """
    from tabga.history.reader import reading
    from tabga.outputs.compare import compare, without_idle_columns
    from tabga.outputs.export import refuse_inputs

    if out:
        with reading(db) as history:
            refuse_inputs(history, out)
    found = compare(db, by)
    groups = without_idle_columns(found.groups) if form == "table" and not out else found.groups
    show_frame(found.pairs if pairs else groups, form, out)
    for note in found.notes:
        click.echo(printable(note), err=True)
