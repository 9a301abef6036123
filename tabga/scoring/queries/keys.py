"""Finds keys that were meant to match and do not: those that differ only in case, spaces or accents."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tabga.errors import TabgaError

SLIGHT = r"[\s\u0300-\u036f\u200b-\u200d\ufeff]"
"""Spaces, accents that stand apart from their letters, and characters that have no width."""
STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ß": "ss", "ς": "σ"}  # noqa: RUF001
"""The letters that Unicode does not take apart."""


@dataclass(frozen=True, eq=False)
class Keys:
    """Text that a column may hold."""

    values: pl.Series
    where: Callable[[int], str]
    """Where the user wrote the value with an index."""
    are_listed: bool = False
    """Values that the problem file lists side by side differ on purpose."""

    @cached_property
    def outlines(self) -> dict[str, str]:
        """Each value without its case, spaces and accents."""
        values = self.values.drop_nulls().unique(maintain_order=True).cast(pl.String)
        outlines = values.str.normalize("NFKD").str.to_lowercase().str.replace_all(SLIGHT, "").str.replace_many(STROKED)
        return dict(zip(values.to_list(), outlines.to_list(), strict=True))

    def quoted(self, value: str | int) -> str:
        return f'"{value}" ({self.where(self.values.index_of(value) or 0)})'


def refuse_near_misses(left: Sequence[Keys], right: Sequence[Keys], named: Collection[str] = ()) -> None:
    """A value of one side may be absent from the other, but not be spelled otherwise there.

    A query that has `named` both spellings knows of them.
    """
    if not left or not right or set(left) == set(right):
        return
    for ours, theirs in ((left, right), (right, left)):
        present = {value for keys in theirs for value in keys.outlines}
        alike = {outline: (keys, value) for keys in theirs for value, outline in keys.outlines.items()}
        for keys in ours:
            for value, outline in keys.outlines.items():
                if value in present or outline not in alike:
                    continue
                others, other = alike[outline]
                is_known = value in named and other in named and other in keys.outlines
                if not is_known and not (keys.are_listed and other in keys.outlines):
                    raise TabgaError(
                        f"{keys.quoted(value)} does not match {others.quoted(other)}, as they differ in case, spaces "
                        "or accents. Spell them alike, or rename one if they are different things."
                    )


def absent(ours: Sequence[Keys], theirs: Sequence[Keys]) -> list[str]:
    """None if their keys are not known."""
    present = {value for keys in theirs for value in keys.outlines}
    return list(dict.fromkeys(value for keys in ours for value in keys.outlines if theirs and value not in present))
