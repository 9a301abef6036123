"""Under a limit on changes, the answer is that of the best candidates which has the fewest."""

import numpy as np

from tabga.search.engine.algorithm import Context
from tabga.search.engine.leaders import Leaders
from tabga.table import Table


class Steady(Leaders):
    state = (*Leaders.state, "changes")

    def __init__(self, context: Context, column: int) -> None:
        """`column` is that of `measures` which counts the changes."""
        super().__init__(context)
        self.column, self.changes = column, np.full(context.settings.runs, np.inf)

    def enter(self, new: Table) -> bool:
        if not new.height:
            return False
        changes = new["measures"][:, self.column]
        wins_ties = (changes < self.changes[new["run"]]) | new.get("wins_ties", False)
        ordered = new.add(changes=changes, wins_ties=wins_ties).sort("changes").sort("run")
        if has_gained := super().enter(ordered):
            leading = ordered.filter(ordered["individual_id"] == self.best["individual_id"][ordered["run"]])
            self.changes[leading["run"]] = leading["changes"]
        return has_gained
