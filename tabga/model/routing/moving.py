"""Single trials with no graph: the moves of a route for searchers that ask the user's measure about each."""

import numpy as np

from tabga.model.climbing.descent import NEVER_COLD
from tabga.model.climbing.layout import Cooling
from tabga.model.routing.annealing import anneal_rounds
from tabga.model.routing.layout import NEAR_STRINGS, TAILS, VEHICLES
from tabga.model.routing.preparing import blank_climber, empty_routing, price_excesses, roads_of
from tabga.model.routing.rings import write_sequence
from tabga.model.routing.tactics import Tactic, tactic_records
from tabga.table import Ints
from tabga.variables.route.fleet import Fleet

MOVE_TACTICS = {
    "rebuild": Tactic(NEAR_STRINGS),
    "shake": Tactic(NEAR_STRINGS, blink=0.5, size=2),
    "swap-tails": Tactic(TAILS),
    "swap-vehicles": Tactic(VEHICLES),
}
ONE_TRIAL = Cooling(work=0, hot=NEVER_COLD, cold=NEVER_COLD, period=1, rise=1.0)
FORBIDDING = 1000
"""In typical legs, the price of a typical stop's overload or time warp."""


def after_trials(fleet: Fleet, sequences: Ints, name: str, seed: int) -> Ints:
    """Each sequence, changed in place."""
    roads, climber, changes = roads_of(fleet), blank_climber(seed), np.zeros((1, 2))
    empty = empty_routing(fleet, tactic_records(MOVE_TACTICS[name]))
    empty.tally["guide"] = 1
    price_excesses(empty, fleet, FORBIDDING)
    for sequence in sequences:
        routing = empty._replace(visits=empty.visits.copy(), rounds=empty.rounds.copy(), tally=empty.tally.copy())
        anneal_rounds(routing, roads, climber, ONE_TRIAL, sequence, changes)
        write_sequence(routing.visits, fleet.stops, sequence)
    return sequences
