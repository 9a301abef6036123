"""`tabga check`."""

from pathlib import Path

import click

from tabga.cli.options import FILE
from tabga.cli.printing import show


@click.command("check")
@click.argument("problem", type=FILE)
def check_command(problem: Path) -> None:
    """Show how the tables, variables and queries were read, and score one candidate.

    It writes nothing, and calls a slow objective only once.

    \b
      tabga check knapsack.toml
    """
    from tabga.outputs.check import check

    check(problem, show)
