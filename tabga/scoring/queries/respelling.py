"""Follows keys through the functions that tidy and build text, since `lower(a) = lower(b)` still misses a space."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product

import duckdb
import polars as pl

from tabga.scoring.queries import syntax
from tabga.scoring.queries.catalog import registered
from tabga.scoring.queries.keys import Keys
from tabga.scoring.queries.parser import Parser
from tabga.scoring.queries.syntax import Node
from tabga.scoring.queries.traces import Trace, either

SAME_TEXT = {"OPERATOR_CAST", "TRY_CAST", "nullif", "unnest"}
"""The operations that pass text on as it is."""
RESPELLINGS = {"lower", "lcase", "upper", "ucase", "trim", "ltrim", "rtrim", "strip_accents", "nfc_normalize"}
RESPELLINGS |= {"replace", "regexp_replace", "translate", "left", "right", "substr", "substring", "split_part"}
RESPELLINGS |= {"||", "concat", "concat_ws", "format", "printf", "string_split", "str_split", "split"}
MOST_COMBINATIONS = 1_000_000
"""Of the values of several columns that one key is built from."""


def keys_after(parser: Parser, call: Node, parts: Sequence[Trace]) -> tuple[Keys, ...]:
    """What a call makes of the keys of its arguments, if that is known before the run. A list has its items'."""
    name, operands = syntax.operation(call), syntax.operands(call)
    if name in SAME_TEXT:
        return parts[0].keys
    if name == "list_value":
        return either(parts).keys
    if name not in RESPELLINGS or not any(part.keys for part in parts):
        return ()
    choices = {}
    for index, (operand, part) in enumerate(zip(operands, parts, strict=True)):
        if syntax.kind(operand) != "CONSTANT" or index == 0:
            operands[index] = parser.expression(f"key{index}")
            choices[f"key{index}"] = part.keys or part.figures
    sql = parser.text(syntax.with_operands(call, operands))
    try:
        return tuple(mapped(parser, sql, dict(zip(choices, keys, strict=True))) for keys in product(*choices.values()))
    except duckdb.Error:  # The query will fail in the same way, and say where.
        return ()


def mapped(parser: Parser, sql: str, arguments: dict[str, Keys]) -> Keys:
    columns = [keys.values.drop_nulls().unique(maintain_order=True).to_frame(name) for name, keys in arguments.items()]
    if math.prod(map(len, columns)) > max(MOST_COMBINATIONS, *map(len, columns)):
        columns = [column.clear() for column in columns]
    before = reduce(lambda left, right: left.join(right, how="cross", maintain_order="left_right"), columns)
    with registered(parser.connection, before) as frame:
        rows = pl.DataFrame(parser.connection.sql(f"select *, {sql} as built from {frame}"))
    rows = rows.explode("built") if rows.schema["built"] == pl.List else rows

    def where(index: int) -> str:
        return "from " + " and ".join(keys.quoted(rows[name][index]) for name, keys in arguments.items())

    return Keys(rows["built"], where, all(keys.are_listed for keys in arguments.values()))
