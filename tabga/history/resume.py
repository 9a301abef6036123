"""Reads back what a search needs to go on from an earlier one."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tabga.database import literal
from tabga.errors import TabgaError
from tabga.history import identity
from tabga.history.reader import History
from tabga.problem.parameters import scenario_label
from tabga.problem.problem import Problem
from tabga.search.engine.cache import REACH
from tabga.search.engine.records import Stored
from tabga.table import Array, Table
from tabga.variables.genomes import from_bytes

SAMPLES = 5
"""How many stored evaluations may be scored again."""
EVALUATION = (
    "run, individual_id, generation, genome, coalesce(fitness, 'nan') as fitness, "
    "coalesce(e.violation, 'infinity') as violation, measures from tabga_store.evaluations as e join own using (run_id)"
)
ON_FRONT = "(run_id, individual_id) in (select run_id, unnest(front) from own)"

PROGRESS = f""", last_generations as (
    select run_id, max(generation) as generation, max(evaluations) as evaluations,
        arg_max(hypervolume, generation) as hypervolume
    from tabga_store.generations semi join own using (run_id) group by run_id
), totals as (
    select run_id, max(individual_id) as evaluations,
        max(generation) filter (individual_id = best_individual_id or on_front) as improved,
        min(individual_id) filter (is_hit) as to_target, min(generation) filter (is_hit) as target_generation
    from (
        select *, e.violation = 0 and fitness * sign >= $goal::double and samples is null as is_hit,
            {ON_FRONT} as on_front
        from tabga_store.evaluations as e join own using (run_id)
    ) group by run_id
)
-- One row a run: where its stored rows end.
select
    coalesce(t.evaluations, 0) as evaluations, coalesce(known, 0) as known, failures, seconds,
    coalesce(t.improved, 0) as improved,
    coalesce(g.generation + 1, 0) as generation, coalesce(g.evaluations, 0) as recorded,
    coalesce(g.hypervolume, 'nan') as hypervolume, coalesce(trials, 0) as trials,
    if(stop_reason = 'impossible', '-infinity', coalesce(bound * sign, 'infinity')) as bound,
    coalesce(violation = 0 and bound = best, false)::integer as is_optimal,
    [coalesce(reference[place + 1], 'nan') for place in range($objectives)] as reference,
    coalesce(if($goal is null, evaluations_to_target, t.to_target), 0) as to_target,
    coalesce(if($goal is null, generations_to_target, t.target_generation), 0) as target_generation
from own left join last_generations as g using (run_id) left join totals as t using (run_id)
order by run"""


class Changed(TabgaError):
    """The measures may no longer give a run's stored results."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass
class Saved:
    search: str
    first_run: int
    parcels: int
    options: dict[str, Any]
    state: bytes
    fingerprint: dict[str, str]
    description: dict[str, Any]
    started: datetime
    origins: list[str]
    is_noisy: bool
    stop_reasons: list[str | None]
    has_answer: bool
    pace: float
    """The seconds that it has taken for each evaluation."""

    @property
    def is_format_1(self) -> bool:
        """Whether it was last run under format 1, whose fingerprints of callables are not comparable."""
        return "fingerprint" not in self.options

    def arrays(self) -> dict[str, Array]:
        """The state; none if it is damaged, in whatever way."""
        try:
            with np.load(io.BytesIO(self.state), allow_pickle=False) as arrays:
                return {name: np.asarray(array) for name, array in arrays.items()}
        except Exception:
            return {}

    def own(self, query: str) -> str:
        """A query that sees this search's rows of `runs` as `own`."""
        runs = f"from tabga_store.runs where search = {literal(self.search)}"
        return f"with own as (select *, run_id - {int(self.first_run)} as run {runs}) {query}"


def find_search(history: History, problem: dict[str, Any], run_id: int | None) -> Saved | None:
    """The search that holds a run, or else the latest of this problem, with its parameters' values if there is one."""
    if run_id is not None:
        history.run(run_id)
    found = history.records(
        """select search, first_run, parcels, options, state, fingerprint, description, started, origins,
            samples is not null as is_noisy, stop_reasons, has_answer, pace
        from tabga_store.searches
        join tabga_store.runs using (search)
        join tabga_store.problems using (problem_schema)
        join (
            select search, list(distinct stop_reason) as stop_reasons, count(best_individual_id) > 0 as has_answer,
                max(seconds) / greatest(sum(evaluations), 1) as pace
            from tabga_store.runs group by search
        ) using (search)
        where coalesce(run_id = $1, runs.problem = $2 or problem_schema = $3)
        order by runs.problem = $2 desc, coalesce((description -> 'parameters') = json($4), false) desc, run_id desc
        limit 1""",
        [run_id, problem["name"], problem["schema"], json.dumps(problem.get("description", {}).get("parameters"))],
    )
    if not found:
        return None
    (saved,) = found
    for key in ("options", "fingerprint", "description"):
        saved[key] = dict(json.loads(saved[key]))
    return Saved(**saved)


def find_errand(history: History, run_id: int, problem: Problem, notes: Mapping[str, Any]) -> int | None:
    """The latest run that serves that one with this very problem."""
    wanted = {"fingerprint": identity.fingerprint(problem), "notes": notes}
    query = "select run_id, options from tabga_store.runs join tabga_store.searches using (search) where serves = ?"
    found = [run for run in history.records(query, [run_id]) if wanted.items() <= json.loads(run["options"]).items()]
    return max((run["run_id"] for run in found), default=None)


def refuse_changes(saved: Saved, problem: Problem, record: dict[str, Any]) -> None:
    if changed := changed_parts(saved, problem, record):
        former = saved.description.get("parameters", {})
        others = {name: value for name, value in former.items() if identity.PARAMETER_PART + name in changed}
        raise change_error(saved, changed, f": it had {scenario_label(others)}, which --set can give" * bool(others))


def changed_parts(saved: Saved, problem: Problem, record: dict[str, Any]) -> list[str]:
    before, after = dict(saved.options.get("fingerprint", saved.fingerprint)), record["fingerprint"]
    if saved.is_format_1:  # A callable's part cannot be compared, but its sense and its bounds can.
        for name, measure in problem.measures.items():
            kind = "objectives" if name in problem.objectives else "constraints"
            is_same = saved.description[kind].get(name) == record["description"][kind].get(name)
            if callable(measure.python) and is_same and (subject := identity.subject_of(problem, name)) in before:
                before[subject] = after[subject]
    return identity.changes(before, after)


def change_error(saved: Saved, changed: list[str], evidence: str = "") -> Changed:
    fix = "Undo the change, or leave out --resume to start a new run in the same file."
    cause = f"a change to {', '.join(changed)}{evidence}"
    return Changed(f"Run {saved.first_run} cannot be resumed, because of {cause}. {fix}", cause)


def recall(history: History, saved: Saved, objectives: int, has_cache: bool, goal: float | None) -> Stored:
    """`goal` is the score of a target that the search did not have before."""
    runs = stored(history, saved.own(PROGRESS), {"goal": goal, "objectives": objectives})
    recent = f"select {EVALUATION} where individual_id > evaluations - {REACH}"
    front = f"select {EVALUATION} where {ON_FRONT} order by run, individual_id"
    # A run that never had an answer has no population, so it gets another try only if none of them has.
    failed = "stop_reason = 'failed'" + " and best_individual_id is not null" * saved.has_answer
    outage = f"""select run, individual_id from tabga_store.evaluations join own using (run_id) where {failed}
        qualify individual_id > coalesce(max(individual_id) filter (fitness is not null) over (partition by run), 0)
            and error is not null"""
    return Stored(
        runs=runs,
        recent=stored(history, saved.own(recent)) if has_cache else Table(),
        front=stored(history, saved.own(front)) if objectives > 1 else Table(),
        outage=stored(history, saved.own(outage)) if "failed" in saved.stop_reasons else Table(),
    )


def contenders(history: History, saved: Saved) -> Table:
    """The evaluations that each run's answer rests on: under noise, all of them."""
    chosen = f"samples is not null or individual_id = best_individual_id or {ON_FRONT}"
    return stored(history, saved.own(f"select {EVALUATION} where {chosen} order by run, individual_id"))


def fittest(history: History, saved: Saved, count: int) -> Table:
    """Each run's best genomes, best first. A trade-off's front leads, shuffled so that all of it has a chance."""
    query = f""", fittest as (
            select run_id, min(individual_id) as individual_id, row_number() over (
                partition by run_id
                order by min(md5(genome)) filter ({ON_FRONT}) nulls last,
                    avg(e.violation), avg(fitness * sign) desc nulls last, min(individual_id)
            ) as place
            from tabga_store.evaluations as e join own using (run_id) where error is null group by run_id, genome
        )
        select {EVALUATION} join fittest using (run_id, individual_id) where place <= {count} order by run, place"""
    return stored(history, saved.own(query))


def samples(history: History, saved: Saved) -> Table:
    """The answer of the first run that has one, and then some evaluations from all along that run.

    The results that it was given may have been rounded, so they are not among them.
    """
    query = f"""select {EVALUATION}, lateral (select coalesce(known, 0) as given)
        where run = (select min(run) from own where best_individual_id is not null) and error is null
            and individual_id > given and (individual_id = best_individual_id
                or (individual_id - given - 1) % ((evaluations - given) // {SAMPLES - 1} + 1) = 0)
        order by individual_id != best_individual_id, individual_id"""
    return stored(history, saved.own(query))


def stored(history: History, query: str, parameters: dict[str, Any] | None = None) -> Table:
    frame = pl.DataFrame(history.connection.sql(query, params=parameters))
    if frame.is_empty():
        return Table()
    table = Table()
    for column in frame:
        if column.dtype == pl.Binary:
            table[column.name] = from_bytes(np.frombuffer(b"".join(column), np.uint8).reshape(frame.height, -1))
        elif column.dtype != pl.List:
            table[column.name] = column.to_numpy().astype(np.int64 if column.dtype.is_integer() else float)
        elif not column.has_nulls():
            table[column.name] = column.explode().to_numpy().reshape(frame.height, -1)
    return table
