"""The order in which people expect keys: by number, by the calendar, N2 before N10, or else as they list them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import polars as pl

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
DATE_FORMS = ("%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%b %y", "%Y %b", "%Y-%m", "%Y-%m-%d", "%H:%M")
TIME_WORDS = re.compile(r"(^|[\W_])(date|(week)?day|week|month|quarter|year|period|hour|time|slot)s?($|[\W_])", re.I)
DIGIT_RUN = re.compile("([0-9]{1,100})")


def natural_order(keys: pl.Series, listed: Sequence[str] = ()) -> pl.Series:
    """Each key once. `listed` is the order of the user's own table of them, if they have one."""
    distinct = keys.unique(maintain_order=True)
    if distinct.dtype != pl.String:
        return distinct.sort(nulls_last=True)
    places = {key: place for place, key in enumerate(listed)}
    given = sorted(distinct.drop_nulls(), key=lambda key: places.get(key, len(places)))
    if ranks := calendar_ranks(given):
        given = [key for _, key in sorted(zip(ranks, given, strict=True))]
    elif is_numbered(given) or given == sorted(given):
        given.sort(key=by_numbers)
    return pl.Series(keys.name, given + [None] * distinct.null_count(), pl.String)


def by_numbers(text: str) -> list[Any]:
    """A sort key that compares runs of digits as numbers."""
    return [int(part) if index % 2 else part for index, part in enumerate(DIGIT_RUN.split(text))]


def is_numbered(keys: list[str]) -> bool:
    """Whether they differ in one number only. With two, as in "Q1 2027", the first need not count most."""
    parts = [by_numbers(key) for key in keys]
    if len({tuple(each[::2]) for each in parts}) != 1:
        return False
    return sum(len(set(column)) > 1 for column in zip(*parts, strict=True)) == 1


def calendar_ranks(keys: list[str]) -> list[Any]:
    """Empty unless all are weekdays, months or dates."""
    for names in (WEEKDAYS, MONTHS):
        starts = {name[:size]: rank for rank, name in enumerate(names) for size in range(2, len(name) + 1)}
        with suppress(KeyError):
            return from_first([starts[key.strip(" .").lower()] for key in keys], len(names))
    for form in DATE_FORMS:
        with suppress(ValueError):
            return [datetime.strptime(key, form) for key in keys]
    return []


def from_first(ranks: list[int], cycle: int) -> list[int]:
    """A week that the user runs from Sunday, or a year from April, stays as it is."""
    turned = [(rank - ranks[0]) % cycle for rank in ranks]
    return turned if turned == list(range(len(ranks))) and len(ranks) > 2 else ranks


def is_time(keys: pl.Series) -> bool:
    if keys.dtype.is_temporal() or TIME_WORDS.search(keys.name):
        return True
    return keys.dtype == pl.String and bool(calendar_ranks(keys.drop_nulls().unique().to_list()))
