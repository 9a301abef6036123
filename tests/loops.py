"""The loop alone, for claims that a file would only make slower to test."""

import numpy as np

from tabga.api.options import Options
from tabga.api.wiring import loop_for
from tabga.scoring.scorer import Scorer
from tabga.search.engine.records import Stored
from tabga.table import Table, concat

INDIVIDUAL = ("individual_id", "generation", "origin", "parent_1", "parent_2", "genome", "fitness", "violation")


class Played:
    """A search that has run to its end. Given an earlier one, it goes on from that one's saved state."""

    def __init__(self, problem, earlier=None, **options):
        self.problem, self.options = problem, (earlier.options if earlier else {"seed": 1}) | options
        settings, limits = Options(problem, self.options).resolve(None)
        self.first_limits = earlier.first_limits if earlier else limits
        self.loop = loop = loop_for(problem, settings, limits, problem.is_noisy, self.first_limits)
        self.steps, scorer = [*earlier.steps] if earlier else [], Scorer(problem)
        if earlier:
            unmet = Table(dict.fromkeys(("to_target", "target_generation"), np.zeros(settings.runs, int)))
            loop.resume(earlier.loop.save(), Stored(unmet, earlier.individuals, Table(), Table()))
        while not loop.is_done:
            asked = loop.ask()
            self.steps.append(loop.tell(scorer(asked["genome"], asked["ticket"])))

    @property
    def individuals(self):
        return concat([step.individuals for step in self.steps], ("run", "measures", *INDIVIDUAL))

    @property
    def origins(self):
        return [self.loop.algorithm.origins[code] for code in self.individuals["origin"]]

    @property
    def values(self):
        return self.problem.space.decode(self.individuals["genome"])

    def rows(self, run):
        """A run's individuals, and the members of each of its generations."""
        individuals = self.individuals.filter(self.individuals["run"] == run)
        members = concat([step.members for step in self.steps], ("group", "individual_id"))
        members = members.filter(self.loop.context.run_of[members["group"]] == run)
        return repr([*(individuals[name].tolist() for name in INDIVIDUAL), members["individual_id"].tolist()])
