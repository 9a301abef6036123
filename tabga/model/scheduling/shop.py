"""Tasks in the forms that the operators need, and the operators that work on whole batches of schedules."""

from functools import cached_property

import numpy as np

from tabga.table import Floats, Ints
from tabga.variables.schedule.project import Project, decoded, project_of
from tabga.variables.schedule.tasks import Tasks

WINDOW = (0.15, 0.75)
"""The share of the time that a child takes from its father."""
BLEND = (0.3, 0.7)
QUEUE_WORK, PROFILE_WORK = 0.4, 14
"""What decoding costs for each task, arc and need, and what more for a need that is not in a queue."""


class Shop:
    def __init__(self, tasks: Tasks, tails: Ints | None = None) -> None:
        """The *finish* of a schedule is the largest of its starts plus `tails`, which by default are the durations."""
        self.tasks, self.count = tasks, len(tasks.durations)
        after = 0 * tasks.durations if tails is None else tails - tasks.durations
        self.backwards = tasks.mirrored(after - after.min())
        self.project, self.mirror = project_of(tasks), project_of(self.backwards)

    @cached_property
    def is_job_shop(self) -> bool:
        """Whether each task takes one machine at most, and nothing but its release and predecessors holds it back."""
        tasks = self.tasks
        are_machines = (tasks.capacities[tasks.needs["resource"]] == 1).all()
        are_finished = (tasks.arcs["lag"] >= tasks.durations[tasks.arcs["predecessor"]]).all()
        has_more = tasks.bookings.height or tasks.gaps.height or tasks.bans.height
        most_needs = np.bincount(tasks.needs["task"]).max(initial=0)
        return bool(are_machines and are_finished and not has_more and most_needs == 1)

    @cached_property
    def queued(self) -> Project:
        return project_of(self.tasks, has_queues=True)

    @cached_property
    def jobs(self) -> Ints:
        """Each task's job: those that arcs link it to. If that is most of the tasks, each is a job of its own."""
        from scipy.sparse import coo_array, csgraph  # It is slow to import.

        arcs = self.tasks.arcs
        links = coo_array((np.ones(arcs.height), (arcs["task"], arcs["predecessor"])), (self.count, self.count))
        jobs = np.asarray(csgraph.connected_components(links)[1], np.int64)
        return jobs if 2 * np.bincount(jobs).max() <= self.count else np.arange(self.count)

    def decoding_work(self, project: Project) -> int:
        profiled = np.count_nonzero(project.pools["guards"][project.needs["pool"]])
        return int(QUEUE_WORK * (self.count + len(project.arcs) + len(project.needs)) + PROFILE_WORK * profiled) + 10

    def sample(self, uniform: Floats) -> Ints:
        return decoded(self.project, self.backwards.urgencies(uniform))

    def justified(self, starts: Ints, is_backwards: bool = False) -> Ints:
        """Every task as late as it can be, from the last to finish on: a schedule of the mirror. Or the way back."""
        return decoded(self.project if is_backwards else self.mirror, -(starts + self.tasks.durations))

    def improved(self, starts: Ints) -> Ints:
        """Forward-backward improvement, which closes gaps and as a rule makes no schedule longer."""
        return self.justified(self.justified(starts), is_backwards=True)


def window_keys(parents: Ints, rng: np.random.Generator) -> Ints:
    """Two-point crossover in time: the mother's first tasks, the next in the father's order, and the rest in hers."""
    mothers, fathers = parents
    length = parents.max(axis=(0, 2))[:, None] + 1
    width = rng.uniform(*WINDOW, length.shape) * length
    opening = rng.random(length.shape) * (length - width)
    later: Ints = np.where(fathers < opening + width, fathers, mothers + length)
    return np.asarray(np.where(mothers < opening, mothers - length, later))


def relinking_keys(parents: Ints, rng: np.random.Generator) -> Floats:
    """A point on the path between two schedules. It keeps every order of two tasks that they share."""
    mothers, fathers = parents
    return np.asarray(mothers + rng.uniform(*BLEND, (len(mothers), 1)) * (fathers - mothers))
