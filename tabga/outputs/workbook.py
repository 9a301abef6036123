"""The workbook that `export` writes by default: one run, fit to send."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import IO, Any, TypeAlias

from tabga.database import identifier
from tabga.history.reader import History
from tabga.outputs.answer import start_lines
from tabga.outputs.answer_sheets import display_sheet
from tabga.outputs.exhibit import Exhibit
from tabga.outputs.findings import Change, Findings
from tabga.outputs.layouts import reshaped
from tabga.outputs.limit_sheets import limit_sheets
from tabga.outputs.limits import shortfalls, verdict_text
from tabga.outputs.proofs import infeasibility, proof_sentence
from tabga.outputs.runs import status
from tabga.outputs.sheets import (
    BROKEN,
    CHARACTERS,
    CHOSEN,
    HEADER,
    Book,
    column_look,
    new_book,
    write_cell,
)
from tabga.outputs.text import brief, shown

Facts: TypeAlias = list[tuple[str, Any]]
COLOURS = ("#1F3864", "#ED7D31", "#A5A5A5")
MOST_HELPER_ROWS = 10_000
"""A longer helper table gets no sheet."""
LINK = {"font_color": "#0563C1", "underline": True}


def write_workbook(history: History, run_id: int, file: IO[bytes]) -> list[str]:
    """Gives the names of the sheets."""
    found = Findings.read(history, run_id, top=1)
    with new_book(file) as book:
        summary = book.sheet("Summary")
        if found.plans:
            from tabga.outputs.plan_sheets import plan_sheets  # It brings in matplotlib.

            plan_sheets(book, history, found)
        long_forms = answer_tables(book, found)
        limit_sheets(book, found.best.constraints, found.best.feasible)
        if changed := found.start and found.changes(found.start, found.best):
            changes_sheet(book, changed)
        if found.front_size:
            front_sheet(book, history, found)
        for table in [*long_forms, *(each for each in found.helpers() if each.frame.height <= MOST_HELPER_ROWS)]:
            book.add_frame(table.name, table.frame, table.chosen)
        write_summary(book, summary, found)
        write_facts(book, book.sheet("Search"), 0, "Search", dict(facts(found))["Search"], {})
        generations_sheet(book, history, found)
        population_sheet(book, history, found)
        return [sheet.name for sheet in book.workbook.worksheets()]


def facts(found: Findings) -> Iterator[tuple[str, Facts]]:
    best, run = found.best, found.run
    answer: Facts = [(f"{best.named(key)} ({found.senses[key]})", x) for key, x in best.objectives.items()]
    answer += [(name, plan.summary) for name, plan in found.plans.items()]
    if proof := proof_sentence(best):
        answer.append(("Proof", proof))
    if best.samples is not None:
        answer.append(("Samples in that mean", best.samples))
    if found.front_size:
        answer.append(("Trade-off", f"The balanced choice of {found.front_size:,} candidates on the front"))
    if best.constraints:
        answer.append(("Constraints", verdict_text(best.constraints) if best.feasible else infeasibility(best)))
        answer += [("", line.strip()) for line in shortfalls(found.limits())]
    answer += [("", table.error) for table in found.derived.values() if table.error]
    answer += [("", line) for line in (start_lines(found, found.start) if found.start else ())]
    yield "Answer", answer
    yield from ((f"Parts of {best.named(key)}", list(parts.items())) for key, parts in best.parts.items())
    yield "Variables", [(name, best.variables[name]) for name, each in found.variables.items() if each["single"]]
    yield "Outputs", [(name, brief(value)) for name, value in best.outputs.items()]
    search = {
        "File": found.path.name,
        "Run": run["run_id"],
        "Algorithm": run["algorithm"],
        "Seed": str(run["seed"]),
        "Status": status(found.path, run["status"], run["search"]),
        "Stop reason": run["stop_reason"],
        "Evaluations": run["evaluations"],
        **({"Trials on the model": run["trials"]} if run["trials"] else {}),
        "Failed candidates": run["failures"],
        "Answer found in generation": best.generation,
        "Seconds": round(run["seconds"], 1),
        "Started (UTC)": f"{run['started']:%Y-%m-%d %H:%M}",
    }
    yield "Search", list(search.items())


def write_summary(book: Book, sheet: Any, found: Findings) -> None:
    """What a manager needs, and a link to each sheet of the plan."""
    from xlsxwriter.utility import quote_sheetname

    write_cell(sheet, 0, 0, found.run["problem"], book.style(bold=True, font_size=16))
    row = 2
    for title, pairs in facts(found):
        if pairs and title != "Search":
            write_facts(book, sheet, row, title, pairs, BROKEN if title == "Answer" and not found.best.feasible else {})
            row += len(pairs) + 2
    if book.contents:
        write_facts(book, sheet, row, "Sheets", [], {})
    for place, (name, title) in enumerate(book.contents.items(), row + 1):
        sheet.write_url(place, 0, f"internal:{quote_sheetname(name)}!A1")
        write_cell(sheet, place, 0, name, book.style(**LINK))
        write_cell(sheet, place, 1, title, book.style(text_wrap=True))


def write_facts(book: Book, sheet: Any, top: int, title: str, pairs: Facts, look: Mapping[str, Any]) -> None:
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 32)
    sheet.set_column(1, 1, 90)
    for column, text in enumerate((title, "")):
        write_cell(sheet, top, column, text, book.style(**HEADER))
    for row, (label, value) in enumerate(pairs, top + 1):
        number = "#,##0" if type(value) is int else column_look(label, "any", [value], {})[1]["num_format"]
        write_cell(sheet, row, 0, label, book.style(text_wrap=True, **look))
        write_cell(sheet, row, 1, value, book.style(align="left", text_wrap=True, num_format=number, **look))


def answer_tables(book: Book, found: Findings) -> list[Exhibit]:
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


def changes_sheet(book: Book, rows: list[Change]) -> None:
    """Not a frame, since the values have several types."""
    names = ["variable", "row", "start", "answer"]
    looks = [column_look(name, "any", [row[index] for row in rows], {}) for index, name in enumerate(names)]
    texts = (tuple(shown(cell) if isinstance(cell, timedelta) else cell for cell in row) for row in rows)
    book.fill(book.sheet("Changes"), names, looks, texts)


def chart(book: Book, kind: dict[str, str], title: str, x: str, y: str) -> Any:
    """Its words are tabga's own, or start with them: xlsxwriter reads a name such as =A1 as a formula."""
    drawing = book.workbook.add_chart({"type": "scatter", **kind})
    drawing.set_title({"name": title, "name_font": {"size": 13}})
    drawing.set_x_axis({"name": x, "label_position": "low", "num_format": "General"})
    grid = {"visible": True, "line": {"color": "#E0E0E0"}}
    drawing.set_y_axis({"name": y, "label_position": "low", "num_format": "General", "major_gridlines": grid})
    drawing.set_size({"width": 720, "height": 400})
    drawing.set_legend({"position": "bottom"})
    return drawing


def front_sheet(book: Book, history: History, found: Findings) -> None:
    best, schema = found.best, identifier(found.run["problem_schema"])
    singles = [name for name, variable in found.variables.items() if variable["single"]]
    columns = ", ".join(map(identifier, [*found.senses, *best.outputs, *best.constraints, *singles]))
    rows = history.relation(
        f"select individual_id, if(individual_id = {best.individual_id}, 'balanced', null) as choice, {columns} "
        f"from {schema}.front where run_id = {best.run_id} order by fitness, individual_id"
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


def generations_sheet(book: Book, history: History, found: Findings) -> None:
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


def population_sheet(book: Book, history: History, found: Findings) -> None:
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
