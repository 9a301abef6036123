"""A run that is made for the sake of another: the same loop and the same history, on a variant of the problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabga.variables.genomes import Genomes


@dataclass(frozen=True)
class Errand:
    purpose: str | None = None
    serves: int | None = None
    """The run that it is made for, if that came first."""
    seeds: Genomes | None = None
    """Candidates to start from, before those of `from_run`."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Further `settings` for the history to show."""
    asked: Mapping[str, Any] | None = None
    """The caller's options, which the runs that follow need, even after a resume."""
    is_hopeless: bool = False
    """Whether it is known that nothing is feasible, so that one step is enough."""


NO_ERRAND = Errand()
