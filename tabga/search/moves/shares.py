"""Moves for shares: those of numbers that keep a total."""

from dataclasses import replace

from tabga.search.moves.numbers import NUMBERS, swap_numbers, transfer

SHARES = replace(NUMBERS, moves={"transfer": transfer, "swap": swap_numbers}, fewest_cells=2)
