"""A trade-off whose SQL can be read. The model's searchers aim at points of the front, by weights and by limits."""

from tabga.search.auto.memetic import Memetic
from tabga.search.tradeoff.algorithm import TradeOff
from tabga.table import Ints, Table


class MemeticTradeOff(Memetic, TradeOff):
    state = (*TradeOff.state, *Memetic.own_state)
    own_columns = ("operator", "member")

    def adopt(self, scored: Table, groups: Ints) -> Ints:
        """No blind operator gets the credit."""
        records = self.gains.copy(), self.costs.copy()
        ended = TradeOff.accept(self, scored, groups)
        self.gains, self.costs = records
        return ended
