"""Remembers the scores of each run's latest genomes, so that none is paid for twice."""

from itertools import repeat

import numpy as np

from tabga.table import Array, Ints, Table
from tabga.variables.genomes import fingerprints

REACH = 1_000_000
"""How many of a run's evaluations are remembered."""
RECENT = 50_000


class Cache:
    """One table: old rows in order of their key, to be searched, then recent ones, which a dictionary finds."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = ("individual_id", *columns)
        self.rows = Table()
        self.sorted = self.height = 0
        self.recent: dict[int, int] = {}

    @staticmethod
    def keys(batch: Table) -> Array:
        return fingerprints(batch["genome"], batch["run"])

    def fill(self, batch: Table, rows: Ints, evaluations: Ints) -> Ints:
        """Give those rows their id and scores, if known. Returns the rows that are not."""
        if not self.height:
            return rows
        keys = batch["key"].take(rows)
        found = np.fromiter(map(self.recent.get, keys.tolist(), repeat(-1)), np.int64, len(keys))
        if self.sorted:
            found = np.where(found < 0, self.rows["key"][: self.sorted].searchsorted(keys) % self.sorted, found)
        known = (found >= 0) & (self.rows["key"][found] == keys)
        known &= self.rows["individual_id"][found] > evaluations[batch["run"].take(rows)] - REACH
        hits, found = rows[known], found[known]
        for name in self.columns:
            batch[name][hits] = self.rows[name][found]
        return rows.compress(~known)

    def add(self, scored: Table, evaluations: Ints) -> None:
        scored = scored.select("key", "run", *self.columns)
        end = self.height + scored.height
        if end > self.rows.height:
            self.merge(scored, evaluations)
            return
        for name, column in scored.items():
            self.rows[name][self.height : end] = column
        self.recent.update(zip(scored["key"].tolist(), range(self.height, end), strict=True))
        self.height = end

    def merge(self, scored: Table, evaluations: Ints) -> None:
        """Sort everything, forget what is out of reach, and make room. One column at a time, to spare memory."""

        def whole(name: str) -> Array:
            return np.concatenate([self.rows[name][: self.height], scored[name]]) if self.height else scored[name]

        kept = (whole("individual_id") > evaluations[whole("run")] - REACH).nonzero()[0]
        order = kept[np.argsort(whole("key")[kept], kind="stable")]
        room = min(max(len(order), 1000), max(RECENT, len(order) // 16))
        for name, column in scored.items():
            merged = np.zeros((len(order) + room, *column.shape[1:]), column.dtype)
            whole(name).take(order, axis=0, out=merged[: len(order)], mode="clip")
            self.rows[name] = merged
        self.sorted = self.height = len(order)
        self.recent = {}
