"""Holds a problem's model against its queries, on every candidate."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np

from tabga.model.circuit import Circuit
from tabga.model.linear import NotLinear
from tabga.model.model import Model
from tabga.model.program import LinearProgram
from tabga.model.reader import Reader
from tabga.model.solving import Solver
from tabga.scoring.judge import Judge
from tabga.scoring.scorer import Scorer


def optimum(model):
    """The least cost that the solver proves: infinite if nothing is feasible, and None if it proves nothing."""
    try:
        program = LinearProgram(model)
    except NotLinear:
        return None
    if not (model.can_prove and program.is_well_scaled and program.has_costs):
        return None
    (end,) = Solver().solve(program.weighted(np.ones(1)), np.inf, {"mip_rel_gap": 0.0, "mip_abs_gap": 0.0})
    return {"optimal": end.bound, "infeasible": np.inf}.get(end.outcome)


def read(problem):
    with closing(Scorer(problem)) as scorer:
        return Reader(problem, scorer.queries)


class Trial:
    """A problem's queries, run on some candidates, beside the graph that they were read into."""

    def __init__(self, problem, codes):
        self.problem, self.codes, self.count = problem, codes, len(codes)
        with closing(Scorer(problem)) as scorer:
            self.readings = scorer.queries.read(problem.space.decode(problem.space.genomes(codes)), self.count)
            self.reader = Reader(problem, scorer.queries)
        self.cells = self.reader.encoding.cells_of(codes)

    def values(self, nodes):
        """A row for each node, and a column for each candidate."""
        circuit = Circuit(self.reader.graph, {0, *nodes})
        return circuit.evaluate(self.cells)[1][circuit.index[list(nodes)]]

    def assert_same_rows(self, name):
        """But for a candidate that divides by 0 or the like, which the graph must know of."""
        sketch, reading = self.reader.sketches[name], self.readings[name]
        owners = np.arange(self.count) if reading.candidates is None else reading.candidates
        there = self.values(sketch.rows["there"].tolist()) > 0.5
        found = self.values(sketch.rows["value"].tolist()) + sketch.rows["value_odd"][:, None]
        for candidate in np.flatnonzero(self.values([sketch.hazard])[0] == 0):
            ours, theirs = np.sort(found[there[:, candidate], candidate]), np.sort(reading.values[owners == candidate])
            if reading.candidates is None and not len(ours):
                ours = np.array([np.nan])
            is_same = len(ours) == len(theirs) and np.allclose(ours, theirs, atol=1e-6, equal_nan=True)
            assert is_same, f"{ours} is not {theirs} at {self.codes[candidate]}"

    def model(self, objective, sign, constraints):
        """Of some of the measures alone."""
        limits = {name: self.problem.constraints[name] for name in constraints}
        part = SimpleNamespace(own_constraints={}, objectives=[objective], signs={objective: sign}, constraints=limits)
        sketches = {name: self.reader.sketches[name] for name in (objective, *constraints)}
        return Model(part, self.reader.encoding, sketches)

    def feasible(self, objective, constraints):
        """The scorer's verdict on each candidate."""
        found = np.isfinite(self.readings[objective].values)
        for name in constraints:
            reading = self.readings[name]
            found &= Judge(self.problem.constraints[name])(reading, self.count).violation == 0
            found[list(reading.errors)] = False
        return found

    def least_cost(self, objective, sign, constraints):
        return (-sign * self.readings[objective].values)[self.feasible(objective, constraints)].min(initial=np.inf)

    def assert_same_verdict(self, model, objective, constraints):
        hazards = self.values([self.reader.sketches[name].hazard for name in (objective, *constraints)]).any(axis=0)
        wrong = model.predict(self.codes)[1] != (self.feasible(objective, constraints) & ~hazards)
        assert not wrong.any(), f"the rows misjudge {self.codes[wrong][0]}"
