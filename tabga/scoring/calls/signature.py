"""Matches a function's parameters to the problem's variables and tables."""

import inspect
from collections.abc import Collection
from functools import partial
from itertools import takewhile

from tabga.errors import TabgaError, unknown
from tabga.problem.problem import Problem
from tabga.scoring.calls.function import Argument, Constant, DerivedTable, Function, Seed, TableArgument, respelled
from tabga.scoring.calls.reach import Reach


def bind(call: Function, problem: Problem) -> None:
    """Give a prepared function the arguments that it names."""
    reach = Reach(call.function) if problem.tables or problem.derived else None
    spellings: dict[str, list[str]] = {}
    for text in sorted(reach.strings) if reach else ():
        spellings.setdefault(text.lower(), []).append(text)
    offered = offers(problem, call.batch, spellings)
    try:
        parameters = list(inspect.signature(call.function).parameters.values())
    except ValueError:
        raise TabgaError("its parameters have no names. Wrap it, as in lambda x: f(x).") from None
    preset = call.function.keywords if isinstance(call.function, partial) else {}
    names: list[str] = []
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            names += [name for name in (*problem.variables, *problem.parameters) if name not in names]
        elif parameter.kind is not parameter.VAR_POSITIONAL and parameter.name not in preset:
            if parameter.name in offered:
                names.append(parameter.name)
            elif parameter.default is parameter.empty:
                raise unknown("parameter", parameter.name, offered)
    call.arguments = [offered[name] for name in names]
    call.positional = len([*takewhile(lambda p: p.name in names and p.kind <= p.POSITIONAL_OR_KEYWORD, parameters)])
    mentioned = spellings if reach and reach.has_source else None
    refuse_gaps(mentioned, [name for name in names if name in problem.tables], problem)


def offers(problem: Problem, batch: bool, spellings: dict[str, list[str]]) -> dict[str, Argument]:
    """Everything that a function may ask for. A variable wins over anything else of its name."""
    blocks = problem.space.blocks
    found: list[Argument] = [Seed("seed"), *(DerivedTable(name, spellings) for name in problem.derived)]
    for name, table in problem.tables.items():
        variables = [block.name for block in blocks if block.cells.table is table and not batch]
        found.append(TableArgument(name, respelled(table.frame, spellings), variables))
    found += [Constant(name, value) for name, value in problem.parameters.items()]
    found += [Argument(name) for block in blocks for name in (*block.names, block.name)]
    found += [DerivedTable(block.name, spellings) for block in blocks if block.is_table]
    return {argument.name: argument for argument in found}


def refuse_gaps(mentioned: Collection[str] | None, tables: list[str], problem: Problem) -> None:
    """Polars skips an empty cell in a sum, so no column that the function names, or might, may have one."""
    for table in (problem.tables[name] for name in tables):
        blocks = [block for block in problem.space.blocks if block.cells.table is table]
        pins = {table.find(block.variable.fixed) for block in blocks if block.variable.fixed}
        for column in table.frame.columns:
            if (mentioned is None or column.lower() in mentioned) and column not in pins:
                table.require(column)
