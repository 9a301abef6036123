"""What is known of a value in a query before it runs: where its text comes from, and what it is over no rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Self

from tabga.scoring.queries.groups import Condition, Origin, QueryGroups, Term
from tabga.scoring.queries.keys import Keys
from tabga.scoring.queries.syntax import Node

SAME_SCALE = {"OPERATOR_CAST", "round", "floor", "ceil", "ceiling"}


class Nulls(Enum):
    NEVER = "it is never NULL"
    EMPTY = "it is NULL only where its aggregate has no rows"
    ANY = "it may be NULL for other reasons"


@dataclass(eq=False)
class Edit:
    """A change to an expression. It waits until every query is traced, since a later one may test for NULL."""

    node: Node
    template: str | None
    """SQL in which `it` stands for the expression; None for a sum that always has rows."""
    parts: dict[str, Node] = field(default_factory=dict)
    of: "Trace | None" = None
    """What the expression passes on, if the change is needed only where a NULL there stands for 0."""
    is_tested: bool = False

    @property
    def is_due(self) -> bool:
        return not self.is_tested and (self.of is None or self.of.stand_in == 0)


@dataclass(frozen=True)
class Trace:
    nulls: Nulls = Nulls.ANY
    empty: float | None = None
    """Its value over no rows: 0 for a sum, infinite for a min or a max, NaN for what else is made from a min."""
    over_nothing: Node | None = None
    """If it comes from aggregates, the expression with each replaced by its value over no rows."""
    edits: tuple[Edit, ...] = ()
    """The changes that a test of this value for NULL calls off."""
    keys: tuple[Keys, ...] = ()
    figures: tuple[Keys, ...] = ()
    """The whole numbers or dates of a column, which a key may be built from."""
    is_bare: bool = False
    """Whether it is one aggregate, passed on as it is."""
    is_data: bool = False
    """Whether it is a constant or a cell of an input table."""
    number: float | None = None
    """The value of a constant."""
    maxima: tuple[Node, ...] = ()
    """Its terms and factors that may be the max of nothing."""
    is_mean: bool = False
    """Whether it is, or is made from, a mean or its like, which over no rows is no number that could be skipped."""
    origins: frozenset[Origin] = frozenset()
    conditions: tuple[Condition, ...] = ()
    """Those by which variables choose the rows of a column."""
    terms: tuple[Term, ...] = ()
    winners: "tuple[tuple[str, Trace], ...]" = ()
    """For a rank, the column that it ranks by, with what that is among the rows of rank 1."""

    @property
    def stand_in(self) -> float | None:
        """The number that a NULL here stands for, if it stands for one."""
        if self.empty is None or math.isnan(self.empty):
            return None
        is_left_null = self.is_bare and self.is_tested and self.nulls is Nulls.NEVER
        return self.empty if self.nulls is Nulls.EMPTY or is_left_null else None

    @property
    def is_tested(self) -> bool:
        return any(edit.is_tested for edit in self.edits)

    @property
    def is_high(self) -> bool:
        """Whether it is, or is made from, a min."""
        return self.empty is not None and not self.empty <= 0

    def may_be(self, end: float) -> bool:
        """Whether a NULL here may be the min of nothing (`end` is infinity), the max (minus infinity), or a mean."""
        is_end = self.is_high if end > 0 else self.empty == end
        return self.nulls is not Nulls.NEVER and (is_end or self.is_mean)

    def or_missing(self) -> Self:
        """As an outer join or a scalar subquery gives it."""
        terms = tuple(replace(term, grouping=QueryGroups()) for term in self.terms)
        kept = replace(self, origins=origins_of([self]), conditions=(), terms=terms)
        if self.nulls is not Nulls.NEVER:
            return kept
        return replace(kept, nulls=Nulls.ANY if self.empty is None else Nulls.EMPTY)

    def via(self, reference: Node) -> Self:
        """As one reference to its table gives it."""
        origins = frozenset(origin.via(reference) for origin in self.origins)
        return replace(self, origins=origins, conditions=tuple(each.via(reference) for each in self.conditions))

    def test(self) -> None:
        """The query asks whether this is NULL, so it stays NULL."""
        for edit in self.edits:
            edit.is_tested = True


def edits_of(parts: Iterable[Trace]) -> tuple[Edit, ...]:
    return tuple(dict.fromkeys(edit for part in parts for edit in part.edits))


def origins_of(parts: Iterable[Trace]) -> frozenset[Origin]:
    """The columns that the values, or the choice of their rows, depend on."""
    return frozenset().union(*(part.origins.union(*(each.origins for each in part.conditions)) for part in parts))


def made_from_mean(parts: Sequence[Trace]) -> bool:
    """Whether a mean is among them, and nothing else that may be NULL."""
    return any(part.is_mean for part in parts) and all(part.is_mean or part.nulls is Nulls.NEVER for part in parts)


def either(parts: Sequence[Trace]) -> Trace:
    """A value that is one of several."""
    nullable = [part for part in parts if part.nulls is not Nulls.NEVER]
    keys = tuple(keys for part in parts for keys in part.keys)
    trace = Trace(edits=edits_of(parts), keys=keys, is_mean=made_from_mean(parts))
    if all(part.empty == parts[0].empty and part.nulls is not Nulls.ANY for part in parts):
        is_bare = all(part.is_bare for part in parts)
        return replace(trace, nulls=Nulls.EMPTY if nullable else Nulls.NEVER, empty=parts[0].empty, is_bare=is_bare)
    empty = math.nan if nullable and all(part.is_high for part in nullable) else None
    return replace(trace, nulls=Nulls.ANY if nullable else Nulls.NEVER, empty=empty)


def empty_result(name: str, parts: Sequence[Trace]) -> float | None:
    """The value over no rows of an operation, where those of its operands decide it."""
    first, last = parts[0], parts[-1]
    if first.empty is not None and name in SAME_SCALE:
        return first.empty
    if first.empty is not None and name == "abs":
        return abs(first.empty)
    if first.empty is not None and name == "-" and len(parts) == 1:
        return 0 - first.empty
    if len(parts) == 2 and (found := empty_arithmetic(name, first, last)) is not None:
        return found
    has_other_nulls = name == "nullif" or any(part.nulls is not Nulls.NEVER and not part.is_high for part in parts)
    return math.nan if any(part.is_high for part in parts) and not has_other_nulls else None


def empty_arithmetic(name: str, left: Trace, right: Trace) -> float | None:
    """The max of nothing must not swallow another aggregate, so `max(a) + sum(b)` has no value."""
    if name == "-" and right.empty is not None:
        right = replace(right, empty=0 - right.empty)
    for one, other in [(left, right), (right, left)][: 1 if name == "/" else 2]:
        is_end = one.empty is not None and math.isinf(one.empty)
        if name in ("+", "-") and (
            (is_end and other.is_data and other.nulls is Nulls.NEVER) or one.empty == other.empty == 0
        ):
            return one.empty
        if name == "-" and is_end and one.empty == other.empty:
            return one.empty
        if name in ("*", "/") and is_end and (other.number or 0) > 0:
            return one.empty
        if name in ("*", "/") and one.empty == 0 and other.empty is None and other.over_nothing is None:
            return 0
    return None
