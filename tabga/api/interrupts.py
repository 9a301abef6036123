"""Ctrl-C and SIGTERM stop a search only while its state is whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Interrupts:
    def __init__(self) -> None:
        self.received: int | None = None
        self.allowed = False

    def handle(self, number: int, frame: Any) -> None:
        self.received = number
        if self.allowed:
            self.allowed = False
            raise KeyboardInterrupt

    def allow(self) -> None:
        self.allowed = True
        if self.received:
            self.handle(self.received, None)

    def heed(self) -> None:
        """Let one that has come take effect now."""
        self.allow()
        self.allowed = False

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Catch the signals inside, and afterwards let one that came do what it would have done."""
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, self.handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
            if self.received:
                signal.raise_signal(self.received)
