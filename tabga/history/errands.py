"""What the runs that were made for another have found."""

from dataclasses import dataclass, field, replace
from typing import Self

from tabga.history.answers import Answer, Run, answer
from tabga.history.reader import History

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
        query = """select purpose, max(run_id) from tabga_store.runs
            where serves = ? and objective_name = 'changes' and best is not null group by purpose"""
        counts = dict(history.connection.execute(query, [run["run_id"]]).fetchall())
        ids = run["settings"].get("counted_in", counts.get(COUNTING)), counts.get(STEADYING)
        counting, steadying = (count_in(history, run_id) if run_id else None for run_id in ids)
        dead_end = next((plan for plan in plans if not plan.feasible), None)
        distance = found[0]["least_distance"] if found else 0
        return cls([plan for plan in plans if plan.feasible], distance, dead_end, counting, steadying)


def count_in(history: History, run_id: int) -> Answer:
    """Such a run's target is the changes that every candidate has, so to reach it is a proof too."""
    found = answer(history, run_id)
    return replace(found, proved=found.proved or history.run(run_id)["stop_reason"] == "target")
