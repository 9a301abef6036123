"""`route`: vehicles share out the rows of a table, and each visits its share in order."""

from dataclasses import dataclass
from datetime import datetime, time

from tabga.errors import TabgaError
from tabga.variables.base import Variable
from tabga.variables.cells import Cells
from tabga.variables.route.fleet import Fleet
from tabga.variables.route.rounds import Rounds


@dataclass(frozen=True, kw_only=True)
class Route(Variable):
    key: str | list[str] | None = None
    vehicles: str | int | None = None
    depot: str | int | None = None
    travel: str | None = None
    coordinates: list[str] | None = None
    duration: str | None = None
    speed: float | None = None
    unit: str | None = None
    demand: str | float | None = None
    capacity: str | float | None = None
    opens: str | float | time | datetime | None = None
    closes: str | float | time | datetime | None = None
    service: str | float | None = None

    is_table = True

    @property
    def tables(self) -> list[str]:
        return [name for name in (self.per, self.vehicles, self.travel, self.duration, self.start) if type(name) is str]

    def bind(self, cells: Cells) -> Rounds:
        if self.per is None:
            raise TabgaError('a route needs per = "the table of its stops".')
        if self.fixed is not None:
            raise TabgaError("a route takes no fixed. To keep a stop with one vehicle, write a constraint.")
        if self.travel is None and self.coordinates is None:
            raise TabgaError('a route needs travel = "a table of distances", or coordinates = ["x", "y"].')
        if self.duration is not None and self.speed is not None:
            raise TabgaError("give duration or speed, not both.")
        if self.speed is not None and not 0 < self.speed < float("inf"):
            raise TabgaError(f"speed must be above 0, not {self.speed}.")
        if self.capacity is not None and self.demand is None:
            raise TabgaError('capacity needs demand = "a column", or demand = 1 to count the stops.')
        return Rounds(cells.name, Fleet(self, cells))
