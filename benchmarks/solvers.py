"""A linear model that is written once, and solved by HiGHS or by CP-SAT.

highspy and ortools each bring a build of HiGHS and cannot share a process, so each is imported where it is used.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

HIGHS_THREADS, CPSAT_WORKERS = 2, 8
PROOF_TOLERANCE = 1e-6
REAL_STEPS = 10**6
"""CP-SAT has only whole numbers, so it counts a real variable in this many steps to the unit."""


class Outcome(NamedTuple):
    """The best feasible value, if any was found, and whether it is proved to be the best possible."""

    value: float | None
    is_proved: bool


@dataclass
class Linear:
    """A constant plus a weighted sum of columns."""

    weights: dict = field(default_factory=dict)
    constant: float = 0

    def __add__(self, other):
        return total([self, other])

    def __sub__(self, other):
        return self + -1 * other

    def __rsub__(self, other):
        return -1 * self + other

    def __rmul__(self, factor):
        return Linear({column: factor * weight for column, weight in self.weights.items()}, factor * self.constant)

    __radd__ = __add__


def total(terms):
    weights, constant = defaultdict(int), 0
    for term in terms:
        term = term if isinstance(term, Linear) else Linear(constant=term)
        constant += term.constant
        for column, weight in term.weights.items():
            weights[column] += weight
    return Linear({column: weight for column, weight in weights.items() if weight}, constant)


class LinearModel:
    def __init__(self):
        self.columns, self.rows = [], []

    def variable(self, low=0, high=1, is_whole=True):
        self.columns.append((low, high, is_whole))
        return Linear({len(self.columns) - 1: 1})

    def one_of(self, options):
        """A 0 or 1 for each option, of which just one is 1."""
        chosen = {option: self.variable() for option in options}
        self.require(total(chosen.values()), 1, 1)
        return chosen

    def require(self, value, low=-math.inf, high=math.inf):
        self.rows.append((value.weights, low - value.constant, high - value.constant))

    def minimize(self, objective):
        self.objective, self.is_maximised = objective, False

    def maximize(self, objective):
        self.objective, self.is_maximised = objective, True


def solve_highs(linear, seconds, seed):
    import highspy

    highs = highspy.Highs()
    options = {
        "output_flag": False,
        "time_limit": seconds,
        "random_seed": seed,
        "threads": HIGHS_THREADS,
        "parallel": "on",
        "mip_rel_gap": 0.0,
        "mip_abs_gap": PROOF_TOLERANCE,
    }
    for name, value in options.items():
        highs.setOptionValue(name, value)
    for column, (low, high, is_whole) in enumerate(linear.columns):
        highs.addCol(linear.objective.weights.get(column, 0), low, high, 0, [], [])
        if is_whole:
            highs.changeColIntegrality(column, highspy.HighsVarType.kInteger)
    for weights, low, high in linear.rows:
        highs.addRow(low, high, len(weights), list(weights), list(weights.values()))
    highs.changeObjectiveOffset(linear.objective.constant)
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize if linear.is_maximised else highspy.ObjSense.kMinimize)
    highs.run()
    is_feasible = highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
    is_proved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return Outcome(highs.getObjectiveValue() if is_feasible else None, is_proved)


def cpsat_model():
    from ortools.sat.python import cp_model

    return cp_model.CpModel()


def as_cpsat(linear):
    """The same model in whole numbers: each row is multiplied until its weights are whole."""
    from ortools.sat.python.cp_model import INT_MAX, INT_MIN, LinearExpr

    model, variables, steps = cpsat_model(), [], []
    for low, high, is_whole in linear.columns:
        steps.append(1 if is_whole else REAL_STEPS)
        variables.append(model.new_int_var(math.ceil(low * steps[-1]), math.floor(high * steps[-1]), ""))
    for weights, low, high in linear.rows:
        exact = [Fraction(str(weight)) / steps[column] for column, weight in weights.items()]
        scale = math.lcm(*(weight.denominator for weight in exact))
        model.add_linear_constraint(
            LinearExpr.weighted_sum([variables[column] for column in weights], [int(each * scale) for each in exact]),
            math.ceil(Fraction(str(low)) * scale) if low > -math.inf else INT_MIN,
            math.floor(Fraction(str(high)) * scale) if high < math.inf else INT_MAX,
        )
    terms = [weight / steps[column] * variables[column] for column, weight in linear.objective.weights.items()]
    (model.maximize if linear.is_maximised else model.minimize)(LinearExpr.sum(terms) + linear.objective.constant)
    return model


def solve_cpsat(model, seconds, seed):
    """`model` is linear, or CP-SAT's own."""
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.random_seed = seed
    solver.parameters.num_workers = CPSAT_WORKERS
    solver.parameters.absolute_gap_limit = PROOF_TOLERANCE
    status = solver.solve(as_cpsat(model) if isinstance(model, LinearModel) else model)
    if status == cp_model.MODEL_INVALID:
        raise ValueError(solver.solution_info())
    is_proved = status == cp_model.OPTIMAL
    return Outcome(solver.objective_value if is_proved or status == cp_model.FEASIBLE else None, is_proved)


def solve_pyvrp(routing, seconds, seed):
    import pyvrp

    result = pyvrp.solve(routing.data, pyvrp.stop.MaxRuntime(seconds), seed, collect_stats=False)
    return Outcome(result.cost() / routing.scale if result.is_feasible() else None, False)


SOLVERS = {"highs": solve_highs, "cpsat": solve_cpsat, "pyvrp": solve_pyvrp}
