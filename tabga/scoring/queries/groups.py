"""The groups that a candidate leaves without rows. SQL drops them, and with them whatever they should have cost."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tabga.errors import TabgaError
from tabga.scoring.queries import clauses, syntax
from tabga.scoring.queries.parser import Parser
from tabga.scoring.queries.syntax import Node

KEEPS_SIGN = {"+", "*", "OPERATOR_CAST", "round", "floor", "ceil", "ceiling", "greatest"}
KEEPS_SIGN |= {"sqrt", "ln", "log", "exp", "CASE_EXPR", "if"}
LOSES_SIGN = {"abs", "^", "**", "pow", "power"}


@dataclass(frozen=True)
class Origin:
    """A column that a value is made from."""

    table: tuple[int, ...]
    """The references that lead to its table, which tell the two sides of a self-join apart."""
    column: str
    is_variable: bool

    def via(self, reference: Node) -> "Origin":
        return replace(self, table=(id(reference), *self.table))


@dataclass(frozen=True, eq=False)
class Condition:
    """A part of a WHERE or an ON by which variables choose rows."""

    node: Node
    origins: frozenset[Origin]

    def via(self, reference: Node) -> "Condition":
        return Condition(self.node, frozenset(origin.via(reference) for origin in self.origins))


@dataclass(eq=False)
class QueryGroups:
    """What is known of one query's groups."""

    may_lose: bool = False
    """Whether a group that one candidate has may be missing for another."""
    supplies: Sequence[Node] = ()
    """The conditions on other tables than the keys', such as `open` of sites where the groups are towns."""

    def describe(self, keys: Collection[Origin], conditions: Sequence[Condition]) -> None:
        """`keys` has the columns of the keys, and those that are joined to them."""
        self.may_lose = bool(conditions) or any(key.is_variable for key in keys)
        tables = {key.table for key in keys}
        own = {id(c.node) for c in conditions if {o.table for o in c.origins if o.is_variable} <= tables}
        if not any(key.is_variable for key in keys):
            self.supplies = [condition.node for condition in conditions if id(condition.node) not in own]


@dataclass(frozen=True)
class Term:
    """An aggregate that a value rises with (`sign` is 1) or falls with (-1), or is divided by (0)."""

    grouping: QueryGroups
    is_min: bool
    sign: int = 1


class Definition(NamedTuple):
    """The query behind a step or a derived table, and the names that it gives to its first columns."""

    query: Node
    names: Sequence[str]


def turned(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(replace(term, sign=-term.sign) for term in terms)


def terms_after(operation: str, operands: Sequence[tuple[Term, ...]]) -> tuple[Term, ...]:
    """The terms of an operation's result. Factors are taken to be positive, and a product of aggregates has none."""
    *others, last = operands
    terms = tuple(term for operand in others for term in operand)
    if operation in LOSES_SIGN:
        terms = (*terms, *last, *turned((*terms, *last)))
    elif operation == "-":
        terms = (*terms, *turned(last))
    elif operation == "/":
        terms = (*terms, *(replace(term, sign=0) for term in last))
    elif operation in KEEPS_SIGN and not (operation == "*" and terms and last):
        terms = (*terms, *last)
    else:
        terms = ()
    return tuple(dict.fromkeys(terms))


def supplies_of(terms: Iterable[Term]) -> list[Node]:
    """The conditions that may take away a group whose min these terms rise with."""
    return [node for term in terms if term.is_min and term.sign > 0 for node in term.grouping.supplies]


def refuse_lost_sums(terms: Sequence[Term], signs: Collection[int], is_fixed_lost: bool) -> None:
    """Refuse a sum of one of these signs whose row goes when another query loses a group."""
    sums = [term for term in terms if not term.is_min]
    losers = {term.grouping for term in sums if term.grouping.may_lose}
    for term in sums:
        if term.sign in signs and losers - {term.grouping} and (is_fixed_lost or term.grouping.may_lose):
            raise TabgaError(
                "it joins grouped totals, and where a candidate leaves one of them without rows the join drops the "
                "other too. Write FULL JOIN ... USING (key), or LEFT JOIN each to a table of all keys: a missing sum "
                "is then 0. If such rows are meant to go, add HAVING count(*) > 0 to each GROUP BY."
            )


def with_all_rows(
    parser: Parser, query: Node, conditions: Sequence[Node], definitions: Mapping[int, Definition]
) -> Node:
    """A subquery that counts the rows that a query would read if the conditions always held.

    `definitions` has the query behind each reference to a step or a derived table, since they may stand in there.
    """
    dropped = set(map(id, conditions))

    def relaxed(node: Node) -> Node | None:
        if id(node) in dropped:
            return parser.expression("true")
        if id(node) in definitions:
            inner, names = definitions[id(node)]
            table = clauses.from_clause(parser.parse("from (select 0)"))
            return clauses.as_subquery(node, table, syntax.rebuilt(inner, relaxed), names)
        return None

    count = parser.expression("(select count(*))")
    clauses.inner_query(count).update(syntax.rebuilt(clauses.row_clauses(query), relaxed))
    return count
