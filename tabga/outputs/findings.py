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

KEY_COLUMNS = 3
LIMITS = {"constraint": pl.String, "row": pl.String} | dict.fromkeys(("value", "min", "max", "slack"), pl.Float64)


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
            others = answers.answers(history, run, spread(ids, best.individual_id, top or front or len(ids)))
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
        """What to call each of a variable's values: its name, its row's first columns, or else its number."""
        variable = self.variables[name]
        if variable["single"] or variable["names"]:
            return list(variable["names"]) or [""]
        frame = self.inputs.get(variable["per"], pl.DataFrame())
        for size in range(1, min(KEY_COLUMNS, frame.width) + 1):
            if frame.dtypes[size - 1].is_float() or frame.dtypes[size - 1].is_nested():
                break
            if frame[:, :size].is_unique().all():
                return [" ".join(map(str, row)) for row in frame[:, :size].iter_rows()]
        return [str(number) for number in range(1, len(self.best.variables[name]) + 1)]

    def changes(self, before: Answer, after: Answer) -> list[Change]:
        found = []
        for name in self.variables:
            old, new = (np.atleast_1d(each.variables[name]) for each in (before, after))
            if rows := (old != new).nonzero()[0].tolist():
                labels = self.labels(name)
                found += [Change(name, labels[row], old.item(row), new.item(row)) for row in rows]
        return found

    def limits(self) -> pl.DataFrame:
        """One row per row of each constraint; only its tightest, where no others were stored."""
        rows = []
        for name, constraint in self.best.constraints.items():
            named = [bound for bound in (constraint["min"], constraint["max"]) if isinstance(bound, str)]
            tightest = {key: None if isinstance(value, str) else value for key, value in constraint.items()}
            for row in constraint["rows"] or [tightest | {"label": f"tightest, against {named[0]}" if named else ""}]:
                rows.append([name, row["label"] or "", *(row[key] for key in ("value", "min", "max", "slack"))])
        return with_verdicts(pl.DataFrame(rows, LIMITS, orient="row"), self.run["description"]["tolerances"])

    def gains(self, start: Answer) -> dict[str, float | None]:
        """By how much each objective is better than at the start."""
        signs = {name: 1 if sense == "maximize" else -1 for name, sense in self.senses.items()}
        pairs = {name: (start.objectives[name], self.best.objectives[name]) for name in signs}
        return {name: None if a is None or b is None else signs[name] * (b - a) for name, (a, b) in pairs.items()}


def with_verdicts(limits: pl.DataFrame, tolerances: dict[str, float]) -> pl.DataFrame:
    """Adds `status`. Slack within the tolerance is rounding, so such a row counts as binding."""
    value, slack = pl.col("value"), pl.col("slack")
    bound = pl.when((value - pl.col("min") <= pl.col("max") - value) | pl.col("max").is_null()).then("min")
    size = pl.max_horizontal(pl.coalesce(bound, "max", value).abs(), 1)
    margin = size * pl.col("constraint").replace_strict(tolerances, return_dtype=pl.Float64)
    verdict = pl.when(slack < -margin).then(pl.lit("BROKEN")).when(slack <= margin).then(pl.lit("binding"))
    return limits.with_columns(status=verdict.when(slack > margin).then(pl.lit("met")))


def spread(ids: list[int], chosen: int, count: int) -> list[int]:
    """That many of the ids, evenly spaced and in their order, the chosen one among them."""
    rest = [each for each in ids if each != chosen]
    places = np.linspace(0, len(rest) - 1, min(count - 1, len(rest))).round().astype(int)
    kept = {chosen, *(rest[place] for place in places)}
    return [each for each in ids if each in kept]
