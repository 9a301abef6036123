"""The arguments and options that several commands share."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

FILE = click.Path(path_type=Path)
db_argument = click.argument("db", type=FILE)
run_option = click.option("--run", "run_id", type=int, metavar="ID", help="The run to read.  [default: the latest]")
sheet_option = click.option("--sheet", metavar="NAME", help="Of a workbook with several Solver models: which to use.")
format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", help="How to print it."
)


def assignments(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]] | None:
    """Each parameter's values, still as text. They are parted as in a line of CSV."""
    found: dict[str, list[str]] = {}
    for text in texts:
        name, equals, values = (part.strip() for part in text.partition("="))
        if not (name and equals and values and "\n" not in values and "\r" not in values):
            raise click.BadParameter(f"write it as NAME=VALUE on one line, as in budget=900, not {text!r}.")
        if name.lower() in map(str.lower, found):
            raise click.BadParameter(f"{name} is set twice. For several values, write {name}=A,B.")
        found[name] = next(csv.reader([values], skipinitialspace=True))
    return found or None


set_option = click.option(
    "--set", multiple=True, callback=assignments, metavar="NAME=VALUE", help="Give one of [parameters] another value."
)


def words_for(options: Mapping[str, Any]) -> Iterator[str]:
    """Options as they were typed."""
    for key, value in options.items():
        if key == "set":
            for name, values in (value or {}).items():
                csv.writer(line := io.StringIO(), lineterminator="").writerow(values)
                yield from ("--set", f"{name}={line.getvalue()}")
        elif value is not None:
            yield f"--{'no-' * (value is False)}{key.replace('_', '-')}"
            yield from [] if isinstance(value, bool) else [str(value)]
