"""Linear problems written as Python functions, with no stop rule: python benchmarks/linear.py [--only NAME]

Each instance is generated, and its optimum comes from SciPy's `milp` on the matrix itself.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
from quality import row
from scipy.optimize import Bounds, LinearConstraint, milp

import tabga


def case(variable, costs, matrix, low, high, most=1, whole=True):
    """The words of a problem that minimises `costs @ x`, and its optimum."""
    rows = {"python": lambda x: matrix @ x, "min": low, "max": high}
    words = {"variables": {"x": variable}, "minimize": lambda x: costs @ x, "constraints": {"rows": rows}}
    limits = LinearConstraint(matrix, low, high)
    return words, milp(costs, integrality=whole, bounds=Bounds(0, most), constraints=limits, options={"mip_rel_gap": 0})


def margins(height, width):
    """The sums of each row, and then of each column, of a grid."""
    return np.vstack([np.kron(np.eye(height), np.ones(width)), np.kron(np.ones(height), np.eye(width))])


def knapsack(rng):
    weights = rng.integers(1, 1000, 500)
    values = weights + rng.integers(-100, 100, 500)
    return case(tabga.Bool(size=500), -values, weights[None], -np.inf, weights.sum() // 20)


def set_cover(rng):
    covers = (rng.random((200, 1000)) < 0.02) * 1.0
    return case(tabga.Bool(size=1000), rng.integers(1, 100, 1000), covers, 1, np.inf)


def assignment(rng):
    return case(tabga.Bool(size=400), rng.integers(1, 100, 400), margins(20, 20), 1, 1)


def assignment_as_an_order(rng):
    costs = rng.integers(1, 100, (20, 20))
    words = {"variables": {"x": tabga.Order(size=20)}, "minimize": lambda x: costs[np.arange(20), x - 1].sum()}
    return words, case(None, costs.ravel(), margins(20, 20), 1, 1)[1]


def transport(rng):
    """As in a spreadsheet, the amounts have no upper bound to speak of."""
    supply, demand = rng.integers(100, 200, 50), rng.integers(50, 150, 50)
    low, high = np.append(np.full(50, -np.inf), demand), np.append(supply, demand)
    costs = rng.uniform(1, 20, 2500).round(2)
    return case(tabga.Real(0, 1e30, size=2500), costs, margins(50, 50), low, high, np.inf, False)


FAMILIES = {
    each.__name__.replace("_", "-"): each
    for each in (knapsack, set_cover, assignment, assignment_as_an_order, transport)
}


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(FAMILIES))
@click.option("--seed", default=1, show_default=True)
def main(only, seed):
    row("problem", "weights", "evaluations to the optimum", "evaluations in all", "seconds")
    for name in only or FAMILIES:
        words, exact = FAMILIES[name](np.random.default_rng(seed))
        with tempfile.TemporaryDirectory() as folder:
            result = tabga.run(tabga.Problem(**words), Path(folder, "runs.duckdb"), seed=seed)
            optimal = f"violation = 0 and fitness <= {exact.fun + 1e-9 * abs(exact.fun)}"
            first = result.query(f"select min(individual_id) from individuals where {optimal}").item()
            run = result.runs.row(0, named=True)
        row(
            name,
            f"{len(exact.x):,}",
            f"{first:,}" if first else "never",
            f"{run['evaluations']:,}",
            f"{run['seconds']:.1f}",
        )


if __name__ == "__main__":
    main()
