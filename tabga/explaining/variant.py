"""The problem with some rows dropped or moved, and perhaps another objective, as the user's own measures judge it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tabga.explaining.rows import OUTWARDS, Readings, RowIndex, bounds_of
from tabga.scoring.judge import Judgement
from tabga.scoring.readings import NO_VALUE_VIOLATION, Reading
from tabga.scoring.scorer import Scorer
from tabga.table import Floats, Ints, Mask, Table
from tabga.variables.genomes import Genomes


@dataclass(frozen=True)
class Variant:
    rows: RowIndex
    is_kept: Mask
    moves: Floats
    """How far each row's two sides are relaxed."""
    objective: str | None = None
    """One of the problem's. Without it, the cost is how far the moved rows are past their bounds, as shares."""
    is_one_move: bool = False
    """Whether only one row may make use of its move."""

    @classmethod
    def of(cls, rows: RowIndex, kept: Ints | slice = np.s_[:], objective: str | None = None) -> "Variant":
        is_kept = np.zeros(rows.count, bool)
        is_kept[kept] = True
        return cls(rows, is_kept, np.zeros((rows.count, 2)), objective)

    def moving(self, moved: Ints, by: Floats | float = np.inf) -> "Variant":
        moves = self.moves.copy()
        moves[moved] = by
        return replace(self, moves=moves)

    @property
    def is_moved(self) -> Mask:
        return np.asarray(self.moves.any(axis=1))

    def constraints(self, among: Mask) -> list[str]:
        return [self.rows.names[index] for index in np.unique(self.rows.constraint[among])]

    @property
    def measures(self) -> list[str]:
        """The objective and the constraints that it needs. The soft ones go with the objective."""
        soft = [name for name in self.rows.scorer.problem.constraints if name not in self.rows.first]
        return ([self.objective, *soft] if self.objective else []) + self.constraints(self.is_kept)

    def applied(self, name: str, reading: Reading) -> Reading:
        rows = self.rows.of(name, reading)
        is_kept = self.is_kept[rows]
        low, high = (bounds_of(reading) + OUTWARDS * np.where(is_kept[:, None], self.moves[rows], np.inf)).T
        return replace(reading, values=np.where(is_kept, reading.values, 0), low=low, high=high)

    @np.errstate(invalid="ignore")
    def cost(self, readings: Readings, count: int) -> Floats:
        costs, sizes = np.zeros(count), self.rows.sizes()
        for name in self.constraints(self.is_moved):
            reading, rows = readings[name], self.rows.of(name, readings[name])
            shares = np.fmax(OUTWARDS * (reading.values[:, None] - bounds_of(reading)), 0) / sizes[rows]
            shares = np.nan_to_num(shares, posinf=NO_VALUE_VIOLATION) * (self.moves[rows] > 0)
            costs += np.bincount(reading.owners, shares.sum(axis=1), count)
        return costs

    def moves_used(self, readings: Readings, count: int) -> Floats:
        used = np.zeros(count)
        for name in self.constraints(self.is_moved):
            is_broken = self.rows.scorer.judges[name](readings[name], count).rows.violation > 0
            pairs = readings[name].owners * self.rows.count + self.rows.of(name, readings[name])
            used += np.bincount(np.unique(pairs[is_broken]) // self.rows.count, minlength=count)
        return used


class VariantScorer(Scorer):
    variant: Variant | None = None
    """None for the problem as it is."""
    readings: Readings
    """Of the last batch, with the bounds as they were written."""

    @property
    def needs_calls(self) -> bool:
        needed = self.variant.measures if self.variant else self.problem.measures
        return any(name not in self.queries.measures for name in needed)

    def score(self, genomes: Genomes, tickets: Ints) -> Table:
        """As a call of it does, but `fitness` is the variant's objective. Nothing is called that it does not need."""
        variant, count, self.readings = self.variant, len(genomes), {}
        if self.needs_calls:
            results = self(genomes, tickets)
        else:
            uncalled = self.problem.measures.keys() - self.queries.measures.keys()
            told = {name: Reading(np.full(count, np.nan)) for name in uncalled}
            results = self.finish(self.begin(genomes, None), told)
        if variant and not variant.objective:
            results["fitness"] = np.where(
                results["violation"] < np.inf, variant.cost(self.readings, count)[: results.height], np.nan
            )
        elif variant and self.problem.is_trade_off:
            own = results["measures"][:, self.columns.index((variant.objective or "", "value"))]
            results["fitness"] = np.where(results["violation"] < np.inf, own, np.nan)
        if variant and variant.is_one_move:
            excess = np.maximum(variant.moves_used(self.readings, count) - 1, 0)[: results.height]
            results |= {name: results[name] + excess for name in ("violation", "other_violation") if name in results}
        return results

    def judge(self, readings: Mapping[str, Reading], count: int) -> dict[str, Judgement]:
        self.readings |= readings
        if variant := self.variant:
            moved = {name: variant.applied(name, readings[name]) for name in variant.rows.names if name in readings}
            readings = {**readings, **moved}
        return super().judge(readings, count)

    def failures(self, readings: Mapping[str, Reading], ruled_out: Mask | None) -> dict[int, str]:
        needed = self.variant.measures if self.variant else list(readings)
        return super().failures({name: readings[name] for name in needed}, ruled_out)

    def readings_of(self, candidate: int) -> Readings:
        """The constraints' readings for one of the last batch."""
        return {name: alone(self.readings[name], candidate) for name in self.judges}


def alone(reading: Reading, candidate: int) -> Reading:
    own = reading.owners == candidate
    low, high = bounds_of(reading)[own].T
    errors = {0: reading.errors[candidate]} if candidate in reading.errors else {}
    owners = None if reading.candidates is None else np.zeros(len(low), np.int64)
    keys = None if reading.places is None else reading.places[own]
    return replace(
        reading, values=reading.values[own], errors=errors, candidates=owners, low=low, high=high, places=keys
    )
