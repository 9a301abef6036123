"""What a function reaches: the source of the user's functions that it uses, and the values that they name."""

import ast
import hashlib
import inspect
import marshal
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from numbers import Number
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from tabga.scoring.calls.results import is_users


class Value(NamedTuple):
    content: Any
    digest: str


class Reach:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.sources: dict[str, str] = {}
        """By function, without comments or layout."""
        self.values: dict[str, Value] = {}
        """Globals, closures, defaults and attributes, by name."""
        self.strings: set[str] = set()
        """All the text in either."""
        self.has_source = True
        self.seen: dict[int, Any] = {}
        self.add_value("itself", function)

    def add_value(self, name: str, content: Any) -> None:
        if self.is_code(content):
            return
        if is_own(type(content)) and hasattr(content, "__dict__"):
            self.add_namespace(content)
            self.add_namespace(type(content))
            return
        value = Value(content, self.digest(content))
        while self.values.setdefault(name, value).content is not content:
            name += "'"

    def is_code(self, thing: Any) -> bool:
        """Whether it is code, which is then followed as far as it is the user's own."""
        if isinstance(thing, partial):
            self.add_value("itself", thing.func)
            for name, argument in [*enumerate(thing.args, 1), *thing.keywords.items()]:
                self.add_value(str(name), argument)
        elif isinstance(thing, MethodType):
            self.add_value("itself", thing.__self__)
            self.add_value("itself", thing.__func__)
        elif isinstance(thing, FunctionType) and is_users(thing.__code__.co_filename):
            self.add_function(thing)
        elif isinstance(thing, type):
            self.add_namespace(thing)
        elif isinstance(thing, property):
            self.add_value("itself", thing.fget)
        elif callable(thing) and inspect.getattr_static(thing, "__wrapped__", None) is not None:
            self.add_value("itself", thing.__wrapped__)
        else:
            return inspect.isroutine(thing) or inspect.ismodule(thing) or inspect.isdatadescriptor(thing)
        return True

    def is_new(self, thing: Any) -> bool:
        is_new = id(thing) not in self.seen
        self.seen[id(thing)] = thing
        return is_new

    def add_namespace(self, owner: Any) -> None:
        """The attributes of one of the user's objects, or of a class and its bases."""
        for each in filter(is_own, owner.__mro__) if isinstance(owner, type) else [owner]:
            for name, content in list(vars(each).items()) if self.is_new(each) else ():
                if name == "__call__" or not name.startswith(("__", "_abc")):
                    self.add_value(name, content)

    def add_function(self, function: FunctionType) -> None:
        if not self.is_new(function):
            return
        if trees := definitions(function):
            name = function.__code__.co_name
            self.sources[name] = self.sources.get(name, "") + "\n".join(map(ast.unparse, trees))
        else:
            self.has_source = False
            self.add_value("code", marshal.dumps(function.__code__, 2))  # That version has no shared references.
        nodes = [node for tree in trees for node in ast.walk(tree)]
        self.strings |= {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        attributes = sorted({node.attr for node in nodes if isinstance(node, ast.Attribute)})
        for name, content in outer_values(function, nodes).items():
            self.add_value(name, content)
            if isinstance(content, ModuleType) and is_own(content):
                for attribute in filter(vars(content).__contains__, attributes):
                    self.add_value(f"{name}.{attribute}", vars(content)[attribute])

    def digest(self, content: Any) -> str:
        """The same for the same value in any process. What cannot be pickled, such as a lock, counts by its type."""
        hasher = hashlib.sha256()
        try:
            Digester(hasher.update, self).dump(content)
        except Exception:
            return type(content).__name__
        return hasher.hexdigest()[:16]


class Digester(pickle.Pickler):
    def __init__(self, write: Callable[[Any], None], reach: Reach) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.reach = reach

    def persistent_id(self, thing: Any) -> Any:
        """Stands in for whatever pickle would spell by its place in memory, or by its name alone."""
        if isinstance(thing, Number | bytes):
            return None
        if isinstance(thing, str):
            self.reach.strings.add(thing)
            return thing.encode(errors="replace")
        if isinstance(thing, set | frozenset):
            return " ".join(sorted(map(self.reach.digest, thing))).encode()
        return getattr(thing, "__name__", "code").encode() if self.reach.is_code(thing) else None


def is_own(thing: type | ModuleType) -> bool:
    """Whether a class or a module is the user's. A notebook's or a loaded file's has no file on record."""
    module = sys.modules.get(thing.__module__) if isinstance(thing, type) else thing
    file = getattr(module, "__file__", None)
    return is_users(file) if file else module is None or module.__name__ == "__main__"


def definitions(function: FunctionType) -> list[ast.AST]:
    """A function's definition, with any lambdas that start on its line. A bare interpreter keeps none."""
    try:
        lines, _ = inspect.findsource(function.__code__)
        return definitions_by_line("".join(lines)).get(function.__code__.co_firstlineno, [])
    except (OSError, SyntaxError):
        return []


@lru_cache(maxsize=16)
def definitions_by_line(source: str) -> dict[int, list[ast.AST]]:
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            found.setdefault(line, []).append(node)
    return found


def outer_values(function: FunctionType, nodes: list[ast.AST]) -> dict[str, Any]:
    """The values that a function gets from outside, other than its arguments."""
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    outer = sorted({node.id for node in names} - local)
    values = {name: function.__globals__[name] for name in outer if name in function.__globals__}
    with suppress(ValueError):  # A variable of the closure has no value yet.
        closure = inspect.getclosurevars(function)
        values |= {**closure.nonlocals, **({} if nodes else dict(sorted(closure.globals.items())))}
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    return values | {each.name: each.default for each in parameters if each.default is not each.empty}
