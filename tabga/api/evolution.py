"""Takes a session to its end with the problem's own measures, within its time and for as long as they work."""

import math
import time
from collections.abc import Callable
from typing import NoReturn, TypeAlias

import numpy as np

from tabga.api.pipeline import Pipeline
from tabga.api.progress import Watcher
from tabga.api.sequels import can_foresee, score_until_kept, sequels_of
from tabga.api.session import Session
from tabga.errors import TabgaError
from tabga.scoring.queries.failures import interruptible
from tabga.search.engine.loop import Loop, OutOfTime
from tabga.search.engine.records import NOTHING
from tabga.stopwatch import stopwatch
from tabga.table import Table

Watch: TypeAlias = Callable[[Loop], bool | None]

STREAK = 50
"""After this many failures in a row, the best candidate is tried again to see whether the measure works at all."""
SECONDS_A_CELL = 3e-6
"""What queries are taken to need for a candidate, until they have been timed."""
OVERTIME = 0.25
"""A batch of queries is cut short if it would pass the time limit by more seconds than this."""


class Evolution:
    def __init__(self, session: Session) -> None:
        self.session, self.loop, self.scorer = session, session.loop, session.scorer
        self.interrupts, self.streak = session.interrupts, 0
        is_piped = self.scorer.calls.away and (session.settings.in_flight or 1) > 1
        self.pipeline = Pipeline(self.loop, self.scorer) if is_piped else None
        self.pace = SECONDS_A_CELL * len(session.problem.space.levels)
        """The seconds that a candidate of the last batch took."""

    def run(self, watch: Watch | None = None) -> None:
        """Until the end, or until `watch` returns True after a step."""
        calls, is_first = self.scorer.calls, True
        calls.deadline = self.loop.stops.deadline()
        has_callback = isinstance(watch, Watcher) and watch.callback is not None  # It may stop after any trial.
        looks_ahead = can_foresee(self.loop) and not has_callback
        while not self.loop.is_done:
            if self.loop.has_preparations and not self.prepare():
                continue
            batch, began = self.session.ask(), stopwatch.now()
            # Functions and programs watch the time themselves.
            results = self.score(batch, self.pipeline) if calls.calls else self.score_in_time(batch)
            scored = results.height
            is_cut, is_ahead = scored < len(batch["run"]), self.pipeline is not None and self.pipeline.has_started
            self.session.has_unused_calls = is_ahead or (is_cut and len(calls.calls) > 1)
            self.loop.stops.has_calls_in_hand = is_ahead and not is_cut
            sequels = sequels_of(self.loop) if looks_ahead and scored == 1 else NOTHING
            if sequels:
                results = score_until_kept(self.session, results, sequels, began)
            self.session.tell(results, sequels)
            if calls.calls and scored:
                self.count_failures(batch, results)
            if is_first:
                self.session.forget_own_values()
                is_first = False
            if watch and watch(self.loop):
                self.stop("callback")
            if self.session.errand.is_hopeless:
                self.stop("impossible")

    def stop(self, reason: str) -> None:
        if not self.loop.is_done:
            with self.session.writer.gate:
                self.loop.stop(self.loop.stops.going.nonzero()[0], reason)

    def prepare(self) -> bool:
        """Says whether there is time left for the next step."""
        self.interrupts.allow()
        try:
            with interruptible():
                self.loop.prepare()
        except OutOfTime:
            self.interrupts.allowed = False
            with self.session.writer.gate:
                self.loop.review_stops()
            return False
        self.interrupts.allowed = False
        return True

    def score_in_time(self, batch: Table) -> Table:
        """Score the first rows of a batch, as many as there is time for."""
        seconds = max(self.scorer.calls.deadline - stopwatch.now(), 0) + OVERTIME
        if batch.height * self.pace > seconds:
            batch = batch.take(np.arange(math.ceil(seconds / self.pace)))
        began = time.perf_counter()
        results = self.score(batch, None)
        self.pace = (time.perf_counter() - began) / batch.height if batch.height else self.pace
        return results

    def score(self, batch: Table, pipeline: Pipeline | None) -> Table:
        self.interrupts.allow()
        results = pipeline.score(batch) if pipeline else self.scorer(batch["genome"], batch["ticket"])
        self.interrupts.allowed = False
        return results

    def count_failures(self, batch: Table, results: Table) -> None:
        """Stop the search if its candidates keep failing, and the best one, which once worked, now fails too."""
        for track in self.scorer.calls.tracks:
            if (first := track.first).is_broken:
                self.fail(
                    batch,
                    f"{first.label}: Every candidate has failed, {len(first.reasons)} so far, so the run has stopped. "
                    f"Mend the code, and run again. The error: {first.reasons[0]}",
                )
        if not math.isnan(results["fitness"].item(-1)):
            self.streak = 0
            return
        successes = np.flatnonzero(~np.isnan(results["fitness"]))
        errors = [error for error in results["error"][successes[-1] if len(successes) else 0 :] if error]
        self.streak = len(errors) + (0 if len(successes) else self.streak)
        if self.streak < STREAK or not (leader := self.loop.leader())["individual_id"][0]:
            return
        self.scorer.calls.journal = None
        works = not math.isnan(self.score(leader, None)["fitness"][0])
        self.scorer.calls.journal = self.session.journal
        if not works:
            self.fail(
                batch,
                f"The last {self.streak:,} evaluations failed, and now the best candidate fails too, so the run has "
                f"stopped. Everything is stored: mend the cause, and go on with --resume. The error: {errors[-1]}",
            )
        self.streak = 0

    def fail(self, batch: Table, message: str) -> NoReturn:
        """Stop the runs, because the measure itself is failing."""
        with self.session.writer.gate:
            self.loop.stop(np.union1d(batch["run"], self.loop.runs), "failed")
        raise TabgaError(message) from self.scorer.calls.error
