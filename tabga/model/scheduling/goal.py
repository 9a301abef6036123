"""What a model asks of one schedule: its tasks under the user's rules, and whether the cost is a finish time."""

import math

import numpy as np

from tabga.model.encoding import Stretch
from tabga.model.model import Model
from tabga.model.scheduling.rules import TICK_ROUNDING, Rules, maximised_terms
from tabga.model.scheduling.shop import Shop
from tabga.table import Floats, Ints
from tabga.variables.schedule.tasks import Tasks
from tabga.variables.schedule.timetable import Timetable

ROUNDING_SHARE = 1e-12
THRESHOLDS = 200
"""A resource's bound tries so many heads, each with so many tails."""


class ScheduleGoal:
    def __init__(self, model: Model, stretch: Stretch) -> None:
        domain = stretch.block.domain
        assert isinstance(domain, Timetable)
        self.model, self.cells, self.domain = model, stretch.cells, domain
        rules = Rules(model, stretch.cells, domain.tasks, domain.length)
        tasks, self.latest = rules.exact_tasks(), rules.latest
        self.tails: Ints | None = None
        """If the cost rises with the largest of the starts plus these, as the finish or the worst lateness does."""
        self.bound = -np.inf
        """No feasible candidate costs less."""
        terms = maximised_terms(model.graph, model.costs[0]) if len(model.costs) == 1 else []
        if terms and all(node in rules.task_at and weight == terms[0][1] for node, weight, _ in terms):
            nodes, (weight, *_), constants = zip(*terms, strict=True)
            offsets = np.full(len(tasks.durations), -np.inf)
            np.maximum.at(offsets, [rules.task_at[node] for node in nodes], np.array(constants) / weight)
            self.tails = self.whole_tails(offsets)
            self.bound = weight * least_finish(tasks, self.tails)
        if np.isfinite(self.latest).any() and least_finish(tasks, self.whole_tails(-self.latest)) > 0:
            self.bound = np.inf
        self.shop = Shop(rules.tasks(), self.tails)

    def shop_to_beat(self, starts: Ints) -> Shop:
        """A shop in which a schedule finishes before this one only if it meets the deadlines too."""
        if self.tails is None or np.isinf(self.latest).all():
            return self.shop
        finish = (starts + self.tails).max() - 1
        return Shop(self.shop.tasks, np.maximum(self.tails, finish - self.latest).astype(np.int64))

    def whole_tails(self, offsets: Floats) -> Ints:
        """A task that has none gets one too low to count."""
        least = offsets[np.isfinite(offsets)].min() - self.domain.levels[0] - self.domain.length
        return np.asarray(np.floor(np.maximum(offsets, least) + TICK_ROUNDING), np.int64)


def least_finish(tasks: Tasks, tails: Ints) -> int:
    """No schedule's largest start plus tail is less: by its longest chain, or by the work that a resource must do."""
    after = tasks.mirrored(tails - tasks.durations).heads
    bound = int((tasks.heads + tasks.durations + after).max())
    needs = tasks.needs.add(head=tasks.heads[tasks.needs["task"]], after=after[tasks.needs["task"]])
    needs = needs.add(work=1.0 * needs["amount"] * tasks.durations[needs["task"]])
    for resource in np.unique(needs["resource"]).tolist():
        own = needs.filter(needs["resource"] == resource)
        (heads, rows), (rests, columns) = thresholds(own["head"]), thresholds(own["after"])
        work = np.zeros((len(heads), len(rests)))
        np.add.at(work, (rows, columns), own["work"])
        work = work.cumsum(axis=0).cumsum(axis=1)
        lengths = np.ceil(work / tasks.capacities[resource] * (1 - ROUNDING_SHARE)).astype(np.int64)
        bound = max(bound, int((heads[:, None] + lengths + rests)[work > 0].max()))
    return bound


def thresholds(times: Ints) -> tuple[Ints, Ints]:
    """Some of the times, from the latest down to the earliest; and for each time, the first of them that it reaches."""
    distinct = np.unique(times)
    chosen = distinct[:: math.ceil(len(distinct) / THRESHOLDS)]
    return chosen[::-1], len(chosen) - chosen.searchsorted(times, "right")
