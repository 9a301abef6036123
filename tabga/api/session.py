"""One sitting of a search: opens or resumes it, stores each step, and closes it so that nothing is lost."""

import dataclasses
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import filelock
import numpy as np
import polars as pl

from tabga.api.errands import NO_ERRAND, Errand
from tabga.api.inbox import Inbox
from tabga.api.interrupts import Interrupts
from tabga.api.known import Known
from tabga.api.limiting import answer_rows
from tabga.api.options import KEYS, Options, part
from tabga.api.rescoring import refuse_stale
from tabga.api.wiring import loop_for
from tabga.checks import build
from tabga.errors import TabgaError, log
from tabga.history import file, identity, problems, resume
from tabga.history.founders import founders
from tabga.history.journal import JournalFile, cannot_write
from tabga.history.parcels import Parcel
from tabga.history.reader import History, reading
from tabga.history.resume import Saved
from tabga.history.standings import now
from tabga.history.workings import Bookkeeper
from tabga.history.writer import Writer, withdrawal
from tabga.problem.problem import Problem
from tabga.scoring.calls.reach import Value
from tabga.scoring.scorer import Scorer
from tabga.search.engine.ranking import best_row
from tabga.search.engine.records import NOTHING, Snapshot, Step
from tabga.search.engine.resuming import from_rows, from_state
from tabga.search.engine.settings import Limits
from tabga.search.engine.snapshots import final_counts, outline_of, snapshot_of, with_early
from tabga.search.engine.state import UnreadableState
from tabga.table import Ints, Table

PROOFS = {"optimal": "its answer the best possible", "impossible": "it impossible to meet every constraint"}


class Session:
    def __init__(self, problem: Problem, given: Mapping[str, Any], errand: Errand = NO_ERRAND) -> None:
        self.problem, self.options, self.errand = problem, Options(problem, given), errand
        self.db, self.record = self.options.db, problems.record(problem)
        self.interrupts, self.is_open = Interrupts(), True
        self.asked: Table | None = None
        self.inbox = Inbox()
        """What has been told ahead of its turn, which the history shows meanwhile."""
        self.has_unused_calls = False
        """Whether the journal may hold calls that the history lacks."""
        with ExitStack() as self.resources:
            saved = self.find()
            self.scorer = Scorer(problem, self.options.place.workers, self.options.place.cluster)
            self.resources.callback(self.scorer.close)
            self.values = identity.values(problem, self.scorer.calls.functions)
            """Those of the functions' values that a resume must find as they are."""
            self.known = Known(self.options.place.known, self.scorer)
            if saved:
                self.take_up(saved)
            else:
                self.start()
            self.resources.callback(self.loop.algorithm.release)
            if self.options.limits_calls and self.settings.in_flight:
                self.scorer.calls.most_at_once = self.settings.in_flight * self.settings.runs
            self.journal = self.scorer.calls.journal = JournalFile(self.db, self.search)
            first_step = None if saved or self.known.is_empty else self.known.enter(self.loop)
            self.writer = self.start_writer(saved, first_step)
            self.resources = self.resources.pop_all()

    def find(self) -> Saved | None:
        """The search to resume, if any, which is claimed."""
        if not self.db.parent.is_dir() or self.db.is_dir():
            raise TabgaError(f"{self.db} cannot be a file: its folder is missing, or it is one. Give another --db.")
        place, found = self.options.place, None
        if place.resume and self.db.exists():
            with reading(self.db) as history:
                if found := resume.find_search(history, self.record, place.run):
                    resume.refuse_changes(found, self.problem, self.record)
        elif self.db.exists():
            with suppress(file.Held), file.attached(self.db, False, 0.3):
                pass  # It is refused here if it is not a tabga file.
        if found and found.description.get("coding") == self.record["description"]["coding"]:
            self.claim(found.search)
            with reading(self.db) as history:  # Read again: it may have written up to the moment of the claim.
                return resume.find_search(history, self.record, found.first_run)
        if found:
            log.warning(f"Run {found.first_run} coded its variables otherwise, so a new run starts from its best.")
            self.options.given["from_run"] = found.first_run
        elif place.resume:
            log.warning(f"{self.db.name} has no run of {self.problem.name} to resume, so a new one starts.")
        return None

    def start(self) -> None:
        is_noisy = self.scorer.calls.is_noisy
        self.settings, self.limits = self.options.resolve(None, is_noisy, self.scorer.calls.slots())
        self.first_limits = self.limits
        for note in () if self.settings.ignore_start or self.errand.purpose else self.problem.space.repair_notes():
            log.warning(note)
        earlier = self.settings.from_run
        # Without the cache, the books' algorithms pay for every individual.
        if earlier is not None and (self.settings.cache or self.settings.algorithm == "auto"):
            self.known.carry(self.db, earlier, self.record, self.values, self.options.place.workers)
        if not (self.known.is_empty or is_noisy or "cache" in self.options.written | self.options.given):
            self.settings = dataclasses.replace(self.settings, cache=True)
        self.make_loop(is_noisy)
        if earlier is not None and not self.known.has_answer:
            with reading(self.db) as history:
                count = 1 if self.known.has_carried else max(self.loop.algorithm.size, self.loop.context.groups)
                self.loop.context.founders = founders(history, self.problem, earlier, count)
        if self.errand.seeds is not None:
            self.loop.context.founders = np.concatenate([self.errand.seeds, self.loop.context.founders])
        self.claim(secrets.token_hex(6))

    def take_up(self, saved: Saved) -> None:
        if self.known.digest not in (None, saved.options.get("known_digest")):
            raise TabgaError(
                f"Run {saved.first_run} was not started with these known trials, and resuming cannot add any. "
                f"Leave out --known, or give --from-run {saved.first_run} for --resume, which keeps its results too."
            )
        with reading(self.db) as history:
            self.settings, self.limits = self.options.resolve(saved)
            self.first_limits = build(Limits, part(saved.options.get("first_limits", saved.options), Limits))
            self.make_loop(saved.is_noisy)
            self.restore(history, saved)
            samples = resume.samples(history, saved)
            watched = dict(saved.options.get("values", digests(self.values)))
        if samples.height:
            samples["ticket"] = self.loop.budget.tickets[samples["run"]] + samples["individual_id"]
        self.values = {name: value for name, value in self.values.items() if name in watched}
        changed = {name: value for name, value in self.values.items() if value.digest != watched[name]}
        refuse_stale(self.scorer, saved, samples, changed, self.options.place.workers)
        if self.loop.is_done and not (self.errand.purpose or self.options.given.keys() & {"alternatives", "sweep"}):
            log.warning(f"Run {saved.first_run} {self.why_done()} out --resume for a new run.")

    def why_done(self) -> str:
        """Of several runs, one that a further limit would extend speaks for all."""
        reason = min(self.loop.stops.reasons, key=lambda reason: reason in PROOFS)
        if reason in PROOFS:
            return f"has proved {PROOFS[reason]}, so there is nothing left to do. Leave"
        if reason == "stall" and self.loop.stops.ends_by_itself:
            return "has stopped gaining. Give --time (limits count from its start) to go on, or leave"
        fix = f"Give a further --{reason} (limits count from its start), or leave" if reason in KEYS else "Leave"
        return f"has already stopped ({reason}). {fix}"

    def make_loop(self, is_noisy: bool) -> None:
        self.loop = loop_for(self.problem, self.settings, self.limits, is_noisy, self.first_limits, self.scorer.queries)

    def restore(self, history: History, saved: Saved) -> None:
        loop = self.loop
        new_goal = loop.stops.goal if self.limits.target != saved.options.get("target") else None
        stored = resume.recall(history, saved, len(self.problem.signs), self.settings.cache, new_goal)
        try:
            # A search in which everything failed has no population to go on with.
            if saved.has_answer or "failed" not in saved.stop_reasons:
                return from_state(loop, saved.arrays(), stored)
        except UnreadableState:
            log.warning(
                f"The saved state of run {saved.first_run} is another version's, or damaged, "
                "so the search goes on from its stored history. No row is lost."
            )
        fittest = resume.fittest(history, saved, loop.algorithm.size * self.settings.islands)
        from_rows(loop, stored, resume.contenders(history, saved), fittest)

    def claim(self, search: str) -> None:
        """Only one process may go on with a search."""
        self.search = search
        try:
            self.resources.enter_context(file.locked(file.beside(self.db, f"{search}.lock"), 1))
        except filelock.Timeout:
            raise TabgaError(f"That run is still going in {self.db.name}. Stop it before you resume it.") from None
        except OSError as error:
            raise cannot_write(self.db, error) from None

    def start_writer(self, saved: Saved | None, first_step: Step | None) -> Writer:
        options = self.options.record(self.settings, self.limits)
        options["first_limits"] = dataclasses.asdict(self.first_limits)
        options |= {"fingerprint": self.record["fingerprint"], "values": digests(self.values)}
        options |= {"asked": self.errand.asked, "notes": self.errand.notes} if self.errand.asked is not None else {}
        if sweep := self.options.place.sweep or (saved and saved.options.get("sweep")):
            options["sweep"] = sweep
        options["known_digest"] = saved.options.get("known_digest") if saved else self.known.digest
        derived = saved.description.get("derived", ()) if saved else self.problem.derived
        bookkeeper = Bookkeeper(self.scorer.queries.workings, self.problem.space, derived)
        if saved:
            first = Parcel(
                self.search, saved.parcels + 1, {"options": options, **withdrawal(final_counts(self.loop))}, b"", {}
            )
        else:
            tables = problems.stored_tables(self.problem) | bookkeeper.blanks()
            first = Parcel(self.search, 1, {"options": options, "problem": self.record}, b"", {}, tables)
        outline = outline_of(self.loop)
        constants = {"search": self.search, "problem": self.problem.name, "problem_schema": self.record["schema"]}
        constants["objective_name"] = self.scorer.objective_name
        constants |= {key: value for key in ("purpose", "serves") if (value := getattr(self.errand, key))}
        outline.settings.update(self.errand.notes)
        constants["started"] = saved.started if saved else now()
        constants["origins"] = list(dict.fromkeys([*(saved.origins if saved else ()), *outline.origins]))
        return Writer(self.db, first, outline, constants, self.snapshot, first_step, bookkeeper)

    def snapshot(self) -> Snapshot:
        return snapshot_of(self.loop, early=self.inbox.results)

    def ask(self) -> Table:
        """The batch to evaluate; the same one until it is told."""
        if self.asked is None:
            with self.writer.gate:
                self.writer.is_whole = False
                self.asked = self.loop.ask()
                self.writer.is_whole = True
        return self.asked

    def tell(self, results: Table | None = None, sequels: Table = NOTHING) -> None:
        """By default the results are in the inbox."""
        loop = self.loop
        with self.writer.gate:
            self.writer.is_whole = False
            assert self.asked is not None
            step = loop.tell(self.inbox.take(self.asked) if results is None else results, sequels)
            self.writer.is_whole, self.asked = True, None
            self.writer.add(step, self.journal.retire(loop.context.evaluations, self.issued))

    def leader(self) -> Table:
        """The answer of the best run, as one row with its `run`."""
        best = with_early(self.loop, self.inbox.results)[0].best
        return best.add(run=np.arange(best.height)).take(np.array([best_row(best)]))

    @property
    def was_called_off(self) -> bool:
        return "callback" in self.loop.stops.reasons

    @contextmanager
    def sitting(self) -> Iterator[None]:
        """Interrupts wait for a safe moment, and whatever happens the session is closed."""
        with self.interrupts.deferred():
            try:
                yield
            except BaseException as error:
                self.close(error)
                raise
            self.close()

    def issued(self) -> Ints:
        return self.loop.budget.issued(self.loop.pending())

    def forget_own_values(self) -> None:
        """A value that a function changes as it runs, such as a count of its calls, is not part of the problem."""
        current = digests(identity.values(self.problem, self.scorer.calls.functions)) if self.values else {}
        self.values = {name: value for name, value in self.values.items() if current.get(name) == value.digest}
        self.writer.options = self.writer.options | {"values": digests(self.values)}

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
                    self.forget_own_values()
                    status = "failed" if failed else "interrupted"
                    self.writer.close(lambda: snapshot_of(self.loop, True, self.inbox.results), status, limits)
                    stored = True
            finally:
                is_needed = self.has_unused_calls or self.inbox.results.height > 0
                is_needed |= bool(self.journal) and self.writer.is_whole and self.loop.outstanding().height > 0
                self.journal.close(keep=is_needed or not (stored and self.loop.is_done))

    def answer_limits(self) -> pl.DataFrame:
        """Every row of every constraint, for each run's answer."""
        if not any(constraint.sql for constraint in self.problem.constraints.values()):
            return pl.DataFrame()
        answers = with_early(self.loop, self.inbox.results)[0].answers()
        runs = np.flatnonzero(answers["individual_id"])
        genomes, kinds = np.unique(answers["genome"][runs], axis=0, return_inverse=True)  # Many runs end alike.
        rows = [answer_rows(self.scorer, genome[None], self.loop.is_done / len(genomes)) for genome in genomes]
        owners = zip(runs.tolist(), answers["individual_id"][runs].tolist(), kinds.ravel(), strict=True)
        frames = [rows[kind].with_columns(run=run, individual_id=individual) for run, individual, kind in owners]
        return pl.concat(frames) if frames else pl.DataFrame()


def digests(values: dict[str, Value]) -> dict[str, str]:
    return {name: value.digest for name, value in values.items()}
