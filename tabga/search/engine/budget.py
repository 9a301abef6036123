"""The one counted route to fitness. It numbers evaluations, and owns their cap and the cache."""

from functools import lru_cache

import numpy as np

from tabga.search.engine.algorithm import Context
from tabga.search.engine.cache import Cache
from tabga.search.engine.records import NOTHING
from tabga.search.engine.settings import MAX_EVALUATIONS
from tabga.search.engine.state import Stateful
from tabga.table import Array, Ints, Table, constant, places, sizes_of
from tabga.variables.genomes import GOLDEN

SERIALS = MAX_EVALUATIONS + 1


def scattered(column: Array, rows: Ints, values: Array) -> Array:
    column = column.copy()
    column[rows] = values
    return column


def serials(evaluations: Table) -> Ints:
    """One number for each `run` and `individual_id`."""
    numbers: Ints = evaluations["run"] * SERIALS + evaluations["individual_id"]
    return numbers


def first_tickets(seeds: list[int]) -> Ints:
    return (np.array(seeds, np.uint64) * GOLDEN >> np.uint64(2)).astype(np.int64)


def find_serials(evaluations: Table, wanted: Ints) -> Table:
    """The rows that have those `serials`, in that order."""
    own = serials(evaluations)
    order = own.argsort()
    return evaluations.take(order[own.searchsorted(wanted, sorter=order)])


@lru_cache(maxsize=4)
def unscored(count: int) -> Table:
    return Table(score=constant(count, -np.inf), violation=constant(count, np.inf), is_new=constant(count, True))


class Budget(Stateful):
    state = ("failures", "excused")

    def __init__(self, context: Context, cap: int) -> None:
        self.context, self.cap = context, cap
        self.scores = ("score", "violation", "objectives")[: 3 if len(context.signs) > 1 else 2]
        self.cache = Cache(self.scores) if context.settings.cache else None
        self.failures = np.zeros(len(context.seeds), np.int64)
        self.excused = np.zeros(0, np.int64)
        """The `serials` of failures that were not their candidates' fault, so that the cache does not hold them."""
        self.tickets = first_tickets(context.seeds)
        """Added to an id, a run's entry makes the evaluation's ticket."""

    def number(self, batch: Table, pending: Table = NOTHING) -> Table:
        """Add `run`, `individual_id` and `is_new`; and the scores, which read as failed until they are known.

        `pending` are the candidates that have their ids and await their results.
        """
        count, evaluations = len(batch["group"]), self.context.evaluations
        if self.context.space.has_synonyms:
            batch["genome"] = self.context.space.canonical(batch["genome"])
        issued = self.issued(pending) if pending else evaluations
        runs = batch["run"] = self.context.run_of[batch["group"]]
        if "objectives" in self.scores:
            batch["objectives"] = np.full((count, len(self.context.signs)), -np.inf)
        if self.cache is None:
            batch.update(unscored(count), individual_id=issued[runs] + places(runs, first=1))
            return batch
        batch.update(score=np.full(count, -np.inf), violation=np.full(count, np.inf), key=Cache.keys(batch))
        batch.update(individual_id=np.zeros(count, np.int64), is_new=np.zeros(count, bool))
        unknown = self.cache.fill(batch, np.arange(count), evaluations)
        if pending:
            unknown = unknown[~np.isin(batch["key"][unknown], pending["key"])]
        new = np.sort(unknown[np.unique(batch["key"][unknown], return_index=True)[1]])
        batch["individual_id"][new] = issued[runs[new]] + places(runs[new], first=1)
        batch["is_new"][new] = True
        return batch

    def issued(self, pending: Table) -> Ints:
        """Each run's last id."""
        evaluations = self.context.evaluations
        return evaluations + np.bincount(pending.get("run", evaluations[:0]), minlength=len(evaluations))

    def due(self, batch: Table) -> Ints:
        """The rows to evaluate now."""
        ids, runs = batch["individual_id"], batch["run"]
        is_allowed = ids <= self.context.known[runs] + self.cap
        if "is_known" in batch:
            is_allowed |= batch["is_known"]
        return ((ids > self.context.evaluations[runs]) & is_allowed).nonzero()[0]

    def ticketed(self, candidates: Table) -> Table:
        return Table(candidates, ticket=self.tickets[candidates["run"]] + candidates["individual_id"])

    def enter(self, batch: Table, due: Ints, results: Table) -> Table:
        """Count the due rows and fill in the batch's scores. Gives the evaluations, with their results."""
        context, whole = self.context, len(due) == len(batch["run"])
        new = self.joined(batch if whole else batch.take(due), results)
        context.evaluations += sizes_of(new["run"], len(context.evaluations))
        if "is_known" in new:
            np.add.at(context.known, new["run"][new["is_known"]], 1)
        if np.count_nonzero(failed := np.isinf(new["violation"])):
            np.add.at(self.failures, new["run"][failed], 1)
        for name in self.scores:
            batch[name] = new[name] if whole else scattered(batch[name], due, new[name])
        if self.cache:
            self.cache.add(new, context.evaluations)
            if len(repeats := (batch["individual_id"] == 0).nonzero()[0]):
                self.cache.fill(batch, repeats, context.evaluations)
        return new

    def joined(self, candidates: Table, results: Table) -> Table:
        generation = self.context.generation[candidates["run"]]
        joined = Table(candidates, generation=generation)
        joined |= results
        joined |= self.signed(results)
        return joined

    def signed(self, results: Table) -> Table:
        """Scores from fitnesses. `fmax` turns NaN into minus infinity."""
        signs = self.context.signs
        scores = Table(score=np.fmax(results["fitness"] * signs[0], -np.inf))
        if "objectives" in self.scores:
            objectives = np.fmax(results["measures"][:, : len(signs)] * signs, -np.inf)
            scores["objectives"] = np.where(results["violation"][:, None] < np.inf, objectives, -np.inf)
        return scores

    def excuse(self, outage: Table) -> Ints:
        """Let those failures' genomes be tried again. Gives how many each run has been excused in all."""
        if outage.height:
            self.excused = np.union1d(self.excused, serials(outage))
        return np.bincount(self.excused // SERIALS, minlength=len(self.failures))

    def scored(self, stored: Table) -> Table:
        """Those of some stored evaluations that count, with their scores."""
        if not stored.height:
            return stored
        stored = stored.filter(stored["individual_id"] <= self.context.evaluations[stored["run"]])
        stored = stored.filter(~np.isin(serials(stored), self.excused))
        return stored.add(**self.signed(stored))

    def recall(self, stored: Table) -> None:
        """Fill the cache from stored evaluations."""
        if self.cache and (stored := self.scored(stored)).height:
            self.cache.add(stored.add(key=Cache.keys(stored)), self.context.evaluations)
