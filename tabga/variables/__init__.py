"""The variable types. Each is one file: what the user writes, and the domain of codes that it becomes."""

from tabga.variables.base import Domain, Noise, Variable
from tabga.variables.cells import Cells
from tabga.variables.choice import Choice
from tabga.variables.flags import Bool
from tabga.variables.numbers import Int, Real
from tabga.variables.order import Order
from tabga.variables.route import Route
from tabga.variables.schedule import Schedule
from tabga.variables.share import Share

TYPES: dict[str, type[Variable]] = {
    "bool": Bool,
    "int": Int,
    "real": Real,
    "choice": Choice,
    "order": Order,
    "share": Share,
    "route": Route,
    "schedule": Schedule,
}

__all__ = [
    "TYPES",
    "Bool",
    "Cells",
    "Choice",
    "Domain",
    "Int",
    "Noise",
    "Order",
    "Real",
    "Route",
    "Schedule",
    "Share",
    "Variable",
]
