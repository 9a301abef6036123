"""The workbook that `export` writes by default: one run, fit to send."""

from collections.abc import Sequence
from datetime import timedelta
from typing import IO, Any

from tabga.database import identifier, literal
from tabga.history.reader import History
from tabga.history.twins import distinct_front
from tabga.outputs.answer_sheets import display_sheet
from tabga.outputs.exhibit import Exhibit
from tabga.outputs.findings import Findings
from tabga.outputs.layouts import reshaped
from tabga.outputs.limit_sheets import limit_sheets
from tabga.outputs.replanning import DIFFERS, alternatives_exhibit, count_line
from tabga.outputs.sheet_charts import COLOURS, chart
from tabga.outputs.sheets import CHARACTERS, CHOSEN, OutputBook, column_look, new_book
from tabga.outputs.side_by_side import SideBySide
from tabga.outputs.summary import search_facts, write_facts, write_summary
from tabga.outputs.sweep_sheets import sweep_sheets
from tabga.outputs.text import counted, shown

MOST_HELPER_ROWS = 10_000
"""A longer helper table gets no sheet."""


def write_workbook(history: History, run_id: int, file: IO[bytes]) -> list[str]:
    """Gives the names of the sheets."""
    found = Findings.read(history, run_id, top=1)
    with new_book(file) as book:
        summary = book.sheet("Summary")
        if sweep := SideBySide.read(history, run_id=run_id):
            sweep_sheets(book, sweep)
        if found.plans:
            from tabga.outputs.plan_sheets import plan_sheets  # It brings in matplotlib.

            plan_sheets(book, history, found)
        long_forms = answer_tables(book, found)
        limit_sheets(book, found.best.constraints, found.best.feasible)
        if found.start and (changed := found.changes(found.start, found.best)):
            names = ["variable", "row", "start", "answer"]
            changes_sheet(book, "Changes", count_line(found, found.start, changed), names, changed)
        alternatives_sheets(book, found)
        if found.front_size:
            front_sheet(book, history, found)
        for table in [*long_forms, *(each for each in found.helpers() if each.frame.height <= MOST_HELPER_ROWS)]:
            book.add_frame(table.name, table.frame, table.chosen)
        write_summary(book, summary, found)
        write_facts(book, book.sheet("Search"), 0, "Search", search_facts(found), {})
        generations_sheet(book, history, found)
        population_sheet(book, history, found)
        return [sheet.name for sheet in book.workbook.worksheets()]


def answer_tables(book: OutputBook, found: Findings) -> list[Exhibit]:
    """Each in its shape. Gives those that have another sheet to come: every row in the user's order, to paste back."""
    planned = {exhibit.source for plan in found.plans.values() for exhibit in plan.exhibits()}
    long_forms = []
    for table in [*found.tables(), *map(found.series_exhibit, found.series)]:
        if table.source in planned:
            long_forms.append(table)
        elif display := reshaped(found.ordered(table)):
            display_sheet(book, display, found.best.feasible)
            long_forms.append(table)
        else:
            display_sheet(book, table, found.best.feasible)
    return long_forms


def alternatives_sheets(book: OutputBook, found: Findings) -> None:
    for exhibit in alternatives_exhibit(found):
        display_sheet(book, exhibit._replace(frame=exhibit.frame.drop(DIFFERS)))
        plans = enumerate(found.errands.plans, 2)
        rows = [(number, *change) for number, plan in plans for change in found.changes(found.best, plan)]
        names = ["plan", "variable", "row", "answer", "alternative"]
        changes_sheet(book, "Differences", "How each alternative differs from the answer", names, rows)


def changes_sheet(book: OutputBook, name: str, title: str, names: list[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Not a frame, since the values have several types."""
    looks = [column_look(column, "any", [row[index] for row in rows], {}) for index, column in enumerate(names)]
    texts = (tuple(shown(cell) if isinstance(cell, timedelta) else cell for cell in row) for row in rows)
    sheet, _ = book.fill(book.sheet(name), names, looks, texts)
    book.contents[sheet.name] = title


def front_sheet(book: OutputBook, history: History, found: Findings) -> None:
    best, schema = found.best, identifier(found.run["problem_schema"])
    singles = [name for name, variable in found.variables.items() if variable["single"]]
    columns = ", ".join(map(identifier, [*found.senses, *best.outputs, *best.constraints, *singles]))
    rows = history.relation(
        f"select individual_id, if(individual_id = {best.individual_id}, 'balanced', null) as choice, {columns} "
        f"from {schema}.front where run_id = {best.run_id} "
        f"and individual_id in (select unnest({literal(distinct_front(history, found.run))})) "
        "order by fitness, individual_id"
    )
    sheet, count = book.add("Front", rows)
    book.highlight(sheet, count, len(rows.columns), '$B2="balanced"', CHOSEN)
    x, y, *_ = (f"{sense} {name}".replace("!", " ") for name, sense in found.senses.items())
    drawing = chart(book, {}, "The front", x, y)
    choice = min(rows.project("#1").fetchall().index((best.individual_id,)) + 1, count)
    series = zip(("front", "balanced choice"), (1, choice), (count, choice), (5, 11), COLOURS, strict=False)
    for name, first, last, size, colour in series:
        marker = {"type": "circle", "size": size, "fill": {"color": colour}, "border": {"none": True}}
        cells = {"categories": [sheet.name, first, 2, last, 2], "values": [sheet.name, first, 3, last, 3]}
        drawing.add_series({"name": name, "marker": marker, **cells})
    sheet.insert_chart(1, len(rows.columns) + 1, drawing)
    sheet.set_landscape()
    book.contents[sheet.name] = f"{counted(found.front_size, 'choice')} that no other beats on every objective"


def generations_sheet(book: OutputBook, history: History, found: Findings) -> None:
    usual = ["generation", "evaluations", "best_so_far", "best", "mean", "stddev", "diversity"]
    extra = ["feasible_members", "least_violation"] * bool(found.best.constraints)
    names = usual + extra + ["hypervolume"] * bool(found.front_size)
    rows = history.relation(f"select {', '.join(names)} from generations where run_id = {found.best.run_id} order by 1")
    sheet, count = book.add("Generations", rows)
    lines, axis = ["best_so_far", "best", "mean"], "fitness"
    if found.front_size or not found.best.feasible:
        lines = ["hypervolume" if found.front_size else "least_violation"]
        axis = lines[0].replace("_", " ")
    drawing = chart(book, {"subtype": "straight"}, "Progress", "generation", axis)
    for name, colour in reversed(list(zip(lines, COLOURS, strict=False))):
        column, last = names.index(name), max(count, 1)
        cells = {"categories": [sheet.name, 1, 0, last, 0], "values": [sheet.name, 1, column, last, column]}
        drawing.add_series({"name": name.replace("_", " "), "line": {"color": colour, "width": 1.75}, **cells})
    sheet.insert_chart(1, len(names) + 1, drawing)
    sheet.set_landscape()


def population_sheet(book: OutputBook, history: History, found: Findings) -> None:
    """The book's table. A genome too long for a cell goes on in further columns."""
    run, starts = found.run, range(0, found.run["bits"], CHARACTERS)
    parts = [
        f"substr(genome::varchar, {start + 1}, {CHARACTERS}) as genome{f'_from_bit_{start + 1}' * (start > 0)}"
        for start in starts
    ]
    island = ["island"] * (run["settings"].get("islands", 1) > 1)
    violation = ["violation"] * bool(found.best.constraints)
    names = [
        *island,
        "rank",
        "individual_id",
        *parts,
        "fitness",
        *violation,
        "normalized_fitness",
        "probability",
        "cdf",
    ]
    ((last,),) = history.connection.execute(
        f"select max(generation) from tabga_store.members where run_id = {run['run_id']}"
    ).fetchall()
    rows = history.relation(
        f"select {', '.join(names)} from populations "
        f"where run_id = {run['run_id']} and generation = {last or 0} order by island, rank"
    )
    share = {"num_format": "0.0000"}
    book.add("Last population", rows, {"genome": {"num_format": "@"}, "probability": share, "cdf": share})
