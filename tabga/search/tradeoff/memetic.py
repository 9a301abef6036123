"""A trade-off whose SQL can be read. The model's searchers aim at points of the front, by weights and by limits."""

from tabga.search.auto.memetic import Memetic
from tabga.search.tradeoff.algorithm import TradeOff


class MemeticTradeOff(Memetic, TradeOff):
    state = (*TradeOff.state, *Memetic.own_state)
