"""Moves for a schedule, whose codes are its tasks' starts."""

from tabga.search.moves.kind import Kind
from tabga.search.moves.numbers import nudge, swap_numbers

SCHEDULE_MOVES = Kind({"nudge": nudge, "swap": swap_numbers}, neighbours=lambda levels: 10 * len(levels))
