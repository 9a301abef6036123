"""What a run gives back: a handle on its rows in the file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from tabga.database import literal
from tabga.history.answers import Answer, answer
from tabga.history.reader import reading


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
        loss = pl.when(pl.col("sense") == "maximize").then(-pl.col("best")).otherwise("best")
        return int(self.runs.sort("violation", loss, "run_id", nulls_last=True)["run_id"][0])

    @cached_property
    def best(self) -> Answer:
        run_id = self.run_id
        with reading(self.db) as history:
            return answer(history, run_id)

    def query(self, sql: str) -> pl.DataFrame:
        """Read-only SQL over every run of the file, with this problem's tables and views."""
        run_id = self.run_id
        with reading(self.db) as history:
            history.focus(run_id)
            return history.query(sql)
