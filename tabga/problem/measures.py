"""Measures: the objectives, constraints and outputs that are worked out for each candidate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from tabga.checks import build, check_types
from tabga.errors import TabgaError


@dataclass(frozen=True, kw_only=True)
class Measure:
    sql: str | None = None
    python: str | Callable[..., Any] | None = None
    command: list[str] | None = None
    told: bool = False
    """The value comes from `Search.tell`."""
    batch: bool = False
    key: str | None = None
    timeout: float | None = None
    retries: int = 0
    noisy: bool = False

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
        if [self.sql, self.python, self.command, self.told or None].count(None) != 3:
            raise TabgaError("give exactly one of sql, python and command.")
        for key in ("key", "timeout", "retries", "noisy"):
            if self.sql is not None and getattr(self, key):
                raise TabgaError(f"{key} goes with python or command, not with sql. Remove it.")
        if self.batch and self.python is None:
            raise TabgaError("batch goes with python only. Remove it.")
        if self.command is not None and not (self.command and all(isinstance(word, str) for word in self.command)):
            raise TabgaError(f'command must be a list of words, as in ["./simulate", "--fast"], not {self.command}.')
        if self.retries < 0 or (self.timeout is not None and self.timeout <= 0):
            raise TabgaError("timeout must be above 0 seconds, and retries 0 or more.")
