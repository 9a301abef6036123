"""Each run's answer so far: its best individual, and on a tie the earliest."""

from typing import ClassVar

import numpy as np

from tabga.problem.constraints import ROUNDING
from tabga.search.engine.algorithm import Algorithm, Context
from tabga.search.engine.ranking import beats, best_first
from tabga.search.engine.state import Stateful
from tabga.table import Array, Ints, Table, starts

LEADER = ("individual_id", "generation", "genome", "score", "violation")


class Leaders(Stateful):
    state: ClassVar[tuple[str, ...]] = ("best", "improved")

    def __init__(self, context: Context) -> None:
        self.context, runs = context, context.settings.runs
        self.best = Table(
            individual_id=np.zeros(runs, np.int64),
            generation=np.zeros(runs, np.int64),
            genome=np.zeros((runs, context.space.words), np.uint64),
            score=np.full(runs, -np.inf),
            violation=np.full(runs, np.inf),
        )
        self.improved = np.zeros(runs, np.int64)
        """The last generation in which each run gained anything."""
        self.hypervolume = np.full(runs, np.nan)

    def enter(self, new: Table) -> bool:
        """Take note of new evaluations. Says whether any run's answer changed."""
        holders = self.best if len(self.improved) == 1 else self.best.select("score", "violation").take(new["run"])
        better = beats(new, holders)
        if "wins_ties" in new:
            is_tie = np.isclose(new["score"], holders["score"], ROUNDING, 0) & (new["violation"] == 0)
            better |= new["wins_ties"] & is_tie
        if not np.count_nonzero(better):
            return False
        gains = new.select("run", *LEADER).filter(better)
        gains = gains.take(best_first(gains, "run")[starts(gains["run"])])
        self.promote(gains)
        return True

    def promote(self, gains: Table) -> None:
        for name in LEADER:
            self.best[name][gains["run"]] = gains[name]
        self.improved[gains["run"]] = self.context.generation[gains["run"]]

    def recall(self, feasible: Table) -> None:
        """Take back the stored members of the runs' fronts, on resuming."""

    def take_over(self, rows: Table, runs: Table) -> None:
        """Start from the stored evaluations that may be the answer, in order of run and id."""
        if rows.height:
            self.enter(rows)
        self.improved, self.hypervolume = runs["improved"].copy(), runs["hypervolume"].copy()

    def reached(self, score: float) -> Array:
        return np.where(self.best["violation"] == 0, self.best["score"], -np.inf) >= score

    def answers(self) -> dict[str, Array | list[Array]]:
        """Columns with one row a run."""
        return {name: column.copy() for name, column in self.best.items()}

    def extend(self, batch: Table) -> Table:
        """An algorithm's proposals, with any that are needed to be sure of the answer."""
        return batch

    def review(self, scored: Table, algorithm: Algorithm, active: Ints) -> Ints:
        """Hand the algorithm its own proposals back."""
        return algorithm.accept(scored, active)

    def close(self, runs: Ints, urgent: Array) -> None:
        """These runs' generations are ending. An urgent one's figures must be exact."""
