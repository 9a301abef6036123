"""Gives every measure the same three columns of doubles: value, low and high."""

from dataclasses import dataclass

from tabga.database import identifier, literal
from tabga.errors import TabgaError, unknown
from tabga.problem.measures import Constraint
from tabga.problem.queries.binding import Binder, Query

NUMBERS = ("INT", "DOUBLE", "FLOAT", "DECIMAL", "BOOLEAN", "BIGNUM", '"NULL"')
"""A type is a number if its name ends in one of these."""
NAN = "'nan'::double"


def number(owner: str, columns: dict[str, str], name: str) -> str:
    type_ = columns[name]
    if type_.endswith("]") or not (
        type_ == "INTEGER" or type_.removeprefix("U").partition("(")[0].endswith((*NUMBERS, "INTEGER"))
    ):
        raise TabgaError(f"{name} must be a number, but it is {'text' if type_ == 'VARCHAR' else type_}. Cast it.")
    return f"{owner}.{identifier(name)}::double"


def find(columns: dict[str, str], name: str) -> str | None:
    return next((column for column in columns if column.lower() == name.strip().lower()), None)


def scalar(binder: Binder, query: Query) -> Query:
    """An objective or an output. Its `low` tells NULL, as 1, from NaN."""
    if len(query.columns) != 1:
        raise TabgaError(f"it must give one number, but it has the columns {', '.join(query.columns)}. Keep one.")
    value = number("q", query.columns, next(iter(query.columns)))
    return binder.wrap(query, f"select coalesce({value}, {NAN}), ({value} is null)::double, 0::double from")


@dataclass(frozen=True)
class Rows:
    """A constraint's rows: bare for scoring, and after a label for showing."""

    bare: Query
    labelled: Query


def constrained(binder: Binder, query: Query, constraint: Constraint) -> Rows:
    """NULL is 0 as a value, and NaN as a bound."""
    per = {} if constraint.per is None else per_columns(binder, constraint.per)
    named = {find(query.columns, bound) for bound in constraint.bounds if isinstance(bound, str)}
    value = value_column(query, [name for name in query.columns if name not in named and not find(per, name)])
    labels = [name for name in query.columns if name != value and name not in named]
    numbers = [f"coalesce({number('q', query.columns, value)}, 0)"]
    numbers += [bound_sql(bound, query.columns, per) for bound in constraint.bounds]
    if constraint.per is None:
        before, after, owner = "from", "", "q"
        chosen = any(modifier["type"] == "ORDER_MODIFIER" for modifier in query.tree["modifiers"])
        order = "" if chosen else f"order by {', '.join([*(f'q.{identifier(name)}' for name in labels), *numbers[:1]])}"
        before_labelled = before
    else:
        if not (labels := [name for name in labels if find(per, name)]):
            raise TabgaError(f"its query shares no column with {constraint.per}. Select one of {', '.join(per)}.")
        table, owner, order = identifier(constraint.per), "p", "order by p._tabga_row"
        before, before_labelled = (
            f"from {table} p left join",
            f"from (select *, row_number() over () as _tabga_row from {table}) p left join",
        )
        after = "on " + " and ".join(f"p.{name} is not distinct from q.{name}" for name in map(identifier, labels))
    parts = [f"{literal(name + ' ')} || {owner}.{identifier(name)}::varchar" for name in labels]
    label = f"concat_ws(', ', {', '.join(parts)})" if parts else "''"
    return Rows(
        binder.wrap(query, f"select {', '.join(numbers)} {before}", after),
        binder.wrap(query, f"select {', '.join([label, *numbers])} {before_labelled}", f"{after} {order}"),
    )


def per_columns(binder: Binder, table: str) -> dict[str, str]:
    if table.lower() not in binder.catalog.sheets:
        if table.lower() in map(str.lower, binder.tables):
            raise TabgaError(f'per = "{table}" uses variables, so its rows may vary. Name a table that does not.')
        raise unknown("table", table, binder.tables)
    return binder.describe(f"from {identifier(table)}")


def value_column(query: Query, unclaimed: list[str]) -> str:
    for options in ([name for name in query.columns if name.lower() == "value"], list(query.columns), unclaimed):
        if len(options) == 1:
            return options[0]
    raise TabgaError(f"its query has the columns {', '.join(query.columns)}. Write AS value after the one to bound.")


def bound_sql(bound: float | str, own: dict[str, str], per: dict[str, str]) -> str:
    if not isinstance(bound, str):
        return literal(float(bound))
    found = [
        number(owner, columns, name) for owner, columns in (("q", own), ("p", per)) if (name := find(columns, bound))
    ]
    if not found:
        raise TabgaError(f"{unknown('column for a bound', bound, own | per)} The query must select it.")
    return f"coalesce({', '.join(found)}, {NAN})"
