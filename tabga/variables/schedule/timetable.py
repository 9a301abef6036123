"""The domain of a schedule. Its codes are the starts themselves, in ticks."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tabga.table import Array, Floats, Ints, Table
from tabga.variables.base import Domain, Noise, each_code
from tabga.variables.reach import reaches
from tabga.variables.schedule.project import Project, decoded, project_of
from tabga.variables.schedule.tasks import Tasks
from tabga.variables.schedule.timescale import WAITING_ROOM, Timescale

LEAST_HORIZON = 100_000
"""In ticks. However short the tasks are, they may be put off for so long."""


class Timetable(Domain):
    kind = "schedule"
    gray = coupled = True

    def __init__(self, tasks: Tasks, scale: Timescale, latest_given: int, given: pl.DataFrame | None = None) -> None:
        """`tasks` are those that are not fixed. `given` tells of all of them, for showing a schedule."""
        self.tasks, self.scale, self.dtype, self.given = tasks, scale, scale.dtype, given
        ready = max(tasks.releases.max(initial=0), tasks.bookings["finish"].max(initial=0))
        self.length = int(ready + tasks.durations.sum())
        """No task starts later than this unless it waits on purpose."""
        horizon = max(WAITING_ROOM * self.length, LEAST_HORIZON, latest_given)
        super().__init__(np.full(len(tasks.durations), 1 << horizon.bit_length()))

    @cached_property
    def project(self) -> Project:
        return project_of(self.tasks)

    @cached_property
    def mirror(self) -> Tasks:
        return self.tasks.mirrored(0 * self.tasks.releases)

    def values(self, codes: Array) -> Array:
        return self.scale.values(codes)

    def sql(self, codes: str) -> str:
        return each_code(self.scale.sql("code"), codes)

    @property
    def constants(self) -> pl.DataFrame | None:
        return self.given

    def parse(self, value: Any, cell: int) -> Any:
        return self.scale.parse(value, cell)

    def codes(self, values: Array) -> Ints:
        return np.minimum(self.scale.codes(values), self.levels - 1)

    def filled(self, values: list[Any]) -> Ints:
        """A task keeps its start if it can, and else waits. New ones go in the first room that the others leave."""
        starts, is_new = super().filled(values), np.array([value is None for value in values])
        keys = np.where(is_new, self.levels, starts)
        return np.minimum(decoded(self.project, keys[None], starts[None]).ravel(), self.levels - 1)

    @property
    def blanks(self) -> Array:
        return np.array(self.values(0 * self.levels).tolist())

    @property
    def identity(self) -> object:
        return [array.tolist() for array in self.project]

    @property
    def reaches(self) -> Table:
        """The horizon is generous, so a step goes by the tasks' own length."""
        return reaches(self.levels, least=self.length + 1, slope=1)

    def sample(self, uniform: Floats, decades: Floats | None) -> Ints:
        return decoded(self.project, self.mirror.urgencies(uniform))

    def repair(self, codes: Array, noise: Noise) -> Array:
        """A schedule that is not valid keeps only the order of its starts."""
        is_invalid = (decoded(self.project, codes, codes) != codes).any(axis=1)
        repaired = codes.copy()
        repaired[is_invalid] = decoded(self.project, codes[is_invalid])
        return repaired
