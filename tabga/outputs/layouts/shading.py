"""The colours of a grid's cells: one for each option, or darker for a larger number. All carry black text."""

import colorsys
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from tabga.outputs.layouts.natural import natural_order

BLUES, ORANGES = ("#E8F1FA", "#CFE2F5", "#B0D0EE", "#8FBBE5"), ("#FDEBD9", "#FBD5B0", "#F8BD87", "#F4A460")
PASTELS = (
    *("#A9D0F5", "#FCD79A", "#B5E3B0", "#F5B5C0", "#CFC0F0", "#FAF0A0"),
    *("#A5E5E0", "#DDC3A8", "#F0C0EA", "#D0DC8C", "#C8CED6", "#FFB894"),
)
GOLDEN_TURN, LIGHTNESS, SATURATION = 0.382, 0.84, 0.6
"""Options beyond the pastels get hues that keep far from their neighbours'."""
BLANK_WORDS = {"", "-", "0", "off", "none", "no", "free", "rest", "idle", "closed", "false"}
"""Options that stay white, so that the work stands out."""
AMOUNT_DIGITS, LEAST_DECIMALS, MOST_DECIMALS = 4, 2, 12


Colours: TypeAlias = list[str | None]
"""One for each cell."""


def option_colours(cells: pl.Series, listed: Sequence[str]) -> Colours:
    """An option that is not used keeps its colour to itself, so that two plans look alike."""
    used = natural_order(cells.drop_nulls(), listed).cast(pl.String).to_list()
    every = dict.fromkeys([*listed, *used] if len(listed) <= len(PASTELS) else used)
    coloured = [text for text in every if text.lower() not in BLANK_WORDS]
    colours = {text: pastel(rank) for rank, text in enumerate(coloured)}
    return [colours.get(text) for text in cells.cast(pl.String)]


def pastel(rank: int) -> str:
    if rank < len(PASTELS):
        return PASTELS[rank]
    parts = colorsys.hls_to_rgb(round(rank * GOLDEN_TURN % 1, 2), LIGHTNESS, SATURATION)
    return "#" + bytes(round(255 * part) for part in parts).hex().upper()


def number_colours(cells: pl.Series) -> Colours:
    """Zero is white, and a negative number orange."""
    numbers = np.nan_to_num(cells.cast(pl.Float64).round(decimals_of(cells)).to_numpy(), posinf=0, neginf=0)
    steps = np.ceil(np.abs(numbers) / (np.abs(numbers).max() or 1) * len(BLUES)) * np.sign(numbers)
    scale = [None, *BLUES, *reversed(ORANGES)]
    return [scale[step] for step in steps.astype(int)]


def decimals_of(cells: pl.Series) -> int:
    """As many as the numbers have, up to four digits of the largest or two decimals, whichever is more."""
    numbers = cells.cast(pl.Float64).to_numpy()
    sizes = np.abs(numbers[np.isfinite(numbers)])
    if not sizes.any():
        return 0
    most = int(np.clip(AMOUNT_DIGITS - 1 - np.floor(np.log10(sizes.max())), LEAST_DECIMALS, MOST_DECIMALS))
    parts = (sizes % 1).round(most)
    return next(count for count in range(most + 1) if (parts.round(count) == parts).all())
