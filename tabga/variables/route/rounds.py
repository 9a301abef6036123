"""What a route can be: its rows in driving order, in which each vehicle's stops are followed by its leg home."""

import math
from typing import Any

import numpy as np
import polars as pl

from tabga.database import identifier, script
from tabga.table import Array, Ints, Mask
from tabga.variables.base import Domain, Noise, constants_name, ranks
from tabga.variables.cells import Cells
from tabga.variables.order import insertions, is_permutation
from tabga.variables.route.checks import refuse_hopeless
from tabga.variables.route.fleet import Fleet
from tabga.variables.route.limits import route_limits
from tabga.variables.route.start import Visits, from_legs, given_visits, located, refuse_miscount, sequence_of
from tabga.variables.row_keys import RowKeys

WHOLE_FIELDS = ("row", "vehicle", "position", "origin", "destination", "arrival", "load")
LEG = np.dtype([*((name, np.int64) for name in WHOLE_FIELDS), ("distance", np.float64)])
"""A leg in indexes and ticks. An idle vehicle's leg home has the position 0."""


class Rounds(Domain):
    """A *sequence* lists the rows in driving order, and code k is where row k stands in it.

    The legs home keep their order, and the last, which always ends the sequence, has no code.
    """

    kind = "route"
    coupled = can_unrank = True
    rows: int

    def __init__(self, name: str, fleet: Fleet) -> None:
        refuse_hopeless(fleet)
        self.name, self.fleet = name, fleet
        self.stops, self.vehicles, self.rows = fleet.stops, len(fleet.vehicles), len(fleet.place)
        super().__init__(np.full(self.rows - 1, self.rows - 1))
        self.dtype = pl.Struct(self.frame(np.zeros(0, LEG)).schema)

    def sequences(self, codes: Array) -> Ints:
        sequences = np.full((len(codes), self.rows), self.rows - 1)
        sequences[:, :-1] = np.argsort(codes, axis=1, kind="stable")
        return sequences

    def codes_of(self, sequences: Array) -> Ints:
        return np.argsort(sequences[:, :-1], axis=1)

    def values(self, codes: Array) -> Array:
        """Each candidate's legs in driving order. All the rounds of all the candidates are worked out end to end."""
        fleet, rows = self.fleet, self.sequences(codes).ravel()
        is_home = rows >= self.stops
        lasts, rounds = np.flatnonzero(is_home), is_home.cumsum() - is_home
        firsts = lasts - np.diff(lasts, prepend=-1) + 1
        previous = np.roll(rows, 1)
        previous[firsts] = rows[lasts]
        legs = np.empty(len(rows), LEG)
        legs["row"], legs["vehicle"] = rows, rows[lasts][rounds] - self.stops
        legs["position"] = np.arange(len(rows)) - (firsts - (firsts < lasts))[rounds]
        legs["origin"], legs["destination"] = origins, destinations = fleet.place[previous], fleet.place[rows]
        legs["distance"] = fleet.distance[origins, destinations]
        delivered = fleet.demand[rows].cumsum()
        legs["load"] = delivered[lasts][rounds] - delivered + fleet.demand[rows]
        # A vehicle arrives when it would have without waiting since the stop that held it up the most.
        spans = fleet.service[previous] + fleet.duration[origins, destinations]
        elapsed = spans.cumsum()
        elapsed -= (elapsed - spans)[firsts][rounds]
        delays = pl.DataFrame({"round": rounds, "delay": fleet.opens[previous] - elapsed + spans})
        legs["arrival"] = elapsed + delays.select(pl.col("delay").cum_max().over("round")).to_series().to_numpy()
        return legs.reshape(len(codes), self.rows)

    def is_seen(self, values: Array) -> Mask:
        return np.asarray(values["position"] > 0)

    def frame(self, values: Array) -> pl.DataFrame:
        fleet, places = self.fleet, self.fleet.places.values
        return pl.DataFrame(
            {
                "vehicle": fleet.vehicles.values.gather(values["vehicle"]),
                "position": values["position"],
                "origin": places.gather(values["origin"]),
                "destination": places.gather(values["destination"]),
                "distance": values["distance"],
                "arrival": fleet.clock.series(values["arrival"]),
                "load": fleet.loads(values["load"]),
            }
        )

    @property
    def constraints(self) -> dict[str, dict[str, Any]]:
        return route_limits(self.name, self.fleet)

    def sql(self, codes: str) -> str:
        fleet, load = self.fleet, "list_sum(timed.demands[place:])::bigint"
        legs = script("history/legs").format(
            codes=codes,
            fleet=identifier(constants_name(self.name)),
            places=len(fleet.places),
            stops=self.stops,
            vehicles=self.vehicles,
            arrival=fleet.clock.sql("(list_sum(timed.spans[:place]) + list_max(timed.delays[:place]))::bigint"),
            load=f"{load} / {fleet.per_load}" if fleet.per_load > 1 else load,
        )
        return legs.strip()

    @property
    def constants(self) -> pl.DataFrame:
        fleet = self.fleet
        lists: dict[str, Any] = {
            "vehicles": fleet.vehicles.values,
            "places": fleet.places.values,
            "place": fleet.place + 1,
        }
        arrays = ("distance", "duration", "opens", "closes", "service", "demand", "capacity")
        lists |= {name: getattr(fleet, name).ravel() for name in arrays}
        return pl.DataFrame({name: pl.Series(values).implode() for name, values in lists.items()})

    @property
    def keys(self) -> dict[str, RowKeys]:
        return {"vehicle": self.fleet.vehicles, "origin": self.fleet.places, "destination": self.fleet.places}

    @property
    def description(self) -> dict[str, Any]:
        fleet, start = self.fleet, self.fleet.route.start
        names = [name for name in (start if isinstance(start, list | tuple) else [start]) if isinstance(name, str)]
        return {
            "places": fleet.places.table.name,
            "key": fleet.places.name,
            "vehicle_key": fleet.vehicles.name,
            "axes": fleet.axes and fleet.axes._asdict(),
            "start_columns": list(filter(None, map(fleet.places.table.find, names))),
            "visits": None if start is None else [list(map(str, visit)) for visit in self.former(fleet.cells)],
            "is_timed": fleet.is_timed,
            "per_time": fleet.clock.per_unit,
            "per_load": fleet.per_load,
        }

    @property
    def notes(self) -> list[str]:
        fleet = self.fleet
        depots = ", ".join(fleet.places.label(place) for place in np.unique(fleet.depots))
        notes = [f"vehicles start from {depots}"]
        if fleet.axes and fleet.route.travel is None:
            notes.append(f"distances are {'great circles, in km' if fleet.axes.in_degrees else 'straight lines'}")
        return notes + [f"{name} is read as {unit}" for name, unit in fleet.clock.readings.items()]

    @property
    def identity(self) -> object:
        return self.fleet.vehicles.values.to_list(), self.fleet.places.values.gather(self.fleet.place).to_list()

    def parse(self, value: Any, cell: int) -> Any:
        return value

    def codes(self, values: Array) -> Ints:
        return self.codes_of(values["row"][None]).ravel()

    def former(self, cells: Cells) -> Visits:
        visits = given_visits(self.fleet, cells)
        refuse_miscount(self.fleet, known := located(self.fleet, visits), least=0)
        if visits and not (known["vehicle"] >= 0).any():  # Not one fits, so it is a mistake.
            self.fleet.vehicles.row(visits[0][0])
            self.fleet.places.row(visits[0][1])
        return visits

    def gone(self, former: Visits) -> list[str]:
        places = self.fleet.places.rows_named(place for _, place in former)
        vehicles = self.fleet.vehicles.rows_named(vehicle for vehicle, _ in former)
        gone = [f"{self.fleet.places.name} {former[row][1]}" for row in np.flatnonzero(places < 0)]
        gone += [f"{self.fleet.vehicles.name} {former[row][0]}" for row in np.flatnonzero(vehicles < 0)]
        return [f"{name} is gone" for name in dict.fromkeys(gone)]

    def mended(self, former: Visits, cells: Cells) -> Ints:
        return self.codes_of(sequence_of(self.fleet, located(self.fleet, former))[None]).ravel()

    def restored(self, rows: list[dict[str, Any]]) -> Ints:
        visits = from_legs(self.fleet, rows)
        for vehicle, place in visits:
            self.fleet.vehicles.row(vehicle)
            self.fleet.places.row(place)
        refuse_miscount(self.fleet, located(self.fleet, visits), least=1)
        return self.mended(visits, self.fleet.cells)

    @property
    def magnitude(self) -> float:
        return (math.lgamma(self.rows) - math.lgamma(self.vehicles)) / math.log(10)

    def may_be_invalid(self, codes: Array) -> Mask:
        return np.asarray(~is_permutation(codes) | (np.diff(codes[:, self.stops :]) < 0).any(axis=1))

    def repair(self, codes: Array, noise: Noise) -> Array:
        codes = ranks(codes + noise(self.rows - 1))
        codes[:, self.stops :].sort(axis=1)
        return codes

    def unrank(self, numbers: Ints) -> Array:
        return np.roll(insertions(numbers, self.vehicles - 1, self.stops), self.stops, axis=1)
