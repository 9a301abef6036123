"""Loads the user's Python files so that those of two problems never mix."""

import importlib
import sys
import threading
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from tabga.errors import TabgaError, unknown
from tabga.scoring.calls.results import failure_text, is_users

LOADING = threading.RLock()


class Home:
    """A folder of Python files. Inside `with home:` they can be imported by name; outside they leave no trace."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.entry = folder, str(folder)
        self.own: dict[str, ModuleType] = {}
        self.namesakes = [name for name in list(sys.modules) if self.is_namesake(name)]

    def is_namesake(self, name: str) -> bool:
        """Whether a module that the caller imported from elsewhere would stand in for a file here."""
        top = name.partition(".")[0]
        file = getattr(sys.modules.get(top), "__dict__", {}).get("__file__")
        if top == "__main__" or not file or not is_users(file):
            return False
        here = [self.folder / f"{top}.py", self.folder / top / "__init__.py"]
        return any(path.is_file() for path in here) and Path(file).resolve() not in here

    def __enter__(self) -> None:
        modules = sys.modules
        self.hidden = {name: modules.pop(name) for name in (*self.namesakes, *self.own) if name in modules}
        modules.update(self.own)
        self.count = len(modules)
        sys.path.insert(0, self.entry)

    def __exit__(self, *_: object) -> None:
        modules = sys.modules
        if len(modules) != self.count:
            self.own.update({name: modules[name] for name in list(modules)[self.count :] if self.holds(name)})
        sys.path.remove(self.entry)
        for name in self.own:
            modules.pop(name, None)
        modules.update(self.hidden)

    def holds(self, name: str) -> bool:
        """Whether a module was found in this folder, and not, say, in a virtual environment below it."""
        top = sys.modules.get(name.partition(".")[0])
        places = getattr(top, "__path__", None) or [getattr(top, "__file__", None) or ""]
        return any(Path(place).parent == self.folder for place in places)

    def function(self, file: str, name: str) -> Any:
        with LOADING, self:
            module = self.module(self.folder / file)
        if not callable(function := getattr(module, name, None)):
            raise unknown(f"function of {file}", name, [key for key, value in vars(module).items() if callable(value)])
        return function

    def module(self, path: Path) -> ModuleType:
        if not path.is_file():
            raise TabgaError(f"there is no file {path}. Paths start at the problem file's folder.")
        for module in self.own.values():
            if getattr(module, "__file__", None) == str(path):
                return module
        name = path.stem
        while name in sys.modules or name in sys.stdlib_module_names:
            name += "_"
        spec = spec_from_file_location(name, path)
        assert spec is not None
        self.own[name] = sys.modules[name] = module = module_from_spec(spec)
        importlib.invalidate_caches()
        try:
            # Not through the bytecode cache, which misses an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise TabgaError(f"{path.name} cannot be imported: {failure_text(error)}.") from None
        return module


def locate(text: str, folder: Path) -> tuple[Path, str]:
    """The file and the function that "model.py:cost" names."""
    file, _, name = text.rpartition(":")
    if not file.endswith(".py") or not name.strip().isidentifier():
        raise TabgaError(f'python must name a file and a function, as in "model.py:cost", not "{text}".')
    return (folder / file).resolve(), name.strip()
