"""`tabga compare`."""

from pathlib import Path

import click

from tabga.cli.options import db_argument, format_option
from tabga.cli.printing import show
from tabga.cli.tables import out_option, show_frame
from tabga.outputs.text import printable


@click.command("compare")
@db_argument
@click.argument("run_ids", type=int, nargs=-1, metavar="[RUN RUN]")
@click.option("--sweep", is_flag=True, help="Show the table of the latest run with a list after --set.")
@click.option(
    "--by",
    type=click.Choice(["evaluations", "generations"]),
    default="evaluations",
    help="What makes one solved run quicker than another.  [default: evaluations]",
)
@click.option("--pairs", is_flag=True, help="Show the test of every two groups instead.")
@format_option
@out_option
def compare_command(
    db: Path, run_ids: tuple[int, ...], sweep: bool, by: str, pairs: bool, form: str, out: Path | None
) -> None:
    """Show what changed from one run's answer to another's, or compare algorithms over repeated runs.

    With two runs it shows what was gained, and what changed row by row, even if the tables have changed too.

    With none it sets algorithms and settings side by side, best first. The means and medians of evaluations are over
    the runs that reached the target. The final fitness, with its 95% interval, is over the feasible runs. `beats` lists
    the groups that a group is significantly better than, by a rank test over all runs at the 5% level, corrected for
    the number of tests.

    \b
      tabga compare plan.duckdb 1 2
      tabga run trap.toml --runs 30
      tabga run trap.toml --runs 30 --algorithm vasconcelos
      tabga compare trap.duckdb
    """
    from tabga.history.reader import reading
    from tabga.outputs.export import refuse_inputs

    if len(run_ids) not in (0, 2):
        raise click.UsageError("Give two runs, as in `tabga compare FILE 1 2`, or none. `tabga runs FILE` lists them.")
    if bool(run_ids) + sweep + (pairs or by != "evaluations") > 1:
        raise click.UsageError("Two runs, --sweep, and --pairs or --by each ask for another table. Give one of them.")
    if out:
        with reading(db) as history:
            refuse_inputs(history, out)
    if run_ids:
        show_difference(db, run_ids, form, out)
    elif sweep:
        show_sweep(db, form, out)
    else:
        show_groups(db, by, pairs, form, out)


def show_difference(db: Path, run_ids: tuple[int, ...], form: str, out: Path | None) -> None:
    from tabga.outputs.difference import difference, difference_json, difference_text

    found = difference(db, *run_ids)
    if out or form == "csv":
        show_frame(found.frame, form, out)
    else:
        show(difference_json(found) if form == "json" else difference_text(found))


def show_sweep(db: Path, form: str, out: Path | None) -> None:
    from tabga.outputs.side_by_side import read_sweep, sweep_text

    found = read_sweep(db)
    if out or form != "table":
        show_frame(found.table, form, out)
    else:
        show(sweep_text(found))


def show_groups(db: Path, by: str, pairs: bool, form: str, out: Path | None) -> None:
    from tabga.outputs.compare import compare, without_idle_columns

    found = compare(db, by)
    groups = without_idle_columns(found.groups) if form == "table" and not out else found.groups
    show_frame(found.pairs if pairs else groups, form, out)
    for note in found.notes:
        click.echo(printable(note), err=True)
