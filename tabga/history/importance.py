"""How much of an objective's variation each variable explains, by extremely randomised trees (Geurts and others)."""

from typing import Any

import numpy as np

from tabga.database import identifier
from tabga.history.answers import Run
from tabga.history.reader import History
from tabga.table import Floats

MAX_FITTED, MAX_FITTED_BITS = 1000, 2_000_000
TREES, LEAST_SPLIT, TRIED_CELLS = 24, 10, 200
"""A node of fewer individuals than `LEAST_SPLIT` is a leaf. Any other tries a cut in `TRIED_CELLS` cells at most."""
OUTLIERS = 0.02
"""This share of the results at each end is clipped, lest one wild value decide everything."""


def importance(history: History, run: Run) -> dict[str, float]:
    """Shares that add up to 1, the largest first; all 0 if nothing varies. A trade-off's objectives count equally."""
    description = run["description"]
    rows, names = sampled_solutions(history, run), list(description["variables"])
    shares, rng = np.zeros(len(names)), np.random.default_rng(0)
    if len(rows) > 1:
        cells = [ordinals([row[name] for row in rows]) for name in names]
        owners = np.arange(len(names)).repeat([each.shape[1] for each in cells])
        for objective in description["objectives"]:
            results = np.array([row[objective] for row in rows])
            results = np.clip(results, *np.quantile(results, [OUTLIERS, 1 - OUTLIERS])) / (np.abs(results).max() or 1)
            gains = np.bincount(owners, sum(tree_gains(np.hstack(cells), results, rng) for _ in range(TREES)))
            shares += gains / (gains.sum() or 1)
    shares /= shares.sum() or 1
    return {names[index]: float(shares[index]) for index in np.argsort(-shares, kind="stable")}


def sampled_solutions(history: History, run: Run) -> list[dict[str, Any]]:
    """Half are the first, which are spread widest, and half come from all along the run."""
    half = max(min(MAX_FITTED, MAX_FITTED_BITS // run["bits"]), 2 * LEAST_SPLIT) // 2
    return history.records(
        f"from {identifier(run['problem_schema'])}.solutions where run_id = ? and fitness is not null "
        "and (individual_id <= ? or individual_id % ? = 0) order by individual_id",
        [run["run_id"], half, run["evaluations"] // half + 1],
    )


def ordinals(values: list[Any]) -> Floats:
    """A column for each of a variable's cells, with each value's place among that cell's values."""
    rows = [value if isinstance(value, list) else [value] for value in values]
    width = max(map(len, rows))
    is_number = all(isinstance(cell, int | float) for cell in rows[0])
    cells = np.array(rows if is_number else [[*map(str, row), *[""] * (width - len(row))] for row in rows])
    return np.stack([np.unique(column, return_inverse=True)[1] for column in cells.T], axis=1).astype(float)


def tree_gains(cells: Floats, results: Floats, rng: np.random.Generator) -> Floats:
    """Grow one tree, and give the sum of squares that its cuts in each cell explain."""
    gains, nodes = np.zeros(cells.shape[1]), [np.arange(len(results))]
    while nodes:
        rows, tried = nodes.pop(), rng.permutation(cells.shape[1])[:TRIED_CELLS]
        own, deviations = cells[np.ix_(rows, tried)], results[rows] - results[rows].mean()
        is_left = own < rng.uniform(own.min(axis=0), own.max(axis=0))
        lefts = is_left.sum(axis=0)
        explained = (deviations @ is_left) ** 2 * len(rows) / np.maximum(lefts * (len(rows) - lefts), 1)
        if explained[best := explained.argmax()] > 0:
            gains[tried[best]] += explained[best]
            nodes += [part for part in (rows[is_left[:, best]], rows[~is_left[:, best]]) if len(part) >= LEAST_SPLIT]
    return gains
