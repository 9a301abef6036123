"""One group's latest results, whoever proposed them, for the searchers that fit models to them."""

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Floats, Table, concat
from tabga.variables.space import Codes, Space

CAPACITY = 1000


class Archive(Stateful):
    state = ("points", "pending")

    def __init__(self, space: Space) -> None:
        self.space = space
        self.points = Table()
        """Oldest first, failures included: `codes`, `units`, `individual_id`, `score`, `violation` and `slacks`."""
        self.pending = np.zeros((0, len(space.levels)), space.code_type)
        """The codes of the candidates that are in flight."""

    def observe(self, evaluations: Table) -> None:
        codes = self.space.codes(evaluations["genome"], self.space.code_type)
        new = evaluations.select("individual_id", "score", "violation", "slacks")
        new = new.add(codes=codes, units=self.units(codes))
        # How many rows a constraint has is not known until a call succeeds.
        if self.points and self.points["slacks"].shape[1] != new["slacks"].shape[1]:
            self.points["slacks"] = np.full((self.points.height, new["slacks"].shape[1]), np.nan)
        self.points = Table({name: column[-CAPACITY:] for name, column in concat([self.points, new]).items()})

    def units(self, codes: Codes) -> Floats:
        """Each code as a share of its cell's range, from 0 to 1."""
        return np.asarray(codes / np.maximum(self.space.levels - 1, 1))
