"""What a compiled searcher is to do: lower a weighted sum of the costs, while each keeps to its limit."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tabga.cancelling import NEVER_HALTED, Cancelled
from tabga.model.climbing.layout import WORK_A_SECOND, Climber
from tabga.table import Floats, Ints, Mask

if TYPE_CHECKING:
    from tabga.model.climbing.terrain import Terrain


class Commission(NamedTuple):
    terrain: "Terrain"
    cells: Floats
    """The candidate to start from."""
    weights: Floats
    limits: Floats
    seed: int
    seconds: float = 0
    halt: Mask = NEVER_HALTED
    """Another thread sets it to end the work."""

    def check(self) -> None:
        if self.halt[0]:
            raise Cancelled

    @property
    def work(self) -> float:
        return self.seconds * WORK_A_SECOND

    def climber(self) -> tuple[Climber, Ints, Floats]:
        """A climber for which each cost that has a limit is a row; all its rows; and their units."""
        terrain, is_limited = self.terrain, np.isfinite(self.limits)
        climber, limited = terrain.climber(self.cells, self.seed, self.weights), terrain.costs[is_limited]
        np.minimum.at(climber.network.nodes["high"], limited, self.limits[is_limited])
        return climber, np.append(terrain.rows, limited), np.append(terrain.units, terrain.cost_units[is_limited])
