"""Commands that are printed for the user to paste."""

import re
import shlex
import sys

WINDOWS_WORD = re.compile(r"[\w./\\:=+-]+")
"""What neither cmd nor PowerShell splits or interprets."""


def command_line(*words: object) -> str:
    """`tabga` with these arguments, quoted for this system's shell."""
    quote = windows_quote if sys.platform == "win32" else shlex.quote
    return " ".join(["tabga", *(quote(str(word)) for word in words)])


def windows_quote(word: str) -> str:
    """Double quotes are the only kind that cmd knows. No Windows path can hold one."""
    return word if WINDOWS_WORD.fullmatch(word) else f'"{word}"'
