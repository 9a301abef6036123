"""What a run found, laid out in the user's own tables. The terminal and the workbook both show these."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from tabga.database import identifier
from tabga.history import answers
from tabga.history.answers import Answer, Run
from tabga.history.reader import History
from tabga.outputs.limits import limits_frame


class Change(NamedTuple):
    variable: str
    row: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Findings:
    path: Path
    run: Run
    best: Answer
    start: Answer | None
    others: list[Answer]
    """The alternatives, best first; for a trade-off, members of the front in its order, the best among them."""
    front_size: int
    inputs: dict[str, pl.DataFrame]
    """The user's tables that have variables."""

    @classmethod
    def read(cls, history: History, run_id: int | None, top: int | None = None, front: int | None = None) -> Self:
        """`top` individuals in all. Without it: one, or of a trade-off's front `front`, or else the whole front."""
        run = history.run(run_id)
        best, description, ids = answers.answer(history, run["run_id"]), run["description"], []
        if len(best.objectives) > 1 and best.feasible:
            ids = answers.front(history, run)
            others = answers.answers(history, run, spread_around(ids, best.individual_id, top or front or len(ids)))
        else:
            others = answers.alternatives(history, run, top - 1) if top and top > 1 else []
        inputs = {
            name: history.query(f"from {identifier(run['problem_schema'])}.{identifier(table['stored'])}")
            for name, table in description["tables"].items()
            if any(variable["per"] == name for variable in description["variables"].values())
        }
        return cls(history.path, run, best, answers.start(history, run), others, len(ids), inputs)

    @property
    def variables(self) -> dict[str, dict[str, Any]]:
        return dict(self.run["description"]["variables"])

    @property
    def senses(self) -> dict[str, str]:
        return dict(self.run["description"]["objectives"])

    def variables_of(self, table: str) -> dict[str, str]:
        """The type of each variable that is a column of the table."""
        return {name: variable["type"] for name, variable in self.variables.items() if variable["per"] == table}

    def table(self, name: str) -> pl.DataFrame:
        """One of the user's tables, with the chosen values filled in."""
        columns = [pl.Series(key, self.best.variables[key].tolist()) for key in self.variables_of(name)]
        return self.inputs[name].hstack(columns)

    def labels(self, name: str) -> list[str]:
        """What to call each of a variable's values: its name, its row's key, or else its number."""
        variable = self.variables[name]
        if variable["single"] or variable["names"]:
            return list(variable["names"]) or [""]
        frame = self.inputs.get(variable["per"], pl.DataFrame())
        if key := key_columns(frame):
            return [row_label(row) for row in frame.select(key).iter_rows(named=True)]
        return [str(number) for number in range(1, len(self.best.variables[name]) + 1)]

    def changes(self, before: Answer, after: Answer) -> list[Change]:
        """Against the start, a cell that is fixed at another value has changed too."""
        found = []
        for name, variable in self.variables.items():
            old, new = (np.atleast_1d(each.variables[name]) for each in (before, after))
            former = {row: old.item(row) for row in (old != new).nonzero()[0].tolist()}
            former |= dict(variable.get("overruled", ())) if before is self.start else {}
            labels = self.labels(name) if former else []
            found += [Change(name, labels[row], former[row], new.item(row)) for row in sorted(former)]
        return found

    def limits(self) -> pl.DataFrame:
        return limits_frame(self.best.constraints)

    def gains(self, start: Answer) -> dict[str, float | None]:
        """By how much each objective is better than at the start."""
        signs = {name: 1 if sense == "maximize" else -1 for name, sense in self.senses.items()}
        pairs = {name: (start.objectives[name], self.best.objectives[name]) for name in signs}
        return {name: None if a is None or b is None else signs[name] * (b - a) for name, (a, b) in pairs.items()}


def key_columns(frame: pl.DataFrame) -> list[str]:
    """The first columns that tell all rows apart, without those that the rest can do without; none if none do."""
    names = [cells.name for cells in frame if not (cells.dtype.is_float() or cells.dtype.is_nested())]
    prefixes = (names[: size + 1] for size in range(len(names)))
    key = next((prefix for prefix in prefixes if frame.n_unique(prefix) == frame.height), [])
    for name in reversed(key[1:-1]):
        rest = [other for other in key if other != name]
        key = rest if frame.n_unique(rest) == frame.height else key
    return key


def row_label(key: dict[str, Any]) -> str:
    """Such as "Ann, day 1": a number means nothing without its column's name."""
    return ", ".join(f"{name} {value}" if isinstance(value, int) else str(value) for name, value in key.items())


def spread_around(ids: list[int], chosen: int, count: int) -> list[int]:
    """That many of the ids, evenly spaced and in their order, the chosen one among them."""
    rest = [each for each in ids if each != chosen]
    places = np.linspace(0, len(rest) - 1, min(count - 1, len(rest))).round().astype(int)
    kept = {chosen, *(rest[place] for place in places)}
    return [each for each in ids if each in kept]
