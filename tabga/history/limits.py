"""A constraint's rows for one individual, each with its verdict."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tabga.problem.constraints import Constraint
from tabga.scoring.readings import Bound, Size, allowance, verdict
from tabga.scoring.sizes import MOST_LEEWAY
from tabga.table import Floats


def written_bounds(constraint: Constraint) -> dict[str, Any]:
    """As JSON, in which an open side is null. A wish has its `penalty` too."""

    def written(bound: Any) -> Any:
        return [*map(finite, bound)] if isinstance(bound, list) else bound if isinstance(bound, str) else finite(bound)

    bounds = dict(zip(("min", "max"), map(written, constraint.bounds), strict=True))
    return bounds | {"penalty": constraint.penalty} if constraint.is_wish else bounds


def judged(
    written: Mapping[str, Any],
    tolerance: float,
    tightest: tuple[float, float],
    limits: Sequence[Mapping[str, Any]],
    is_feasible: bool,
    cost: float | None = None,
) -> dict[str, Any]:
    """What `Answer.constraints` holds, from the bounds as written, the tightest row, and the rows of `limits`."""
    (value, slack), size = tightest, Size(leeway=MOST_LEEWAY * is_feasible)  # The run knew the rows' own sizes.
    rows = [limit for limit in limits if has_bound(limit)]
    values, lows, highs = (np.array([row[key] for row in rows], float) for key in ("value", "min", "max"))
    verdicts = statuses(values, lows, highs, tolerance, size)
    found = {
        "value": finite(value),
        "slack": finite(slack),
        **written,
        "status": tightest_status(written, tolerance, size, value, slack),
        "unit": limits[0]["unit"] if limits else None,
        "rows": [row_record(row, *found) for row, found in zip(rows, verdicts, strict=True)],
        "unlimited": [limit["label"] for limit in limits if limit["label"] and not has_bound(limit)],
    }
    if "penalty" in written:
        for each in (found, *found["rows"]):
            if each["status"] == "BROKEN" and each["slack"] is not None:
                each["status"] = "missed"
        found["cost"] = finite(cost)
    return found


def has_bound(limit: Mapping[str, Any]) -> bool:
    return (limit["min"], limit["max"]) != (-math.inf, math.inf)


def row_record(limit: Mapping[str, Any], slack: float, status: str) -> dict[str, Any]:
    numbers = {key: finite(limit[key]) for key in ("value", "min", "max")}
    return {"label": limit["label"], **numbers, "slack": finite(slack), "status": status}


def statuses(values: Floats, low: Bound, high: Bound, tolerance: float, size: Size) -> list[tuple[float, str]]:
    """Each row's slack, and a word for it. Slack within the allowance is rounding, so such a row is binding."""
    slack, bound, violation = verdict(values, low, high, tolerance, size)
    words = np.select([violation > 0, slack <= allowance(bound, tolerance)], ["BROKEN", "binding"], "met")
    return list(zip(slack.tolist(), words.tolist(), strict=True))


def tightest_status(written: Mapping[str, Any], tolerance: float, size: Size, value: float, slack: float) -> str | None:
    """None if it has no rows, or was not worked out. A bound that is a column or a list is known only by its slack."""
    if not math.isfinite(slack):
        return None if math.isnan(slack) else "met" if slack > 0 else "BROKEN"
    low, high = (
        side * math.inf if bound is None else value + side * slack if isinstance(bound, str | list) else bound
        for side, bound in ((-1, written["min"]), (1, written["max"]))
    )
    return statuses(np.array([value]), low, high, tolerance, size)[0][1]


def finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None
