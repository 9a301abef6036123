"""The one exception that means "your input is wrong", and the log of warnings. Any other exception is a bug."""

import difflib
import logging
from collections.abc import Iterable

log = logging.getLogger("tabga")


class TabgaError(Exception):
    """Gives the fact, the value and the fix."""


def unknown(what: str, name: object, known: Iterable[str]) -> TabgaError:
    """The error for a mistyped name, suggesting the nearest known one."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    fix = f'Did you mean "{nearest[0]}"?' if nearest else f"Known: {', '.join(names) or 'none'}."
    return TabgaError(f'Unknown {what} "{name}". {fix}')
