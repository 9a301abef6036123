"""Gives each column of text its type. Where a column reads in two ways, the rest of the file may show which."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import polars as pl

from tabga.inputs import spellings
from tabga.inputs.grid import UNCALCULATED
from tabga.inputs.ids import are_codes
from tabga.inputs.source import KEY_CHOICES, TableKeys

NO_VALUE = r"^(?i:n/?a|nan|null|none|\\N|[-\u2013\u2014])$"
ERROR_CELL = r"^#(?:[A-Z/0_]+[!?]|N/A|NV|#{2,})$"
VOTERS = 2000
"""How many cells, evenly spread, vote on a column's kind. Every cell is then held to it."""
READING_KEYS = {"number": "decimal", "date": "dates"}


@dataclass(frozen=True)
class Fault:
    index: int
    reason: str


@dataclass(frozen=True)
class Column:
    name: str
    text: pl.Series
    exact: pl.Series | None
    """The cells that a workbook holds as numbers."""
    source: TableKeys
    declared: str | None
    leads: bool
    """Whether it is the table's first column."""

    @cached_property
    def cells(self) -> pl.Series:
        """The text, without the words that stand for no value."""
        return self.text.set(self.text.str.contains(NO_VALUE), None)

    @cached_property
    def kind(self) -> str:
        """The kind of at least half of the values, or else text."""
        if self.declared or not self.text.count():
            return self.declared or "number"
        sample = self.cells.drop_nulls().gather_every(self.cells.count() // VOTERS + 1)
        values = len(sample) - sample.str.contains(ERROR_CELL).sum()
        for kind, shape in spellings.SHAPES.items():
            if sample.str.contains(shape).sum() >= max(values / 2, 1):
                return "text" if kind == "number" and are_codes(self.cells, self.name, self.leads) else kind
        return "text"

    @cached_property
    def readings(self) -> dict[str, pl.Series]:
        """The ways to read the column that fit the most cells, by the key's value that would choose each."""
        ways = (getattr(self.source, READING_KEYS[self.kind]),) if self.kind in READING_KEYS else ("",)
        if self.kind == "number" and not self.cells.str.contains("[.,]").any():
            return {"": self.read(".")}  # Says nothing of the decimal mark.
        found = {way: self.read(way) for way in (KEY_CHOICES[READING_KEYS[self.kind]] if ways == (None,) else ways)}
        most = max(values.count() for values in found.values())
        return {way: values for way, values in found.items() if values.count() == most}

    @property
    def likeliest(self) -> pl.Series:
        """One of the readings, which is enough to judge the layout by."""
        return next(iter(self.readings.values()))

    def read(self, way: str) -> pl.Series:
        match self.kind:
            case "number":
                values = spellings.read_numbers(self.cells, way)
                return values if self.exact is None else self.exact.fill_null(values)
            case "date":
                dates = spellings.read_dates(self.cells, way)
                return dates.fill_null(spellings.read_serials(self.cells)) if self.declared else dates
            case "time":
                return spellings.read_durations(self.cells)
            case "truth value":
                return spellings.read_truths(self.cells)
        return self.text

    def typed(self, evidence: set[str], separator: str | None) -> tuple[pl.Series, Fault | None]:
        """The column's values, or its text and why. `evidence` holds the ways that other columns had to be read."""
        if (fault := self.failed_formula()) or self.kind == "text":
            return self.text, fault
        undecided = self.kind == "number" and len(self.readings) > 1
        if undecided and separator == "," and (evidence & {".", ","} or not self.looks_grouped()):
            evidence = evidence | {"."}
        ways = [way for way in self.readings if way in evidence] or list(self.readings)
        values = self.readings[ways[0]]
        fault = self.odd(values) or self.mixed_units(values) or self.ambiguous(ways)
        return (self.text, fault) if fault else (self.narrow(values), None)

    def looks_grouped(self) -> bool:
        """Whether 1.200 stands beside 950: whoever pads decimals with zeros would have written 950.000."""
        return self.cells.str.contains(r"\.[0-9]{2}0$").any() and self.cells.str.contains("^-?[1-9][0-9]{0,2}$").any()

    def first(self, wrong: pl.Series, reason: str) -> Fault | None:
        return Fault(index := wrong.arg_true()[0], f'"{self.text[index][:60]}" {reason}') if wrong.any() else None

    def failed_formula(self) -> Fault | None:
        if (uncalculated := self.text == UNCALCULATED).any():
            reason = "its formula was never calculated. Open the workbook in Excel and save it."
            return Fault(uncalculated.arg_true()[0], reason)
        return self.first(self.text.str.contains(ERROR_CELL), "is a spreadsheet error. Correct it.")

    def odd(self, values: pl.Series) -> Fault | None:
        key = READING_KEYS.get(self.kind)
        given = f' with {key} = "{way}"' if key and (way := getattr(self.source, key)) else ""
        unread = values.is_null() & self.cells.is_not_null()
        fix = f'text = ["{self.name}"] if the column is text'
        if self.kind == "date" and not self.declared and self.cells.filter(unread).str.contains(spellings.SERIAL).all():
            fix = f'serials = ["{self.name}"] if it is one of Excel\'s day numbers'
        return self.first(
            unread,
            f"is not a {self.kind}{given}, unlike {values.count():,} of the column's {self.cells.count():,} values. "
            f"Correct it, or give the table {fix}.",
        )

    def mixed_units(self, values: pl.Series) -> Fault | None:
        """Beside 5%, a bare 7 may be 7% or 700%; dollars and euros do not add up."""
        if self.kind != "number" or not (marked := self.cells.str.contains(f"%|{spellings.CURRENCY}")).any():
            return None
        units, example = self.cells.str.extract(f"(%|{spellings.CURRENCY})"), marked.arg_true()[0]
        wrong = units.ne_missing("%") if units[example] == "%" else units != units[example]
        return self.first(wrong & (values != 0), f'is not in the unit of "{self.text[example]}". Write them alike.')

    def ambiguous(self, ways: list[str]) -> Fault | None:
        if len(ways) == 1 or not (differ := self.readings[ways[0]].ne_missing(self.readings[ways[1]])).any():
            return None
        one, other = (self.narrow(self.readings[way].filter(differ).head(1))[0] for way in ways)
        keys = " or ".join(f'{READING_KEYS[self.kind]} = "{way}"' for way in ways)
        return self.first(differ, f"may be {one} or {other}. Say which: give the table {keys}.")

    def narrow(self, values: pl.Series) -> pl.Series:
        """Types follow values, not spelling, since a workbook cannot tell 12.0 from 12 or midnight from a day."""
        if self.kind == "date" and (values.dt.truncate("1d") == values).all():
            return values.dt.date()
        if self.kind == "time":
            return as_times(values)
        if self.kind != "number" or not values.count() or not (values == values.floor()).all():
            return values
        if (values.abs() < 2**53).all():
            return values.cast(pl.Int64)
        whole = self.cells.cast(pl.Int64, strict=False)
        return whole if len(whole) == len(values) and whole.count() == values.count() else values


def as_times(spans: pl.Series) -> pl.Series:
    """Durations as times of day, if all of them lie within one."""
    is_in_day = spans.is_between(timedelta(0), timedelta(days=1), closed="left").all()
    return spans.dt.total_nanoseconds().cast(pl.Time) if is_in_day else spans


def type_columns(columns: list[Column], separator: str | None) -> list[tuple[pl.Series, Fault | None]]:
    sure = [column.readings for column in columns if len(column.readings) == 1]
    evidence = {way for readings in sure for way, values in readings.items() if values.count()}
    return [column.typed(evidence, separator) for column in columns]
