"""The shape that suits a table: a grid if it has two keys, groups if it has a choice, and else a list."""

from typing import TypeAlias

from tabga.outputs.exhibit import Exhibit
from tabga.outputs.layouts.axes import as_choice
from tabga.outputs.layouts.crosstabs import Crosstab, crosstab_of
from tabga.outputs.layouts.lists import chosen_rows, grouped

__all__ = ["Crosstab", "Display", "best_shape", "reshaped"]

Display: TypeAlias = Exhibit | Crosstab


def reshaped(table: Exhibit) -> Display | None:
    """With all its rows. None if no shape is better than the one it has."""
    if {"order", "schedule"} & set(table.types.values()):
        return grouped(table)
    table = as_choice(table)
    return crosstab_of(table) or grouped(table)


def best_shape(table: Exhibit) -> Display:
    return reshaped(table) or chosen_rows(table)
