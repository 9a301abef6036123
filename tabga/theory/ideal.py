"""The yardsticks of a Royal Road: the idealised GA, and the theory of the random-mutation climber."""

import math

import polars as pl

from tabga.checks import check_range

MAX_BLOCKS = 500
"""The most blocks, and the most bits in one, for which the sums stay within doubles."""


def idealised(blocks: int, block_length: int) -> float:
    """The expected samples until every block has turned up in some random string, since a block once seen is kept."""
    hit, waits = 0.5**block_length, [0.0]
    for missing in range(1, blocks + 1):
        chances = [
            math.comb(missing, found) * hit**found * (1 - hit) ** (missing - found) for found in range(missing + 1)
        ]
        later = sum(chance * wait for chance, wait in zip(chances[1:], reversed(waits), strict=True))
        waits.append((1 + later) / sum(chances[1:]))
    return waits[-1]


def one_block(block_length: int) -> float:
    """The expected flips that take a random block to all ones, when every flip is kept."""
    rise, below, total = 0.0, 0.0, 0.0
    for ones in range(block_length):
        rise = (block_length + ones * rise) / (block_length - ones)  # The flips from this many ones to one more.
        below += math.comb(block_length, ones) / 2**block_length  # The chance of starting with no more than this.
        total += below * rise
    return total


def yardsticks(blocks: int = 8, block_length: int = 8) -> pl.DataFrame:
    """The climber's figure is Mitchell, Holland and Forrest's: flips inside finished blocks are wasted."""
    check_range(1, MAX_BLOCKS, blocks=blocks, block_length=block_length)
    climber = one_block(block_length) * sum(blocks / missing for missing in range(1, blocks + 1))
    return pl.DataFrame(
        {
            "algorithm": ["idealised GA", "rmhc"],
            "one_block": [idealised(1, block_length), one_block(block_length)],
            "evaluations": [idealised(blocks, block_length), climber],
        }
    )
