"""OFFSET and INDIRECT may read any cell. Where no changing cell steers one, it becomes the cells that it names."""

from itertools import pairwise
from typing import NamedTuple

from formualizer import TokenSubType, TokenType, tokenize

from tabga.inputs.references import LAST_COLUMN, LAST_ROW, Address, Rectangle
from tabga.scoring.workbooks.formulas import CellFormula, spelled_out
from tabga.scoring.workbooks.saved import CellValue, cell_phrase

ROAMING = {"OFFSET", "INDIRECT"}


class Roamer(NamedTuple):
    """One call of those functions, and the formula's text on both sides of it."""

    before: str
    arguments: list[str]
    after: str
    base: Rectangle | None
    """Where an OFFSET starts."""

    @property
    def questions(self) -> list[str]:
        """The formulas that steer it."""
        if not self.base:
            return self.arguments
        defaults = 0, 0, len(self.base.rows), len(self.base.columns)
        given = [*self.arguments[1:], "", "", ""]
        return [f"TRUNC({text.strip() or default})" for text, default in zip(given, defaults, strict=False)]

    def settled(self, answers: list[CellValue]) -> str | None:
        """The formula without it, given the answers to its questions."""
        if errors := [answer for answer in answers if isinstance(answer, dict)]:
            cells: str | None = cell_phrase(errors[0])
        else:
            cells = offset_cells(self.base, *map(int, answers)) if self.base else str(answers[0]) or None  # type: ignore[arg-type]
        return cells and self.before + cells + self.after


def offset_cells(base: Rectangle, down: int, across: int, height: int, width: int) -> str | None:
    if min(height, width) < 0:
        return None
    first = Address(base.first.sheet, base.first.row + down, base.first.column + across)
    last = Address(first.sheet, first.row + height - 1, first.column + width - 1)
    is_on_sheet = 1 <= first.row <= last.row <= LAST_ROW and 1 <= first.column <= last.column <= LAST_COLUMN
    return spelled_out(Rectangle(first, last)) if is_on_sheet else "#REF!"


def innermost(formula: CellFormula) -> Roamer | None:
    """None if it has a form that only the engine can follow."""
    tokens = tokenize(f"={formula.text}").tokens()
    words, opened = [token.value for token in tokens], list[list[int]]()
    for index, token in enumerate(tokens):
        if token.subtype == TokenSubType.Open:
            opened.append([index])
        elif token.token_type == TokenType.Sep or token.subtype == TokenSubType.Close:
            opened[-1].append(index)
        if token.subtype == TokenSubType.Close and (name := words[(marks := opened.pop())[0]][:-1].upper()) in ROAMING:
            arguments = ["".join(words[start + 1 : end]) for start, end in pairwise(marks)]
            first = arguments[0].strip().replace("$", "")
            base = next((each for each in formula.reads if spelled_out(each) == first), None)
            is_plain = base and len(arguments) > 2 if name == "OFFSET" else len(arguments) == 1
            if not is_plain or "ROW()" in formula.text.upper() or "COLUMN()" in formula.text.upper():
                return None
            before, after = "".join(words[: marks[0]]), "".join(words[index + 1 :])
            return Roamer(before, arguments, after, base if name == "OFFSET" else None)
    return None
