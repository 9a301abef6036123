"""The batches that wait behind the one being evaluated, so that no worker waits for that one's slowest call.

Each run's batches are used in the order in which they were proposed, so its rows never depend on timing.
"""

import numpy as np

from tabga.search.engine.algorithm import Context
from tabga.search.engine.state import Stateful
from tabga.table import Ints, Mask, Table, aligned, concat


class Backlog(Stateful):
    state = ("rows",)

    def __init__(self, context: Context) -> None:
        self.context, self.runs = context, context.settings.runs
        self.rows = Table()
        """Numbered candidates, in order of their batch's `place`, which counts from 0 in each run, and of group."""

    def depths(self) -> Ints:
        """How many batches each run has."""
        depths = np.zeros(self.runs, np.int64)
        if self.rows.height:
            np.maximum.at(depths, self.rows["run"], self.rows["place"] + 1)
        return depths

    def has_room(self) -> Mask:
        """The runs that would have too few evaluations in flight, were their present batch down to its last one.

        Candidates that were tested before take no worker, and a search that is running dry has batches of only those.
        """
        new = self.rows["run"][self.rows["is_new"]] if self.rows.height else np.zeros(0, np.int64)
        waiting = np.maximum(np.bincount(new, minlength=self.runs), self.depths())
        return np.asarray(waiting + 1 < (self.context.settings.in_flight or 1))

    def next_groups(self, ready: Mask) -> Mask:
        """The groups of each run's next batch; of a run that has none, those that are ready to propose."""
        groups: Mask = ready & (self.depths() == 0)[self.context.run_of]
        groups[self.rows["group"][self.rows["place"] == 0]] = True
        return groups

    def push(self, batch: Table) -> None:
        """Known results that follow one another make one batch, and so one generation."""
        places = self.depths()
        if "is_known" in self.rows and "is_known" in batch and batch["is_known"].all():
            last = self.rows.filter(self.rows["is_known"] & (self.rows["place"] == places[self.rows["run"]] - 1))
            places[last["run"]] = last["place"]
        batch = batch.add(place=places[batch["run"]])
        self.rows = concat(aligned([self.rows, batch])).sort("group").sort("place")

    def pop(self, runs: Ints) -> Table:
        """The next batch of each of those runs that has one."""
        rows = self.rows.add(place=self.rows["place"] - np.isin(self.rows["run"], runs))
        batch, rest = rows.take((rows["place"] < 0).nonzero()[0]).sort("group"), rows.filter(rows["place"] >= 0)
        self.rows = rest.sort("group").sort("place") if rest.height else Table()
        del batch["place"]
        return batch
