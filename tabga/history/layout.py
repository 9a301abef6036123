"""The tables, views and macros that every file has, each with its comments."""

import re
from collections.abc import Mapping
from importlib.resources import files

from tabga.database import Connection, identifier, literal, script
from tabga.history.glossary import COLUMNS, TABLES
from tabga.search.rules.runner import wheel_steps

FORMAT_VERSION = 1


def create(connection: Connection) -> None:
    connection.execute(script("history/store"))
    for name, comment in TABLES.items():
        annotate(connection, "table", f"tabga_store.{name}", comment)
    for name, query in scripts("views").items():
        create_view(connection, f"main.{name}", query)
    show_wheels(connection, ["roulette"])
    for name, macro in scripts("macros").items():
        connection.execute(f"{macro}; comment on macro table {name} is {literal(headline(macro))}")


def scripts(folder: str) -> dict[str, str]:
    names = sorted(file.name.removesuffix(".sql") for file in files("tabga_sql").joinpath("history", folder).iterdir())
    return {name: script(f"history/{folder}/{name}") for name in names}


def headline(query: str) -> str:
    return re.sub(r"^-- ", "", query.partition("\n")[0])


def create_view(connection: Connection, name: str, query: str, columns: Mapping[str, str] | None = None) -> None:
    """The query's first line is its comment."""
    connection.execute(f"create or replace view {name} as {query}")
    annotate(connection, "view", name, headline(query), columns)


def annotate(connection: Connection, kind: str, name: str, comment: str, own: Mapping[str, str] | None = None) -> None:
    comments = {**COLUMNS, **(own or {})}
    statements = [f"comment on {kind} {name} is {literal(comment)}"]
    for column in connection.sql(f"from {name}").columns:
        statements.append(f"comment on column {name}.{identifier(column)} is {literal(comments[column])}")
    connection.execute(";".join(statements))


def show_wheels(connection: Connection, wheels: list[str]) -> None:
    """Build `populations` from the very queries that the search spins, one branch for each wheel in use."""
    branches, populations = [], script("history/populations")
    for wheel in wheels:
        steps = {"members": f"{script('history/members')} where r.wheel = {literal(wheel)}", **wheel_steps(wheel)}
        branches.append(f"(with {', '.join(f'{name} as ({query})' for name, query in steps.items())} {populations})")
    query = (
        f"-- {headline(populations)}\nfrom ({' union all '.join(branches)}) order by run_id, generation, island, rank"
    )
    create_view(connection, "main.populations", query)
