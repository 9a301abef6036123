"""Two answers are *twins* if they score the same and are one plan under other labels."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from tabga.problem.relabelling import LEAST_RING
from tabga.table import Array

if TYPE_CHECKING:
    from tabga.history.answers import Answer

Variables = Mapping[str, Mapping[str, Any]]
"""As a problem's description has them."""


def may_have_twins(variables: Variables) -> bool:
    return any(each.get("alike") or each["type"] in ("route", "order") for each in variables.values())


def without_twins(variables: Variables, answers: Iterable["Answer"]) -> list["Answer"]:
    """The first of each plan."""
    kept, seen = [], defaultdict[Hashable, list["Answer"]](list)
    for answer in answers:
        alike = seen[tuple(nameless(variable, answer.variables[name]) for name, variable in variables.items())]
        if not any(score_alike(answer, other) for other in alike):
            kept.append(answer)
            alike.append(answer)
    return kept


def score_alike(one: "Answer", other: "Answer") -> bool:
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
        return neighbours(values)
    firsts: dict[str, int] = {}
    labels = map(str, np.atleast_1d(values).tolist())
    return tuple((kins[name], firsts.setdefault(name, len(firsts))) if name in kins else name for name in labels)


def neighbours(positions: Array) -> Hashable:
    ring = np.argsort(positions)
    return frozenset(map(frozenset, zip(ring.tolist(), np.roll(ring, 1).tolist(), strict=True)))
