"""The variable types. Each is one file: what the user writes, and the domain of codes that it becomes."""

from tabga.problem.variables.base import Cells, Domain, Noise, Variable
from tabga.problem.variables.choice import Choice
from tabga.problem.variables.flags import Bool
from tabga.problem.variables.numbers import Int, Real
from tabga.problem.variables.order import Order
from tabga.problem.variables.share import Share

TYPES: dict[str, type[Variable]] = {
    "bool": Bool,
    "int": Int,
    "real": Real,
    "choice": Choice,
    "order": Order,
    "share": Share,
}

__all__ = ["TYPES", "Bool", "Cells", "Choice", "Domain", "Int", "Noise", "Order", "Real", "Share", "Variable"]
