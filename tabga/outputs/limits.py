"""Constraints as people read them: a table of rows, what is broken, and what has no limit."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import polars as pl

from tabga.outputs.text import first_few, grid, shown, span_text

Constraints: TypeAlias = Mapping[str, Mapping[str, Any]]
"""As `Answer.constraints` has them."""

MOST_ROWS, MOST_BROKEN = 200, 10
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
    return span_text(number)


def slack_text(row: Mapping[str, Any], sign: int = 1) -> str:
    return amount(sign * row["slack"], row.get("unit") and "interval") or ""


def shortfalls(limits: pl.DataFrame) -> Iterator[str]:
    for (name,), rows in limits.filter(status="BROKEN").group_by("constraint", maintain_order=True):
        worst = rows.sort("slack", maintain_order=True).row(0, named=True)
        fault = "no value" if worst["slack"] is None else f"a shortfall of {slack_text(worst, -1)}"
        where = f" at {worst['row']}" if worst["row"] else ""
        more = f", the worst of {rows.height:,} broken rows" if rows.height > 1 else ""
        yield f"  {name} has {fault}{where}{more}"


def telling_rows(limits: pl.DataFrame, built_in: Collection[str]) -> pl.DataFrame:
    """Where the rows are too many, each constraint's tightest.

    A route's own constraints show only the worst broken rows, or else the tightest, since its rounds show the rest.
    """
    slack = pl.col("slack").fill_null(pl.when(status="BROKEN").then(-float("inf")).otherwise(float("inf")))
    rank = slack.rank("ordinal").over("constraint")
    is_worst = (rank == 1) | (rank <= MOST_BROKEN) & (pl.col("status") == "BROKEN")
    kept = limits.filter(is_worst | ~pl.col("constraint").is_in(list(built_in)))
    room = max(MOST_ROWS // kept["constraint"].n_unique(), 1) if kept.height > MOST_ROWS else MOST_ROWS
    return kept.filter(rank <= room)


def limits_text(constraints: Constraints, built_in: Collection[str] = (), rest: str = "") -> str:
    """`rest` is the command that gives all the rows."""
    limits = limits_frame(constraints)
    kept = telling_rows(limits, built_in)
    names = [name for name in kept.columns if name != "unit" and (name != "row" or (kept["row"] != "").any())]
    rows = [[cells[name] for name in names] for cells in map(row_cells, kept.iter_rows(named=True))]
    lines = [grid(names, rows, [name in (*AMOUNTS, "slack") for name in names])]
    if kept.height < limits.height:
        which = "This is the" if kept.height == 1 else f"These are the {kept.height:,}"
        lines.append(f"{which} tightest of {limits.height:,} rows.")
        lines[-1] += f" For all: {rest}" if rest else ""
    for name, constraint in constraints.items():
        if constraint["unlimited"]:
            lines.append(f"No limit of {name} applies to: {first_few(constraint['unlimited'])}.")
    return "\n".join(lines)


def row_cells(row: dict[str, Any]) -> dict[str, Any]:
    value = "no value" if row["value"] is None and row["status"] else row["value"]
    return row | {"value": value, "slack": None if row["slack"] is None else slack_text(row)}
