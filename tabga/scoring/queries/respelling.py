"""Follows keys through the functions that tidy text, since `lower(a) = lower(b)` still misses a stray space."""

from collections.abc import Sequence

import duckdb
import polars as pl

from tabga.scoring.queries import syntax
from tabga.scoring.queries.catalog import registered
from tabga.scoring.queries.keys import Keys
from tabga.scoring.queries.parser import Parser
from tabga.scoring.queries.syntax import Node

SAME_TEXT = {"OPERATOR_CAST", "TRY_CAST", "nullif"}
"""The operations that pass text on as it is."""
RESPELLINGS = {"lower", "lcase", "upper", "ucase", "trim", "ltrim", "rtrim", "strip_accents", "nfc_normalize"}
RESPELLINGS |= {"replace", "regexp_replace", "translate", "left", "right", "substr", "substring", "split_part"}


def keys_after(parser: Parser, call: Node, keys: Sequence[Keys]) -> tuple[Keys, ...]:
    """What a call makes of the keys of its first argument, if that is known before the run."""
    if not keys or syntax.function_name(call) not in RESPELLINGS:
        return ()
    _, *others = syntax.operands(call)
    if any(syntax.kind(other) != "CONSTANT" for other in others):
        return ()
    sql = parser.text(syntax.with_operands(call, [parser.expression("key"), *others]))
    try:
        return tuple(mapped(parser, sql, each) for each in keys)
    except duckdb.Error:  # The query will fail in the same way, and say where.
        return ()


def mapped(parser: Parser, sql: str, keys: Keys) -> Keys:
    before = keys.values.drop_nulls().unique(maintain_order=True)
    with registered(parser.connection, before.to_frame("key")) as frame:
        after = pl.DataFrame(parser.connection.sql(f"select {sql} from {frame}")).to_series()
    return Keys(after, lambda index: f"from {keys.quoted(before[index])}", keys.are_listed)
