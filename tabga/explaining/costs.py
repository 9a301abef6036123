"""Which limit costs most: what the objective gains when one row alone is moved by a step."""

from dataclasses import replace

import numpy as np

from tabga.explaining.explanation import LimitCost
from tabga.explaining.inquiry import Inquiry, Witness
from tabga.explaining.variant import Variant
from tabga.problem.constraints import ROUNDING
from tabga.search.auto.lanes import Lanes
from tabga.table import Ints

MOST_RANKED = 10
ROW_EFFORT, RECHECK_EFFORT = 0.25, 0.2
"""The share of the effort that is left which one row may take; and which is kept to search the problem itself again."""


class Ranking:
    def __init__(self, inquiry: Inquiry, objective: str, share: float, is_proved: bool) -> None:
        """`is_proved` says whether the best candidate so far is the best possible."""
        self.inquiry, self.rows, self.objective, self.is_proved = inquiry, inquiry.rows, objective, is_proved
        self.steps, self.as_written = self.rows.steps(share), Variant.of(self.rows, objective=objective)
        self.untried: Ints = np.flatnonzero(self.steps.any(axis=1))
        """The rows that may gain more than those that were tried."""
        self.exact: set[int] = set()

    @property
    def witnesses(self) -> list[Witness]:
        return [each for each in self.inquiry.witnesses if each.objective == self.objective]

    @property
    def best(self) -> Witness:
        return max((each for each in self.witnesses if not len(each.broken)), key=lambda each: each.score)

    def gain(self, witness: Witness) -> float:
        """0 within the precision of a proof."""
        has_reals = any(block.domain.continuous for block in self.inquiry.problem.space.blocks)
        precision, base = Lanes.settings.real_gap if has_reals else Lanes.settings.rounding, self.best.score
        return witness.score - base if witness.score - base > precision * max(abs(base), abs(witness.score)) else 0

    def rank(self, mark: float) -> None:
        """A gain over a best that is not proved may be only that of more searching, so that gets another turn."""
        effort, modeller = self.inquiry.effort, self.inquiry.modeller
        end = mark - (mark - effort.used) * RECHECK_EFFORT * (not self.is_proved)
        is_plain = all(self.inquiry.problem.constraints[name].tolerance <= ROUNDING for name in self.rows.names)
        if len(self.untried) > MOST_RANKED and is_plain and modeller.knows(self.as_written.measures):
            self.let_the_model_choose(end)
        else:
            self.try_the_tightest(end)
        if not self.is_proved and any(map(self.gain, self.witnesses)):
            self.is_proved = self.inquiry.search(self.as_written, mark).is_proved

    def let_the_model_choose(self, end: float) -> None:
        """One search over all the rows, of which any one may move, finds the costliest. It is then left out."""
        effort, rest = self.inquiry.effort, self.untried
        for _ in range(MOST_RANKED):
            variant = replace(self.as_written.moving(rest, self.steps[rest]), is_one_move=True)
            witness, is_settled, is_proved = self.inquiry.search(
                variant, effort.used + ROW_EFFORT * (end - effort.used)
            )
            if is_settled:
                self.untried = self.untried[:0]
            if not witness or (is_settled and not self.gain(witness)):
                return
            self.exact.update(witness.broken.tolist() * is_proved)
            rest = np.setdiff1d(rest, witness.broken if self.gain(witness) else [])
            self.untried = np.intersect1d(self.untried, rest)

    def try_the_tightest(self, end: float) -> None:
        effort, slacks = self.inquiry.effort, self.best.rows["slack"] / np.maximum(self.steps.max(axis=1), ROUNDING)
        tightest = self.untried[np.argsort(slacks[self.untried], kind="stable")][:MOST_RANKED]
        for left, row in zip(range(len(tightest), 0, -1), tightest.tolist(), strict=True):
            mark = effort.used + max(ROW_EFFORT, 1 / left) * (end - effort.used)
            outcome = self.inquiry.search(self.as_written.moving(np.array([row]), self.steps[row]), mark)
            self.exact.update([row] * outcome.is_proved)
            if outcome.witness:
                self.untried = self.untried[self.untried != row]

    def costs(self, name: str) -> list[LimitCost]:
        """Each from a candidate that breaks that row alone, and by no more than its step."""
        found: dict[int, LimitCost] = {}
        for witness in sorted(self.witnesses, key=lambda each: -each.score):
            if len(witness.broken) == 1 and (gain := self.gain(witness)):
                row = int(witness.broken[0])
                step = float(self.steps[row, witness.rows["side"][row]])
                if row not in found and witness.passed:
                    move, is_exact = self.rows.move(witness.rows, row, step), self.is_proved and row in self.exact
                    found[row] = LimitCost(**vars(move), objective=name, gain=gain, exact=is_exact)
        return list(found.values())
