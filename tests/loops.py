"""The loop alone, for claims that a file would only make slower to test."""

from functools import cached_property

import numpy as np
import polars as pl
from kit import client

from tabga.api.options import Options
from tabga.api.wiring import loop_for
from tabga.database import Stream
from tabga.history.rows import frames
from tabga.scoring.scorer import Scorer
from tabga.search.engine.records import Stored
from tabga.search.engine.resuming import from_state
from tabga.search.engine.snapshots import outline_of
from tabga.table import Table, concat

INDIVIDUAL = ("individual_id", "generation", "origin", "parent_1", "parent_2", "genome", "fitness", "violation")
VIEWS = """
    create temp view individuals as
        select run as run_id, * replace (genome::bit as genome, $origins[origin + 1] as origin,
            nullif(parent_1, 0) as parent_1, nullif(parent_2, 0) as parent_2)
        from stored_evaluations;
    create temp view generations as select run as run_id, * from stored_generations;
    create temp view populations as
        select run_id, m.generation, individual_id, genome, fitness,
            row_number() over (partition by run_id, m.generation order by fitness desc, place) as rank
        from (
            select run as run_id, generation, unnest(members) as individual_id, generate_subscripts(members, 1) as place
            from stored_members
        ) as m join individuals using (run_id, individual_id)
"""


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
            from_state(loop, earlier.loop.save(), Stored(unmet, earlier.individuals, Table(), Table()))
        while not loop.is_done:
            asked = loop.ask()
            self.steps.append(loop.tell(scorer(asked["genome"], asked["ticket"])))
        scorer.close()
        self.scores = loop.leaders.best["score"]
        self.evaluations_to_target, self.generations_to_target = loop.stops.to_target, loop.stops.target_generation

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

    @cached_property
    def connection(self):
        connection, outline = client().cursor(), outline_of(self.loop)
        for name, frame in frames(self.steps, outline, outline.origins).items():
            connection.register(f"stored_{name}", Stream(frame))
        connection.execute(VIEWS.replace("$origins", str(outline.origins)))
        return connection

    def query(self, sql):
        """Over the plainest columns of `individuals`, `populations` and `generations`, when maximising."""
        return pl.DataFrame(self.connection.sql(sql))
