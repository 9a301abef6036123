"""A route's capacities and closing times: as constraints, and as checks that some plan might meet them."""

from typing import Any

import numpy as np
import polars as pl

from tabga.database import identifier, literal
from tabga.errors import TabgaError
from tabga.table import Ints, Mask
from tabga.variables.fleet import Fleet
from tabga.variables.row_keys import RowKeys
from tabga.variables.ticks import NO_LIMIT

LIMITED = """select l.key as {label}, {value} as value, l.bound as {bound}
from {table} t join (select unnest({keys}) as key, unnest({bounds}) as bound) l on t.{column} = l.key
{rest}"""


def route_limits(name: str, fleet: Fleet) -> dict[str, dict[str, Any]]:
    def limit(keys: RowKeys, rows: Ints, bounds: pl.Series, bound: str, **parts: str) -> dict[str, Any]:
        label = identifier(parts["column"] if keys.name.lower() in ("value", bound) else keys.name)
        listed = {"keys": literal(keys.values.gather(rows).to_list()), "bounds": literal(bounds.to_list())}
        return {
            "sql": LIMITED.format(table=identifier(name), label=label, bound=bound, **listed, **parts),
            "max": bound,
        }

    limits, clock, closes = {}, fleet.clock, fleet.closes
    if len(rows := np.flatnonzero(fleet.capacity < NO_LIMIT)):
        parts = {"column": "vehicle", "value": "t.load", "rest": "where t.position = 1"}
        limits["capacity"] = limit(fleet.vehicles, rows, fleet.loads(fleet.capacity[rows]), "capacity", **parts)
    if len(rows := np.flatnonzero(closes[: fleet.stops] < NO_LIMIT)):
        parts = {"column": "destination", "value": "t.arrival", "rest": ""}
        limits["closes"] = limit(fleet.places, fleet.place[rows], clock.series(closes[rows]), "closes", **parts)
    if len(rows := np.flatnonzero(closes[fleet.stops :] < NO_LIMIT)):
        parts = {"column": "vehicle", "value": "max(t.arrival)", "rest": "group by l.key, l.bound"}
        limits["home"] = limit(fleet.vehicles, rows, clock.series(closes[fleet.stops + rows]), "closes", **parts)
    return {f"{name}_{key}": words for key, words in limits.items()}


def refuse_hopeless(fleet: Fleet) -> None:
    refuse_empty_windows(fleet)
    can_carry = fleet.demand[: fleet.stops] <= fleet.capacity[:, None]
    refuse_overload(fleet, can_carry)
    if (fleet.closes < NO_LIMIT).any():
        refuse_unreachable(fleet, can_carry)


def refuse_empty_windows(fleet: Fleet) -> None:
    if (is_empty := fleet.opens > fleet.closes).any():
        row, text = int(is_empty.argmax()), fleet.clock.text
        who = fleet.places.label(fleet.place[row])
        who = who if row < fleet.stops else f"the day of {fleet.vehicles.label(row - fleet.stops)} at {who}"
        fix = "For a window across midnight, write all times with their dates." if fleet.clock.end < np.inf else ""
        raise TabgaError(
            f"{who} opens at {text(fleet.opens[row])}, after it closes at {text(fleet.closes[row])}. "
            f"Correct one of them. {fix}".strip()
        )


def refuse_overload(fleet: Fleet, can_carry: Mask) -> None:
    def amount(ticks: int) -> str:
        return f"{ticks / fleet.per_load:,.12g}"

    if (is_heavy := ~can_carry.any(axis=0)).any():
        row = int(is_heavy.argmax())
        raise TabgaError(
            f"{fleet.places.label(fleet.place[row])} needs {amount(fleet.demand[row])}, but no vehicle carries more "
            f"than {amount(fleet.capacity.max())}. Split it into several stops, or add a larger vehicle."
        )
    if (needed := int(fleet.demand.sum())) > (room := sum(fleet.capacity.tolist())):
        raise TabgaError(
            f"the stops need {amount(needed)} in all, but the vehicles carry only {amount(room)}, on one round each. "
            "Add vehicles, or leave out stops."
        )


def refuse_unreachable(fleet: Fleet, can_carry: Mask) -> None:
    """Judge each stop by the quickest way there and back, which may lead past other stops."""
    stops, text = fleet.stops, fleet.clock.text
    service = np.zeros(len(fleet.places), np.int64)
    service[fleet.place[:stops]] = fleet.service[:stops]
    for quickest in (lambda spans, depot: spans[depot], lambda spans, depot: shortest_paths(spans, depot, service)):
        ways = {
            depot: (quickest(fleet.duration, depot), quickest(fleet.duration.T, depot)) for depot in set(fleet.depots)
        }
        out, back = np.array([ways[depot] for depot in fleet.depots])[:, :, fleet.place[:stops]].transpose(1, 0, 2)
        arrivals = (fleet.opens + fleet.service)[stops:, None] + out
        returns = np.maximum(arrivals, fleet.opens[:stops]) + fleet.service[:stops] + back
        is_in_time = can_carry & (arrivals <= fleet.closes[:stops])
        is_served = (is_in_time & (returns <= fleet.closes[stops:, None])).any(axis=0)
        if is_served.all():
            return
    row = int(is_served.argmin())
    stop = fleet.places.label(fleet.place[row])
    which = "no vehicle" if can_carry[:, row].all() else "no vehicle that can carry it"
    fix = "Change its window, or check the units of the times."
    if not is_in_time[:, row].any():
        earliest = arrivals[can_carry[:, row], row].min()
        raise TabgaError(
            f"{stop} closes at {text(fleet.closes[row])}, but {which} gets there before {text(earliest)}. {fix}"
        )
    vehicle = int(np.where(is_in_time[:, row], returns[:, row] - fleet.closes[stops:], NO_LIMIT).argmin())
    raise TabgaError(
        f"{which} can serve {stop} and be home in time: {fleet.vehicles.label(vehicle)} would be back at "
        f"{text(returns[vehicle, row])}, and must be by {text(fleet.closes[stops + vehicle])}. {fix}"
    )


def shortest_paths(spans: Ints, source: int, service: Ints) -> Ints:
    """Bellman and Ford's, with the service of each place on the way."""
    times = spans[source]
    while ((shorter := ((times + service)[:, None] + spans).min(axis=0)) < times).any():
        times = np.minimum(times, shorter)
    return np.asarray(times)
