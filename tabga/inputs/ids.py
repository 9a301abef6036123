"""Ids made of digits, which must stay as they are written, in every table that mentions them."""

import re

import polars as pl

PADDED = r"^(?:0[0-9]+|[0-9]{18,}[1-9]0*)$"
"""Digits that a number would not give back: leading zeros, or too many."""
TENTH = r"^[0-9]+\.[1-9]0$"
"""The id 1.10, which as a number is 1.1."""
CODE = f"{PADDED}|{TENTH}"
ID_WORDS = {"id", "code", "key", "ref", "sku", "wbs", "zip", "postcode", "version"}
LINK_WORDS = {"from", "to", "source", "origin", "destination", "parent", "predecessor", "successor", "before", "after"}


def header_words(name: str) -> list[str]:
    """The words of a header, in the singular."""
    return [word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", name.lower())]


def is_id(name: str) -> bool:
    return not ID_WORDS.isdisjoint(header_words(name)[-1:])


def are_codes(cells: pl.Series, name: str, leads: bool) -> bool:
    """Whether cells that look like numbers are ids. 1.10 may be a price, unless its header says or 1.1 is there."""
    marked = cells.filter(cells.str.contains(CODE)).unique()
    if marked.str.contains(PADDED).any():
        return True
    if marked.is_empty() or cells.str.contains(r"\.0[0-9]|-").any():
        return False
    twins = marked.filter(marked.str.head(-1).is_in(cells.implode()))
    return is_id(name) or twins.str.ends_with("0" if leads else ".10").any()


def refers(name: str, cells: pl.Series, ids: pl.Series, table: str) -> bool:
    """Whether a column of digits holds some of a table's ids. Values alone may match by chance, so names count too."""
    cells, namesake = cells.drop_nulls(), header_words(name) == header_words(ids.name)
    links = {*LINK_WORDS, *header_words(table), *header_words(ids.name)}
    linked = is_id(name) or not links.isdisjoint(header_words(name)[-1:])
    if cells.is_empty() or not (linked or cells.str.contains(TENTH).any()):
        return False
    if namesake and ids.str.contains(CODE).any():
        cells, ids = (each.unique().str.replace_all("[0-9]", "9") for each in (cells, ids))
    return cells.is_in(ids.implode()).all()
