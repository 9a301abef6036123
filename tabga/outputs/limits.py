"""Constraints as people read them: a table of rows, what is broken, and what has no limit."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import polars as pl

from tabga.outputs.text import first_few, grid, shown

Constraints: TypeAlias = Mapping[str, Mapping[str, Any]]
"""As `Answer.constraints` has them."""

MOST_ROWS = 200
EPOCH = datetime(1970, 1, 1)
AMOUNTS = ("value", "min", "max")


def limits_frame(constraints: Constraints) -> pl.DataFrame:
    """One row per row of each constraint; only its tightest, where no others were stored.

    If any constraint is on times, values and bounds are text, and `unit` marks the slacks that are seconds.
    """
    has_times = any(constraint["unit"] for constraint in constraints.values())
    rows = []
    for name, constraint in constraints.items():
        for row in constraint["rows"] or [tightest(constraint)]:
            amounts = [amount(row[key], constraint["unit"]) if has_times else row[key] for key in AMOUNTS]
            rows.append([name, row["label"] or "", *amounts, row["slack"], constraint["unit"] and "s", row["status"]])
    schema = {"constraint": pl.String, "row": pl.String} | dict.fromkeys(
        AMOUNTS, pl.String if has_times else pl.Float64
    )
    frame = pl.DataFrame(rows, schema | {"slack": pl.Float64, "unit": pl.String, "status": pl.String}, orient="row")
    return frame if has_times else frame.drop("unit")


def tightest(constraint: Mapping[str, Any]) -> dict[str, Any]:
    varying = [key for key in ("min", "max") if isinstance(constraint[key], str | list)]
    columns = [constraint[key] for key in varying if isinstance(constraint[key], str)]
    label = f"tightest, against {columns[0]}" if columns else "tightest" * bool(varying)
    return {**constraint, **dict.fromkeys(varying), "label": label}


def amount(number: float | None, unit: str | None) -> str | None:
    """A number, or that many seconds as a date or a time. Hours go on past 24."""
    if number is None or unit is None:
        return None if number is None else shown(number)
    if unit in ("date", "timestamp"):
        moment = EPOCH + timedelta(seconds=number)
        return str(moment.date() if unit == "date" else moment)
    minutes, seconds = divmod(round(abs(number), 6), 60)
    clock = f"{'-' * (number < 0)}{minutes // 60:02.0f}:{minutes % 60:02.0f}"
    return f"{clock}:{'0' * (seconds < 10)}{seconds:.8g}" if seconds else clock


def slack_text(row: Mapping[str, Any], sign: int = 1) -> str:
    return amount(sign * row["slack"], row.get("unit") and "interval") or ""


def shortfalls(limits: pl.DataFrame) -> Iterator[str]:
    for (name,), rows in limits.filter(status="BROKEN").group_by("constraint", maintain_order=True):
        worst = rows.sort("slack", maintain_order=True).row(0, named=True)
        fault = "no value" if worst["slack"] is None else f"a shortfall of {slack_text(worst, -1)}"
        where = f" at {worst['row']}" if worst["row"] else ""
        more = f", the worst of {rows.height:,} broken rows" if rows.height > 1 else ""
        yield f"  {name} has {fault}{where}{more}"


def limits_text(constraints: Constraints, rest: str = "") -> str:
    """Where the rows are too many, each constraint shows its tightest. `rest` is the command that gives all."""
    limits = limits_frame(constraints)
    room = max(MOST_ROWS // len(constraints), 1) if limits.height > MOST_ROWS else MOST_ROWS
    slack = pl.col("slack").fill_null(pl.when(status="BROKEN").then(-float("inf")).otherwise(float("inf")))
    kept = limits.filter(slack.rank("ordinal").over("constraint") <= room)
    names = [name for name in kept.columns if name != "unit" and (name != "row" or (kept["row"] != "").any())]
    rows = [[cells[name] for name in names] for cells in map(row_cells, kept.iter_rows(named=True))]
    lines = [grid(names, rows, [name in (*AMOUNTS, "slack") for name in names])]
    if kept.height < limits.height:
        lines.append(f"These are the {kept.height:,} tightest of {limits.height:,} rows.")
        lines[-1] += f" For all: {rest}" if rest else ""
    for name, constraint in constraints.items():
        if constraint["unlimited"]:
            lines.append(f"No limit of {name} applies to: {first_few(constraint['unlimited'])}.")
    return "\n".join(lines)


def row_cells(row: dict[str, Any]) -> dict[str, Any]:
    value = "no value" if row["value"] is None and row["status"] else row["value"]
    return row | {"value": value, "slack": None if row["slack"] is None else slack_text(row)}
