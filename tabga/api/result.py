"""What a run gives back: a handle on its rows in the file."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.history.answers import Answer, answer, answers
from tabga.history.breakdown import answer_frames
from tabga.history.errands import Errands
from tabga.history.importance import importance
from tabga.history.reader import reading
from tabga.history.twins import distinct_front
from tabga.json_text import native
from tabga.search.engine.ranking import best_row
from tabga.table import Table


@dataclass(frozen=True)
class Result:
    db: Path
    search: str

    @cached_property
    def runs(self) -> pl.DataFrame:
        """The rows of `runs` that this call made or went on with."""
        own = f"select run_id from tabga_store.runs where search = {literal(self.search)}"
        with reading(self.db) as history:
            return history.query(f"from runs where run_id in ({own}) order by run_id")

    @cached_property
    def run_id(self) -> int:
        """The run with the best answer."""
        score = pl.when(pl.col("sense") == "maximize").then("best").otherwise(-pl.col("best"))
        merits = self.runs.select(pl.col("violation").fill_null(np.inf), score=score.fill_null(-np.inf))
        return int(self.runs["run_id"][best_row(Table({column.name: column.to_numpy() for column in merits}))])

    @cached_property
    def best(self) -> Answer:
        run_id = self.run_id
        with reading(self.db) as history:
            return for_python(answer(history, run_id))

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Each table that has variables or is derived from them, as it is in the best answer."""
        run_id = self.best.run_id
        with reading(self.db) as history:
            return answer_frames(history, history.run(run_id))

    @cached_property
    def front(self) -> list[Answer]:
        """A trade-off's feasible answers that no other beats in every objective, by the first. Otherwise the best."""
        best = self.best
        if len(best.objectives) == 1:
            return [best] * best.feasible
        with reading(self.db) as history:
            run = history.run(best.run_id)
            ids = distinct_front(history, run) if best.feasible else []
            return [for_python(each) for each in answers(history, run, ids)]

    @cached_property
    def alternatives(self) -> list[Answer]:
        """The further plans that `alternatives` found. Each is the answer of a run of its own."""
        run_id = self.run_id
        with reading(self.db) as history:
            return [for_python(plan) for plan in Errands.read(history, history.run(run_id)).plans]

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each variable's share in the variation of the objective, over what the best run tried."""
        run_id = self.run_id
        with reading(self.db) as history:
            return importance(history, history.run(run_id))

    def report(self, out: str | Path | None = None) -> Path:
        """Write the best run's page, and give its path."""
        from tabga.outputs.report import report  # It brings in matplotlib.

        return report(self.db, out, run=self.run_id)

    def query(self, sql: str) -> pl.DataFrame:
        """Read-only SQL over every run of the file, with this problem's tables and views."""
        run_id = self.run_id
        with reading(self.db) as history:
            history.focus(run_id)
            return history.query(sql)


def for_python(found: Answer) -> Answer:
    return replace(found, variables={name: native(value) for name, value in found.variables.items()})
