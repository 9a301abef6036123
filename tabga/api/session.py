"""One sitting of a search: opens or resumes it, takes it step by step, and closes it so that nothing is lost."""

import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import filelock
import numpy as np
import polars as pl

from tabga.api.interrupts import Interrupts
from tabga.api.options import KEYS, Options
from tabga.api.wiring import loop_for
from tabga.errors import TabgaError
from tabga.history import file, problems, resume
from tabga.history.founders import founders
from tabga.history.journal import Journal, cannot_write
from tabga.history.parcels import Parcel
from tabga.history.reader import reading
from tabga.history.resume import Saved
from tabga.history.standings import now
from tabga.history.writer import Writer
from tabga.problem.problem import Problem
from tabga.scoring.scorer import Scorer
from tabga.search.engine.leaders import Leaders
from tabga.search.engine.loop import Loop
from tabga.search.engine.stops import REASONS
from tabga.table import Table

log = logging.getLogger("tabga")


class Session:
    def __init__(self, problem: Problem, given: Mapping[str, Any]) -> None:
        self.problem, self.options = problem, Options(problem, given)
        self.db, self.record = self.options.db, problems.record(problem)
        self.interrupts, self.is_open = Interrupts(), True
        self.asked: Table | None = None
        with ExitStack() as self.resources:
            saved = self.open()
            self.journal = Journal(self.db, self.search)
            self.scorer = Scorer(problem, self.options.place.workers, self.options.place.cluster, self.journal)
            self.resources.callback(self.scorer.close)
            self.writer = self.start_writer(saved)
            self.resources = self.resources.pop_all()

    def open(self) -> Saved | None:
        """Make the loop, afresh or as it was saved."""
        if not self.db.parent.is_dir() or self.db.is_dir():
            raise TabgaError(f"{self.db} cannot be a file: its folder is missing, or it is one. Give another --db.")
        place = self.options.place
        if place.resume and self.db.exists():
            with reading(self.db) as history:
                saved = resume.find(history, self.record, place.run)
            if saved:
                return self.take_up(saved)
        elif self.db.exists():
            with suppress(file.Held), file.attached(self.db, False, 0.3):
                pass  # It is refused here if it is not a tabga file.
        if place.resume:
            log.warning(f"{self.db.name} has no run of {self.problem.name} to resume, so a new one starts.")
        self.make_loop(None)
        if (earlier := self.settings.from_run) is not None:
            with reading(self.db) as history:
                count = max(self.loop.algorithm.size, self.loop.context.groups)
                self.loop.context.founders = founders(history, self.record, earlier, count)
        self.claim(secrets.token_hex(6))
        return None

    def take_up(self, found: Saved) -> Saved:
        self.claim(found.search)
        with reading(self.db) as history:  # Read again: it may have written up to the moment of the claim.
            saved = resume.find(history, self.record, found.first_run) or found
            self.make_loop(saved)
            resume.restore(history, saved, self.loop)
        if self.loop.is_done:
            reason = REASONS[self.loop.stops.reasons[0]]
            fix = f"Give a further --{reason} (limits count from its start), or leave" if reason in KEYS else "Leave"
            log.warning(f"Run {saved.first_run} has already stopped ({reason}). {fix} out --resume for a new run.")
        return saved

    def make_loop(self, saved: Saved | None) -> None:
        self.settings, self.limits = self.options.resolve(saved)
        self.loop = loop_for(self.problem, self.settings, self.limits, self.problem.is_noisy)

    def claim(self, search: str) -> None:
        """Only one process may go on with a search."""
        self.search = search
        try:
            self.resources.enter_context(file.locked(file.beside(self.db, f"{search}.lock"), 1))
        except filelock.Timeout:
            raise TabgaError(f"That run is still going in {self.db.name}. Stop it before you resume it.") from None
        except OSError as error:
            raise cannot_write(self.db, error) from None

    def start_writer(self, saved: Saved | None) -> Writer:
        header: dict[str, Any] = {"options": self.options.record(self.settings, self.limits)}
        if saved:
            first = Parcel(self.search, saved.parcels + 1, header | {"resumed": True}, b"", {})
        else:
            tables = {name: table.frame for name, table in self.problem.tables.items()}
            first = Parcel(self.search, 1, header | {"problem": self.record}, b"", {}, tables)
        constants = {"search": self.search, "problem": self.problem.name, "problem_schema": self.record["schema"]}
        return Writer(self.db, self.loop, first, constants | {"started": saved.started if saved else now()})

    def ask(self) -> Table:
        """The batch to evaluate; the same one until it is told."""
        if self.asked is None:
            with self.writer.gate:
                self.writer.is_whole = False
                self.asked = self.loop.ask()
                self.writer.is_whole = True
        return self.asked

    def tell(self, results: Table) -> None:
        with self.writer.gate:
            self.writer.is_whole, self.asked = False, None
            step = self.loop.tell(results)
            self.writer.is_whole = True
            self.writer.add(step, self.journal.retire())

    def evolve(self, watch: Callable[[Loop], None] | None = None) -> None:
        while not self.loop.is_done:
            batch = self.ask()
            self.interrupts.allow()
            results = self.scorer(batch["genome"], batch["ticket"])
            self.interrupts.allowed = False
            self.tell(results)
            if watch:
                watch(self.loop)

    def close(self, error: BaseException | None = None) -> None:
        """Store everything. A search that failed before its first evaluation leaves nothing behind."""
        if not self.is_open:
            return
        self.interrupts.allowed = self.is_open = False
        failed, stored = isinstance(error, Exception), False
        with self.resources:
            try:
                self.writer.stop()
                if self.writer.is_whole and (
                    not failed or self.loop.context.evaluations.any() or self.writer.has_stored
                ):
                    limits = pl.DataFrame() if failed else self.answer_limits()
                    self.writer.close("failed" if failed else "interrupted", limits)
                    stored = True
            finally:
                self.journal.close(keep=not (stored and self.loop.is_done))

    def answer_limits(self) -> pl.DataFrame:
        """Every row of every constraint, for each run's answer."""
        if not any(constraint.sql for constraint in self.problem.constraints.values()):
            return pl.DataFrame()
        answers = self.loop.leaders.answers()
        frames = [
            self.scorer.limits(genome[None]).with_columns(run=run, individual_id=individual)
            for run, (individual, genome) in enumerate(
                zip(np.asarray(answers["individual_id"]).tolist(), answers["genome"], strict=True)
            )
            if individual
        ]
        return pl.concat(frames) if frames else pl.DataFrame()


def leaders(problem: Problem) -> type[Leaders]:
    if problem.is_trade_off:
        from tabga.search.tradeoff.front import Front

        return Front
    if problem.is_noisy:
        from tabga.search.engine.noise import Noisy

        return Noisy
    return Leaders
