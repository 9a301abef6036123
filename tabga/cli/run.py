"""`tabga run`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabga.cli.importing import importing
from tabga.cli.options import FILE, set_option, sheet_option, words_for
from tabga.cli.printing import INTERRUPTED, NOTHING_FEASIBLE, show
from tabga.errors import TabgaError
from tabga.outputs.text import printable
from tabga.shell import command_line

if TYPE_CHECKING:
    from tabga.api.replanning import Replanning
    from tabga.api.sweep import Sweep

CONFLICT_SECONDS = 10
"""The most that a run spends afterwards on naming the constraints that conflict."""


class PartName(click.ParamType[str]):
    """One of the names in a table of parts. The table is loaded on use, since that imports numpy."""

    name = "name"

    def __init__(self, key: str, or_file: bool = False) -> None:
        self.key, self.or_file = key, or_file

    def names(self) -> list[str]:
        with importing():
            from tabga.search.presets import ALGORITHMS, CHOICES

        return list(ALGORITHMS if self.key == "algorithm" else CHOICES[self.key])

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"[{'|'.join(self.names() + ['FILE.sql'] * self.or_file)}]"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if self.or_file and value.lower().endswith(".sql"):
            return value
        return click.Choice(self.names()).convert(value, param, ctx)


def count_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def option(name: str, kind: Any, text: str, metavar: str | None = None) -> Callable[[Any], Any]:
    return click.option(f"--{name}", type=kind, help=text, metavar=metavar or {int: "N", float: "X"}.get(kind))


@click.command("run")
@click.argument("problem", type=FILE)
@option("db", FILE, "The history; an existing one gains a run.  [default: the problem's name, .duckdb]", "FILE")
@set_option
@sheet_option
@option("evaluations", int, "Stop after this many evaluations.")
@option("generations", int, "Stop after this generation.")
@option("target", float, "Stop once a feasible candidate is this good.")
@option("stall", int, "Stop after this many generations with no gain.")
@option("time", float, "Stop after the evaluation that passes this time.", "SECONDS")
@click.option("--resume", is_flag=True, default=None, help="Go on with the latest run, or extend it to a larger limit.")
@option("run", int, "With --resume: the run to go on with.", "ID")
@option("from-run", int, "Start from this earlier run, and keep those of its results that still hold.", "ID")
@click.option("--ignore-start", is_flag=True, default=None, help="Start cold, without the problem's start.")
@option("max-changes", count_or_word, "Change at most N values of the start, or of --from-run's answer.", "N|fewest")
@option("alternatives", int, "Find K good plans that really differ, the answer among them.", "K")
@option("known", FILE, "Earlier trials, a column for each variable and measure. They are not paid for again.", "FILE")
@option("seed", int, "The same seed gives the same rows.  [default: random, and stored]")
@option("runs", int, "Make this many runs, in lockstep.")
@option("workers", int, "Call Python and programs on this many processes.")
@option("in-flight", int, "Keep this many evaluations going.  [default: enough for the workers, and stored]")
@option("cluster", str, "Call them on a Dask cluster.", "ADDRESS")
@click.option("--cache/--no-cache", default=None, help="Never pay twice for a genome.  [default: on for auto]")
@option("algorithm", PartName("algorithm"), "A preset of the parts below.  [default: auto]")
@option("population", int, "The members of a generation, on each island.")
@option("selection", PartName("selection", or_file=True), "How parents are picked.")
@option("elitism", PartName("elitism", or_file=True), "Who survives.")
@option("elites", int, "How many of the best partial elitism keeps.  [default: 1]")
@option("crossover", PartName("crossover"), "How a pair exchanges bits.")
@option("crossover-rate", float, "The chance that a pair crosses.  [default: 0.9]")
@option("mutation", PartName("mutation"), "Flip bits, or move whole genes.")
@option("mutation-rate", float, "The chance that a bit or gene mutates.  [default: one a genome]")
@option("mutation-range", float, "The largest uniform step, as a share of the gene's range.  [default: 0.1]")
@option("adaptation", PartName("adaptation"), "Let the rates evolve with the individuals.")
@option("islands", int, "Split each run into this many populations on a ring.")
@option("migration-interval", int, "The generations between migrations.  [default: 10]")
@option("migrants", int, "How many move from each island.  [default: a twentieth]")
def run_command(problem: Path, **options: Any) -> None:
    """Search a problem, store every candidate, and print the answer.

    A run stops once it has proved its answer the best possible, or the problem impossible. With no stop rule it
    ends when the search on a model of its SQL no longer gains, or after 100,000 evaluations at most.

    Limits are for each run. Any option can also stand in the problem's [search]; the command line wins.

    A list after --set makes a run for each value, and prints them side by side.

    \b
      tabga run knapsack.toml --evaluations 50000 --seed 1
      tabga run plan.toml --set budget=900,1000,1100
    """
    if any(len(values) > 1 for values in (options["set"] or {}).values()):
        return run_sweep(problem, options)
    with importing():
        from tabga.api import Search
        from tabga.cli.progress import progress_bar
        from tabga.outputs.runs import ending, interruption

    search = Search(problem, **options)
    try:
        with progress_bar() as watch:
            result = search.run(watch)
    except KeyboardInterrupt:
        show(interruption(search.result, problem, words_for({key: options[key] for key in ("set", "sheet")})))
        sys.exit(INTERRUPTED)
    text, best = ending(result)
    show(text)
    if not best.feasible:
        if best.probing == "conflict":
            show_conflict(search.replanning)
        sys.exit(NOTHING_FEASIBLE)


def show_conflict(job: "Replanning") -> None:
    """Unless that would call a function or a program, whose calls are the user's to spend."""
    from tabga.cli.progress import effort_bar
    from tabga.explaining import explain
    from tabga.explaining.words import conflict_text

    if all(measure.cell or measure.sql for measure in job.problem.measures.values()):
        limit = {} if job.limit is None else {"max_changes": job.limit, "from_run": job.from_run, "db": job.db}
        with effort_bar() as watch:
            found = explain(job.problem, time=CONFLICT_SECONDS, watch=watch, **limit)
        if found.conflicts:
            show(f"\n{printable(conflict_text(found, 1))}")


def run_sweep(problem: Path, options: dict[str, Any]) -> None:
    from tabga.api import Result, Search
    from tabga.api.sweep import Sweep
    from tabga.cli.progress import progress_bar, terminal_width
    from tabga.outputs.side_by_side import read_sweep, sweep_text

    def finish(search: Search, label: str) -> Result:
        if terminal_width():
            click.echo(printable(f"{len(sweep.results) + 1} of {len(sweep.scenarios)}: {label}"), err=True)
        with progress_bar() as watch:
            return search.run(watch)

    sweep = Sweep(problem, options["set"], {key: value for key, value in options.items() if key != "set"})
    try:
        sweep.run(finish)
    except KeyboardInterrupt:
        show_progress_of(sweep)
        show(f"Interrupted. Go on with:\n  {command_line('run', problem, *words_for(options | {'resume': True}))}")
        sys.exit(INTERRUPTED)
    except TabgaError:
        if sweep.results:
            show_progress_of(sweep)
        raise
    found = read_sweep(sweep.options.db, key=sweep.key)
    show(sweep_text(found))
    if not any(answer.feasible for answer in found.answers):
        sys.exit(NOTHING_FEASIBLE)


def show_progress_of(sweep: "Sweep") -> None:
    from tabga.outputs.side_by_side import read_sweep, sweep_text

    with suppress(TabgaError):  # Nothing may be stored yet.
        show(sweep_text(read_sweep(sweep.options.db, key=sweep.key)))
