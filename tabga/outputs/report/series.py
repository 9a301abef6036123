"""The numbers behind the report's plots. Each is sampled in the database, so none grows with the history."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tabga.database import identifier, literal
from tabga.history.reader import History
from tabga.search.engine.algorithm import RATES

POINTS = 300
"""The most points on a line."""
DOTS = 4000
"""The most dots of one kind in a scatter plot."""
MAP_GENERATIONS, MAP_MEMBERS, MAP_LOCI = 120, 40, 150


def evenly_spaced(first: int, last: int, count: int) -> list[int]:
    """Up to that many whole numbers, evenly from the first to the last."""
    return sorted(set(np.linspace(first, last, count).round().astype(int).tolist()))


class Series:
    def __init__(self, history: History, run: dict[str, Any]) -> None:
        self.history, self.run = history, run
        self.own = f"run_id = {int(run['run_id'])}"

    def frame(self, query: str) -> pl.DataFrame:
        """Numbers so large that an axis would overflow are left out."""
        numbers = pl.col(pl.Float64)
        return pl.DataFrame(self.history.connection.sql(query)).with_columns(
            pl.when(numbers.abs() < 1e100).then(numbers)
        )

    def repeats(self) -> pl.DataFrame:
        """This run, and the finished ones with the same problem and settings and another seed."""
        return self.frame(f"""
            select distinct on (seed) run_id, evaluations from runs
            where (problem_schema, settings) = (select (problem_schema, settings) from runs where {self.own})
                and (status = 'finished' or {self.own})
            order by {self.own} desc, run_id""")

    def convergence(self, repeats: pl.DataFrame) -> pl.DataFrame:
        """This run's standing after so many evaluations, and the spread over its repeats."""
        end, own_end = repeats["evaluations"].to_numpy().max(), self.run["evaluations"]
        grid = {*np.geomspace(1, end, POINTS).round().astype(int).tolist(), *evenly_spaced(1, end, POINTS), own_end}
        return self.frame(f"""
            with grid as (
                from unnest({repeats["run_id"].to_list()}) as _(run_id), unnest({sorted(grid)}) as __(evaluations)
            ),
            standings as (
                -- A run with nothing feasible yet is the worst of them, not a missing one.
                select *, coalesce(best_so_far, {literal(-self.run["sign"] * np.inf)}) as standing
                from grid asof join (from tabga_store.generations semi join grid using (run_id))
                    using (run_id, evaluations)
            )
            select evaluations,
                any_value(columns(['best_so_far', 'mean', 'least_violation']))
                    filter ({self.own} and evaluations <= {own_end}),
                quantile_disc(standing, 0.1) as low, median(standing) as median, -quantile_disc(-standing, 0.1) as high
            from standings group by evaluations order by evaluations""")

    @cached_property
    def generations(self) -> pl.DataFrame:
        """Means over stretches of generations."""
        means = ", ".join(f"avg({name}) as {name}" for name in ("diversity", *RATES))
        return self.frame(f"""
            select max(generation) as generation, max(hypervolume) as hypervolume, {means}
            from tabga_store.generations where {self.own}
            group by ceil(generation / {(self.run["generations"] or 0) // POINTS + 1}) order by 1""")

    def operators(self) -> pl.DataFrame:
        return self.frame(f"from operators where {self.own} order by evaluations desc, origin")

    def loci(self) -> pl.DataFrame:
        """For some generations and some loci, the share of some members that have a 1 there."""
        generations = evenly_spaced(0, self.run["generations"] or 0, MAP_GENERATIONS)
        return self.frame(f"""
            with members as (
                select generation, flatten(list(members order by island)) as ids from tabga_store.members
                where {self.own} and generation in (select unnest({generations})) group by generation
            ),
            sampled as (select generation, unnest(ids[:-:len(ids) // {MAP_MEMBERS} + 1]) as individual_id from members),
            bits as (
                select sampled.generation, genome::bit as genome
                from tabga_store.evaluations join sampled using (individual_id) where {self.own}
            )
            select generation, locus, avg(get_bit(genome, locus::integer)) as share
            from bits, (select unnest({evenly_spaced(0, self.run["bits"] - 1, MAP_LOCI)}) as locus)
            group by all order by all""")

    def ancestry(self) -> pl.DataFrame:
        """The answer's line of first parents, oldest first. `step` counts the whole line, of which this is a sample."""
        line = [self.run["best_individual_id"]]
        births = self.history.connection.sql(f"""
            select individual_id, parent_1 from tabga_store.evaluations
            where {self.own} and individual_id <= {line[0]}""").fetchnumpy()
        parents = np.zeros(line[0] + 1, np.int32)
        parents[births["individual_id"]] = births["parent_1"]
        while 0 < (parent := parents.item(line[-1])) < line[-1]:
            line.append(parent)
        steps = evenly_spaced(0, len(line) - 1, POINTS)
        return self.frame(f"""
            select step, individual_id, origin, fitness, violation
            from individuals
            join (select unnest({steps}) as step, unnest({[line[-1 - step] for step in steps]}) as individual_id)
                using (individual_id)
            where {self.own} order by step""").drop_nulls("fitness")

    def trade_off(self) -> pl.DataFrame:
        """The objectives, by position, of some of the front and some other feasible individuals."""
        names = self.run["description"]["objectives"]
        objectives = ", ".join(f"{identifier(name)} as objective_{index}" for index, name in enumerate(names))
        return self.frame(f"""
            with front as (
                select unnest(front[:-:len(front) // {DOTS} + 1]) as individual_id
                from tabga_store.runs where {self.own}
            ),
            kinds as (
                select individual_id, 'front' as kind from front
                union all select {self.run["best_individual_id"]}, 'answer'
                union all select unnest({evenly_spaced(1, self.run["evaluations"], DOTS)}), 'tried'
            )
            select kind, {objectives}
            from {identifier(self.run["problem_schema"])}.solutions join kinds using (individual_id)
            where {self.own} and violation = 0 order by individual_id""")
