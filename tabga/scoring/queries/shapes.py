"""Gives every measure the same three columns of doubles: value, low and high."""

import re

from tabga.database import identifier, literal
from tabga.errors import TabgaError, unknown
from tabga.problem.constraints import Constraint
from tabga.scoring.queries.binding import Binder, Query
from tabga.scoring.queries.syntax import PREFIX

NUMBER = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|DOUBLE|FLOAT|DECIMAL\(\d+,\d+\)|BOOLEAN|"NULL"')
NAN = "'nan'::double"
ROW = f"{PREFIX}place"


def number(owner: str, columns: dict[str, str], name: str) -> str:
    if not NUMBER.fullmatch(type_ := columns[name]):
        subject = name if name.isidentifier() else "its result"
        raise TabgaError(f"{subject} must be a number, but it is {'text' if type_ == 'VARCHAR' else type_}. Cast it.")
    return f"{owner}.{identifier(name)}::double"


def find(columns: dict[str, str], name: str) -> str | None:
    return next((column for column in columns if column.lower() == name.strip().lower()), None)


def scalar(binder: Binder, query: Query) -> Query:
    """An objective or an output. Its `low` tells NULL, as 1, from NaN."""
    if len(query.columns) != 1:
        raise TabgaError(f"it must give one number, but it has the columns {', '.join(query.columns)}. Keep one.")
    value = number("q", query.columns, next(iter(query.columns)))
    return binder.wrap(query, f"select coalesce({value}, {NAN}), ({value} is null)::double, 0::double from")


def constrained(binder: Binder, query: Query, constraint: Constraint) -> tuple[Query, Query]:
    """A constraint's rows for scoring, and again in order and after a label. NULL is 0 as a value, NaN as a bound."""
    per = {} if constraint.per is None else per_columns(binder, constraint.per)
    bounds = {find(query.columns, bound) for bound in constraint.bounds if isinstance(bound, str)}
    value = value_column(query, [name for name in query.columns if name not in bounds and not find(per, name)])
    keys = [name for name in query.columns if name != value and name not in bounds and (find(per, name) or not per)]
    limits = ", ".join(bound_sql(bound, query.columns, per) for bound in constraint.bounds)
    numbers = f"coalesce({number('q', query.columns, value)}, 0), {limits}"
    if constraint.per is None:
        order = "" if query.is_sorted else f"order by {', '.join(f'q.{identifier(name)}' for name in [*keys, value])}"
        labelled = binder.wrap(query, f"select {label('q', keys)}, {numbers} from", order)
        return binder.wrap(query, f"select {numbers} from"), labelled
    if not keys:
        raise TabgaError(f"its query shares no column with {constraint.per}. Select one of {', '.join(per)}.")
    on = "on " + " and ".join(f"p.{name} is not distinct from q.{name}" for name in map(identifier, keys))
    table = identifier(constraint.per)
    numbered = f"(select *, row_number() over () as {ROW} from {table})"
    labelled = binder.wrap(
        query, f"select {label('p', keys)}, {numbers} from {numbered} p left join", f"{on} order by {ROW}"
    )
    return binder.wrap(query, f"select {numbers} from {table} p left join", on), labelled


def label(owner: str, keys: list[str]) -> str:
    parts = [f"{literal(name + ' ')} || {owner}.{identifier(name)}::varchar" for name in keys]
    return f"concat_ws(', ', {', '.join(parts)})" if parts else "''"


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
