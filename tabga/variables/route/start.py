"""Rounds that the user gives, or that an earlier run found, as a sequence of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tabga.errors import TabgaError, unknown
from tabga.inputs import InputTable
from tabga.table import Ints
from tabga.variables.cells import Cells
from tabga.variables.route.fleet import Fleet
from tabga.variables.row_keys import refuse_empty

LISTS = (list, tuple, range, np.ndarray, pl.Series)
START_FORMS = 'Give columns, as in ["van", "position"], a table, or lists, as in { van1 = ["A", "B"] }.'


def given_sequence(fleet: Fleet, cells: Cells) -> Ints:
    """A `start` is columns of the stops, a table of its own, or the rounds written out."""
    start, stops = cells.variable.start, fleet.places.table
    if isinstance(start, str) and not stops.find(start):
        if start.lower() not in map(str.lower, cells.tables):
            raise unknown("column or table", start, [*stops.frame.columns, *cells.tables])
        return from_table(fleet, cells.lookup(start))
    if isinstance(start, Mapping):
        return from_lists(fleet, {fleet.vehicles.row(vehicle): own for vehicle, own in start.items()})
    if not isinstance(start, (str, *LISTS)):
        raise TabgaError(f"it cannot be a {type(start).__name__}. {START_FORMS}")
    items: list[Any] = [start] if isinstance(start, str) else list(start)
    if len(items) in (1, 2) and all(isinstance(item, str) and stops.find(item) for item in items):
        is_position = len(items) == 1 and len(fleet.vehicles) == 1
        vehicle, position = (None, items[0]) if is_position else (*items, None)[:2]
        return from_columns(fleet, stops, fleet.places.name, vehicle, position)
    if all(isinstance(item, Mapping) for item in items):
        return from_legs(fleet, items)
    return from_lists(fleet, dict(enumerate([items] if len(fleet.vehicles) == 1 and is_flat(items) else items)))


def is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, LISTS) for item in items)


def from_legs(fleet: Fleet, legs: Sequence[Mapping[str, Any]]) -> Ints:
    """As an answer has them."""
    return from_table(fleet, InputTable("the legs", pl.DataFrame(list(legs), infer_schema_length=None)))


def from_table(fleet: Fleet, table: InputTable) -> Ints:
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


def from_columns(fleet: Fleet, table: InputTable, stop: str, vehicle: str | None, position: str | None) -> Ints:
    places = fleet.places.rows(table, stop)
    is_stop = ~np.isin(places, fleet.depots)
    numbers = pl.Series(range(1, len(places) + 1)) if table.rows is None else table.rows
    table, places = replace(table, frame=table.frame.filter(is_stop), rows=numbers.filter(is_stop)), places[is_stop]
    vehicles = fleet.vehicles.rows(table, vehicle) if vehicle else np.zeros_like(places)
    if position is None:
        return sequence_of(fleet, vehicles, places)
    refuse_empty(table, positions := table.column(position))
    if positions.dtype == pl.String:
        raise TabgaError(table.not_numbers(positions))
    turns = pl.DataFrame({"vehicle": vehicles, "position": positions})
    if (is_repeat := ~turns.select(pl.struct(pl.all()).is_first_distinct()).to_series()).any():
        row = is_repeat.arg_true()[0]
        raise TabgaError(f"{table.where(row, position)}: {positions[row]} comes twice in one round. Change one.")
    order = positions.arg_sort().to_numpy()
    return sequence_of(fleet, vehicles[order], places[order])


def from_lists(fleet: Fleet, rounds: Mapping[int, Any]) -> Ints:
    if not all(isinstance(own, LISTS) for own in rounds.values()):
        raise TabgaError(f"it needs a list of stops for each vehicle. {START_FORMS}")
    if len(rounds) > len(fleet.vehicles):
        raise TabgaError(f"it has {len(rounds):,} rounds for {len(fleet.vehicles):,} vehicles. Join two of them.")
    visits = [(vehicle, fleet.places.row(name)) for vehicle, own in rounds.items() for name in own]
    vehicles, places = np.array(visits, np.int64).reshape(-1, 2).T
    is_stop = ~np.isin(places, fleet.depots)
    return sequence_of(fleet, vehicles[is_stop], places[is_stop])


def sequence_of(fleet: Fleet, vehicles: Ints, places: Ints) -> Ints:
    """From visits, of which each vehicle's are in driving order."""
    rows = np.searchsorted(fleet.place[: fleet.stops], places)
    visits = np.bincount(rows, minlength=fleet.stops)
    if (visits != 1).any():
        row = int((visits != 1).argmax())
        fault = f"is visited {visits[row]} times" if visits[row] else "is in no round"
        raise TabgaError(f"{fleet.label(row)} {fault}. Give each stop one visit.")
    homes = np.arange(len(fleet.vehicles))
    order = np.argsort(np.concatenate([vehicles, homes]), kind="stable")
    return np.concatenate([rows, fleet.stops + homes])[order]
