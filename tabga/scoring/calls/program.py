"""Calls a program: the variables and parameters go in as JSON, and the last line that it prints is the result."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from numpy.typing import NDArray

from tabga.errors import TabgaError
from tabga.json_text import native
from tabga.scoring.calls.call import SEED, Call, Columns, Report
from tabga.scoring.calls.results import Failure

MAX_LINE = 32_000_000
STDERR_TAIL = 600


@dataclass(kw_only=True)
class Program(Call):
    command: list[str]
    parameters: dict[str, Any]
    is_program = True

    def prepare(self) -> None:
        self.words = [*launcher(self.command[0], self.folder), *self.command[1:]]

    def run(self, columns: Columns, count: int) -> Report:
        rows = ({name: jsonable(column[row : row + 1]) for name, column in columns.items()} for row in range(count))
        return self.each(self.once, zip(rows))

    def once(self, variables: dict[str, Any]) -> Any:
        environment = {**os.environ, "TABGA_SEED": str(variables.pop(SEED))}
        given = (json.dumps(variables | self.parameters, default=str) + "\n").encode()
        # Files, not pipes: a long log takes no memory, and a child left in the background holds nothing up.
        with TemporaryFile() as out, TemporaryFile() as err:
            try:
                ended = subprocess.run(
                    self.words, input=given, stdout=out, stderr=err, cwd=self.folder, env=environment
                )
            except OSError as error:
                raise TabgaError(f"cannot start it: {error.strerror}. A script needs #! on its first line.") from None
            line = tail(out, MAX_LINE).rpartition("\n")[2]
            # The folder differs from one machine of a cluster to the next, and the history must not.
            said = tail(err, MAX_LINE).replace(f"{self.folder}{os.sep}", "")[-STDERR_TAIL:]
        said = f": {said}" if said else ""
        if code := ended.returncode:
            raise Failure(f"exit status {code}{said}" if code > 0 else f"ended by signal {-code}{said}")
        return parsed(line, said)


def jsonable(one: NDArray[Any]) -> Any:
    """One candidate's value of a variable; a table is a list of objects."""
    value = native(one).tolist()[0]
    return value.to_dicts() if hasattr(value, "to_dicts") else value


def parsed(line: str, said: str) -> Any:
    try:
        return json.loads(line) if line.lstrip().startswith(("{", "[")) else float(line)
    except (ValueError, RecursionError):
        fault = f"its last line {line[:200]!r} is not a number or JSON" if line else "it printed nothing"
        raise Failure(fault + said) from None


def tail(file: IO[bytes], size: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read().decode("utf-8-sig", errors="replace").strip()


def launcher(program: str, folder: Path) -> list[str]:
    """The words that start a program: a bare name is looked for on PATH, then in the folder."""
    found = None if os.path.dirname(program) else shutil.which(program)
    path = Path(found).absolute() if found else folder / program
    if path.suffix.lower() == ".py" and path.is_file():
        starts_itself = os.name == "posix" and os.access(path, os.X_OK) and path.read_bytes().startswith(b"#!")
        return [str(path)] if starts_itself else [sys.executable, str(path)]
    # Windows leaves endings such as .exe unsaid.
    for ending in [*filter(None, os.environ.get("PATHEXT", "").split(os.pathsep)), ""]:
        if shutil.which(f"{path}{ending}"):
            return [f"{path}{ending}"]
    if path.is_file():
        raise TabgaError(f"{path} is not executable. Run chmod +x on it, or put its interpreter first.")
    fix = 'Give each word by itself, as in ["./simulate", "--fast"].' if " " in program else "Check its name."
    raise TabgaError(f'there is no program "{program}" in {folder} or on PATH. {fix}')
