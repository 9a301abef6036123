"""Elitism: who lives on, of parents and children."""

import numpy as np

from tabga.search.engine.algorithm import Context
from tabga.search.rules.runner import OwnRule, book_rule
from tabga.table import Table, concat

ELITISMS = {"none": "partial_elitism", "partial": "partial_elitism", "full": "full_elitism"}


class Elitism:
    def __init__(self, context: Context, size: int) -> None:
        self.context, self.size, self.name = context, size, context.settings.elitism
        elites = 0 if self.name == "none" else context.settings.elites
        if self.name in ELITISMS:
            self.rule = book_rule(ELITISMS[self.name], population_size=size, elites=elites)
        else:
            self.rule = OwnRule("elitism", self.name, population_size=size, elites=elites)

    def __call__(self, parents: Table, children: Table) -> Table:
        """The next members of the groups that the two tables hold."""
        if self.name == "none" and self.replace_all(parents, children):
            return children
        candidates = concat([children, parents])
        candidates = candidates.add(is_child=np.arange(candidates.height) < children.height)
        if self.context.groups > 1:
            candidates = candidates.sort("group")
        slots = self.rule.slots("candidates", candidates, self.context) if candidates.height else np.zeros(0, int)
        # Full elitism ranks; the other rules of the book leave the children in order of birth.
        return candidates.select(*children).take(np.sort(slots) if self.name in ("none", "partial") else slots)

    def replace_all(self, parents: Table, children: Table) -> bool:
        """Whether every group has just enough children, so that there is nothing for a rule to decide."""
        counts = np.bincount(children["group"], minlength=self.context.groups)
        return not np.count_nonzero(counts.take((parents or children)["group"]) - self.size)
