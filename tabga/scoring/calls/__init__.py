"""Python and program measures, and the workers that run them.

Every worker imports this package, so the parts that need polars are imported only on request.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabga.scoring.calls.calls import Calls
    from tabga.scoring.calls.journal import Journal

__all__ = ["Calls", "Journal"]
MODULES = {"Calls": "calls", "Journal": "journal"}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
