"""Two answers are *twins* if they score the same and are one plan under other labels."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from tabga.history.answers import Answer, Run, alternatives, answers, front
from tabga.history.reader import History
from tabga.problem.relabelling import LEAST_RING
from tabga.table import Array

MOST_COMPARED = 20_000
"""No more of a run's best candidates are decoded in the search for other plans."""
TIED = """select individual_id from tabga_store.evaluations
    where run_id = ? and individual_id in (select unnest(?::integer[]))
    window along as (order by fitness)
    qualify least(fitness - lag(fitness) over along, lead(fitness) over along - fitness) <= 1e-9 * abs(fitness)"""
Variables = Mapping[str, Mapping[str, Any]]
"""As a problem's description has them."""


def distinct_others(history: History, run: Run, best: Answer, count: int) -> list[Answer]:
    """The best individuals after the answer, no two of which are twins."""
    variables, depth = run["description"]["variables"], count
    while True:
        tried = alternatives(history, run, depth)
        others = without_twins(variables, [best, *tried])[1:] if may_have_twins(variables) else tried
        if len(others) >= count or len(tried) < depth or depth >= MOST_COMPARED:
            return others[:count]
        depth = min(4 * depth, MOST_COMPARED)


def distinct_front(history: History, run: Run) -> list[int]:
    """The ids of a trade-off's front, with one of any twins: the balanced choice, or else the first."""
    variables, ids = run["description"]["variables"], front(history, run)
    if not may_have_twins(variables):
        return ids
    tied = history.connection.execute(TIED, [run["run_id"], ids]).fetchall()
    doubtful = sorted((each for (each,) in tied), key=lambda each: (each != run["best_individual_id"], each))
    kept = without_twins(variables, answers(history, run, doubtful)) if doubtful else []
    dropped = set(doubtful) - {answer.individual_id for answer in kept}
    return [each for each in ids if each not in dropped]


def may_have_twins(variables: Variables) -> bool:
    return any(each.get("alike") or each["type"] in ("route", "order") for each in variables.values())


def without_twins(variables: Variables, candidates: Iterable[Answer]) -> list[Answer]:
    """The first of each plan."""
    kept, seen = [], defaultdict[Hashable, list[Answer]](list)
    for answer in candidates:
        alike = seen[tuple(nameless(variable, answer.variables[name]) for name, variable in variables.items())]
        if not any(score_alike(answer, other) for other in alike):
            kept.append(answer)
            alike.append(answer)
    return kept


def score_alike(one: Answer, other: Answer) -> bool:
    figures = ([each.violation, *each.objectives.values()] for each in (one, other))
    return all(a == b or (None not in (a, b) and math.isclose(a, b)) for a, b in zip(*figures, strict=True))


def nameless(variable: Mapping[str, Any], values: Any) -> Hashable:
    """What is left of a variable's values without the labels that are alike, or the direction of a round."""
    kins = {label: kin for kin, labels in enumerate(variable.get("alike", ())) for label in labels}
    if variable["type"] == "route":
        rounds = groupby(values, lambda leg: str(leg["vehicle"]))
        stops = [(kins.get(name, name), [leg["destination"] for leg in legs][:-1]) for name, legs in rounds]
        return frozenset((kin, frozenset([tuple(own), tuple(own[::-1])])) for kin, own in stops)
    if variable["type"] == "order" and len(values) >= LEAST_RING:
        return ring_pairs(values)
    firsts: dict[str, int] = {}
    labels = map(str, np.atleast_1d(values).tolist())
    return tuple((kins[name], firsts.setdefault(name, len(firsts))) if name in kins else name for name in labels)


def ring_pairs(positions: Array) -> Hashable:
    ring = np.argsort(positions)
    return frozenset(map(frozenset, zip(ring.tolist(), np.roll(ring, 1).tolist(), strict=True)))
