"""Moves for shares: those of numbers that keep a total."""

from dataclasses import replace

from tabga.search.moves.numbers import NUMBER_MOVES, swap_numbers, transfer

SHARE_MOVES = replace(NUMBER_MOVES, moves={"transfer": transfer, "swap": swap_numbers}, fewest_cells=2)
