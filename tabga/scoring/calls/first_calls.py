"""Watches a call until it first works, so that a mistake in the model shows after a few calls."""

from tabga.errors import log

FEW_CALLS = 8
MISTAKES = (
    "AttributeError",
    "FileNotFoundError",
    "ImportError",
    "IndexError",
    "KeyError",
    "ModuleNotFoundError",
    "NameError",
    "NotImplementedError",
    "SyntaxError",
    "TypeError",
    "UnboundLocalError",
    "ZeroDivisionError",
    "it returned a mapping without",
)
"""How a reason begins if the code is at fault. Any other may be a model's way to turn most candidates down."""


class FirstCalls:
    def __init__(self, label: str) -> None:
        self.label, self.is_open = label, True
        self.reasons: list[str] = []
        self.is_broken = False
        """Whether its first few calls all failed by a mistake in the code."""

    def note(self, reason: str | None) -> None:
        """Take why a candidate failed, or None if it did not."""
        if reason is None:
            self.is_open = False
            return
        self.reasons.append(reason)
        if len(self.reasons) == FEW_CALLS:
            self.is_open, self.is_broken = False, all(each.startswith(MISTAKES) for each in self.reasons)
            if not self.is_broken:
                log.warning(f"{self.label}: the first {FEW_CALLS} calls failed, and the run goes on. {self.reasons[0]}")
