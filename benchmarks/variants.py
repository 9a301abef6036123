"""The command that runs made-up instances with several objectives and rules, each beside its specialist."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click
from planning import Instance, copied, peak_memory, start_tabga, stored_outcome, trial, value_text
from quality import row, with_error

SECONDS, LARGE_SECONDS = 20, 50
"""Loading and storing a large instance must fit into the rest of a minute."""


class Variant(NamedTuple):
    problem: Path
    """Its stem names the specialist's model too."""
    tool: str
    write: object
    """Writes the tables, given a folder and a seed."""


@contextmanager
def made_up(variant, seed):
    with tempfile.TemporaryDirectory() as folder:
        variant.write(Path(folder), seed=seed)
        yield Instance(variant.problem.stem, f"instance {seed}", Path(folder), variant.problem)


def gap_to_specialist(variant, seconds, seed, is_large):
    with made_up(variant, seed) as instance:
        ours = watched(instance, seconds, seed) if is_large else trial("tabga", instance, seconds, seed).value
        instance.best = trial(variant.tool, instance, seconds, seed).value
    return 0 if ours is not None and instance.best in (None, ours) else instance.gap(ours)


def watched(instance, seconds, seed):
    """tabga's value, from a process whose time and memory are printed."""
    with copied(instance) as problem:
        started = time.monotonic()
        process = start_tabga(problem, ["--time", seconds, "--seed", seed])
        peak, elapsed = peak_memory(process), time.monotonic() - started
        found = stored_outcome(process, problem).value
    click.echo(f"tabga, seed {seed}: {value_text(found)} after {elapsed:.1f} s, peak memory {peak / 1e9:.2f} GB")
    return found


def command_for(text, variants, large_variants):
    @click.command(help=text)
    @click.option("--only", multiple=True, type=click.Choice([*variants, *large_variants]))
    @click.option("--seconds", type=click.FloatRange(0, min_open=True), help=f"Default: {SECONDS}, or {LARGE_SECONDS}.")
    @click.option("--instances", type=click.IntRange(1), default=3, show_default=True)
    @click.option("--first", type=click.IntRange(0), default=1, show_default=True, help="The first instance's seed.")
    @click.option("--large", is_flag=True, help="Only run the large instances, and measure the memory.")
    def main(only, seconds, instances, first, large):
        seeds, listed = range(first, first + instances), large_variants if large else variants
        chosen = {name: variant for name, variant in listed.items() if name in (only or listed)}
        seconds = seconds or (LARGE_SECONDS if large else SECONDS)
        gaps = {
            name: [gap_to_specialist(variant, seconds, seed, large) for seed in seeds]
            for name, variant in chosen.items()
        }
        click.echo()
        row("problem", "specialist", "mean gap", "worst gap")
        row("---", "---", "--:", "--:")
        for name, found in gaps.items():
            row(name, chosen[name].tool, with_error(found), f"{max(found):.2f}")

    return main
