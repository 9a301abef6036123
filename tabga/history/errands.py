"""What the runs that were made for another have found."""

from dataclasses import dataclass, field, replace
from typing import Self

from tabga.history.answers import Answer, Run, answer
from tabga.history.reader import History
from tabga.search.engine.settings import FEWEST

COUNTING, STEADYING, ALTERNATIVE = "fewest changes", "fewer changes", "alternative"
"""Purposes: the fewest changes of any plan, those of one as good as the answer, and a plan unlike the others."""


@dataclass(frozen=True)
class Errands:
    plans: list[Answer] = field(default_factory=list)
    """The alternatives, each the answer of a run of its own."""
    least_distance: int = 0
    dead_end: Answer | None = None
    """The infeasible answer at which the search for further alternatives ended."""
    counting: Answer | None = None
    steadying: Answer | None = None
    """The answers of the runs with those purposes. Their fitness is a count of changes."""

    @classmethod
    def read(cls, history: History, run: Run) -> Self:
        found = history.records("from alternatives where run_id = ? and feasible is not null", [run["run_id"]])
        plans = [answer(history, each["plan_run_id"]) for each in found]
        query = "select max(run_id) from tabga_store.runs where serves = ? and purpose = ? and best is not null"
        ((later,),) = history.connection.execute(query, [run["run_id"], STEADYING]).fetchall()
        is_asked = run["violation"] != 0 or run["settings"].get("max_changes") == FEWEST
        ids = run["settings"].get("counted_in") if is_asked else None, later
        counting, steadying = (count_in(history, run_id) if run_id else None for run_id in ids)
        dead_end = next((plan for plan in plans if not plan.feasible), None)
        distance = found[0]["least_distance"] if found else 0
        return cls([plan for plan in plans if plan.feasible], distance, dead_end, counting, steadying)


def count_in(history: History, run_id: int) -> Answer | None:
    """To have only the changes that every candidate has is a proof too. None if the run did not count them."""
    found, least = answer(history, run_id), history.run(run_id)["settings"].get("least")
    return None if least is None else replace(found, proved=found.proved or found.fitness == least)
