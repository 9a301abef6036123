"""One group's latest results, whoever proposed them, for the searchers that fit models to them."""

import numpy as np

from tabga.search.engine.state import Stateful
from tabga.table import Table, concat
from tabga.variables.space import Space

CAPACITY = 1000


class Archive(Stateful):
    state = ("points", "pending")

    def __init__(self, space: Space) -> None:
        self.space = space
        self.pending = codes = np.zeros((0, len(space.levels)), space.code_type)
        """The codes of the candidates that are in flight."""
        results = {"score": np.zeros(0), "violation": np.zeros(0), "slacks": np.zeros((0, 0))}
        self.points = Table(results, individual_id=np.zeros(0, np.int64), codes=codes)
        """Oldest first, failures included. A run that goes on from stored rows alone starts with none."""

    def observe(self, evaluations: Table) -> None:
        codes = self.space.codes(evaluations["genome"], self.space.code_type)
        new = evaluations.select("individual_id", "score", "violation", "slacks")
        new = new.add(codes=codes)
        # How many rows a constraint has is not known until a call succeeds.
        if self.points["slacks"].shape[1] != new["slacks"].shape[1]:
            self.points["slacks"] = np.full((self.points.height, new["slacks"].shape[1]), np.nan)
        self.points = Table({name: column[-CAPACITY:] for name, column in concat([self.points, new]).items()})
