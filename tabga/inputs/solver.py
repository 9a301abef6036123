"""The model that Excel's Solver saves with a sheet, in hidden names such as solver_opt and solver_lhs1."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from tabga.checks import about
from tabga.errors import TabgaError
from tabga.inputs.references import Address, Rectangle, rectangles_of
from tabga.inputs.xlsx import Xlsx

GOALS = {1: "maximize", 2: "minimize", 3: "value"}
RELATIONS = {1: "<=", 2: "=", 3: ">=", 4: "int", 5: "bin", 6: "dif"}
COMPARISON_SIGNS = ("<=", "=", ">=")
USUAL_PRECISION = 1e-6
DEFAULTS = {"typ": 1, "val": 0, "num": 0, "neg": 1, "rlx": 2, "pre": USUAL_PRECISION}
"""What Solver's dialog shows for a setting that was not saved. 1 is yes, and 2 is no."""
EXCEL_FIX = "Mend it in Excel, under Data > Solver, and save the workbook."

Side: TypeAlias = float | list[Address] | str | None
"""A number, one cell, a cell for each of the left side's, or a formula. None if the rule is no comparison."""


class SolverRule(NamedTuple):
    """One line of Solver's list of constraints."""

    left: list[Address]
    relation: str
    right: Side


@dataclass(frozen=True)
class SolverModel:
    sheet: str
    objective: Address | None
    goal: str
    wanted: float
    """What the objective should come closest to, if the goal is "value"."""
    areas: list[Rectangle]
    """The changing cells."""
    rules: list[SolverRule]
    is_non_negative: bool
    ignores_integers: bool
    precision: float


def solver_names(xlsx: Xlsx) -> dict[str, dict[str, str]]:
    """Solver's names by sheet, without their prefix. Just opening its dialog saves some, but no changing cells."""
    found: dict[str | None, dict[str, str]] = defaultdict(dict)
    for name, sheet, text in xlsx.defined_names():
        if name.lower().startswith("solver_"):
            found[sheet][name.lower().removeprefix("solver_")] = text.strip().removeprefix("=")
    if "adj" in found[None]:  # Other programs than Excel may save them for the whole workbook.
        with about("Solver's changing cells"):
            sheet = rectangles_of(xlsx, found[None]["adj"])[0].first.sheet
        found[sheet] = found[None] | found[sheet]
    return {sheet: found[sheet] for sheet in xlsx.parts if found[sheet].get("adj")}


class SolverReader:
    def __init__(self, xlsx: Xlsx, sheet: str, names: dict[str, str]) -> None:
        self.xlsx, self.sheet, self.names = xlsx, sheet, names

    def model(self) -> SolverModel:
        """Deleting a constraint only lowers `num`, so the names beyond that are stale."""
        areas = [text for key, text in self.names.items() if re.fullmatch(r"adj\d*", key)]
        return SolverModel(
            sheet=self.sheet,
            objective=self.objective(),
            goal=self.choice("typ", GOALS),
            wanted=self.number("val"),
            areas=[area for text in areas for area in self.areas(text, "Solver's changing cells")],
            rules=[self.rule(index) for index in range(1, int(self.number("num")) + 1)],
            is_non_negative=self.number("neg") == 1,
            ignores_integers=self.number("rlx") == 1,
            precision=self.number("pre"),
        )

    def text(self, key: str) -> str:
        if not (text := self.names.get(key) or str(DEFAULTS.get(key, ""))):
            raise TabgaError(f"Solver's model is incomplete, since the name solver_{key} is missing. {EXCEL_FIX}")
        return text

    def number(self, key: str) -> float:
        if (number := as_number(self.text(key))) is None:
            raise TabgaError(f"the name solver_{key} is {self.text(key)}, and not a number. {EXCEL_FIX}")
        return number

    def choice(self, key: str, options: dict[int, str]) -> str:
        if (number := self.number(key)) not in options:
            raise TabgaError(f"the name solver_{key} is {number:g}, which Excel's Solver does not use. {EXCEL_FIX}")
        return options[int(number)]

    def areas(self, text: str, subject: str) -> list[Rectangle]:
        refuse_deleted(text, subject)
        with about(subject):
            return rectangles_of(self.xlsx, text, self.sheet)

    def objective(self) -> Address | None:
        if not self.names.get("opt"):
            return None
        first, *others = self.areas(self.names["opt"], "Solver's objective")
        if others or first.first != first.last:
            raise TabgaError(f"Solver's objective, {self.names['opt']}, is several cells. {EXCEL_FIX}")
        return first.first

    def rule(self, index: int) -> SolverRule:
        subject, relation = f"Solver's constraint {index}", self.choice(f"rel{index}", RELATIONS)
        areas = self.areas(self.text(f"lhs{index}"), subject)
        left = [cell for area in areas for cell in area.cells]
        if relation not in COMPARISON_SIGNS:
            return SolverRule(left, relation, None)
        text = self.text(f"rhs{index}")
        refuse_deleted(text, subject)
        right = self.right_side(text, areas[0])
        if isinstance(right, list) and len(right) not in (1, len(left)):
            raise TabgaError(f"{subject} compares {len(left):,} cells with the {len(right):,} of {text}. {EXCEL_FIX}")
        return SolverRule(left, relation, right)

    def right_side(self, text: str, left: Rectangle) -> Side:
        if (number := as_number(text)) is not None:
            return number
        try:
            areas = rectangles_of(self.xlsx, text, self.sheet)
        except TabgaError:
            return f"={text}"
        cells, shape = [cell for area in areas for cell in area.cells], (len(areas[0].rows), len(areas[0].columns))
        is_turned = len(areas) == 1 and shape[0] != shape[1] and shape == (len(left.columns), len(left.rows))
        return sorted(cells, key=lambda cell: cell.column) if is_turned else cells


def refuse_deleted(text: str, subject: str) -> None:
    if "#REF!" in text:
        raise TabgaError(f"{subject}: {text} refers to cells that were deleted. {EXCEL_FIX}")


def as_number(text: str) -> float | None:
    """Solver puts some in quotes."""
    number = re.fullmatch(r'"?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)"?', text)
    return float(number[1]) if number else None
