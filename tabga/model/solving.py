"""Solves linear programs with HiGHS, in processes that are kept for the next one."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tabga.cancelling import Cancelled
from tabga.model.program import Matrix, power_of_two
from tabga.table import Floats

Process: TypeAlias = "subprocess.Popen[bytes]"

SPARE: list[Process] = []
COST_RANGE = 1e6
"""Costs are scaled so that the least is 1, unless the greatest would then pass this."""
SETUP, SETUP_AN_ENTRY = 0.02, 4e-6
"""The nominal seconds of a solve: at least, and for each entry of its matrix."""
PIVOT, PIVOT_AN_ENTRY = 1e-4, 1.5e-8
"""The same for each simplex iteration of a mixed solve."""
LINEAR_PIVOT, CUT_ROUND, NODE, NODE_AN_ENTRY = 6e-9, 1e-7, 4e-4, 8e-7
"""HiGHS tells its iterations only at the end of a mixed solve. Until then its rounds of cuts and its nodes count.

A round takes `CUT_ROUND` times the entries to the power 1.5.
"""
CAUTION = 1e-7
"""A cautious solution keeps this share of a row's size away from its bounds."""


@dataclass(frozen=True)
class SolverReport:
    seconds: float
    """Nominal, since the solve began."""
    solution: Floats | None
    """If there is a new best one."""
    bound: float
    outcome: str | None
    """Once it has ended: optimal, infeasible or stopped."""


def launch() -> Process:
    command = [sys.executable, "-P", str(Path(__file__).with_name("highs.py"))]
    paths = os.pathsep.join(path for path in sys.path if os.path.isabs(path) and path not in (os.getcwd(), sys.path[0]))
    environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )


def warm_up() -> None:
    """Let a process start while the problem is being read."""
    if not SPARE:
        SPARE.append(launch())


class Solver:
    """The solves of one job, which another thread may cancel."""

    def __init__(self) -> None:
        self.halt, self.lock = np.zeros(1, bool), threading.Lock()
        self.busy: list[Process] = []

    def check(self) -> None:
        if self.halt[0]:
            raise Cancelled

    def cancel(self) -> None:
        with self.lock:
            self.halt[0] = True
            for process in self.busy:
                process.kill()

    def solve(
        self,
        whole: Matrix,
        seconds: float,
        options: Mapping[str, Any],
        start: Floats | None = None,
        interval: float = np.inf,
        slowness: float = 0,
    ) -> Iterator[SolverReport]:
        """Reports once an `interval`, and at its end. A round of cuts takes `slowness` at least."""
        matrix, columns = whole.reduced()
        entries, sizes = len(matrix.row), np.abs(matrix.costs[matrix.costs != 0])
        if not len(columns):
            outcome = "infeasible" if len(matrix.low) else "optimal"
            yield SolverReport(SETUP, None if len(matrix.low) else whole.lower, matrix.offset, outcome)
            return
        unit = float(power_of_two(max(sizes.min(), sizes.max() / COST_RANGE))) if len(sizes) else 1.0
        task = vars(replace(matrix, costs=matrix.costs / unit, offset=matrix.offset / unit))
        task |= {
            "seconds": seconds,
            "interval": interval,
            "options": options,
            "start": None if start is None else start[columns],
        }
        task["root_tick"] = max(CUT_ROUND * entries**1.5, NODE, slowness)
        task["node_tick"], task["pivot"] = NODE + NODE_AN_ENTRY * entries, LINEAR_PIVOT * entries
        for reply in self.replies(task):
            solution = None
            if reply["solution"] is not None:
                solution = whole.lower.copy()
                solution[columns] = reply["solution"]
            spent = (
                (PIVOT + PIVOT_AN_ENTRY * entries) * reply["iterations"] if "iterations" in reply else reply["seconds"]
            )
            yield SolverReport(
                SETUP + SETUP_AN_ENTRY * entries + spent, solution, reply["bound"] * unit, reply["outcome"]
            )

    def replies(self, task: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """If the process dies by itself, the solve has just stopped."""
        process, outcome = self.borrow(), None
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps(task))
            process.stdin.flush()
            while not outcome:
                reply = pickle.load(process.stdout)
                outcome = reply["outcome"]
                yield reply
        except (OSError, EOFError, pickle.UnpicklingError):
            self.check()
            yield {"seconds": 0, "solution": None, "bound": -np.inf, "outcome": "stopped"}
        finally:
            self.release(process, is_idle=bool(outcome))

    def borrow(self) -> Process:
        with self.lock:
            self.check()
            try:
                self.busy.append(SPARE.pop())
            except IndexError:
                self.busy.append(launch())
            return self.busy[-1]

    def release(self, process: Process, is_idle: bool) -> None:
        with self.lock:
            self.busy.remove(process)
            if is_idle and not self.halt[0]:
                SPARE.append(process)
                return
        with suppress(OSError), process:
            process.kill()

    def polished(self, matrix: Matrix, solution: Floats) -> list[Floats]:
        """With its whole columns rounded and the others solved for again: at the bounds, and cautiously inside them.

        The genome's grid cannot hold every real, so a solution that is right on a bound may end up past it.
        """
        held = np.where(matrix.is_whole, np.rint(solution), np.nan)
        exact = replace(matrix, lower=np.fmax(matrix.lower, held), upper=np.fmin(matrix.upper, held))
        exact = replace(exact, is_whole=np.zeros(len(held), bool))
        sizes = np.bincount(
            matrix.row,
            np.abs(matrix.weight * solution[matrix.column]) * ~matrix.is_whole[matrix.column],
            len(matrix.low),
        )
        margins = np.minimum(CAUTION * sizes, (matrix.high - matrix.low) / 2)
        cautious = replace(exact, low=matrix.low + margins, high=matrix.high - margins)
        solves = (list(self.solve(each, np.inf, {}))[-1] for each in (exact, cautious))
        return [each.solution for each in solves if each.solution is not None] or [solution]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=SPARE.clear)
