"""The plain data that passes between the loop and a history. In all of it `run` counts from 0."""

from typing import Any, NamedTuple

from tabga.table import Array, Table

NOTHING = Table()


class Step(NamedTuple):
    """What there is to record. `members` are those of the `generations`, in their order."""

    individuals: Table = NOTHING
    generations: Table = NOTHING
    members: Table = NOTHING
    migrations: Table = NOTHING


class Outline(NamedTuple):
    """What stays the same throughout a search, and is needed to read its steps."""

    algorithm: str
    settings: dict[str, Any]
    """The settings and limits that are set, and that all its runs share."""
    islands: int
    bits: int
    sign: int
    wheel: str
    origins: list[str]
    """The names of the codes in the column `origin`."""


class Snapshot(NamedTuple):
    """A search at one moment. It shares nothing with the loop."""

    runs: dict[str, Any]
    """Where the runs stand: columns of the history's `runs`, by their names there."""
    state: dict[str, Array]
    provisional: list[Step]
    """Rows that a search which goes on will make again: of a half-told batch, or of a generation cut short."""
    final: dict[str, list[int]]
    """For each run, how many of its `evaluations` and `generations` are not provisional."""


class Stored(NamedTuple):
    """What a search that goes on takes back from its history, whether or not its state can be read."""

    runs: Table
    """One row a run: its counts, and how it stands against the target that is now in force."""
    recent: Table
    """The evaluations that the cache reaches."""
    front: Table
    outage: Table
    """The `run` and `individual_id` of the streak of failures that stopped it."""
