"""Selection: from the members that did not fail to the rows of the parents. Mates follow one another."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.search.engine.algorithm import Context
from tabga.search.engine.ranking import best_first
from tabga.search.rules.frames import frame_of, halves, is_better, merit_frame, rows_at, slot_column, slots_from
from tabga.search.rules.rank_space import RankSurvival
from tabga.search.rules.runner import WHEELS, OwnRule, Rule, book_query, book_rule, wheel_rule
from tabga.table import Ints, Table, places, stretches

Selection: TypeAlias = Callable[[Table, Ints], Ints]
"""Takes the members, and the group of each parent that is wanted. A rule with its own idea may give more or fewer."""

PAIRINGS = ("vasconcelos", "nietzsche")
RANK_SPACE_SHARE = 0.25
"""The share of a population that the rank-space method lets breed."""


def tournament(population: pl.DataFrame, drawn: Ints) -> pl.DataFrame:
    """One row a contest: the better of the two members drawn for it. The first drawn wins a tie.

    `drawn` has every contest's first slot, and then every contest's second.
    """
    first, second = halves(rows_at(population, drawn))
    return slots_from(is_better(second, first), second, first)


def by_tournament(context: Context) -> Selection:
    def select(members: Table, wanted: Ints) -> Ints:
        first_row, size = stretches(members["group"], wanted)
        drawn = np.multiply(context.rng(wanted).uniform(2).T, size, order="C").astype(np.int64) + first_row
        population = merit_frame(members["score"], members["violation"])
        return tournament(population, drawn.ravel()).get_column("slot").to_numpy().astype(np.int64)

    return select


def by_spins(rule: Rule, context: Context) -> Selection:
    def select(members: Table, wanted: Ints) -> Ints:
        spins = [
            pl.Series("run_id", wanted.astype(np.int32)),
            slot_column(len(wanted)).alias("spin"),
            pl.Series("point", context.rng(wanted).uniform(1)[:, 0]),
        ]
        return rule.picks("population", members, spins=frame_of(spins))["slot"]

    return select


def by_wheel(name: str, context: Context) -> Selection:
    rule = wheel_rule(context, name, book_query(context, "spin"), sectors=context.settings.population or 1)
    return by_spins(rule, context)


def by_pairing(name: str, context: Context) -> Selection:
    rule = book_rule(context, name, ranked="ranked")

    def select(members: Table, wanted: Ints) -> Ints:
        rows = np.arange(members.height)
        # Full elitism has paired its survivors. That holds unless a noisy measure has ranked them anew since.
        if "mate" in members and (best_first(members) == rows).all():
            pairs = Table(slot=rows, mate=members["mate"])
        else:
            pairs = rule.picks("population", members)
        first_row = rows - places(members["group"])
        mothers = pairs["mate"].nonzero()[0]
        fathers = first_row[mothers] + pairs["mate"][mothers] - 1
        return pairs["slot"].take(np.array((mothers, fathers)).T.ravel())

    return select


def by_rank_space(context: Context) -> Selection:
    """A share of the members survive by the rank-space method, and mate at random."""
    survive = RankSurvival(context, diversity=True)
    count = max(2, int(RANK_SPACE_SHARE * (context.settings.population or 1)))

    def select(members: Table, wanted: Ints) -> Ints:
        survivors = survive(members, count)
        first_row, size = stretches(members["group"][survivors], wanted)
        return survivors.take(first_row + context.rng(wanted).below(size))

    return select


SELECTIONS: dict[str, Callable[[Context], Selection]] = {
    **{name: partial(by_wheel, name) for name in WHEELS},
    "rank-space": by_rank_space,
    "tournament": by_tournament,
    **{name: partial(by_pairing, name) for name in PAIRINGS},
}


def selection_for(context: Context) -> Selection:
    rule = context.settings.selection
    return SELECTIONS[rule](context) if rule in SELECTIONS else by_spins(OwnRule(context, "selection", rule), context)
