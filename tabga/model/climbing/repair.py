"""Makes a candidate feasible with few changes, before a slow objective is paid for."""

import numpy as np

from tabga.model.climbing.layout import Cooling
from tabga.model.climbing.metropolis import anneal
from tabga.model.climbing.terrain import Terrain
from tabga.table import Floats

COOLING = Cooling(work=200_000, hot=0.05, cold=0.05, period=2000, rise=1.2, stops_if_feasible=True)
WORK_A_TERM = 50
MENDING = 0.9
"""The share of the trials that start from a broken row."""


def feasible_near(terrain: Terrain, cells: Floats, seed: int) -> Floats | None:
    """None unless one is soon found."""
    climber = terrain.climber(cells, seed, np.zeros(len(terrain.costs)))
    climber.network.nodes["price"][terrain.rows] = 1 / terrain.units
    climber.moves["edge"] = np.append(np.linspace(MENDING, 1, len(climber.moves))[:-1], np.inf)
    anneal(climber, COOLING._replace(work=COOLING.work + WORK_A_TERM * len(terrain.terms)), np.zeros((1, 2)))
    return None if climber.state["broken"][0] else np.array(climber.board.cells["value"])
