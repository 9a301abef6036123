"""Measures: the objectives, constraints and outputs that are worked out for each candidate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tabga.checks import build, check_range, check_types
from tabga.errors import TabgaError


@dataclass(frozen=True, kw_only=True)
class Measure:
    sql: str | None = None
    python: str | Callable[..., Any] | None = None
    command: list[str] | None = None
    cell: str | None = None
    """Cells of the problem's workbook, a defined name, or a formula."""
    told: bool = False
    """The value comes from `Search.tell`."""
    batch: bool = False
    key: str | None = None
    timeout: float | None = None
    retries: int = 0
    noisy: bool | None = None
    """If it is left out, a function is noisy when it takes `seed`."""
    files: list[str | Path] | None = None
    """What the function or program reads: watched on resume, and sent to a cluster."""

    @classmethod
    def of(cls, words: Any) -> Self:
        """A measure from any way of writing one: SQL text, a function, or a mapping of keys."""
        if isinstance(words, Measure):
            words = vars(words)
        elif not isinstance(words, Mapping):
            words = {"python" if callable(words) else "sql": words}
        return build(cls, words)

    def __post_init__(self) -> None:
        check_types(self)
        if [self.sql, self.python, self.command, self.cell, self.told or None].count(None) != 4:
            raise TabgaError("give exactly one of sql, python, command and cell.")
        for key in ("key", "timeout", "retries", "noisy", "files"):
            if (self.sql or self.cell) and getattr(self, key):
                raise TabgaError(
                    f"{key} goes with python or command, not with {'sql' if self.sql else 'cell'}. Remove it."
                )
        if self.batch and self.python is None:
            raise TabgaError("batch goes with python only. Remove it.")
        if self.command is not None and not (self.command and all(isinstance(word, str) for word in self.command)):
            raise TabgaError(f'command must be a list of words, as in ["./simulate", "--fast"], not {self.command}.')
        if not all(isinstance(name, str | Path) for name in self.files or ()):
            raise TabgaError(f'files must be a list of paths, as in ["prices.csv"], not {self.files}.')
        if self.timeout is not None and self.timeout <= 0:
            raise TabgaError(f"timeout must be above 0 seconds, not {self.timeout}.")
        check_range(0, math.inf, retries=self.retries)
