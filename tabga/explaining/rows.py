"""Every row of the hard constraints under one number, which is the same for each candidate and in the model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.explaining.explanation import BoundMove, NamedRow
from tabga.history.limits import finite
from tabga.model.graph import Unreadable
from tabga.model.reader import Reader
from tabga.model.reading.measures import Sketch, sketch
from tabga.model.reading.plan import plan_of
from tabga.model.reading.steps import Interpreter
from tabga.model.reading.workbench import Workbench
from tabga.outputs.layouts.natural import natural_order
from tabga.scoring.queries.binding import Binder
from tabga.scoring.readings import Reading, scale
from tabga.scoring.scorer import Scorer
from tabga.table import Floats, Ints, Table, places
from tabga.variables.genomes import Genomes

Readings: TypeAlias = dict[str, Reading]

OUTWARDS = np.array([-1, 1])
"""The way in which a row's two sides, its min and its max, are relaxed."""
MOMENT_SIZES = {"date": 86_400, "time": 3600, "timestamp": 3600}
"""A moment is no amount, so a move of it is a share of so many seconds."""


class PlacingReader(Reader):
    """Also reads each row's `place`, the hash of its key."""

    def sketch_of(self, name: str, binder: Binder, bench: Workbench) -> Sketch:
        if name in self.problem.constraints and name not in self.problem.wishes:
            sql = binder.plain(self.queries.translations[name].query.tree)
            (plan,) = plan_of(binder.plan(f"select #1, #2, #3, #4 from ({sql})", optimize=True)).inputs
            with suppress(Unreadable):
                return sketch(Interpreter(bench), plan, ("value", "low", "high", "place"))
        return super().sketch_of(name, binder, bench)


class RowIndex:
    """A constraint whose keys are not all known has a last row that stands for the rest, which may be all of it."""

    def __init__(self, scorer: Scorer, reader: Reader, samples: Sequence[Readings]) -> None:
        self.scorer, self.reader = scorer, reader
        self.names = [name for name, each in scorer.problem.constraints.items() if not each.is_wish]
        self.keys = {name: self.keys_of(name, samples) for name in self.names}
        sizes = [len(keys) for keys in self.keys.values()]
        self.first = dict(zip(self.names, np.cumsum([0, *sizes]).tolist(), strict=False))
        self.constraint: Ints = np.arange(len(sizes)).repeat(sizes)
        self.count = len(self.constraint)
        self.labels: dict[int, str] = {}
        """Of the rows that some candidate has had, in the order of their queries."""
        self.bounds = np.full((self.count, 2), np.nan)
        """If they depend on the candidate, those of one."""
        self.is_whole = np.ones(self.count, bool)
        for name in self.names:
            self.note_sizes(name, samples)

    def keys_of(self, name: str, samples: Sequence[Readings]) -> Floats:
        """In order. NaN is the key of the rest."""
        if not (judge := self.scorer.judges[name]).is_query:
            return np.arange(float(judge.width)) if judge.width > 1 else np.array([np.nan])
        if (read := self.reader.sketches.get(name)) is None:
            return np.append(np.unique(np.concatenate([key_column(each[name]) for each in samples])), np.nan)
        keys = self.constants(read, "place")
        return np.array([np.nan]) if np.isnan(keys).any() or not len(keys) else np.unique(keys)

    def constants(self, read: Sketch, column: str) -> Floats:
        """NaN where a row's depends on the candidate."""
        if column not in read.rows:
            return np.full(read.rows.height, np.nan)
        low, high = (np.array(ends)[read.rows[column]] for ends in (self.reader.graph.low, self.reader.graph.high))
        return np.where(low == high, low + read.rows[f"{column}_odd"], np.nan)

    def note_sizes(self, name: str, samples: Sequence[Readings]) -> None:
        for reading in (each[name] for each in samples if name in each):
            self.bounds[self.of(name, reading)] = bounds_of(reading)
            self.is_whole[self.span(name)] &= not (reading.values[np.isfinite(reading.values)] % 1).any()
        if read := self.reader.sketches.get(name):
            rows, given = self.of_sketch(name), np.column_stack([self.constants(read, end) for end in ("low", "high")])
            self.bounds[rows] = np.where(np.isnan(given), self.bounds[rows], given)

    def span(self, name: str) -> Ints:
        return np.arange(self.first[name], self.first[name] + len(self.keys[name]))

    def of_keys(self, name: str, wanted: Floats) -> Ints:
        keys = self.keys[name]
        found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return self.span(name).take(np.where(keys[found] == wanted, found, -1))

    def of(self, name: str, reading: Reading) -> Ints:
        return self.of_keys(name, key_column(reading))

    def of_sketch(self, name: str) -> Ints:
        return self.of_keys(name, self.constants(self.reader.sketches[name], "place"))

    def name(self, row: int) -> str:
        return self.names[int(self.constraint[row])]

    def unit(self, row: int) -> str | None:
        shape = self.scorer.queries.shapes.get(self.name(row))
        return shape.unit if shape else None

    def by_constraint(self, rows: Ints) -> list[Ints]:
        return [rows[self.constraint[rows] == index] for index in np.unique(self.constraint[rows])]

    def sizes(self) -> Floats:
        """What a move of each side is a share of: its bound, or 1 for a bound of 0."""
        sizes = np.nan_to_num(scale(self.bounds), nan=1)
        for name, first in self.first.items():
            if size := MOMENT_SIZES.get(self.unit(first) or ""):
                sizes[self.span(name)] = size
        return sizes

    def steps(self, share: float) -> Floats:
        """A move of each side by that share. Whole numbers and days move by whole ones, and by 1 at least."""
        steps = share * self.sizes() * np.isfinite(self.bounds)
        grains = np.array([MOMENT_SIZES["date"] if self.unit(row) == "date" else 1 for row in range(self.count)])
        whole = np.maximum(np.round(steps / grains[:, None], 9) // 1, 1) * grains[:, None]
        return np.asarray(np.where(self.is_whole[:, None] & (steps > 0), whole, steps))

    @np.errstate(invalid="ignore")
    def judge(self, genome: Genomes, readings: Mapping[str, Reading]) -> Table:
        """One candidate against the rows as they were written. A row that it lacks is met; one not read is not."""
        value, slack, bounds = np.full(self.count, np.nan), np.full(self.count, np.inf), self.bounds.copy()
        is_broken = np.zeros(self.count, bool)
        for name in self.names:
            reading = readings[name]
            found, rows = self.scorer.judges[name](reading, 1).rows, self.of(name, reading)
            last = np.argsort(-found.slack, kind="stable")  # Of those that share a number, the tightest stands.
            value[rows[last]], slack[rows[last]] = reading.values[last], found.slack[last]
            bounds[rows[last]] = bounds_of(reading)[last]
            is_broken[rows[found.violation > 0]] = True
            if reading.errors or not (reading.is_complete or np.isfinite(reading.values).all()):
                is_broken[self.span(name)], slack[self.span(name)] = True, -np.inf
            if (rest := int(self.span(name)[-1])) in rows and np.isnan(self.keys[name][-1]):
                self.labels[rest] = "the other rows" * (rest > self.first[name])
            if not self.labels.keys() >= set(rows.tolist()):
                self.note_labels(name, genome)
        side = (value - bounds[:, 0] > bounds[:, 1] - value).astype(np.int64)
        return Table(
            value=value, slack=slack, side=side, bound=bounds[np.arange(self.count), side], is_broken=is_broken
        )

    def note_labels(self, name: str, genome: Genomes) -> None:
        keys, problem = self.keys[name], self.scorer.problem
        if self.scorer.judges[name].is_query:
            frame = self.scorer.queries.rows(name, problem.space.decode(genome[None]))
            labelled = frame.filter(frame["place"].is_in(keys.tolist())).select("label", "place").rows()
        else:
            texts = problem.workbook.labels(name) if problem.workbook else []
            texts = texts if len(texts) == len(keys) else [f"i {key + 1:.0f}" for key in keys]
            labelled = list(zip(texts, keys, strict=True)) if len(keys) > 1 else []
        for (label, _), row in zip(labelled, self.of_keys(name, np.array([key for _, key in labelled])), strict=True):
            self.labels.setdefault(int(row), label)

    def like(self, other: "RowIndex", rows: Ints) -> Ints:
        """The numbers that another problem's rows have here, where its constraints have the same keys."""
        found = []
        for own in other.by_constraint(rows):
            name = other.name(own[0])
            keys = other.keys[name][own - other.first[name]]
            found.append(self.span(name) if np.isnan(keys).any() else self.span(name)[np.isin(self.keys[name], keys)])
        return np.concatenate(found)

    def named(self, row: int) -> NamedRow:
        low, high = (finite(bound) for bound in self.bounds[row].tolist())
        return NamedRow(self.name(row), self.labels.get(row, ""), low, high, self.unit(row))

    def move(self, judged: Table, row: int, step: float | None = None) -> BoundMove:
        """Of the bound that a candidate breaks: by a step, or else to the candidate's value."""
        side, before = int(judged["side"][row]), float(judged["bound"][row])
        after = float(judged["value"][row] if step is None else before + OUTWARDS[side] * step)
        return BoundMove(self.name(row), self.labels.get(row, ""), ("min", "max")[side], before, after, self.unit(row))

    def is_idle(self, row: int) -> bool:
        """Whether it stands for the rest of a constraint's rows, and no candidate has had such a row."""
        keys = self.keys[name := self.name(row)]
        return len(keys) > 1 and bool(np.isnan(keys[row - self.first[name]])) and row not in self.labels

    def in_order(self, rows: Ints) -> list[int]:
        """By constraint, and then as people expect their keys."""
        wanted, found = set(rows.tolist()), []
        for own in self.by_constraint(rows):
            labels = [
                label for row, label in self.labels.items() if row in wanted and self.name(row) == self.name(own[0])
            ]
            ranks = {label: rank for rank, label in enumerate(natural_order(pl.Series(labels, dtype=pl.String)))}
            found += sorted(own.tolist(), key=lambda row: ranks.get(self.labels.get(row), len(ranks)))
        return found


def key_column(reading: Reading) -> Floats:
    """A function's rows are known by their positions."""
    return places(reading.owners).astype(float) if reading.places is None else reading.places


def bounds_of(reading: Reading) -> Floats:
    return np.column_stack(np.broadcast_arrays(reading.low, reading.high, reading.values)[:2])
