"""Keeps the workers on the candidates that wait behind the batch whose results are wanted."""

from collections import deque

import numpy as np

from tabga.api.inbox import Inbox
from tabga.scoring.scorer import Scorer, Scoring
from tabga.search.engine.loop import Loop
from tabga.table import Table


class Pipeline:
    def __init__(self, loop: Loop, scorer: Scorer) -> None:
        self.loop, self.scorer, self.inbox = loop, scorer, Inbox()
        self.begun: deque[tuple[Table, Scoring]] = deque()
        self.latest = loop.context.evaluations.copy()
        """The id of each run's last candidate that was begun."""

    @property
    def has_started(self) -> bool:
        """Whether any call was made for the batches to come."""
        runs = [each["run"] for each, scoring in self.begun if any(task.work.has_started for task in scoring.tasks)]
        return any(self.loop.stops.going[each].any() for each in (*runs, self.inbox.runs))

    def score(self, batch: Table) -> Table:
        """The results of a batch, or of its first rows if the calls were cut short."""
        self.begin(batch)
        ahead = self.unbegun(self.loop.outstanding())
        for place in np.unique(ahead.get("place", [])):
            self.begin(ahead.filter((ahead["place"] == place) & self.loop.stops.going[ahead["run"]]))
        if not batch.height:
            return self.scorer(batch["genome"], batch["ticket"])
        while self.begun and not self.inbox.has(batch).all():
            candidates, scoring = self.begun.popleft()
            self.inbox.add(candidates, results := self.scorer.finish(scoring))
            if results.height < candidates.height:
                break
        return self.inbox.take(batch)

    def unbegun(self, candidates: Table) -> Table:
        return candidates.filter(candidates["individual_id"] > self.latest[candidates["run"]])

    def begin(self, candidates: Table) -> None:
        if (candidates := self.unbegun(candidates)).height:
            np.maximum.at(self.latest, candidates["run"], candidates["individual_id"])
            self.begun.append((candidates, self.scorer.begin(candidates["genome"], candidates["ticket"])))
