"""`tabga theory`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tabga.cli.options import FILE, format_option, run_option
from tabga.cli.tables import out_option, show_frame


def number_option(name: str, default: Any, text: str, kind: type = float, **more: Any) -> Callable[[Any], Any]:
    metavar = " ".join(["N" if kind is int else "X"] * more.get("nargs", 1))
    return click.option(f"--{name}", type=kind, default=default, help=text, metavar=metavar, show_default=True, **more)


@click.group()
def theory() -> None:
    """Work out the textbook's theory: schemas, deception, the bandit and the Markov chain."""


@theory.command()
@click.argument("pattern")
@click.argument("db", type=FILE, required=False)
@run_option
@click.option("--loci", is_flag=True, help="With DB: the share of ones at each locus, which shows hitchhiking.")
@number_option("crossover-rate", 1, "The chance that a pair crosses.")
@number_option("mutation-rate", 0, "The chance that a bit flips.")
@number_option("instances", 1, "The members that match it now.")
@number_option("ratio", 1, "Their mean fitness over the population's.")
@number_option("generations", 1, "How far ahead to look, if that ratio holds.", int)
@format_option
@out_option
def schema(
    pattern: str, db: Path | None, run_id: int | None, loci: bool, form: str, out: Path | None, **model: Any
) -> None:
    """A schema's order, defining length and disruption, or its course in a stored run.

    With DB the rates and counts are the run's own, and a short pattern is filled up with *.

    \b
      tabga theory schema '*1****0' --instances 3 --ratio 1.5 --crossover-rate 0.7 --mutation-rate 0.01
      tabga theory schema 11111111 royal-road.duckdb --run 1 --loci
    """
    from tabga.theory.schemas import analysis

    source = click.get_current_context().get_parameter_source
    for name in model if db else ("run_id", "loci"):
        if source(name) is not ParameterSource.DEFAULT:
            flag = name.removesuffix("_id").replace("_", "-")
            raise click.UsageError(f"--{flag} is for a schema {'without' if db else 'with'} DB. Leave it out.")
    if db:
        stored_schema(pattern, db, run_id, loci, form, out)
    else:
        show_frame(analysis(pattern, **model), form, out)


def stored_schema(pattern: str, db: Path, run_id: int | None, loci: bool, form: str, out: Path | None) -> None:
    from tabga.history.reader import reading
    from tabga.outputs.export import refuse_inputs
    from tabga.theory import observed

    with reading(db) as history:
        if out:
            refuse_inputs(history, out)
        frame = (observed.loci if loci else observed.growth)(history, pattern, run_id)
        obstacle = observed.obstacle(history.run(run_id))
    show_frame(observed.strips(frame) if loci and form == "table" and not out else frame, form, out)
    if obstacle and not loci:
        click.echo(f"This run has no bound: {obstacle}.", err=True)


@theory.command()
@click.argument("length", type=int)
@number_option("population", 1, "The strings in a population.", int)
@number_option("symbols", 2, "The size of the alphabet.", int)
@format_option
@out_option
def count(length: int, population: int, symbols: int, form: str, out: Path | None) -> None:
    """How many schemas and populations there are, for strings of some length.

    \b
      tabga theory count 5 --population 8
    """
    from tabga.theory.schemas import counts

    show_frame(counts(length, population, symbols), form, out)


@theory.command()
@click.argument("fitness", type=float, nargs=4, metavar="F00 F01 F10 F11")
@number_option("start", (0.25,) * 4, "The proportions of 00, 01, 10 and 11.", nargs=4)
@number_option("cut", 1, "The chance of a cut between the loci: crossover rate x defining length / (length - 1).")
@number_option("generations", None, "Stop here.  [default: when a string passes 0.99]", int)
@format_option
@out_option
def deceptive(fitness: tuple[float, ...], form: str, out: Path | None, **model: Any) -> None:
    """The type and the trajectory of a minimal deceptive problem.

    \b
      tabga theory deceptive 1 0.9 0.5 1.1 --start 0.7 0.1 0.1 0.1
    """
    from tabga.theory.deception import shares_by_generation

    show_frame(shares_by_generation(fitness, **model), form, out)


@theory.command()
@number_option("means", (1, 0.5), "The arms' mean payoffs.", nargs=2)
@number_option("deviations", (1, 1), "Their standard deviations.", nargs=2)
@number_option("pulls", [1000], "The pulls in all. Repeat it to see the best allocation grow.", int, multiple=True)
@number_option("trials", None, "Also show the loss when each arm is tried this often.", int, multiple=True)
@click.option("--curve", is_flag=True, help="Show the loss for every number of trials.")
@format_option
@out_option
def bandit(pulls: tuple[int], trials: tuple[int], curve: bool, form: str, out: Path | None, **arms: Any) -> None:
    """The loss of a two-armed bandit, and the best number of trials for each arm.

    \b
      tabga theory bandit --means 1 0.5 --pulls 1000 --trials 32
    """
    import polars as pl

    from tabga.theory.bandit import allocations, losses

    curves = (losses(pulls=total, **arms) for total in pulls)
    show_frame(pl.concat(each if curve else allocations(each, trials) for each in curves), form, out)


@theory.command()
@click.argument("fitness", type=float, nargs=-1, required=True)
@number_option("population", 2, "The strings in a population.", int)
@number_option("crossover-rate", 0.7, "The chance that a pair crosses, at one point.")
@number_option("mutation-rate", 0.1, "The chance that a bit flips.")
@click.option("--start", metavar="00,01", help="The first population.  [default: all zeros]")
@click.option("--order", type=click.Choice(["SCM", "CMS"]), default="SCM", help="Select first (the default), or last.")
@click.option(
    "--keep",
    type=click.Choice(["nothing", "record", "elite"]),
    help="The best so far is forgotten, is recorded, or stays and breeds.  [default: each in turn]",
)
@number_option("generations", 10, "The generation at which to give p_optimum.", int)
@click.option("--trajectory", "view", flag_value="trajectory", help="Show every generation up to that one.")
@click.option("--matrix", "view", flag_value="matrix", help="Show the transition probabilities.")
@format_option
@out_option
def markov(
    start: str | None, order: str, keep: str | None, generations: int, view: str | None, form: str, **model: Any
) -> None:
    """The simple GA as an exact Markov chain, given the fitness of each string in binary order.

    \b
      tabga theory markov 1 2 3 4 --population 2 --order CMS
    """
    import polars as pl

    from tabga.theory.markov import KEEPS, Chain, summary, trajectory, transitions

    out = model.pop("out")
    chain = Chain(start=start.split(",") if start else (), **model)
    if view == "matrix":
        show_frame(transitions(chain, order, keep or "nothing"), form, out)
    else:
        table = trajectory if view == "trajectory" else summary
        show_frame(pl.concat(table(chain, order, each, generations) for each in ([keep] if keep else KEEPS)), form, out)


@theory.command()
@number_option("blocks", 8, "The blocks of the Royal Road.", int)
@number_option("block-length", 8, "The bits in each.", int)
@format_option
@out_option
def ideal(blocks: int, block_length: int, form: str, out: Path | None) -> None:
    """The expected evaluations on a Royal Road, for the idealised GA and for rmhc.

    \b
      tabga theory ideal --blocks 8 --block-length 8
    """
    from tabga.theory.ideal import yardsticks

    show_frame(yardsticks(blocks, block_length), form, out)
