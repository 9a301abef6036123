"""Rounds that the user gives, or that an earlier run found, and the sequence of rows that is nearest to them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tabga.errors import TabgaError, unknown
from tabga.inputs import InputTable
from tabga.table import Ints, Table
from tabga.variables.cells import Cells
from tabga.variables.route.fleet import Fleet
from tabga.variables.row_keys import key_cells

Visits: TypeAlias = list[tuple[Any, Any]]
"""The names of a vehicle and a place. Each vehicle's are in driving order. Either may be gone by now."""

LISTS = (list, tuple, range, np.ndarray, pl.Series)
START_FORMS = 'Give columns, as in ["van", "position"], a table, or lists, as in { van1 = ["A", "B"] }.'


def given_visits(fleet: Fleet, cells: Cells) -> Visits:
    """A `start` is columns of the stops, a table of its own, or the rounds written out."""
    start, stops = cells.variable.start, fleet.places.table
    if isinstance(start, str) and not stops.find(start):
        if start.lower() not in map(str.lower, cells.tables):
            raise unknown("column or table", start, [*stops.frame.columns, *cells.tables])
        return from_table(fleet, cells.lookup(start))
    if isinstance(start, Mapping):
        return from_lists(start)
    if not isinstance(start, (str, *LISTS)):
        raise TabgaError(f"it cannot be a {type(start).__name__}. {START_FORMS}")
    items: list[Any] = [start] if isinstance(start, str) else list(start)
    if len(items) in (1, 2) and all(isinstance(item, str) and stops.find(item) for item in items):
        is_position = len(items) == 1 and len(fleet.vehicles) == 1
        vehicle, position = (None, items[0]) if is_position else (*items, None)[:2]
        return from_columns(fleet, stops, fleet.places.name, vehicle, position)
    if all(isinstance(item, Mapping) for item in items):
        return from_legs(fleet, items)
    rounds = [items] if len(fleet.vehicles) == 1 and is_flat(items) else items
    if len(rounds) > len(fleet.vehicles):
        raise TabgaError(f"it has {len(rounds):,} rounds for {len(fleet.vehicles):,} vehicles. Join two of them.")
    return from_lists(dict(zip(fleet.vehicles.values, rounds, strict=False)))


def is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, LISTS) for item in items)


def from_legs(fleet: Fleet, legs: Sequence[Mapping[str, Any]]) -> Visits:
    """As an answer has them."""
    return from_table(fleet, InputTable("the legs", pl.DataFrame(list(legs), infer_schema_length=None)))


def from_table(fleet: Fleet, table: InputTable) -> Visits:
    """Without a column of positions, the rows are in driving order."""
    stop = table.find("destination") or table.find(fleet.places.name) or table.find("stop")
    vehicle = table.find("vehicle") or table.find(fleet.vehicles.name)
    others = [cells for cells in table.frame if cells.name not in (stop, vehicle) and cells.dtype != pl.String]
    position = table.find("position") or (others[0].name if len(others) == 1 else None)
    if stop is None or (vehicle is None and len(fleet.vehicles) > 1) or (others and position is None):
        raise TabgaError(
            f"{table.name} has the columns {', '.join(table.frame.columns) or 'none'}. "
            f"It needs {fleet.vehicles.name}, position and {fleet.places.name}."
        )
    return from_columns(fleet, table, stop, vehicle, position)


def from_columns(fleet: Fleet, table: InputTable, stop: str, vehicle: str | None, position: str | None) -> Visits:
    """A stop with an empty cell is new."""
    stops = key_cells(table, stop)
    vehicles = key_cells(table, vehicle) if vehicle else fleet.vehicles.values.new_from_index(0, len(stops))
    positions = table.column(position) if position else pl.Series(range(len(stops)))
    visits = pl.DataFrame({"vehicle": vehicles, "stop": stops, "position": positions}).with_row_index("row")
    visits = visits.filter(~np.isin(fleet.places.find(stops), fleet.depots)).drop_nulls()
    if positions.dtype == pl.String and visits.height:
        raise TabgaError(table.not_numbers(positions))
    for row in visits.filter(~pl.struct("vehicle", "position").is_first_distinct())["row"]:
        raise TabgaError(f"{table.where(row, positions.name)}: {positions[row]} comes twice in one round. Change one.")
    return visits.sort("position", maintain_order=True).select("vehicle", "stop").rows()


def from_lists(rounds: Mapping[Any, Any]) -> Visits:
    if not all(isinstance(own, LISTS) for own in rounds.values()):
        raise TabgaError(f"it needs a list of stops for each vehicle. {START_FORMS}")
    return [(vehicle, stop) for vehicle, own in rounds.items() for stop in own]


def located(fleet: Fleet, visits: Visits) -> Table:
    """Those visits whose `stop` is still there, by its row, each with its `vehicle`, or -1 if that is gone."""
    vehicles = fleet.vehicles.rows_named(vehicle for vehicle, _ in visits)
    places = fleet.places.rows_named(place for _, place in visits)
    stops = fleet.place[: fleet.stops]
    rows = Table(vehicle=vehicles, stop=stops.searchsorted(places))
    return rows.filter(np.isin(places, stops))


def refuse_miscount(fleet: Fleet, visits: Table, least: int) -> None:
    counts = np.bincount(visits["stop"], minlength=fleet.stops)
    for row in np.flatnonzero((counts < least) | (counts > 1)).tolist():
        fault = f"is visited {counts[row]} times" if counts[row] else "is in no round"
        raise TabgaError(f"{fleet.label(row)} {fault}. Give each stop one visit.")


def sequence_of(fleet: Fleet, visits: Table) -> Ints:
    """The rounds as they are, with each stop that none of them has in its cheapest gap."""
    visits = visits.filter(visits["vehicle"] >= 0)
    visits = visits.take(np.sort(np.unique(visits["stop"], return_index=True)[1]))
    homes = np.arange(len(fleet.vehicles))
    order = np.argsort(np.concatenate([visits["vehicle"], homes]), kind="stable")
    sequence = np.concatenate([visits["stop"], fleet.stops + homes])[order]
    for row in np.setdiff1d(np.arange(fleet.stops), sequence).tolist():
        sequence = np.insert(sequence, cheapest_gap(fleet, sequence, row), row)
    return sequence


def cheapest_gap(fleet: Fleet, sequence: Ints, row: int) -> int:
    """Where a stop adds the least distance, in a vehicle with room for it if there is one."""
    is_home = sequence >= fleet.stops
    vehicles, ends, place = is_home.cumsum() - is_home, fleet.place[sequence], fleet.place[row]
    origins = np.where(np.roll(is_home, 1), fleet.depots[vehicles], np.roll(ends, 1))
    detours = fleet.distance[origins, place] + fleet.distance[place, ends] - fleet.distance[origins, ends]
    is_full = np.bincount(vehicles, fleet.demand[sequence]) + fleet.demand[row] > fleet.capacity
    return int(np.lexsort((detours, is_full[vehicles]))[0])
