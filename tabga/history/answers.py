"""An individual in the user's own terms."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabga.database import identifier
from tabga.errors import TabgaError
from tabga.history.reader import History


@dataclass(frozen=True)
class Answer:
    run_id: int
    individual_id: int
    generation: int
    fitness: float | None
    feasible: bool
    violation: float
    variables: dict[str, Any]
    """A plain value, or an array in row order."""
    constraints: dict[str, dict[str, Any]]
    """`value` and `slack` of the tightest row, `min` and `max` as written, and for a run's answer all the `rows`."""
    outputs: dict[str, float | None]
    objectives: dict[str, float | None]
    samples: int | None = None
    """With a noisy objective, how many readings `fitness` is the mean of."""


def answer(history: History, run_id: int | None = None, individual_id: int | None = None) -> Answer:
    """An individual of a run: by default the answer of the latest."""
    run = history.run(run_id)
    description, individual_id = run["description"], individual_id or run["best_individual_id"]
    if individual_id is None:
        raise no_answer(history, run)
    where = f"where run_id = {int(run['run_id'])} and individual_id = {int(individual_id)}"
    is_best = individual_id == run["best_individual_id"]
    view = f"{identifier(run['problem_schema'])}.{'answers' if is_best else 'solutions'}"
    (row,) = history.records(f"from {view} {where}")
    (stored,) = history.records(f"select generation, measures from tabga_store.evaluations {where}")
    measures = {
        (name, part): value if math.isfinite(value) else None
        for (name, part), value in zip(description["measures"], stored["measures"] or [], strict=True)
    }
    limits = history.records(f"from limits {where}") if description["constraints"] else []
    return Answer(
        run_id=run["run_id"],
        individual_id=individual_id,
        generation=stored["generation"],
        fitness=row["fitness"],
        feasible=row["violation"] == 0,
        violation=row["violation"],
        variables={
            name: row[name] if variable["single"] else np.array(row[name])
            for name, variable in description["variables"].items()
        },
        constraints={
            name: {"value": measures[name, "value"], "slack": measures[name, "slack"], **bounds}
            | {"rows": [limit_row(limit) for limit in limits if limit["name"] == name]}
            for name, bounds in description["constraints"].items()
        },
        outputs={name: measures[name, "value"] for name in description["outputs"]},
        objectives={name: measures.get((name, "value"), row["fitness"]) for name in description["objectives"]},
        samples=run["samples"] if is_best else None,
    )


def limit_row(limit: dict[str, Any]) -> dict[str, Any]:
    numbers = {key: limit[key] if math.isfinite(limit[key]) else None for key in ("value", "min", "max", "slack")}
    return {"label": limit["label"], **numbers}


def no_answer(history: History, run: dict[str, Any]) -> TabgaError:
    failed = history.records("select error from tabga_store.evaluations where run_id = ? limit 1", [run["run_id"]])
    if failed and failed[0]["error"]:
        return TabgaError(f"Every candidate of run {run['run_id']} failed. The first: {failed[0]['error']}")
    return TabgaError(f"Run {run['run_id']} has no answer yet, since its first batch is not finished.")
