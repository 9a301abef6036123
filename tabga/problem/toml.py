"""A problem file's text, and its keys as Python values."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tabga.errors import TabgaError
from tabga.inputs.grid import as_in_cells

VERBATIM_KEYS = ("file", "files", "python", "command", "workbook", "cell", "cells")
"""The keys that name files and sheets, whose spelling is not ours to change."""


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TabgaError(f"Cannot read {path}: {error.strerror}. `tabga example` lists problems.") from None
    except ValueError as error:
        raise TabgaError(f"{path} is not a TOML file in UTF-8: {error}. Save it as UTF-8.") from None
    try:
        return text, spelled_as_cells(tomllib.loads(text))
    except ValueError as error:
        raise TabgaError(f"{path} is not a TOML file: {error}.{offending_line(text, error)}") from None


def offending_line(text: str, error: ValueError) -> str:
    """Quoted by `repr`, which shows a space that only looks like one."""
    place = re.search(r"at line (\d+)", str(error))
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    hint = " Write a Windows path with / or in 'single quotes'." if "\\" in line else ""
    return f" The line is {line[:200]!r}.{hint}"


def spelled_as_cells(words: Any, path: tuple[str, ...] = ()) -> Any:
    """An editor may save an accent or a space in another form than the tables have, and no key would match."""
    match words:
        case dict():
            return {as_in_cells(key): spelled_as_cells(value, (*path, key)) for key, value in words.items()}
        case list():
            return [spelled_as_cells(value, path) for value in words]
        case str() if path[-1] not in VERBATIM_KEYS and path[:-1] != ("tables",):
            return as_in_cells(words)
    return words
