"""Random job shops and projects, as the tables that a problem file with a `schedule` reads."""

import numpy as np
import polars as pl

LONGEST_OPERATION, LONGEST_TASK, LARGEST_NEED, RESOURCES = 99, 10, 10, 4
REACH = 30
"""A task's predecessors are among so many tasks before it."""
WEIGHTS, RUSH_JOBS, LOUD_TASKS = (1, 2, 2, 2, 4), 2, 12
FAIR_PACE = 1.2
"""The time by which each task makes a project longer."""


def job_shop(jobs, machines, seed):
    """Each job visits every machine once, in an order of its own, as in Taillard's instances."""
    rng = np.random.default_rng(seed)
    job, step = np.divmod(np.arange(jobs * machines), machines)
    names = np.array([f"J{one + 1}-{other + 1}" for one, other in zip(job, step, strict=True)])
    visited = np.concatenate([rng.permutation(machines) for _ in range(jobs)])
    durations = rng.integers(1, LONGEST_OPERATION + 1, len(names))
    return {
        "tasks": pl.DataFrame({"task": names, "job": [f"J{each + 1}" for each in job], "duration": durations}),
        "precedences": pl.DataFrame({"task": names[step > 0], "predecessor": names[step < machines - 1]}),
        "needs": pl.DataFrame({"task": names, "resource": [f"M{each}" for each in visited], "amount": 1}),
        "resources": pl.DataFrame({"resource": [f"M{each}" for each in range(machines)], "capacity": 1}),
    }


def project(count, seed, arcs=1.8, factor=0.75, strength=0.2):
    """After Kolisch and Sprecher's parameters: arcs for each task, the share of the resources that a task needs, and
    where each capacity lies between the largest single need and the peak of the earliest schedule."""
    rng = np.random.default_rng(seed)
    durations, names = rng.integers(1, LONGEST_TASK + 1, count), np.arange(1, count + 1)
    pairs, before = network(count, arcs, rng), np.zeros(count, int)
    for task, predecessor in pairs:
        before[task] = max(before[task], before[predecessor] + durations[predecessor])
    is_needed = rng.random((count, RESOURCES)) < factor
    is_needed[np.arange(count), rng.integers(RESOURCES, size=count)] |= ~is_needed.any(axis=1)
    amounts = rng.integers(1, LARGEST_NEED + 1, is_needed.shape) * is_needed
    peaks = (((before <= before[:, None]) & (before[:, None] < before + durations)) @ amounts).max(axis=0)
    capacities = np.rint(amounts.max(axis=0) + strength * (peaks - amounts.max(axis=0))).astype(int)
    resources, (needy, needed) = np.array([f"R{each + 1}" for each in range(RESOURCES)]), is_needed.nonzero()
    return {
        "tasks": pl.DataFrame({"task": names, "duration": durations}),
        "precedences": pl.DataFrame(names[np.array(pairs)], ["task", "predecessor"], orient="row"),
        "needs": pl.DataFrame({"task": names[needy], "resource": resources[needed], "amount": amounts[is_needed]}),
        "resources": pl.DataFrame({"resource": resources, "capacity": capacities}),
    }


def network(count, arcs, rng):
    """Pairs of a task and a predecessor, sorted. A task has no predecessor that comes before another of its own."""
    pairs, ancestors = [], []
    for task in range(count):
        ancestors.append(set())
        wanted = 1 + rng.binomial(2, (arcs - 1) / 2)
        for other in sorted(task - 1 - rng.choice(REACH, wanted, replace=False), reverse=True):
            if other >= 0 and other not in ancestors[task]:
                pairs.append((task, other))
                ancestors[task] |= {other, *ancestors[other]}
    return pairs


def write_shop(folder, seed, jobs, machines=None, tightness=1.0):
    """A job shop or, without machines, a project in which each task is a job. The table jobs has the due dates.

    They are `tightness` times a job's own work or, in a project, spread over that share of a fair finish time.
    """
    rng = np.random.default_rng([seed, 1])
    if machines:
        tables = job_shop(jobs, machines, seed)
        due = tables["tasks"]["duration"].to_numpy().reshape(jobs, machines).sum(axis=1)
    else:
        tables = project(jobs, seed)
        tables["tasks"] = tables["tasks"].with_columns(job="task")
        due = np.arange(jobs) * FAIR_PACE + rng.integers(LONGEST_TASK, 3 * LONGEST_TASK, jobs)
    names = tables["tasks"]["job"].unique(maintain_order=True)
    columns = {"due": (due * tightness).astype(int), "weight": rng.choice(WEIGHTS, jobs)}
    tables["jobs"] = pl.DataFrame({"job": names, **columns, "is_rush": np.arange(jobs) < RUSH_JOBS})
    is_loud = rng.permutation(tables["tasks"].height) < LOUD_TASKS
    tables["tasks"] = tables["tasks"].with_columns(is_loud=is_loud)
    for name, frame in tables.items():
        frame.write_csv(folder / f"{name}.csv")
