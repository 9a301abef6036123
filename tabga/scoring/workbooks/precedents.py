"""Which cells a formula reads, and which of those the changing cells reach."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import TypeAlias

from tabga.inputs.references import Address, Rectangle
from tabga.scoring.workbooks.book import Book
from tabga.scoring.workbooks.formulas import CellFormula

Spot: TypeAlias = Address | Rectangle

SHORT_RANGE = 32
"""A longer range is cut at round rows, so that ranges which overlap, as running totals do, share their parts."""


class Precedents:
    """A graph of cells and ranges, which grows as it is walked."""

    def __init__(self, book: Book, changing: Collection[Address]) -> None:
        self.book, self.changing = book, set(changing)
        self.formulas: dict[Address, CellFormula] = {}
        self.sources: dict[Spot, list[Spot]] = {}
        self.readers: dict[Spot, list[Spot]] = defaultdict(list)
        self.filled = cache(self.filled_cells)

    def filled_cells(self, name: str) -> list[Address]:
        sheet = self.book.sheet(name)
        return sorted({*sheet.values, *sheet.formulas, *(cell for cell in self.changing if cell.sheet == name)})

    def sources_of(self, place: Spot) -> list[Spot]:
        if place not in self.sources:
            if isinstance(place, Rectangle):
                self.link(place, self.parts(place))
            elif place not in self.changing and (formula := self.book.formula(place)):
                self.define(place, formula)
            else:
                self.sources[place] = []
        return self.sources[place]

    def define(self, cell: Address, formula: CellFormula) -> None:
        for source in self.sources.get(cell, ()):
            self.readers[source].remove(cell)
        self.formulas[cell] = formula
        self.link(cell, [each.first if each.first == each.last else each for each in formula.reads])

    def link(self, place: Spot, sources: list[Spot]) -> None:
        self.sources[place] = sources
        for source in sources:
            self.readers[source].append(place)

    def parts(self, cells: Rectangle) -> list[Spot]:
        """Only those of its cells that hold something."""
        (name, top, left), (_, bottom, right) = cells
        filled = self.filled(name)
        if bottom - top < SHORT_RANGE:
            lines = ((bisect_left(filled, (name, row, left)), bisect(filled, (name, row, right))) for row in cells.rows)
            return [cell for start, end in lines for cell in filled[start:end]]
        if bisect_left(filled, cells.first) == bisect(filled, cells.last):
            return []
        middle = bottom & -(1 << (top ^ bottom).bit_length() - 1)
        return [
            cells._replace(last=Address(name, middle - 1, right)),
            cells._replace(first=Address(name, middle, left)),
        ]

    def is_key(self, cell: Address) -> bool:
        """Whether the formulas that have been walked use a cell only to look something up."""
        formulas = [self.formulas.get(reader) for reader in self.readers.get(cell, ())]  # type: ignore[arg-type]
        return bool(formulas) and all(each and Rectangle(cell, cell) not in each.amounts for each in formulas)

    def upstream(self, places: Iterable[Spot], through: Collection[Spot] | None = None) -> set[Spot]:
        """They, and all that they read; or only what they read by way of some formulas."""

        def sources(place: Spot) -> list[Spot]:
            return self.sources_of(place) if through is None or place in through or len(place) == 2 else []

        return closure(places, sources)

    def downstream(self, places: Iterable[Spot], within: Collection[Spot]) -> set[Spot]:
        """Those of them that are within some places, and all there that read them."""
        inside = (place for place in places if place in within)
        return closure(inside, lambda place: [each for each in self.readers.get(place, ()) if each in within])


def closure(places: Iterable[Spot], neighbours: Callable[[Spot], list[Spot]]) -> set[Spot]:
    found = set(places)
    pending = list(found)
    while pending:
        for place in neighbours(pending.pop()):
            if place not in found:
                found.add(place)
                pending.append(place)
    return found
