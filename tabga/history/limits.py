"""A constraint's rows for one individual, each with its verdict."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tabga.scoring.readings import Bound, allowance, verdict
from tabga.table import Floats


def judged(
    written: Mapping[str, Any], tolerance: float, value: float, slack: float, limits: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """What `Answer.constraints` holds, from the bounds as written, the tightest row, and the rows of `limits`."""
    rows = [limit for limit in limits if has_bound(limit)]
    values, lows, highs = (np.array([row[key] for row in rows], float) for key in ("value", "min", "max"))
    verdicts = statuses(values, lows, highs, tolerance)
    return {
        "value": finite(value),
        "slack": finite(slack),
        **written,
        "status": tightest_status(written, tolerance, value, slack),
        "unit": limits[0]["unit"] if limits else None,
        "rows": [row_record(row, *found) for row, found in zip(rows, verdicts, strict=True)],
        "unlimited": [limit["label"] for limit in limits if limit["label"] and not has_bound(limit)],
    }


def has_bound(limit: Mapping[str, Any]) -> bool:
    return (limit["min"], limit["max"]) != (-math.inf, math.inf)


def row_record(limit: Mapping[str, Any], slack: float, status: str) -> dict[str, Any]:
    numbers = {key: finite(limit[key]) for key in ("value", "min", "max")}
    return {"label": limit["label"], **numbers, "slack": finite(slack), "status": status}


def statuses(values: Floats, low: Bound, high: Bound, tolerance: float) -> list[tuple[float, str]]:
    """Each row's slack, and a word for it. Slack within the allowance is rounding, so such a row is binding."""
    slack, bound, violation = verdict(values, low, high, tolerance)
    words = np.select([violation > 0, slack <= allowance(bound, tolerance)], ["BROKEN", "binding"], "met")
    return list(zip(slack.tolist(), words.tolist(), strict=True))


def tightest_status(written: Mapping[str, Any], tolerance: float, value: float, slack: float) -> str | None:
    """None if it has no rows, or was not worked out. A bound that is a column is known only by its slack."""
    if not math.isfinite(slack):
        return None if math.isnan(slack) else "met" if slack > 0 else "BROKEN"
    low, high = (
        side * math.inf if bound is None else value + side * slack if isinstance(bound, str) else bound
        for side, bound in ((-1, written["min"]), (1, written["max"]))
    )
    return statuses(np.array([value]), low, high, tolerance)[0][1]


def finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None
