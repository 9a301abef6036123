"""Gives every measure the same columns of doubles: value, low, high and place.

A NULL value is no value. `place` only puts a constraint's rows in an order that is the same for every candidate.
A wish has its rows' prices there instead.
"""

import math
import re
from dataclasses import dataclass, replace

from tabga.database import identifier, literal
from tabga.errors import TabgaError, unknown
from tabga.problem.constraints import Constraint
from tabga.scoring.queries import syntax
from tabga.scoring.queries.aggregates import ZERO
from tabga.scoring.queries.binding import Binder, Query
from tabga.scoring.queries.groups import refuse_lost_sums, turned
from tabga.scoring.queries.keys import absent, refuse_near_misses
from tabga.scoring.queries.syntax import PREFIX
from tabga.scoring.queries.traces import Nulls, Trace

NUMBER = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|DOUBLE|FLOAT|DECIMAL\(\d+,\d+\)|BOOLEAN|"NULL"')
TEMPORAL = re.compile(r"(TIMESTAMP|TIME|DATE|INTERVAL)(_\w+| WITH TIME ZONE)?")
LOWEST, HIGHEST = literal(-math.inf), literal(math.inf)
PER_ROW, FOUND = f"{PREFIX}place", f"{PREFIX}found"
DAY = 86_400


@dataclass(frozen=True)
class Shape:
    """A constraint's rows."""

    scored: Query
    labelled: Query
    """Label, value, low, high and place, in order. A key that `per` lacks has infinite bounds."""
    trace: Trace
    """What is known of the value."""
    unit: str | None
    """Such as "time" or "date", if the numbers are its seconds."""
    unlimited: list[str]
    """The keys that the query may give and `per` lacks."""
    is_wish: bool


def unit_of(type_: str) -> str | None:
    return found[1].lower() if (found := TEMPORAL.fullmatch(type_)) else None


def or_stand_in(sql: str, stand_in: float | None) -> str:
    return sql if stand_in is None else f"coalesce({sql}, {literal(stand_in) if stand_in else 0})"


def as_double(owner: str, query: Query, name: str, unit: str | None = None) -> str:
    """A column as a double; with a unit, as its seconds."""
    column, type_ = f"{owner}.{identifier(name)}", query.columns[name]
    if not (is_like(unit_of(type_), unit) if unit else NUMBER.fullmatch(type_)):
        subject, found = name if name.isidentifier() else "its result", "text" if type_ == "VARCHAR" else type_
        fix = "Take its seconds with epoch()." if unit_of(type_) and not unit else "Cast it."
        raise TabgaError(f"{subject} must be a {unit or 'number'}, but it is {found}. {fix}")
    return f"epoch({column})" if unit else f"{column}::double"


def is_like(unit: str | None, other: str) -> bool:
    return unit == other or {unit, other} in ({"date", "timestamp"}, {"time", "interval"})


def column_named(columns: dict[str, str], name: str) -> str | None:
    return next((column for column in columns if column.lower() == name.strip().lower()), None)


def scalar(binder: Binder, query: Query, is_minimized: bool) -> Query:
    """An objective or an output. The max of nothing is too low to store, so where low is best it is 0."""
    if len(query.columns) != 1:
        raise TabgaError(f"it must give one number, but it has the columns {', '.join(query.columns)}. Keep one.")
    [(name, trace)] = query.traces.items()
    query = from_zero(binder, query, trace) if is_minimized else query
    is_zero = trace.stand_in == 0 or (is_minimized and trace.stand_in == -math.inf)
    unit = "interval" if query.columns[name] == "INTERVAL" else None
    value = or_stand_in(as_double("q", query, name, unit), 0 if is_zero else None)
    return binder.wrap(query, f"select {value}, {LOWEST}, {HIGHEST}, 0::double from")


def from_zero(binder: Binder, query: Query, trace: Trace) -> Query:
    """With 0 for each max of nothing among its terms, so that `max(lateness) + sum(cost)` has a value at its best."""
    if not trace.maxima:
        return query
    tree, maxima = syntax.copy(query.tree), set(map(id, trace.maxima))
    twins = [
        twin for node, twin in zip(syntax.nodes(query.tree), syntax.nodes(tree), strict=True) if id(node) in maxima
    ]
    for twin in twins:
        syntax.replace(twin, binder.expression(ZERO, it=twin))
    return replace(query, tree=tree) if binder.binds(tree) else query  # A date has no 0.


def constrained(binder: Binder, query: Query, constraint: Constraint) -> Shape:
    per = per_table(binder, constraint.per)
    named = [each for each in (*constraint.bounds, constraint.penalty) if isinstance(each, str)]
    bounds = {column_named(query.columns, each) for each in named}
    name = value_column(
        query, [name for name in query.columns if name not in bounds and not column_named(per.columns, name)]
    )
    keys = [key for key in query.columns if key != name and key not in bounds]
    trace, unit = query.traces[name], unit_of(query.columns[name])
    limits = [bound_sql(bound, query, per, unit) for bound in constraint.bounds]
    refuse_unchecked_rows(query, trace, constraint)
    value = as_double("q", query, name, unit)
    price = price_sql(constraint, query, per, unit)
    if constraint.per is None:
        numbers = ", ".join([or_stand_in(value, trace.stand_in), *limits, price or place_sql("q", keys)])
        order = "" if query.is_sorted else f"order by {', '.join(f'q.{identifier(key)}' for key in [*keys, name])}"
        scored = binder.wrap(query, f"select {numbers} from")
        labelled = binder.wrap(query, f"select {label_sql('q', keys)}, {numbers} from", order)
        return Shape(scored, labelled, trace, unit, [], constraint.is_wish)

    keys, unlimited = shared_keys(query, keys, per, constraint.per)
    query, value = with_missing_rows(binder, query, trace, value, per, has_min=limits[0] != LOWEST)
    on = "on " + " and ".join(f"p.{key} is not distinct from q.{key}" for key in map(identifier, keys))
    table, place = identifier(constraint.per), price or place_sql("p", keys)
    scored = binder.wrap(query, f"select {value}, {', '.join(limits)}, {place} from {table} p left join", on)
    pairs = zip((label_sql("q", keys), LOWEST, HIGHEST), (label_sql("p", keys), *limits), strict=True)
    text, low, high = (f"if({PER_ROW} is null, {outside}, {inside})" for outside, inside in pairs)
    numbered = f"(select *, row_number() over () as {PER_ROW} from {table})"
    labelled = binder.wrap(
        query,
        f"select {text}, {value}, {low}, {high}, {place} from {numbered} p full join",
        f"{on} order by {PER_ROW}, 1, 2",
    )
    return Shape(scored, labelled, trace, unit, unlimited, constraint.is_wish)


def refuse_unchecked_rows(query: Query, value: Trace, constraint: Constraint) -> None:
    """A join may drop a row that is past its bound."""
    for sign, bound in zip((-1, 1), constraint.bounds, strict=True):
        column = column_named(query.columns, bound) if isinstance(bound, str) else None
        if bound != sign * math.inf:
            terms = [*value.terms, *(turned(query.traces[column].terms) if column else ())]
            refuse_lost_sums(terms, [sign], is_fixed_lost=True)


def shared_keys(query: Query, columns: list[str], per: Query, table: str) -> tuple[list[str], list[str]]:
    """The columns that `per` is matched on, and the values of them that it lacks."""
    keys = {name: twin for name in columns if (twin := column_named(per.columns, name))}
    if not keys:
        raise TabgaError(f"its query shares no column with {table}. Select one of {', '.join(per.columns)}.")
    unlimited = []
    for name, twin in keys.items():
        ours, theirs = query.traces[name], per.traces[twin]
        refuse_near_misses(ours.keys, theirs.keys)
        lacking = absent(ours.keys, theirs.keys) + absent(ours.figures, theirs.figures)
        unlimited += [f"{name} {value}" for value in lacking]
    return list(keys), unlimited


def with_missing_rows(
    binder: Binder, query: Query, trace: Trace, value: str, per: Query, has_min: bool
) -> tuple[Query, str]:
    """The query, and the value of a row of `per` whether or not the query has that row."""
    if trace.empty is not None and not math.isnan(trace.empty):
        missing = literal(trace.empty) if trace.empty else "0"
    else:
        # Such as sum(kg) - room is at its lowest with no rows, so it meets a max though `per` does not know the room.
        rises = trace.terms and all(term.sign == (-1 if term.is_min else 1) for term in trace.terms)
        missing = over_nothing(binder, trace, per, "0" if rises and not has_min else "null")
    is_never_null = trace.nulls is Nulls.NEVER and not trace.is_tested
    if is_never_null or trace.stand_in is not None or missing == "null":
        return query, value if missing == "null" else f"coalesce({value}, {missing})"
    return binder.wrap(query, f"select *, true as {FOUND} from"), f"case when {FOUND} then {value} else {missing} end"


def over_nothing(binder: Binder, trace: Trace, per: Query, if_unknown: str) -> str:
    """Such as `0 - p.need` for `count(*) - need`. A value that is no aggregate is 0, like an empty cell."""
    if trace.over_nothing is None:
        return "null" if trace.is_high else "0"
    tree = syntax.copy(trace.over_nothing)
    for node in list(syntax.nodes(tree, nested=False)):
        if path := syntax.column_path(node):
            if not (column := column_named(per.columns, path[-1])) and if_unknown != "null":
                return if_unknown
            syntax.replace(node, binder.expression(f"p.{identifier(column)}" if column else "null"))
    sql = f"({binder.text(tree)})::double"
    binds = sql != "(NULL)::double" and binder.binds(binder.parse(f"select {sql} from ({binder.render(per.tree)}) p"))
    return sql if binds else "null"


def place_sql(owner: str, keys: list[str]) -> str:
    columns = ", ".join(f"{owner}.{identifier(name)}" for name in keys)
    return f"(hash({columns}) >> 32)::double" if keys else "0::double"


def label_sql(owner: str, keys: list[str]) -> str:
    parts = [f"{literal(name + ' ')} || {owner}.{identifier(name)}::varchar" for name in keys]
    return f"concat_ws(', ', {', '.join(parts)})" if parts else "''"


def per_table(binder: Binder, table: str | None) -> Query:
    if table is None:
        return Query({}, {})
    if table.lower() not in binder.catalog.sheets or binder.catalog.has_own_rows(table.lower()):
        if table.lower() in map(str.lower, binder.tables):
            raise TabgaError(f'per = "{table}" uses variables, so its rows may vary. Name a table that does not.')
        raise unknown("table", table, binder.tables)
    sql = f"from {identifier(table)}"
    return Query(binder.parse(sql), binder.describe(sql), binder.catalog.traces(binder.catalog.sheets[table.lower()]))


def value_column(query: Query, unclaimed: list[str]) -> str:
    for options in ([name for name in query.columns if name.lower() == "value"], list(query.columns), unclaimed):
        if len(options) == 1:
            return options[0]
    raise TabgaError(f"its query has the columns {', '.join(query.columns)}. Write AS value after the one to bound.")


def price_sql(constraint: Constraint, own: Query, per: Query, unit: str | None) -> str | None:
    """What a wish pays for a unit of shortfall. Dates count in seconds, but their penalty is for a day."""
    if not isinstance(constraint.penalty, float | int | str):
        return None
    price = bound_sql(constraint.penalty, own, per, None, "the penalty")
    return f"{price} / {DAY}" if unit == "date" else price


def bound_sql(bound: float | str, own: Query, per: Query, unit: str | None, role: str = "a bound") -> str:
    if not isinstance(bound, str):
        if unit and math.isfinite(bound):
            raise TabgaError(f'its value is a {unit}, but the bound {bound} is a number. Write it as in "17:30".')
        return literal(float(bound))
    sides = [
        (owner, query, name)
        for owner, query in (("q", own), ("p", per))
        if (name := column_named(query.columns, bound))
    ]
    if not sides and unit and bound[:1].isdigit():
        return f"epoch({literal(bound)}::{'interval' if is_like(unit, 'interval') else unit})"
    if not sides:
        missing = unknown(f"column for {role}", bound, own.columns | per.columns)
        raise TabgaError(f"{missing} The query must select it, or [parameters] have it.")
    found = [as_double(*side, unit) for side in sides]
    _, query, name = sides[0]
    return or_stand_in(found[0] if len(found) == 1 else f"coalesce({', '.join(found)})", query.traces[name].stand_in)
