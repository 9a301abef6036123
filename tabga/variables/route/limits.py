"""A route's capacities and closing times, as constraints like any other."""

import json
from typing import Any

import numpy as np
import polars as pl

from tabga.database import identifier, literal
from tabga.variables.route.fleet import Fleet
from tabga.variables.ticks import NO_LIMIT

LIMITED = """select l.key as {label}, {value} as value, l.bound as {bound}
from {table} t join (select unnest({keys}) as key, unnest({bounds}) as bound) l on t.{column} = l.key
{rest}"""
LIMIT_PARTS = {
    "capacity": {"column": "vehicle", "value": "t.load", "bound": "capacity", "rest": "where t.position = 1"},
    "closes": {"column": "destination", "value": "t.arrival", "bound": "closes", "rest": ""},
    "home": {"column": "vehicle", "value": "max(t.arrival)", "bound": "closes", "rest": "group by l.key, l.bound"},
}
MOMENT_TYPES: dict[object, str] = {pl.Time: "time", pl.Date: "date", pl.Datetime: "timestamp"}


def route_limits(name: str, fleet: Fleet) -> dict[str, dict[str, Any]]:
    """Each has a row for every vehicle or stop that has such a limit."""
    stops, vehicles = fleet.stops, fleet.vehicles.values
    limited = {
        "capacity": (vehicles, fleet.capacity, fleet.loads),
        "closes": (fleet.places.values.gather(fleet.place[:stops]), fleet.closes[:stops], fleet.clock.series),
        "home": (vehicles, fleet.closes[stops:], fleet.clock.series),
    }
    constraints = {}
    for kind, (keys, ticks, as_seen) in limited.items():
        if len(rows := np.flatnonzero(ticks < NO_LIMIT)):
            parts, lists = (
                LIMIT_PARTS[kind],
                {"keys": sql_list(keys.gather(rows)), "bounds": sql_list(as_seen(ticks[rows]))},
            )
            label = parts["column"] if keys.name.lower() in ("value", parts["bound"]) else keys.name
            sql = LIMITED.format(table=identifier(name), label=identifier(label), **lists, **parts)
            constraints[f"{name}_{kind}"] = {"sql": sql, "max": parts["bound"]}
    return constraints


def sql_list(values: pl.Series) -> str:
    """As one constant, since a query with thousands takes seconds to check."""
    type_ = "bigint" if values.dtype.is_integer() else "double" if values.dtype.is_numeric() else None
    type_ = type_ or MOMENT_TYPES.get(values.dtype.base_type(), "varchar")
    return f"{literal(json.dumps(values.to_list(), default=str))}::json::{type_}[]"
