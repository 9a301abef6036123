"""How numbers, dates and truth values are written. Each reader gives null for a cell that it cannot read."""

from datetime import datetime

import polars as pl

from tabga.inputs.grid import amend

CURRENCY = "[$€£¥₹₩₽₺₪]"
TRUTHS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso"), False),
}
CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?"
DURATION = r"([-\u2212]?)([0-9]{1,7}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?"
CLOCK_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
DAYS = {
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}": "%Y %m %d",
    r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}": "%d %m %Y",
    r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}": "%d %m %y",
    r"[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{4}": "{} %Y",
    r"[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}": "{} %y",
    r"[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{4}": "%d %B %Y",
    r"[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2}": "%d %B %y",
    r"[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4}": "%B %d %Y",
}
DATE_ORDERS = {"day-first": "%d %m", "month-first": "%m %d"}

SHAPES = {
    "date": rf"^(?:{'|'.join(DAYS)})(?:(?:,? |T){CLOCK})?$",
    "number": rf"^(?:[-+\u2212( ]|{CURRENCY})*(?:[.,]?[0-9][0-9.,'\u2019 ]*(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
    rf"(?:[ %)]|{CURRENCY})*$",
    "time": f"^(?:{CLOCK}|{DURATION})$",
    "truth value": f"^(?i:{'|'.join(TRUTHS)})$",
}
"""What each kind looks like, roughly: enough to tell which kind a column is.

Dates come first, since 31.01.2024 also has the shape of a number.
"""
SERIAL = r"^[1-9][0-9]{3,4}(?:[.,][0-9]+)?$"
SERIAL_ZERO = datetime(1899, 12, 30)
"""Where Excel's day numbers count from, for dates after February 1900."""


def read_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Numbers with `mark` as the decimal mark. Thousands must come in proper groups."""
    other = "," if mark == "." else "."
    group = f"[{other}'\u2019 ]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}})"
    proper = rf"^[-+]?(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    cells = amend(cells, f"[%(\u2212]|{CURRENCY}", without_units)
    cells = cells.set(~cells.str.contains(proper), None)
    cells = amend(cells, f"{group}|,", lambda text: text.str.replace_all(group, "").str.replace(",", ".", literal=True))
    return cells.cast(pl.Float64, strict=False)


def without_units(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(f" ?{CURRENCY} ?", "").str.replace("\u2212", "-", literal=True)
    # An exponent keeps 7.1% exactly equal to 0.071, which dividing by 100 would not.
    return cells.str.replace(r"^\((.*)\)$", "-$1").str.replace(" ?%$", "e-2")


def read_dates(cells: pl.Series, order: str) -> pl.Series:
    """Dates, with or without a time; `order` says what 01/02/2024 is."""
    day, clock = cells.str.replace(f"(?:,? |T){CLOCK}$", ""), cells.str.extract(f"({CLOCK})$")
    parts = pl.col("parts")
    days = [
        pl.when(pl.col("day").str.contains(f"^{shape}$"))
        .then(parts)
        .str.to_date(form.format(DATE_ORDERS[order]), strict=False)
        for shape, form in DAYS.items()
    ]
    frame = pl.DataFrame(
        {"day": day, "parts": day.str.replace_all("[-/., ]+", " "), "time": read_times(clock.fill_null("0:00"))}
    )
    return frame.select(pl.coalesce(days).dt.combine(pl.col("time"), "us")).to_series()


def read_times(cells: pl.Series) -> pl.Series:
    spaced = cells.str.replace(" ?([AaPp][Mm])$", " $1").to_frame("cell")
    return spaced.select(
        pl.coalesce(pl.col("cell").str.to_time(form, strict=False) for form in CLOCK_FORMATS)
    ).to_series()


def read_durations(cells: pl.Series) -> pl.Series:
    """Times of day as the time since midnight, and spans such as -0:30 and 1500:00."""
    parts = cells.str.extract_groups(f"^{DURATION}$").struct.unnest()
    hours, minutes, seconds = (parts[group].cast(pl.Float64) for group in "234")
    sign = 1 - 2 * parts["1"].str.len_chars().cast(pl.Int64)
    microseconds = (sign * (3600 * hours + 60 * minutes + seconds.fill_null(0)) * 1e6).round().cast(pl.Int64)
    return microseconds.cast(pl.Duration("us")).fill_null(read_times(cells).cast(pl.Duration("us")))


def read_serials(cells: pl.Series) -> pl.Series:
    """Excel's day numbers, such as 45322.5, to the second."""
    days = cells.set(~cells.str.contains(SERIAL), None).str.replace(",", ".").cast(pl.Float64)
    seconds = (days * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Duration("us")) + SERIAL_ZERO


def read_truths(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Boolean)
