"""A genetic algorithm whose populations are database tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tabga.api import Candidate, Result, Search, run
    from tabga.errors import TabgaError
    from tabga.history.answers import Answer
    from tabga.problem.constraints import Constraint
    from tabga.problem.measures import Measure
    from tabga.problem.problem import Problem
    from tabga.variables import Bool, Choice, Int, Order, Real, Share

__all__ = [
    "Answer",
    "Bool",
    "Candidate",
    "Choice",
    "Constraint",
    "Int",
    "Measure",
    "Order",
    "Problem",
    "Real",
    "Result",
    "Search",
    "Share",
    "TabgaError",
    "run",
]
HOMES = ("errors", "variables", "problem.measures", "problem.constraints", "problem.problem", "history.answers", "api")


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line and the workers start quickly."""
    if name in __all__:
        for home in HOMES:
            if hasattr(module := import_module(f"tabga.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'tabga' has no attribute {name!r}")
