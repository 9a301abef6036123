"""What a process's first search will need is made on another core, while its problem is read."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from tabga.database import open_ahead
from tabga.history import file
from tabga.history.integrity import format_columns
from tabga.history.layout import FORMAT_VERSION
from tabga.problem.problem import Problem
from tabga.scoring.queries.binding import binding_connection


@cache
def warm_up_databases() -> None:
    threading.Thread(target=open_databases, name="tabga warm-up").start()


def open_databases() -> None:
    with suppress(Exception):  # Whoever needs one tries again, and says why it fails.
        binding_connection()
        open_ahead(recovers=True)  # To score in.
        file.blank()
        format_columns(FORMAT_VERSION)
        open_ahead()  # To write in.
        open_ahead()  # To read in.


def warm_up_solver(problem: Problem, options: Mapping[str, Any]) -> None:
    if options.get("algorithm", "auto") == "auto" and all(objective.sql for objective in problem.objectives.values()):
        from tabga.model import solving  # It brings in the model.

        solving.warm_up()
