"""Reads back what was worked out for a run's answer: the parts of its objectives, and its derived tables."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from tabga.history.reader import History

ADDING_ERROR = 1e-9
"""By what share of their sizes the parts may miss the whole."""
NOT_STORED = "the run is still going, or was killed before it stored this. Ending it, or --resume, works it out."


class Derived(NamedTuple):
    """A derived table that uses variables, as it is in an answer."""

    frame: pl.DataFrame
    chosen: list[str]
    """The columns that may differ from one candidate to the next."""
    error: str | None
    """Why it has no rows here, if it could not be worked out."""


def stored_workings(history: History, run: Mapping[str, Any]) -> dict[str, Any]:
    query = "select workings from tabga_store.workings where run_id = ? and individual_id = ? and workings notnull"
    found = history.records(query, [run["run_id"], run["best_individual_id"]])
    return dict(json.loads(found[0]["workings"])) if found else {"parts": {}, "tables": {}}


def derived_tables(history: History, run: Mapping[str, Any]) -> dict[str, Derived]:
    stored = stored_workings(history, run)["tables"]
    found = {}
    for name in run["description"].get("derived", ()):
        known = stored.get(name, {"chosen": [], "error": f"Table {name}: {NOT_STORED}"})
        found[name] = Derived(history.own_table(run, f"best_{name}"), **known)
    return found


def answer_frames(history: History, run: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    """The rows of each `best_` view, but for a derived table that could not be worked out."""
    variables = run["description"]["variables"]
    names = dict.fromkeys(each["per"] or name for name, each in variables.items() if not each["single"])
    frames = {name: history.own_table(run, f"best_{name}") for name in names}
    return frames | {name: table.frame for name, table in derived_tables(history, run).items() if not table.error}


def accounts_for(parts: Mapping[str, float], whole: float | None) -> bool:
    allowance = ADDING_ERROR * math.fsum(map(abs, parts.values()))
    return whole is not None and len(parts) > 1 and abs(math.fsum(parts.values()) - whole) <= allowance
