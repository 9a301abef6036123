"""Selection: from the members that did not fail to the rows of the parents. Mates follow one another."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.database import script
from tabga.search.engine.algorithm import Context
from tabga.search.engine.ranking import best_first
from tabga.search.rules.rank_space import rank_space
from tabga.search.rules.runner import WHEELS, OwnRule, Rule, book_rule, wheel_rule
from tabga.table import Floats, Ints, Mask, Table, places

Selection: TypeAlias = Callable[[Table, Ints], Ints]
"""Takes the members, and the group of each parent that is wanted. A rule with its own idea may give more or fewer."""


def beats(scores: Floats, violations: Floats, ties: bool = False) -> Mask:
    """Whether each challenger, in the first row, is better than its holder in the second or, with `ties`, no worse."""
    own, other = sides(scores)
    wins = own >= other if ties else own > other
    if np.count_nonzero(violations):
        own, other = sides(violations)
        wins = (own < other) | ((own == other) & wins)
    return wins.to_numpy()


def sides(contest: Floats) -> tuple[pl.Series, pl.Series]:
    both, count = pl.Series(contest.ravel()), contest.shape[1]
    return both.slice(0, count), both.slice(count, count)


def stretches(groups: Ints, of: Ints) -> tuple[Ints, Ints]:
    """The first row and the number of rows, in a sorted column, of each of some groups."""
    sizes = np.bincount(groups)
    return (np.add.accumulate(sizes) - sizes).take(of), sizes.take(of)


def tournament(context: Context) -> Selection:
    """The better of two members drawn with replacement; the first drawn wins a tie."""

    def select(members: Table, wanted: Ints) -> Ints:
        first_row, size = stretches(members["group"], wanted)
        drawn = np.multiply(context.rng(wanted).uniform(2).T, size, order="C").astype(np.int64) + first_row
        first_wins = beats(members["score"].take(drawn), members["violation"].take(drawn), ties=True)
        winners: Ints = np.where(first_wins, drawn[0], drawn[1])
        return winners

    return select


def spinning(rule: Rule, context: Context) -> Selection:
    def select(members: Table, wanted: Ints) -> Ints:
        points = context.rng(wanted).uniform(1)[:, 0]
        spins = Table(run_id=wanted.astype(np.int32), spin=np.arange(len(wanted), dtype=np.int32), point=points)
        return rule.slots("population", members, context, spins=spins.frame())

    return select


def wheel(name: str, context: Context) -> Selection:
    return spinning(wheel_rule(name, script("rules/spin"), sectors=context.settings.population or 1), context)


def pairing(name: str, context: Context) -> Selection:
    rule = book_rule(name)

    @lru_cache(maxsize=64)
    def pairs(sizes: bytes) -> Ints:
        """Rows of the ranked members. They depend on nothing but the groups' sizes, which seldom change."""
        size = np.frombuffer(sizes, np.int64)
        found = rule(sizes=Table(run_id=np.arange(len(size)), size=size).filter(size > 0).frame())
        first_row = (size.cumsum() - size)[found["run_id"]]
        rows: Ints = (np.stack([found["mother"], found["father"]], axis=1) - 1 + first_row[:, None]).ravel()
        return rows

    return lambda members, wanted: best_first(members)[pairs(np.bincount(members["group"]).tobytes())]


def diverse(context: Context) -> Selection:
    """A quarter of the members survive by the rank-space method, and mate at random."""

    def select(members: Table, wanted: Ints) -> Ints:
        survivors = rank_space(members, max(2, int(places(wanted).max() + 1) // 4), context)
        first_row, size = stretches(members["group"][survivors], wanted)
        return survivors.take(first_row + context.rng(wanted).below(size))

    return select


SELECTIONS: dict[str, Callable[[Context], Selection]] = {
    **{name: partial(wheel, name) for name in WHEELS},
    "rank-space": diverse,
    "tournament": tournament,
    "vasconcelos": partial(pairing, "vasconcelos"),
    "nietzsche": partial(pairing, "nietzsche"),
}


def selection(context: Context) -> Selection:
    rule = context.settings.selection
    return SELECTIONS[rule](context) if rule in SELECTIONS else spinning(OwnRule("selection", rule), context)
