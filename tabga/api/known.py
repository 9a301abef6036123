"""What a new search is given: the trials of `known`, and those results of `from_run` that still hold."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tabga.api.rescoring import EXACT_VALUES, has_unknown_data, refuse_stale
from tabga.api.trials import Trials, paid_wants, read_trials
from tabga.errors import TabgaError, log
from tabga.history import identity, resume
from tabga.history.earlier import earlier_results
from tabga.history.founders import moved_rows
from tabga.history.reader import reading
from tabga.problem.problem import Problem
from tabga.scoring.calls.calls import reading_of
from tabga.scoring.calls.function import DerivedTable, Function, TableArgument
from tabga.scoring.calls.reach import Value
from tabga.scoring.scorer import Scorer
from tabga.search.engine.algorithm import EARLIER, KNOWN, START, Context
from tabga.search.engine.budget import first_tickets
from tabga.search.engine.loop import Loop
from tabga.search.engine.records import Step
from tabga.table import Table
from tabga.variables.genomes import Genomes
from tabga.variables.points import WRITTEN_ROUNDING


class Known:
    def __init__(self, source: Any, scorer: Scorer) -> None:
        self.scorer, self.problem = scorer, scorer.problem
        self.trials: dict[int, Trials] = {}
        """By origin."""
        self.untried = np.zeros((0, self.problem.space.words), np.uint64)
        self.digest: str | None = None
        self.has_answer = False
        """Whether the earlier run's answer is among the trials, and so needs no repair."""
        if source is not None:
            self.trials[KNOWN], self.untried = read_trials(source, self.problem)
            genomes, cells = self.trials[KNOWN]
            self.digest = hashlib.sha256(genomes.tobytes() + self.untried.tobytes() + repr(cells).encode()).hexdigest()

    def carry(self, db: Path, run_id: int, record: dict[str, Any], values: dict[str, Value], workers: int) -> None:
        """Take an earlier run's results, unless what gave them has changed."""
        if not (wants := paid_wants(self.problem)):
            return
        with reading(db) as history:
            run, saved = history.run(run_id), resume.find_search(history, record, run_id)
            assert saved
            changed = [f"the rows of {name}" for name in moved_rows(history, run, self.problem)]
            changed += ["the variables"] * (run["description"]["variables"].keys() != self.problem.variables.keys())
            if changed := changed + self.changes(saved, record):
                return unused(run_id, f"a change to {', '.join(changed)}")
            genomes, rows = earlier_results(history, self.problem, run)
        trials = Trials(genomes, {want.name: [row["cells"][want.name] for row in rows] for want in wants})
        watched = saved.options.get("values", {})
        doubts = {name: value for name, value in values.items() if watched.get(name, value.digest) != value.digest}
        if rows and (doubts or has_unknown_data(self.scorer)):
            ids = np.array([row["individual_id"] for row in rows])
            stored = self.scored(trials).add(individual_id=ids, run=np.full(len(ids), run_id - saved.first_run))
            stored["ticket"] = first_tickets([run["seed"]]) + ids
            for name in (block.name for block in self.problem.space.blocks if block.domain.dtype.is_float()):
                stored[EXACT_VALUES + name] = np.array([row["point"][name] for row in rows])
            # What that run was given may have been rounded, so its own results come first.
            has_worked, is_own = ~np.isnan(stored["fitness"]), ids > (run["known"] or 0)
            worked = np.flatnonzero(has_worked & is_own if (has_worked & is_own).any() else has_worked)[::-1]
            samples = stored.take(worked[:: len(worked) // resume.SAMPLES + 1])
            try:
                refuse_stale(self.scorer, saved, samples, doubts, workers)
            except resume.Changed as error:
                return unused(run_id, error.cause)
        if rows:
            self.trials[EARLIER] = trials
        self.has_answer = run["best_individual_id"] in {row["individual_id"] for row in rows}

    def changes(self, saved: resume.Saved, record: dict[str, Any]) -> list[str]:
        """What has changed of all that a paid measure may depend on."""
        problem = self.problem
        functions = [call for call in self.scorer.calls.calls if isinstance(call, Function)]
        arguments = [argument for call in functions for argument in call.arguments]
        subjects = [identity.subject_of(problem, want.name) for want in paid_wants(problem)]
        starts = (identity.FILE_PART, *(subject + identity.FUNCTION_PART for subject in subjects))
        starts += ("the table ",) * any(isinstance(each, TableArgument | DerivedTable) for each in arguments)
        subjects += [identity.PARAMETER_PART + argument.name for argument in arguments]
        # Any parameter may reach a program, a derived table or whoever tells.
        are_named = all(problem.measures[want.name].python for want in paid_wants(problem))
        starts += (identity.PARAMETER_PART,) * (not are_named or any(type(each) is DerivedTable for each in arguments))
        changed = resume.changed_parts(saved, problem, record)
        harmless = self.rebounded(saved, changed) + [
            part for part in changed if part.startswith(identity.YARDSTICK_PART)
        ]
        return [part for part in changed if (part in subjects or part.startswith(starts)) and part not in harmless]

    def rebounded(self, saved: resume.Saved, changed: list[str]) -> list[str]:
        """The constraints that differ only by a parameter in a bound. Their stored values are judged anew."""
        subjects = {identity.subject_of(self.problem, name) for name in self.problem.constraints}.intersection(changed)
        if subjects and (parameters := saved.description.get("parameters")):
            with suppress(TabgaError):  # The problem may no longer take those values.
                as_then = identity.fingerprint(Problem.of(self.problem, parameters))
                return [part for part in subjects if as_then.get(part) == saved.fingerprint.get(part)]
        return []

    def scored(self, trials: Trials) -> Table:
        """Queries are run again. They cost little, and may have changed."""
        scorer = self.scorer
        readings = {
            want.name: reading_of(trials.cells[want.name], not want.needed) for want in paid_wants(self.problem)
        }
        return scorer.finish(scorer.begin(trials.genomes, None), readings).add(genome=trials.genomes)

    @property
    def is_empty(self) -> bool:
        return not len(self.untried) and not any(len(trials.genomes) for trials in self.trials.values())

    @property
    def has_carried(self) -> bool:
        return EARLIER in self.trials

    def results(self, has_cache: bool) -> Table:
        """Every trial's scores, `genome` and `origin`. Under the cache a candidate has one result."""
        parts = self.trials.values()
        if not sum(heights := [len(trials.genomes) for trials in parts]):
            return Table()
        names = [want.name for want in paid_wants(self.problem)]
        cells = {name: [cell for trials in parts for cell in trials.cells[name]] for name in names}
        results = self.scored(Trials(np.concatenate([trials.genomes for trials in parts]), cells))
        results["origin"] = np.repeat(list(self.trials), heights)
        return distinct(results) if has_cache else results

    def enter(self, loop: Loop) -> Step:
        """Give each run the results, and then the candidates that have none."""
        step, context, founders = Step(), loop.context, loop.context.founders
        if (results := self.results(context.settings.cache)).height:
            loop.insert(results["genome"], results["origin"], is_known=True)
            loop.ask()
            rows = np.tile(np.arange(results.height), context.settings.runs)
            step = loop.tell(results.select(*(results.keys() - {"genome", "origin"})).take(rows))
        untried = np.concatenate([start_genomes(context), self.untried, founders])
        origins = np.repeat([START, EARLIER], [len(untried) - len(founders), len(founders)])
        if len(untried):
            loop.insert(untried, origins, is_known=False)
        return step


def start_genomes(context: Context) -> Genomes:
    """The problem's `start`, if it has one, for a search that will have no first batch to put it in."""
    space = context.space
    middle = space.sample(lambda columns: np.full((1, columns), 0.5))
    return space.with_start(middle) if context.uses_start else middle[:0]


def distinct(results: Table) -> Table:
    order = np.argsort(np.isnan(results["fitness"]), kind="stable")
    _, first, kind = np.unique(results["genome"][order], axis=0, return_index=True, return_inverse=True)
    fitness = results["fitness"][order]
    if others := np.count_nonzero(np.abs(fitness - fitness[first][kind]) > WRITTEN_ROUNDING * np.abs(fitness)):
        log.warning(
            f"Left out, for repeating an earlier one with another result: {others:,} of the known trials. "
            "To use every reading, give the measure noisy = true."
        )
    return results.take(np.sort(order[first]))


def unused(run_id: int, cause: str) -> None:
    log.warning(f"Run {run_id}'s results are not used, because of {cause}. Its best are evaluated again.")
