"""A genetic algorithm whose populations are database tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from tabga.api import Candidate, Progress, Result, Search, run
    from tabga.errors import TabgaError
    from tabga.explaining import Explanation, explain
    from tabga.history.answers import Answer
    from tabga.outputs.check import check
    from tabga.outputs.compare import compare
    from tabga.outputs.difference import difference
    from tabga.outputs.export import export
    from tabga.outputs.report import report
    from tabga.outputs.side_by_side import sweep
    from tabga.problem.constraints import Constraint
    from tabga.problem.measures import Measure
    from tabga.problem.problem import Problem
    from tabga.variables import Bool, Choice, Int, Order, Real, Route, Schedule, Share

__all__ = [
    "Answer",
    "Bool",
    "Candidate",
    "Choice",
    "Constraint",
    "Explanation",
    "Int",
    "Measure",
    "Order",
    "Problem",
    "Progress",
    "Real",
    "Result",
    "Route",
    "Schedule",
    "Search",
    "Share",
    "TabgaError",
    "check",
    "compare",
    "difference",
    "explain",
    "export",
    "report",
    "run",
    "sweep",
]
HOMES = {
    "errors": ["TabgaError"],
    "variables": ["Bool", "Choice", "Int", "Order", "Real", "Route", "Schedule", "Share"],
    "problem.measures": ["Measure"],
    "problem.constraints": ["Constraint"],
    "problem.problem": ["Problem"],
    "history.answers": ["Answer"],
    "api": ["Candidate", "Progress", "Result", "Search", "run"],
    "explaining": ["Explanation", "explain"],
    "outputs.check": ["check"],
    "outputs.compare": ["compare"],
    "outputs.difference": ["difference"],
    "outputs.side_by_side": ["sweep"],
    "outputs.export": ["export"],
    "outputs.report": ["report"],
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line and the workers start quickly."""
    for home, names in HOMES.items():
        if name in names:
            return getattr(import_module(f"tabga.{home}"), name)
    raise AttributeError(f"module 'tabga' has no attribute {name!r}")
