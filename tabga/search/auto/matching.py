"""Shares by past gain, for searchers, moves and matings alike."""

from tabga.table import Floats


def probability_matching(quality: Floats, reserve: float, prior: Floats | float) -> Floats:
    """Shares in proportion to quality, but for a reserve that goes by the prior shares, so that nobody starves."""
    shares: Floats = (1 - reserve) * quality / quality.sum() + reserve * prior
    return shares
