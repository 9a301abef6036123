"""Matches a function's parameters to the problem's variables and tables."""

import inspect
from collections.abc import Collection, Iterator
from functools import partial
from itertools import takewhile
from types import CodeType, FunctionType, MethodType
from typing import Any

from tabga.errors import TabgaError, unknown
from tabga.problem.problem import Problem
from tabga.scoring.calls.function import Argument, DerivedTable, FixedTable, Function, respelled
from tabga.scoring.calls.results import is_users


def bind(call: Function, problem: Problem) -> None:
    """Give a prepared function the arguments that it names."""
    spellings: dict[str, list[str]] = {}
    for text in sorted(set(texts(call.function, {}))) if problem.tables or problem.derived else ():
        spellings.setdefault(text.lower(), []).append(text)
    offered = offers(problem, call.batch, spellings)
    try:
        parameters = list(inspect.signature(call.function).parameters.values())
    except ValueError:
        raise TabgaError("its parameters have no names. Wrap it, as in lambda x: f(x).") from None
    settled = call.function.keywords if isinstance(call.function, partial) else {}
    names: list[str] = []
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            names += [name for name in problem.variables if name not in names]
        elif parameter.kind is not parameter.VAR_POSITIONAL and parameter.name not in settled:
            if parameter.name in offered:
                names.append(parameter.name)
            elif parameter.default is parameter.empty:
                raise unknown("parameter", parameter.name, offered)
    call.arguments = [offered[name] for name in names]
    call.positional = len([*takewhile(lambda p: p.name in names and p.kind <= p.POSITIONAL_OR_KEYWORD, parameters)])
    refuse_gaps(spellings, [name for name in names if name in problem.tables], problem)


def offers(problem: Problem, batch: bool, spellings: dict[str, list[str]]) -> dict[str, Argument]:
    """Everything that a function may ask for. A variable wins over anything else of its name."""
    blocks = problem.space.blocks
    found = [Argument("seed"), *(DerivedTable(name, spellings) for name in problem.derived)]
    for name, table in problem.tables.items():
        variables = [block.name for block in blocks if block.cells.table is table and not batch]
        found.append(FixedTable(name, respelled(table.frame, spellings), variables))
    found += [Argument(name) for block in blocks for name in (*block.names, block.name)]
    return {argument.name: argument for argument in found}


def refuse_gaps(mentioned: Collection[str], tables: list[str], problem: Problem) -> None:
    """Polars skips an empty cell in a sum, so a column that the function names may have none."""
    for table in (problem.tables[name] for name in tables):
        blocks = [block for block in problem.space.blocks if block.cells.table is table]
        pins = {table.find(block.variable.fixed) for block in blocks if block.variable.fixed}
        for column in table.frame.columns:
            if column.lower() in mentioned and column not in pins:
                table.require(column)


def texts(thing: Any, seen: dict[int, Any]) -> Iterator[str]:
    """The strings in a function and in those of the user's that it uses; bytecode is there even if source is not."""
    if id(thing) in seen:
        return
    seen[id(thing)] = thing
    if isinstance(thing, str):
        yield thing
    for part in parts(thing):
        yield from texts(part, seen)


def parts(thing: Any) -> list[Any]:
    if isinstance(thing, CodeType):
        return list(thing.co_consts)
    if isinstance(thing, dict):
        thing = [*thing, *thing.values()]
    if isinstance(thing, tuple | list | set | frozenset):
        return [item for item in thing if isinstance(item, str)]
    if isinstance(thing, partial):
        return [thing.func, thing.args, *thing.keywords.values()]
    if isinstance(thing, MethodType):
        return [thing.__func__, *getattr(thing.__self__, "__dict__", {}).values()]
    if isinstance(thing, FunctionType):
        return used(thing) if is_users(thing.__code__.co_filename) else []
    return [thing.__call__] if callable(thing) and isinstance(thing.__call__, MethodType) else []


def used(function: FunctionType) -> list[Any]:
    """A function's code, defaults, and the values that it reaches by name, directly or through a module."""
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = {name for code in codes for name in code.co_names}
    values = [function.__globals__.get(name) for name in names]
    values += [vars(value).get(name) for value in values if inspect.ismodule(value) for name in names]
    closure = inspect.getclosurevars(function).nonlocals.values()
    return [function.__code__, *(function.__defaults__ or ()), *values, *closure]
