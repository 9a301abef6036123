"""Deliveries with other objectives and rules, beside PyVRP or CP-SAT: python benchmarks/routing.py [options]

The problem files are in benchmarks/routes/, and fleets.py makes up their tables. Each specialist has the same rule,
written by hand, and the same time. A gap is tabga's, in percent above the specialist's value.
"""

import tempfile
import time
from pathlib import Path
from statistics import mean

import click
from fleets import write_fleet
from planning import Instance, copied, peak_memory, start_tabga, stored_outcome, trial, value_text
from quality import row
from routers import ROUTING_MODELS

PROBLEMS = Path(__file__).parent / "routes"
VARIANTS = {
    "distance": {"stops": 100, "vans": 25, "window": 0.15},
    "fixed-cost": {"stops": 100, "vans": 25, "window": 0.15},
    "seven-stops": {"stops": 100, "vans": 25, "window": 0.15},
    "lateness": {"stops": 18, "vans": 2, "window": 0.03},
}
LARGE = {"stops": 1000, "vans": 150, "window": 0.15}
SECONDS, LARGE_SECONDS = 20, 50
"""Loading and storing a large instance must fit into the rest of a minute."""


def made_up(folder, variant, sizes, seed):
    write_fleet(Path(folder), **sizes, seed=seed)
    return Instance(variant, f"instance {seed}", Path(folder), PROBLEMS / f"{variant}.toml")


def gap_to_specialist(variant, tool, seconds, seed):
    with tempfile.TemporaryDirectory() as folder:
        instance = made_up(folder, variant, VARIANTS[variant], seed)
        ours, instance.best = (trial(each, instance, seconds, seed).value for each in ("tabga", tool))
    return 0 if instance.best is None and ours is not None else instance.gap(ours)


def run_thousand(seconds, seed):
    with tempfile.TemporaryDirectory() as folder:
        instance = made_up(folder, "distance", LARGE, seed)
        with copied(instance) as problem:
            started = time.monotonic()
            process = start_tabga(problem, ["--time", seconds, "--seed", seed])
            peak, elapsed = peak_memory(process), time.monotonic() - started
            found = value_text(stored_outcome(process, problem).value)
        click.echo(f"1,000 stops, seed {seed}, tabga: {found} after {elapsed:.1f} s, peak memory {peak / 1e9:.2f} GB")
        trial("pyvrp", instance, seconds, seed)


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(VARIANTS)))
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help=f"Default: {SECONDS}, or {LARGE_SECONDS}.")
@click.option("--instances", type=click.IntRange(1), default=3, show_default=True)
@click.option("--first", type=click.IntRange(0), default=1, show_default=True, help="The first instance's seed.")
@click.option("--large", is_flag=True, help="Only run a thousand stops, and measure the memory.")
def main(only, seconds, instances, first, large):
    seeds = range(first, first + instances)
    if large:
        for seed in seeds:
            run_thousand(seconds or LARGE_SECONDS, seed)
        return
    tools = {variant: tool for tool, models in ROUTING_MODELS.items() for variant in models}
    gaps = {
        variant: [gap_to_specialist(variant, tools[variant], seconds or SECONDS, seed) for seed in seeds]
        for variant in only or VARIANTS
    }
    click.echo()
    row("problem", "specialist", "mean gap", "worst gap")
    row("---", "---", "--:", "--:")
    for variant, found in gaps.items():
        row(variant, tools[variant], f"{mean(found):.2f}", f"{max(found):.2f}")


if __name__ == "__main__":
    main()
