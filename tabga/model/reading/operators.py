"""The steps of a plan, in relational algebra.

A step's formulas know its input's columns by their index. Those of a join are the left's and then the right's.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tabga.model.reading.formulas import Formula, column_at, constant_of


@dataclass(frozen=True)
class SortKey:
    formula: Formula
    direction: str = "asc nulls last"


@dataclass(frozen=True)
class Summary:
    """A call of an aggregate or a window function."""

    call: Formula
    distinct: bool = False
    filter: Formula | None = None
    orders: tuple[SortKey, ...] = ()
    partitions: tuple[Formula, ...] = ()
    window_orders: tuple[SortKey, ...] = ()
    frame: str = ""
    """A window's frame in SQL, in which {} stands for each of `offsets`."""
    offsets: tuple[Formula, ...] = ()
    is_sole: bool = False
    """Whether the query fails if there is more than one row to pick from."""


ROW_COUNT = Summary(Formula("count_star", "BIGINT"))


@dataclass(frozen=True, eq=False)
class PlanStep:
    """`kind` is scan, table, project, filter, aggregate, window, union, sort, unnest, or a kind of join."""

    kind: str
    width: int
    inputs: tuple["PlanStep", ...] = ()
    formulas: tuple[Formula, ...] = ()
    summaries: tuple[Summary, ...] = ()
    orders: tuple[SortKey, ...] = ()
    source: str = ""
    """The name of a table to scan, or the SQL of a constant one."""
    names: tuple[str, ...] = ()


def filtered(rows: PlanStep, conditions: Iterable[Formula]) -> PlanStep:
    """Conditions on a join move into it, or on to the side that they are about."""
    conditions = [part for condition in conditions for part in condition.conjuncts]
    if rows.kind == "filter":
        return filtered(rows.inputs[0], [*rows.formulas, *conditions])
    if rows.kind in ("inner", "left", "single", "mark") and conditions:
        left, right = rows.inputs
        lefts = [each for each in conditions if all(index < left.width for index in each.indexes)]
        conditions = [each for each in conditions if each not in lefts]
        rows = replace(rows, inputs=(filtered(left, lefts), right))
        if rows.kind == "inner":
            rights = [each for each in conditions if all(index >= left.width for index in each.indexes)]
            joint = tuple(each for each in conditions if each not in rights)
            right = filtered(right, [each.shifted(-left.width) for each in rights])
            return replace(rows, inputs=(rows.inputs[0], right), formulas=rows.formulas + joint)
    return PlanStep("filter", rows.width, (rows,), tuple(conditions)) if conditions else rows


def numbered_between(rows: PlanStep, first: int, last: int, numbering: Summary) -> PlanStep:
    """The rows whose row number is in a range. They keep that as a further column."""
    numbered = PlanStep("window", rows.width + 1, (rows,), summaries=(numbering,))
    number = column_at(rows.width, "BIGINT")
    ends = ((">=", first), ("<=", last))
    return filtered(
        numbered, [Formula(test, "BOOLEAN", (number, constant_of(str(end), "BIGINT"))) for test, end in ends]
    )


def row_numbers(orders: tuple[SortKey, ...], partitions: tuple[Formula, ...] = ()) -> Summary:
    frame = "range between unbounded preceding and current row"
    return Summary(Formula("row_number", "BIGINT"), partitions=partitions, window_orders=orders, frame=frame)


def first_value(rows: PlanStep, key: SortKey) -> PlanStep:
    """The first row of one sorted column is its least or greatest value, however many rows are tied for that."""
    extreme = Summary(Formula("max" if key.direction.startswith("desc") else "min", key.formula.type, (key.formula,)))
    both = PlanStep("aggregate", 2, (rows,), summaries=(extreme, ROW_COUNT))
    has_rows = Formula(">", "BOOLEAN", (column_at(1, "BIGINT"), constant_of("0", "BIGINT")))
    return PlanStep("project", 1, (filtered(both, [has_rows]),), (key.formula,))


def counted_up_to(rows: PlanStep, most: int) -> PlanStep:
    """The count of the rows that a LIMIT keeps, whichever they are. That is how DuckDB plans EXISTS."""
    counted = PlanStep("aggregate", 1, (rows,), summaries=(ROW_COUNT,))
    capped = Formula("least", "BIGINT", (column_at(0, "BIGINT"), constant_of(str(most), "BIGINT")))
    return PlanStep("project", 1, (counted,), (capped,))


def limited(rows: PlanStep, first: int, last: int) -> PlanStep:
    """LIMIT, as a row number in the order of the sort that is under it."""
    if rows.kind == "project":
        return replace(rows, inputs=(limited(rows.inputs[0], first, last),))
    for key in rows.orders[:1]:
        if first == last == rows.width == 1 and key.formula.name == "column" and key.direction.endswith("last"):
            return first_value(rows, key)
    kept = numbered_between(rows, first, last, row_numbers(rows.orders))
    return PlanStep("sort", rows.width, (kept,), orders=rows.orders)
