"""How many rows a constraint has, and the refusal of one that could pass by having fewer."""

import math

import numpy as np

from tabga.errors import TabgaError
from tabga.problem.constraints import Constraint
from tabga.scoring.queries.traces import Trace
from tabga.table import Ints


class Height:
    def __init__(self, constraint: Constraint, value: Trace, rows: int | None) -> None:
        """`rows` is the height of its `per` table."""
        self.per, self.rows = constraint.per, rows
        self.usual: int | None = None
        (low, high), empty = constraint.bounds, value.empty
        if empty is not None and math.isinf(empty):
            self.needs_every_row = high != math.inf if empty > 0 else low != -math.inf
        else:
            # Such as need - count(*), which is at its highest where the row is missing.
            falls = empty is None and any(term.sign < 0 and term.grouping.may_lose for term in value.terms)
            self.needs_every_row = falls or low != -math.inf or (not isinstance(high, str) and high < 0)

    @property
    def width(self) -> int:
        """How many rows are the same for every candidate; 1 if only the tightest can be told."""
        return self.usual or self.rows or 1

    def check(self, heights: Ints) -> None:
        if not self.needs_every_row or not len(heights) or self.rows == 0:
            return
        if self.usual is None:
            self.usual = int(heights[0])
        if self.usual == 0 or (heights != self.usual).any():
            seen = " or ".join(map(str, np.unique([self.usual, *heights])[:3]))
            fix = 'Add per = "the table of all rows that must hold", or LEFT JOIN from that table.'
            if self.per:
                fix = f"It has several for one row of {self.per}, so per must name a table with a row for each group."
            raise TabgaError(f"its query gives {seen} rows, so a missing row would pass. {fix}")
