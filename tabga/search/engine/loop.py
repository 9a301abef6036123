"""The loop: propose, evaluate, accept, record. Its caller evaluates, so it is `ask` and `tell` underneath."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from tabga.search.engine.algorithm import Algorithm, Context, proposals
from tabga.search.engine.backlog import Backlog
from tabga.search.engine.budget import Budget
from tabga.search.engine.islands import migrate
from tabga.search.engine.leaders import Leaders
from tabga.search.engine.ranking import best_row
from tabga.search.engine.records import NOTHING, Step
from tabga.search.engine.row_sizes import RowSizes
from tabga.search.engine.settings import Limits
from tabga.search.engine.state import VERSION, Stateful, UnreadableState, shapes
from tabga.search.engine.stops import Stops
from tabga.stopwatch import stopwatch
from tabga.table import Array, Ints, Table, aligned, concat, constant, sizes_of
from tabga.variables.genomes import Genomes


class OutOfTime(Exception):
    pass


class Loop(Stateful):
    """All the runs of one search, in lockstep. Its state is whole between any two calls."""

    parts = ("context", "algorithm", "leaders", "budget", "sizes", "stops", "backlog")
    state = (*parts, "batch", "held", "owing", "waiting", "recorded")

    def __init__(self, algorithm: Algorithm, limits: Limits, leaders: Callable[[Context], Leaders] = Leaders) -> None:
        self.algorithm = algorithm
        self.context = context = algorithm.context
        self.leaders = leaders(context)
        self.budget = Budget(context, limits.cap)
        self.sizes = RowSizes(context)
        self.stops = Stops(self.budget, limits, self.leaders, algorithm.conclusions)
        self.backlog = Backlog(context)
        self.batch, self.held = Table(), Table()
        """The proposals that are out for evaluation, and those that a limit cut short."""
        self.owing = np.zeros(context.groups, bool)
        """The groups with proposals in either."""
        self.waiting = np.zeros(context.groups, bool)
        """The islands that have ended their generation before the rest of their run."""
        self.recorded = np.zeros(context.settings.runs, np.int64)
        """Each run's evaluations when its last generation ended."""
        self.version = f"{VERSION} {shapes(super().save())} {list(algorithm.origins)}"
        """State is read only by a loop that starts out as the one did that saved it."""
        self.choose()

    def choose(self) -> None:
        """Pick the groups of the next step. Proposals that are held go before any new ones."""
        going = self.stops.going[self.context.run_of]
        ready = self.backlog.next_groups(~self.waiting) if self.backlog.rows else ~self.waiting
        self.resuming = bool((going & self.owing).any())
        self.active = (going & (self.owing if self.resuming else ready)).nonzero()[0]
        self.runs = self.context.run_of[self.active]
        self.is_stepping = np.bincount(self.runs, minlength=len(self.recorded)) > 0

    @property
    def is_done(self) -> bool:
        return not len(self.active)

    @cached_property
    def has_preparations(self) -> bool:
        return type(self.algorithm).prepare is not Algorithm.prepare

    def prepare(self) -> None:
        """Wait for what the next step needs. This changes no state, so it may be interrupted."""
        deadline = self.stops.deadline() if self.context.evaluations.all() else math.inf

        def poll() -> None:
            if stopwatch.now() >= deadline:
                raise OutOfTime

        self.algorithm.prepare(self.active, poll)

    def review_stops(self) -> None:
        self.stops.check()
        self.choose()

    def ask(self) -> Table:
        """The candidates to evaluate now, with `run`, `individual_id`, `genome` and `ticket`. There may be none."""
        if self.resuming:
            wanted = self.algorithm.among(self.active)[self.held["group"]]
            self.batch, self.held = self.held.take(wanted.nonzero()[0]), self.held.filter(~wanted)
        else:
            self.batch = self.next_batch() if self.backlog.rows else self.propose(self.active)
            self.owing[self.active] = True
            if self.context.settings.in_flight:
                self.propose_ahead()
        self.due = self.budget.due(self.batch)
        is_whole = len(self.due) == len(self.batch["run"])
        return self.budget.ticketed(self.batch if is_whole else self.batch.take(self.due))

    def propose(self, groups: Ints, pending: Table = NOTHING) -> Table:
        return self.budget.number(self.leaders.extend(self.algorithm.anchored(self.algorithm.propose(groups))), pending)

    def next_batch(self) -> Table:
        batch = self.backlog.pop(self.runs)
        fresh = self.active[~np.isin(self.runs, batch["run"])]
        return concat(aligned([batch, self.propose(fresh)])).sort("group") if len(fresh) else batch

    def propose_ahead(self) -> None:
        """Fill the backlog, but not behind known results, which take no time."""
        run_of, runs = self.context.run_of, self.runs
        if "is_known" in self.batch:
            runs = np.setdiff1d(runs, self.batch["run"][self.batch["is_known"]])
        groups = np.flatnonzero(np.isin(run_of, runs) & ~self.waiting)
        while len(groups := groups[self.backlog.has_room()[run_of[groups]] & self.algorithm.overlaps(groups)]):
            self.backlog.push(self.propose(groups, self.pending()))

    def pending(self) -> Table:
        """The candidates that have their ids and await their results."""
        batches = [batch for batch in (self.batch, self.held, self.backlog.rows) if batch]
        return concat(aligned([batch.filter(self.unreached(batch)) for batch in batches])) if batches else NOTHING

    def outstanding(self) -> Table:
        """Those of the pending candidates that the budget allows, each with its `ticket`."""
        pending = self.pending()
        return self.budget.ticketed(pending.take(self.budget.due(pending))) if pending else pending

    def insert(self, genomes: Genomes, origins: Ints | int, is_known: bool, run: int | None = None) -> None:
        """Queue candidates that the algorithm did not propose, for one run or each. Its islands share them out."""
        settings, count = self.context.settings, len(genomes)
        runs, rows = np.divmod(np.arange(settings.runs * count), count)
        if run is not None:
            runs, rows = np.full(count, run), np.arange(count)
        groups = runs * settings.islands + rows * settings.islands // count
        batch = proposals(groups, genomes[rows], np.broadcast_to(origins, count)[rows])
        batch = self.budget.number(batch, self.pending())
        self.backlog.push(batch.add(is_inserted=np.ones(batch.height, bool), is_known=np.full(batch.height, is_known)))
        if not self.batch:
            self.choose()

    def tell(self, results: Table, sequels: Table = NOTHING) -> Step:
        """Take the scorer's results for what was asked, or for its first rows. The rest is held for later.

        Any further results are those of the first `sequels`, the trials that a climber would have made next.
        """
        batch, active, self.batch = self.batch, self.active, Table()
        due = self.due[: results.height]
        if sequels:
            due = np.arange(results.height)
            batch = concat([batch, sequels]).take(due)
        new = self.budget.enter(batch, due, self.sizes.judge(batch["run"][due], results))
        self.algorithm.observe(new)
        del new["slacks"]  # They are for the searchers alone.
        new.pop("wishes", None)
        if self.leaders.enter(new):
            self.stops.enter(new)
        if is_cut := len(due) < len(batch["run"]) and (unreached := self.unreached(batch)).any():
            cut = np.isin(self.context.run_of, batch["run"][unreached])
            self.held = concat(aligned([self.held, batch.filter(cut[batch["group"]])])).sort("group")
            batch, active = batch.filter(~cut[batch["group"]]), active[~cut[active]]
        self.owing[active] = False
        ended = self.review(batch, active) if len(active) else active
        step = self.end_generations(new, ended) if len(ended) else Step(new)
        is_regular = not (is_cut or self.resuming or self.backlog.rows or self.context.settings.islands > 1)
        self.stops.count_idle(self.is_stepping, new)
        if self.stops.check() or not is_regular:
            self.choose()
        return step

    def review(self, batch: Table, active: Ints) -> Ints:
        """Hand a batch to the algorithm. Gives the groups whose generation that ends."""
        if "is_inserted" not in batch:
            return self.leaders.review(batch, self.algorithm, active)
        inserted, own = batch.filter(batch["is_inserted"]), batch.filter(~batch["is_inserted"])
        groups = np.unique(inserted["group"])
        ended = [self.algorithm.adopt(inserted, groups)] if len(groups) else []
        if len(groups := np.setdiff1d(active, groups)):
            ended.append(self.leaders.review(own, self.algorithm, groups))
        return np.sort(np.concatenate(ended))

    def unreached(self, batch: Table) -> Array:
        beyond: Array = batch["individual_id"] > self.context.evaluations.take(batch["run"])
        return beyond

    def end_generations(self, new: Table, groups: Ints) -> Step:
        islands, runs, migrations = self.context.settings.islands, groups, NOTHING
        if islands > 1:
            self.waiting[groups] = True
            runs = np.flatnonzero(self.waiting.reshape(-1, islands).all(axis=1))
            self.waiting.reshape(-1, islands)[runs] = False
            migrations = migrate(self.algorithm, runs)
        self.leaders.close(runs, self.stops.about_to_stall(runs))
        step = Step(new, *self.generations(runs), migrations) if len(runs) else Step(new)
        self.recorded[runs] = self.context.evaluations[runs]
        self.context.generation[runs] += 1
        return step

    def generations(self, runs: Ints, is_partial: bool = False) -> tuple[Table, Table]:
        """One row a group of those runs, and the groups' members."""
        context, islands = self.context, self.context.settings.islands
        groups = runs if islands == 1 else (runs[:, None] * islands + np.arange(islands)).ravel()
        members, runs, best = self.algorithm.members(groups), context.run_of[groups], self.leaders.best
        rows = Table(
            group=groups,
            generation=context.generation[runs],
            evaluations=context.evaluations[runs],
            size=sizes_of(members["group"], context.groups)[groups],
            score=best["score"][runs],
            violation=best["violation"][runs],
            hypervolume=self.leaders.hypervolume[runs],
            is_partial=constant(len(groups), is_partial),
            rates=self.algorithm.rates.take(groups, axis=0),
        )
        return rows, members

    def finish(self) -> Step:
        """The last generation of each run that stopped inside one, as far as it got.

        This spoils the state, so save it first: a run that is extended makes that generation again, in full.
        """
        if self.held.height:
            reached = ~self.unreached(self.held)
            held = self.held.add(
                individual_id=self.held["individual_id"] * reached, is_new=self.held["is_new"] & reached
            )
            self.review(held, np.unique(held["group"]))
        self.algorithm.finish()
        runs = (self.context.evaluations > self.recorded).nonzero()[0]
        if not len(runs) or not self.algorithm.population:
            return Step()
        self.algorithm.population = self.algorithm.population.filter(self.algorithm.population["individual_id"] > 0)
        self.leaders.close(runs, np.ones(len(runs), bool))
        return Step(NOTHING, *self.generations(runs, is_partial=True))

    def stop(self, runs: Ints, reason: str) -> None:
        self.stops.stop(runs, reason)
        self.choose()

    def leader(self) -> Table:
        """The best evaluation of all the runs, as one row, with its `ticket`; its id is 0 if there is none."""
        best = self.leaders.best
        return best.add(ticket=self.budget.tickets + best["individual_id"]).take(np.array([best_row(best)]))

    def save(self) -> dict[str, Array]:
        arrays = super().save()
        return arrays | {"version": np.array(f"{self.version} {shapes(arrays)}")}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Raises UnreadableState before it has changed anything."""
        arrays = dict(arrays)
        if str(arrays.pop("version", "")) != f"{self.version} {shapes(arrays)}":
            raise UnreadableState
        super().restore(arrays)
        self.batch, self.held = Table(), concat(aligned([self.held, self.batch]))
        self.held = self.held.sort("group") if self.held else self.held
