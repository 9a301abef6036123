"""The progress bars, shown only on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from tabga.api.progress import share_done
from tabga.outputs.proofs import proof_label
from tabga.search.engine.loop import Loop

STEPS = 1000
BAR_COLUMNS = 36
"""What the bar, its percentage and its time take. A line that wraps would be printed again and again."""


def best_so_far(loop: Loop) -> str:
    leader = loop.leader()
    fitness, violation = leader["score"][0] * loop.context.signs[0], leader["violation"][0]
    standing = f"best {fitness:.8g}" if violation == 0 else f"infeasible by {violation:.3g}"
    bound = loop.stops.bounds().min() * loop.context.signs[0]
    is_proved = (loop.stops.optimal() | loop.stops.impossible()).any()
    if proof := proof_label(fitness, bound, violation == 0, bool(is_proved)):
        standing += f" ({proof})"
    return f"{standing}, {loop.context.evaluations.sum():,} evaluations"


def terminal_width() -> int:
    """0 if standard error is no terminal. Windows calls NUL one, but gives it no size."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (OSError, ValueError):
        return 0


@contextmanager
def progress_bar() -> Iterator[Callable[[Loop], None] | None]:
    if not terminal_width():
        yield None
        return
    with click.progressbar(length=STEPS, file=sys.stderr, item_show_func=lambda text: text, width=10) as bar:
        shown = 0.0

        def watch(loop: Loop) -> None:
            nonlocal shown
            if loop.is_done or time.monotonic() > shown + 0.1:
                shown = time.monotonic()
                room = terminal_width() - BAR_COLUMNS
                if loop.stops.ends_by_itself:  # Nothing tells how far along it is.
                    bar.bar_template, bar.show_eta, bar.show_percent = "%(info)s", False, False
                    room = terminal_width() - 1
                bar.current_item = best_so_far(loop)[: max(room, 0)]  # type: ignore[assignment]
                bar.make_step(int(STEPS * share_done(loop)) - bar.pos)
                bar.render_progress()

        yield watch


@contextmanager
def effort_bar() -> Iterator[Callable[[float], None] | None]:
    """For work that tells the share of its effort that it has used. It may end well before all is."""
    if not terminal_width():
        yield None
        return
    with click.progressbar(length=STEPS, file=sys.stderr, label="Effort used", show_eta=False, width=10) as bar:
        yield lambda share: bar.update(int(STEPS * share) - bar.pos)
