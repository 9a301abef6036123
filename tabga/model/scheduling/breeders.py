"""The ways to breed schedules. Each makes children of two parents, and suits its own kind of problem."""

import math
from abc import ABC, abstractmethod

import numpy as np

from tabga.model.climbing.commission import Commission
from tabga.model.climbing.layout import WORK_A_SECOND, Cooling, first_state
from tabga.model.scheduling.goal import ScheduleGoal
from tabga.model.scheduling.shop import relinking_keys, window_keys
from tabga.table import Floats, Ints
from tabga.variables.schedule.project import decoded

SAMPLED_LOSSES = 1024
FROZEN = 1e-300

GENERATIONS = 14
MOST_MEMBERS = 50
TABU_MEMBERS = 5
ANNEALED_MEMBERS = 2
"""A population has this many members, times the root of its trials, over the number of tasks."""
JUSTIFIED_GENERATIONS = 120
JOB_GENERATIONS = 400
MOST_DECODED_NODES = 1_000_000
"""A population that is only decoded has fewer members than this, over the nodes of the graph."""
BACKWARDS = 0.3
MUTATION = 4.5
"""One task of each justified child is moved by up to this many mean durations."""
MANY_TASKS = 300
LEAST_STEP = 0.02
"""From that many tasks on, whole jobs are moved: by between this share of the schedule's length and all of it."""
AMPLE = 8
"""A smaller population starts from earlier optima. A larger one takes them in when it is half way."""

BLIND = 0.2
"""The share of the annealer's moves that do not ask the graph."""
HOT = 0.7
WARM = 0.35
COLD = 0.07
"""Temperatures, as shares of a typical loss: where a founder starts, where a child does, and where both end."""
SPREAD = 2
"""Each population's temperatures are up to this many times those, or as many times less."""
PROBE = 0.02
"""The share of the work that measures a typical loss."""
PRICE_STEPS = 100
RISE = 1.01
DRIFT = 1.01
FALL = 0.99


class Breeder(ABC):
    size: int
    generations: int

    def __init__(self, goal: ScheduleGoal, commission: Commission) -> None:
        self.goal, self.commission, self.budget = goal, commission, commission.work
        self.start = commission.cells[None, goal.cells].astype(np.int64)
        self.shop = goal.shop_to_beat(self.start)
        self.rng, self.state = np.random.default_rng(commission.seed), first_state(commission.seed)

    @staticmethod
    @abstractmethod
    def suits(goal: ScheduleGoal) -> bool: ...

    @abstractmethod
    def improved(self, starts: Ints) -> Ints:
        """It may change them in place."""

    @abstractmethod
    def children(self, members: Ints, pairs: Ints) -> Ints:
        """`pairs` has a row of mothers and a row of fathers, which are rows of the members."""

    @property
    def seconds(self) -> float:
        return float(self.state["work"][0] / WORK_A_SECOND)

    @property
    def trials(self) -> int:
        return int(self.state["trials"][0])

    def cells_with(self, starts: Ints) -> Floats:
        """The problem's other variables stay as they are."""
        cells = np.tile(self.commission.cells, (len(starts), 1))
        cells[:, self.goal.cells] = starts
        return cells

    def divide(self, trial_work: float, members: float) -> int:
        """Choose the population's size and its generations. Gives the work for each child."""
        wanted = members * math.sqrt(self.budget / trial_work) / self.shop.count
        self.size = int(np.clip(wanted, 1, MOST_MEMBERS))
        self.generations = min(self.size, GENERATIONS)
        return int(self.budget / self.size / self.generations)


class TabuBreeder(Breeder):
    """For the finish of a job shop: path relinking, and tabu search."""

    def __init__(self, goal: ScheduleGoal, commission: Commission) -> None:
        super().__init__(goal, commission)
        self.work = self.divide(2 * self.shop.count, TABU_MEMBERS)

    @staticmethod
    def suits(goal: ScheduleGoal) -> bool:
        return goal.tails is not None and goal.shop.is_job_shop

    def improved(self, starts: Ints) -> Ints:
        from tabga.model.scheduling.tabu_search import sequences_for, tabu_search  # It brings in numba.

        sequences = sequences_for(self.shop.tasks)
        for row in starts:
            tabu_search(
                self.shop.project, self.shop.mirror, sequences, row, self.work, self.state, self.commission.halt
            )
            self.commission.check()
        return starts

    def children(self, members: Ints, pairs: Ints) -> Ints:
        return self.improved(decoded(self.shop.project, relinking_keys(members[pairs], self.rng)))


class DecodingBreeder(Breeder):
    """Its children take only a few passes of the decoder each, so its population is large."""

    def __init__(self, goal: ScheduleGoal, commission: Commission, passes: int, generations: int) -> None:
        super().__init__(goal, commission)
        self.work = passes * self.shop.decoding_work(self.shop.project)
        most = MOST_DECODED_NODES // len(goal.model.circuit.nodes)
        self.size = max(min(int(self.budget / self.work / generations), most), AMPLE)
        self.generations = min(math.ceil(self.budget / self.work / self.size), 2 * generations)

    def charge(self, schedules: int) -> None:
        self.commission.check()
        self.state["work"] += self.work * schedules
        self.state["trials"] += schedules


class JobBreeder(DecodingBreeder):
    """For any cost of very many tasks, where annealing is too slow to reorder whole jobs. It moves them as one."""

    def __init__(self, goal: ScheduleGoal, commission: Commission) -> None:
        super().__init__(goal, commission, 2, JOB_GENERATIONS)
        self.jobs = goal.shop.jobs

    @staticmethod
    def suits(goal: ScheduleGoal) -> bool:
        return goal.tails is None and goal.shop.count >= MANY_TASKS

    def by_job(self, rows: int) -> Floats:
        """Uniform numbers, which the tasks of a job share."""
        return self.rng.random((rows, self.jobs.max() + 1))[:, self.jobs]

    def improved(self, starts: Ints) -> Ints:
        """The jobs no longer advance side by side, but some are done early."""
        self.charge(len(starts))
        return decoded(self.shop.project, self.shop.tasks.heads + self.by_job(len(starts)) * starts.max())

    def children(self, members: Ints, pairs: Ints) -> Ints:
        rng, rows = self.rng, pairs.shape[1]
        self.charge(rows)
        by_jobs = np.where(self.by_job(rows) < 0.5, *members[pairs])
        keys = np.where(rng.integers(2, size=(rows, 1)), by_jobs, window_keys(members[pairs], rng))
        steps = rng.choice([-1, 1], (rows, 1)) * members.max() * LEAST_STEP ** rng.random((rows, 1))
        return decoded(self.shop.project, keys + steps * (self.jobs == rng.choice(self.jobs, (rows, 1))))


class JustifyingBreeder(DecodingBreeder):
    """For the finish of any other project: two-point crossover, and forward-backward improvement."""

    def __init__(self, goal: ScheduleGoal, commission: Commission) -> None:
        super().__init__(goal, commission, 3, JUSTIFIED_GENERATIONS)

    @staticmethod
    def suits(goal: ScheduleGoal) -> bool:
        return goal.tails is not None and not goal.shop.is_job_shop

    def improved(self, starts: Ints) -> Ints:
        self.charge(len(starts))
        return self.shop.improved(starts)

    def children(self, members: Ints, pairs: Ints) -> Ints:
        """Some generations are bred backwards in time, where the last tasks have the first choice."""
        shop, rng = self.shop, self.rng
        is_backwards = rng.random() < BACKWARDS
        keys = window_keys((shop.justified(members) if is_backwards else members)[pairs], rng)
        steps = rng.uniform(-1, 1, len(keys)) * MUTATION * shop.tasks.durations.mean()
        keys[np.arange(len(keys)), rng.integers(shop.count, size=len(keys))] += steps.astype(np.int64)
        if not is_backwards:
            return self.improved(decoded(shop.project, keys))
        self.charge(len(keys))
        return shop.justified(decoded(shop.mirror, keys), is_backwards=True)


class AnnealingBreeder(Breeder):
    """For any cost and any rules: either crossover, and annealing in which the graph judges every move."""

    def __init__(self, goal: ScheduleGoal, commission: Commission) -> None:
        from tabga.model.scheduling.list_annealing import course_for  # It brings in numba.

        super().__init__(goal, commission)
        self.climber, rows, units = commission.climber()
        self.course = course_for(goal, commission.terrain.costs[commission.weights > 0], BLIND)
        self.state, self.losses = self.climber.state, np.zeros(SAMPLED_LOSSES)
        self.work = int(PROBE * self.budget)
        self.annealed(self.start, FROZEN, FROZEN)
        losses, details = self.losses[self.losses > 0], self.climber.network.details[rows]
        self.scale = (float(np.median(losses)) if len(losses) else 1) * SPREAD ** self.rng.uniform(-1, 1)
        # A row costs a typical loss for what a move of one task's length does to it.
        changes = np.minimum(units * max(self.shop.tasks.durations.mean(), 1), details["most"] - details["least"])
        self.climber.network.nodes["price"][rows] = self.scale / np.where(changes > 0, changes, 1)
        self.work = self.divide(2 * self.course.trial_work, ANNEALED_MEMBERS)

    @staticmethod
    def suits(goal: ScheduleGoal) -> bool:
        return goal.tails is None or bool(goal.model.rows)

    def annealed(self, starts: Ints, hot: float, cold: float) -> Ints:
        from tabga.model.scheduling.list_annealing import anneal_list

        period = self.work // PRICE_STEPS
        paces = RISE, DRIFT, FALL
        cooling = Cooling(self.work, hot, cold, period, *paces, stops_if_feasible=not len(self.course.costs))
        for row in starts:
            anneal_list(self.course, self.climber, cooling, row, self.losses, self.commission.halt)
            self.commission.check()
        return starts

    def improved(self, starts: Ints) -> Ints:
        return self.annealed(starts, HOT * self.scale, COLD * self.scale)

    def children(self, members: Ints, pairs: Ints) -> Ints:
        cross = relinking_keys if self.rng.integers(2) else window_keys
        starts = decoded(self.shop.project, cross(members[pairs], self.rng))
        return self.annealed(starts, WARM * self.scale, COLD * self.scale)

    def feasible_near(self) -> Floats | None:
        """With no weights: the first schedule that breaks no row, from the commission's own."""
        self.work = int(self.budget)
        starts = self.improved(self.start)
        return None if self.state["broken"][0] else self.cells_with(starts)[0]
