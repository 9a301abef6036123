"""A table with one key: grouped by its choice, in its order, or cut to the rows that were chosen."""

import polars as pl

from tabga.outputs.exhibit import Exhibit, free_name, naming_columns, row_labels, with_short_times
from tabga.outputs.layouts.axes import given_columns
from tabga.outputs.layouts.natural import natural_order
from tabga.outputs.text import counted, first_few, shown

MOST_MEMBERS = 100
"""The names that one group's line holds."""


def chosen_rows(table: Exhibit) -> Exhibit:
    """Rows that are not chosen or get no share are left out, and an order puts its rows in sequence."""
    frame, types, count = table.frame, table.types, counted(table.frame.height, "row")
    if types and set(types.values()) <= {"bool", "share"}:
        frame = frame.filter(pl.any_horizontal(frame[key].cast(pl.Boolean) for key in types))
        tests = " or ".join(f"{key} is {'true' if kind == 'bool' else 'not 0'}" for key, kind in types.items())
        return table._replace(frame=frame, title=f"{table.name}: the {frame.height:,} of {count} where {tests}")
    if orders := [key for key, kind in types.items() if kind == "order"]:
        title = f"{table.name}: {count} in order of {orders[0]}"
        return table._replace(frame=frame.sort(frame[orders[0]]), title=title)
    return table


def grouped(table: Exhibit) -> Exhibit | None:
    """By the table's first choice, if some rows share an option. Further choices and orders sort each group."""
    choices = [name for name, kind in table.types.items() if kind == "choice"]
    if not choices or (cells := table.frame[choices[0]]).is_unique().all():
        return None
    listed, frame = table.orders.get(cells.name, ()), table.frame
    sorted_by = [*choices, *(name for name, kind in table.types.items() if kind in ("order", "schedule"))]
    places = [places_among(natural_order(frame[name], table.orders.get(name, ())), frame[name]) for name in sorted_by]
    frame = frame[list(dict.fromkeys([cells.name, *frame.columns]))]
    frame = frame.sort(places, maintain_order=True)
    title = f"{table.name}: {counted(frame.height, 'row')} in {counted(cells.n_unique(), 'group')}, by {cells.name}"
    used = set(cells.unique().cast(pl.String))
    if unused := [option for option in listed if option not in used]:
        title += f". Not used: {first_few(unused)}"
    return table._replace(name=f"{table.name} by {cells.name}", title=title, frame=frame, group=cells.name)


def places_among(distinct: pl.Series, cells: pl.Series) -> pl.Series:
    places = distinct.to_frame("key").with_row_index("place")
    return cells.to_frame("key").join(places, "key", nulls_equal=True, maintain_order="left")["place"]


def memberships(exhibit: Exhibit) -> pl.DataFrame | None:
    """A row for each group with its members' names, if the choice that made the groups is all there is to say."""
    if exhibit.group is None or exhibit.types != {exhibit.group: "choice"}:
        return None
    given = given_columns(exhibit)
    key = naming_columns(given)
    names = [shown(cell) for cell in given[key[0]]] if len(key) == 1 else row_labels(given)
    rows = pl.DataFrame({"group": exhibit.frame[exhibit.group], "name": names})
    comma = "; " if any("," in name for name in names) else ", "
    more = pl.when(pl.len() > MOST_MEMBERS).then(pl.format(f"{comma}and {{}} more", pl.len() - MOST_MEMBERS))
    joined = pl.concat_str(pl.col("name").head(MOST_MEMBERS).str.join(comma), more, ignore_nulls=True)
    frame = with_short_times(rows).group_by("group", maintain_order=True).agg(pl.len(), joined)
    count = free_name("count", [exhibit.group])
    frame.columns = [exhibit.group, count, free_name(", ".join(key) or exhibit.source, [exhibit.group, count])]
    return frame
