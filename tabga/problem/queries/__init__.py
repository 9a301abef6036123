"""SQL measures: written for one candidate, run for all."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from tabga.problem.inputs import InputTable
from tabga.problem.measures import Reading
from tabga.problem.space import Values
from tabga.problem.variables import Variable

if TYPE_CHECKING:
    from tabga.problem.problem import Problem


def derive(
    tables: Mapping[str, InputTable], queries: Mapping[str, str], variables: Mapping[str, Variable]
) -> tuple[dict[str, InputTable], dict[str, str]]:
    """Work out the derived tables that use no variable. Gives all fixed tables, and the SQL of the rest."""
    return dict(tables), {}


class Queries:
    def __init__(self, problem: "Problem") -> None:
        self.notices: list[str] = []

    def read(self, values: Values, count: int) -> dict[str, Reading]:
        """Every SQL measure, by name, for `count` candidates."""
        return {}

    def rows(self, name: str, values: Values) -> pl.DataFrame:
        """A constraint's rows for one candidate: label (text), value, min, max (infinite if open)."""
        raise NotImplementedError

    def close(self) -> None:
        pass
