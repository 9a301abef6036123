"""How commands print, and how they end."""

import sys
from collections.abc import Iterable

from tabga.outputs.text import coloured, printable

NOTHING_FEASIBLE, INTERRUPTED = 3, 130


def show(text: str) -> None:
    stream([text, "\n"])


def stream(pieces: Iterable[str]) -> None:
    """A pipe gets exact UTF-8, which click.echo would not give; a terminal gets no control characters."""
    for piece in pieces:
        if sys.stdout.isatty():
            sys.stdout.buffer.write(coloured(printable(piece)).encode(sys.stdout.encoding, "backslashreplace"))
        else:
            sys.stdout.buffer.write(piece.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()
