"""A bound SQL expression, which can be printed as SQL again so that DuckDB itself works out its plain values."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from tabga.database import identifier

INFIX = ("and", "or", "=", "<>", "<", ">", "<=", ">=", "is distinct from", "is not distinct from")
WHOLE_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
FRACTIONAL_TYPE = re.compile(r"DOUBLE|FLOAT|DECIMAL\(\d+,\d+\)")


@dataclass(frozen=True)
class Formula:
    """`name` is that of a function or an operator, or else column, constant or single."""

    name: str
    type: str
    arguments: tuple["Formula", ...] = ()
    index: int = -1
    text: str = ""
    """The SQL of a constant, or the key of a single value."""

    @cached_property
    def leaves(self) -> tuple["Formula", ...]:
        """The columns and single values that it reads, each once."""
        if self.name in ("column", "single"):
            return (self,)
        return tuple(dict.fromkeys(leaf for argument in self.arguments for leaf in argument.leaves))

    @property
    def indexes(self) -> list[int]:
        return [leaf.index for leaf in self.leaves if leaf.name == "column"]

    @property
    def conjuncts(self) -> list["Formula"]:
        return [part for each in self.arguments for part in each.conjuncts] if self.name == "and" else [self]

    @property
    def field(self) -> str:
        """What a leaf is called in the frame that DuckDB is given."""
        return f"c{self.index}" if self.name == "column" else self.text

    def shifted(self, offset: int) -> "Formula":
        if self.name == "column":
            return replace(self, index=self.index + offset)
        return replace(self, arguments=tuple(argument.shifted(offset) for argument in self.arguments))

    @cached_property
    def sql(self) -> str:
        parts = [argument.sql for argument in self.arguments]
        match self.name:
            case "column" | "single":
                return f"{self.field}::{self.type}"
            case "constant":
                return self.text
            case "cast" | "try_cast":
                return f"{self.name}({parts[0]} as {self.type})"
            case "case":
                checks = (f"when {test} then {value}" for test, value in zip(parts[:-1:2], parts[1::2], strict=True))
                return f"case {' '.join(checks)} else {parts[-1]} end"
            case "is null":
                return f"({parts[0]} is null)"
            case "not" | "coalesce" | "try":
                return f"({self.name}({', '.join(parts)}))"
            case name if name in INFIX:
                return f"({f' {name} '.join(parts)})"
            case _:
                return f"{identifier(self.name)}({', '.join(parts)})::{self.type}"


def column_at(index: int, type_: str) -> Formula:
    return Formula("column", type_, index=index)


def constant_of(sql: str, type_: str) -> Formula:
    return Formula("constant", type_, text=sql)


def held_type(type_: str) -> str:
    """Outside DuckDB a value is a flag, a whole number, a double, or else text that casts back to its type."""
    if type_ == "BOOLEAN":
        return type_
    return "BIGINT" if WHOLE_TYPE.fullmatch(type_) else "DOUBLE" if FRACTIONAL_TYPE.fullmatch(type_) else "VARCHAR"
