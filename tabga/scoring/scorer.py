"""Scores a batch of genomes: every measure, folded into fitness, violation and failure."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from tabga.problem.problem import Problem
from tabga.scoring.calls import Calls, Journal
from tabga.scoring.queries import Queries
from tabga.scoring.readings import Reading
from tabga.table import Floats, Ints, Mask, Table
from tabga.variables.genomes import Genomes


def measure_columns(problem: Problem) -> list[tuple[str, str]]:
    """What each column of `measures` holds: a measure's name, and "value" or "slack"."""
    values = [*(problem.objectives if problem.is_trade_off else ()), *problem.constraints, *problem.outputs]
    return [(name, "value") for name in values] + [(name, "slack") for name in problem.constraints]


class Scorer:
    def __init__(
        self, problem: Problem, workers: int = 1, cluster: str | None = None, journal: Journal | None = None
    ) -> None:
        self.problem, self.columns = problem, measure_columns(problem)
        self.queries = Queries(problem.measures, problem.space, problem.tables, problem.derived)
        self.calls = Calls(problem, workers, cluster, journal, self.queries.table)

    def __call__(self, genomes: Genomes, tickets: Ints, told: Mapping[str, Reading] | None = None) -> Table:
        """Columns `fitness`, `violation`, `measures` and `error`.

        A failed candidate has an error, a NaN fitness and an infinite violation. One that was ruled out before its
        program was called has a NaN fitness too, but a finite violation and no error.
        """
        count, values = len(genomes), self.problem.space.decode(genomes)
        readings = self.queries.read(values, count)
        columns: dict[tuple[str, str], Floats] = {}
        self.judge(readings, columns, violation := np.zeros(count))
        ruled_out = violation > 0 if columns else None
        called = {**self.calls.read(values, tickets, ruled_out), **(told or {})}
        self.judge(called, columns, violation)
        readings.update(called)

        errors = np.empty(count, object)
        fitness = readings[next(iter(self.problem.objectives))].values
        if failures := self.failures(readings, ruled_out):
            rows, fitness = list(failures), fitness.copy()
            errors[rows], fitness[rows], violation[rows] = list(failures.values()), np.nan, np.inf
        measures = np.empty((count, len(self.columns)))
        for index, column in enumerate(self.columns):
            measures[:, index] = columns[column] if column in columns else readings[column[0]].values
        slacks = measures[:, len(self.columns) - len(self.problem.constraints) :]
        return Table(fitness=fitness, violation=violation, measures=measures, slacks=slacks, error=errors)

    def judge(self, readings: Mapping[str, Reading], columns: dict[tuple[str, str], Floats], total: Floats) -> None:
        """Add the value and slack of each constraint among the readings to `columns`, and its violation to `total`."""
        for name, constraint in self.problem.constraints.items():
            if name in readings:
                value, slack, violation = readings[name].judge(len(total), constraint.tolerance)
                columns[name, "value"], columns[name, "slack"] = value, slack
                total += np.fmin(np.fmax(violation, 0), 1e300)  # NaN counts as 0, and infinity would mean failed.

    def failures(self, readings: Mapping[str, Reading], ruled_out: Mask | None) -> dict[int, str]:
        """Each failed candidate's reason. An output that fails is only left empty."""
        failures: dict[int, str] = {}
        for name, reading in readings.items():
            if name in self.problem.outputs:
                continue
            subject = "the objective" if name == "fitness" else name
            found = {row: error if name == "fitness" else f"{name}: {error}" for row, error in reading.errors.items()}
            if np.count_nonzero(finite := np.isfinite(reading.values)) < len(finite):
                rows = (~finite).nonzero()[0]
                owners = rows if reading.candidates is None else reading.candidates[rows]
                for owner, value in zip(owners.tolist(), reading.values[rows].tolist(), strict=True):
                    if ruled_out is None or not (ruled_out[owner] and self.problem.measures[name].command):
                        found.setdefault(owner, f"{subject} is {'NaN' if value != value else 'infinite'}")
            failures = found | failures
        return failures

    def limits(self, genome: Genomes) -> pl.DataFrame:
        """Every row of every SQL constraint for one candidate: name, label, value, min, max."""
        values = self.problem.space.decode(genome)
        names = [name for name, constraint in self.problem.constraints.items() if constraint.sql]
        frames = [self.queries.rows(name, values).with_columns(name=pl.lit(name)) for name in names]
        return pl.concat(frames) if frames else pl.DataFrame()

    def close(self) -> None:
        self.queries.close()
        self.calls.close()
