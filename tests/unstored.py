"""A search without its file, which costs more than a small run does."""

from functools import cached_property

import polars as pl
from kit import client

from tabga.api.options import Options
from tabga.api.wiring import loop_for
from tabga.database import Stream
from tabga.history.rows import frames
from tabga.scoring.scorer import Scorer
from tabga.search.engine.snapshots import outline_of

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


class Unstored:
    """Runs a problem to its end."""

    def __init__(self, problem, **options):
        self.loop = loop = loop_for(problem, *Options(problem, {"seed": 1, **options}).resolve(None))
        self.steps, scorer = [], Scorer(problem)
        while not loop.is_done:
            asked = loop.ask()
            self.steps.append(loop.tell(scorer(asked["genome"], asked["ticket"])))
        scorer.close()
        self.scores = loop.leaders.best["score"]
        self.evaluations_to_target, self.generations_to_target = loop.stops.to_target, loop.stops.target_generation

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
