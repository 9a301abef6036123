"""Elitism: who lives on, of parents and children."""

import numpy as np

from tabga.search.engine.algorithm import Context
from tabga.search.rules.runner import MAX_SURVIVORS, OwnRule, Rule, book_rule
from tabga.table import Table, concat, sizes_of

ELITISMS = ("none", "partial", "full")


def elitism_rule(context: Context, size: int) -> Rule:
    settings = context.settings
    if settings.elitism not in ELITISMS:
        return OwnRule(context, "elitism", settings.elitism, population_size=size, elites=settings.elites)
    size = min(size, MAX_SURVIVORS)
    if settings.elitism != "full":
        elites = settings.elites if settings.elitism == "partial" else 0
        return book_rule(context, "partial_elitism", "individual_id", "is_child", population_size=size, elites=elites)
    return book_rule(context, "full_elitism", "individual_id", "fingerprint", population_size=size)


class Elitism:
    def __init__(self, context: Context, size: int) -> None:
        self.context, self.size, self.name = context, size, context.settings.elitism
        self.rule = elitism_rule(context, size)

    def __call__(self, parents: Table, children: Table) -> Table:
        """The next members of the groups that the two tables hold."""
        if self.name == "none" and self.replace_all(parents, children):
            return children
        candidates = Table(concat([children, parents], tuple(children)))
        if not candidates.height:
            return candidates.select(*children)
        if "is_child" in self.rule.columns:
            candidates["is_child"] = np.arange(candidates.height) < children.height
        if self.context.groups > 1:
            candidates = candidates.sort("group")
        slots = self.rule.picks("candidates", candidates)
        if self.name in ("none", "partial"):
            slots.sort()  # These leave the children in order of birth.
        return candidates.select(*children).take(slots)

    def replace_all(self, parents: Table, children: Table) -> bool:
        """Whether every group has just enough children, so that there is nothing for a rule to decide."""
        if self.context.groups == 1:
            return children.height == self.size
        counts = sizes_of(children["group"], self.context.groups)
        return not np.count_nonzero(counts.take((parents or children)["group"]) - self.size)
