"""Groups a problem's measures into calls, and checks them before the run."""

from pathlib import Path
from typing import Any

from tabga.checks import about
from tabga.errors import TabgaError
from tabga.problem.measures import Measure
from tabga.problem.problem import Problem
from tabga.scoring.calls.call import Call
from tabga.scoring.calls.function import Function, Seed
from tabga.scoring.calls.modules import Home, locate
from tabga.scoring.calls.results import Want
from tabga.scoring.calls.signature import bind


def plan(problem: Problem, is_local: bool) -> list[Call]:
    homes: dict[Path, Home] = {}
    calls: list[Call] = []
    for measures in shared(problem):
        first = next(iter(measures.values()))
        with about(label := label_of(first)):
            terms = {"label": label, "folder": problem.folder, **common_terms(measures, problem)}
            if first.python is not None:
                calls.append(function := Function(source=first.python, homes=homes, **terms))
                function.prepare()
                bind(function, problem)
            else:
                from tabga.scoring.calls.program import Program

                calls.append(Program(command=list(first.command or ()), parameters=problem.parameters, **terms))
                if is_local:  # A cluster's machines may have a program that this one lacks.
                    calls[-1].prepare()
    if problem.workbook and problem.workbook.gauges:
        terms = common_terms({name: problem.measures[name] for name in problem.workbook.gauges}, problem)
        calls.append(problem.workbook.call(folder=problem.folder, **terms))
    return calls


def shared(problem: Problem) -> list[dict[str, Measure]]:
    """The measures, grouped by the function or program that they name."""
    groups: dict[object, dict[str, Measure]] = {}
    for name, measure in problem.measures.items():
        target: object = tuple(measure.command or ())
        if isinstance(measure.python, str):
            target = locate(measure.python, problem.folder)
        elif measure.python is not None:
            # A method is a new object each time that it is looked up.
            target = id(getattr(measure.python, "__func__", measure.python)), id(getattr(measure.python, "__self__", 0))
        if target:
            groups.setdefault(target, {})[name] = measure
    return list(groups.values())


def label_of(measure: Measure) -> str:
    if measure.command:
        return f"Program {' '.join(measure.command)}"
    named = measure.python
    return f"Function {named if isinstance(named, str) else getattr(named, '__name__', type(named).__name__)}"


def common_terms(measures: dict[str, Measure], problem: Problem) -> dict[str, Any]:
    """A key set on any of the measures holds for the call that they share."""
    terms: dict[str, Any] = {}
    for key, default in {"timeout": None, "retries": 0, "batch": False}.items():
        given = sorted({getattr(measure, key) for measure in measures.values()} - {default})
        if len(given) > 1:
            raise TabgaError(f"{', '.join(measures)} share one call, but {key} is {given[0]} and {given[1]}. Keep one.")
        terms[key] = given[0] if given else default
    return {**terms, "wants": [Want.of(problem, name) for name in measures]}


def takes_seed(call: Call, problem: Problem) -> bool:
    """Whether an objective or a constraint gets a seed, though no measure of its call says that it is not noisy."""
    if not isinstance(call, Function) or any(problem.measures[want.name].noisy is False for want in call.wants):
        return False
    is_taken = any(isinstance(argument, Seed) for argument in call.arguments)
    return is_taken and any(want.needed for want in call.wants)
