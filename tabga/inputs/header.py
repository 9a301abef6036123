"""Tells the row of column names from the titles above it and the data below it, or refuses to guess."""

import re
from collections.abc import Collection
from statistics import median_high, mode
from typing import TypeAlias

from tabga.errors import TabgaError
from tabga.inputs.columns import NO_VALUE
from tabga.inputs.source import fold_name
from tabga.inputs.spellings import SHAPES

Line: TypeAlias = dict[int, str]
"""The filled cells of a row, by column index."""
TITLE_ROWS = 5
"""How many rows of a single column may be its titles and header."""
FIRST_YEAR = 1900
SHORTEST_COUNT = 4
"""This many numbers that count up, as in 1, 2, 3, 4, are names. So are two years that do."""
VALUE = re.compile(rf"[\W\d]*\d[\W\d]*(?:[eE][-+]?\d+)?|{SHAPES['date']}|{SHAPES['time']}|(?i:true|false)")


def find_header(rows: dict[int, Line], label: str, table: str, used: Collection[str]) -> int:
    """The first row about as wide as the table, unless a later one is plainly its names."""
    widths = [len(cells) for cells in rows.values() if len(cells) > 1]
    width = median_high(widths) if len(widths) > 1 or len(rows) == len(widths) else 1
    left = min(min(cells) for cells in rows.values())
    # A matrix, or a frame saved with its index, has no name in the corner.
    wide = [row for row, cells in rows.items() if len({left, *cells}) > width / 2]
    first = next((row for row in wide if not rows[row][min(rows[row])].endswith(":")), wide[0])
    named = [row for row, below in zip(rows, list(rows)[1:], strict=False) if heads(rows[row], rows[below])]
    best = max(named, key=lambda row: len(rows[row]), default=first)
    set_apart = best > first and first not in named and best - 1 not in rows and len(rows[best]) == len(rows[first])
    header = best if set_apart or len(rows[best]) > len(rows[first]) else first
    if width == 1 and header not in named and not all(map(VALUE.fullmatch, rows[header].values())):
        lines = {row: " ".join(cells.values()) for row, cells in rows.items() if row >= header}
        return find_list_header(lines, label, table, used)
    if header not in named and header + 1 in named and not any(is_known(n, table, used) for n in rows[header].values()):
        return choose_header(rows, header, label, table, used)
    for row in named:
        if row + 2 < header and starts_table(rows, row):
            raise TabgaError(
                f"{label} seems to hold two tables, with names in rows {row} and {header}. Give the table "
                f"header = {header} for the second, or header = {row} and its last_row for the first."
            )
    return header


def choose_header(rows: dict[int, Line], first: int, label: str, table: str, used: Collection[str]) -> int:
    """Of two rows of words above the values, the first may be a title in several cells."""
    if any(is_known(name, table, used) for name in rows[first + 1].values()):
        return first + 1
    if not starts_table(rows, first + 1):
        return first
    raise TabgaError(
        f"{label} has two rows of words above its values. Give the table header = {first + 1} if row {first} is a "
        f"title, or header = {first} if it holds the names, with skip = [{first + 1}] if the next row is not data."
    )


def starts_table(rows: dict[int, Line], row: int) -> bool:
    """Whether two like rows follow a row of names. The labels and values of a preamble are seldom so alike."""
    one, other = ({at: cell_kind(cell) for at, cell in rows.get(row + step, {}).items()} for step in (1, 2))
    return len(one) > 1 and one == other


def heads(cells: Line, below: Line) -> bool:
    """Whether a row is all words, with a value under one of them."""
    return not any(map(VALUE.fullmatch, cells.values())) and any(VALUE.fullmatch(below.get(at, "")) for at in cells)


def find_list_header(rows: dict[int, str], label: str, table: str, used: Collection[str]) -> int:
    """In one column of words, a title over a header looks just like a header over a value."""
    rows = {row: text for row, text in rows.items() if not re.match("```|# ", text)} or rows
    first, *below = rows
    if len(below) < 2 or is_known(rows[first], table, used):
        return first
    named = next((row for row in below[:-1][: TITLE_ROWS - 1] if names_a_row(rows[row], table)), None)
    is_identifier = rows[first].islower() and " " not in rows[first]
    if named and not is_identifier:
        return named
    second, third = (re.sub(r"\d+", "0", rows[row]) for row in below[:2])
    is_numbered = "0" in second and second == third  # Such as S1 over S2.
    if not named and (is_identifier or is_numbered):
        return first
    other = named or next((row for row in below[: TITLE_ROWS - 1] if row - 1 not in rows), below[0])
    raise TabgaError(
        f'{label} row {first} ("{rows[first][:60]}") may be a title or the column\'s name. Give the table '
        f'header = {first} if it is the name, or header = {other} if that is "{rows[other][:60]}". '
        "If it is data, add a name above it."
    )


def names_a_row(text: str, table: str) -> bool:
    """Whether a cell says Name, Staff ID, or City in the table cities. The table's own name may be its title."""
    name = fold_name(text)
    plurals = (f"{name}s", f"{name}es", f"{name[:-1]}ies")
    return fold_name(table) in plurals or bool(re.search(r"(^|[ _])(name|id)$|^name of ", name))


def is_known(name: str, table: str, used: Collection[str]) -> bool:
    """Whether something besides its place shows that a cell names a column."""
    return names_a_row(name, table) or fold_name(name) in used


def refuse_data_as_header(rows: dict[int, Line], header: int, label: str, table: str, used: Collection[str]) -> None:
    """Without a row of names, the first row of data would be lost."""
    names, below = rows[header], [cells for row, cells in rows.items() if row > header]
    if min(names) > min(min(cells) for cells in (names, *below)):
        return  # A matrix, whose corner is empty.
    is_data = all(map(VALUE.fullmatch, names.values())) or (below and resembles_data(names, below))
    is_unknown = not any(is_known(name, table, used) for name in names.values())
    if is_data or (is_unknown and below and is_written_alike(names, below)):
        raise TabgaError(
            f'{label} row {header} ("{", ".join(names.values())[:60]}") may be data, not column names. '
            f"Add a row of names above it, or give the table header = {header} if these are the names."
        )


def resembles_data(names: Line, below: list[Line]) -> bool:
    """Whether each cell is of its column's kind, and one is a value or comes again in its column."""
    names = {at: name for at, name in names.items() if not re.match(NO_VALUE, name)}
    columns = {at: [cells[at] for cells in below if at in cells] for at in names}
    if any(cells and cell_kind(names[at]) != mode(map(cell_kind, cells)) for at, cells in columns.items()):
        return False
    if values := [name for name in names.values() if cell_kind(name) != "text"]:
        return not counts_up(values)
    return any(name in columns[at] for at, name in names.items()) and names not in below


def is_written_alike(names: Line, below: list[Line]) -> bool:
    """Whether every cell stands over a column of words, and has the style of one of them."""
    for at, name in names.items():
        column = [cells[at] for cells in below if at in cells]
        if any(cell_kind(cell) != "text" for cell in column) or writing_style(name) not in map(writing_style, column):
            return False
    return True


def writing_style(cell: str) -> tuple[bool, bool, bool]:
    """Whether it starts with a capital, whether it is all capitals, and whether it has a digit."""
    return cell[0].isupper(), cell.isupper(), any(map(str.isdigit, cell))


def cell_kind(cell: str) -> str:
    return next((kind for kind, shape in SHAPES.items() if re.match(shape, cell)), "text")


def counts_up(cells: list[str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,4}", cell) for cell in cells):
        return False
    numbers = list(map(int, cells))
    enough = 2 if numbers[0] >= FIRST_YEAR else SHORTEST_COUNT
    return len(numbers) >= enough and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
