"""The facts at the top of the report and on the workbook's first sheet, and those of the search, which come last."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from tabga.outputs.answer import start_lines
from tabga.outputs.findings import Findings
from tabga.outputs.limits import shortfall_lines, verdict_text
from tabga.outputs.proofs import infeasibility, proof_sentence
from tabga.outputs.runs import status
from tabga.outputs.sheets import BROKEN, HEADER, LINE_HEIGHT, OutputBook, column_look, write_cell
from tabga.outputs.text import brief, shown, width

Facts: TypeAlias = list[tuple[str, Any]]
LINK = {"font_color": "#0563C1", "underline": True}
WIDTHS = 46, 80
"""Of the labels and the values, in characters."""


def facts(found: Findings) -> Iterator[tuple[str, Facts]]:
    """What a manager needs, in groups with a title each."""
    best = found.best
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
        answer += [("", line.strip()) for line in shortfall_lines(found.limits())]
    answer += [("", table.error) for table in found.derived.values() if table.error]
    answer += [("", line) for line in (start_lines(found, found.start) if found.start else ())]
    yield "Answer", answer
    yield "Parameters", list(best.parameters.items())
    yield from ((f"Parts of {best.named(key)}", list(parts.items())) for key, parts in best.parts.items())
    yield "Variables", [(name, best.variables[name]) for name, each in found.variables.items() if each["single"]]
    yield "Outputs", [(name, brief(value)) for name, value in best.outputs.items()]


def search_facts(found: Findings) -> Facts:
    best, run = found.best, found.run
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
    return list(search.items())


def write_summary(book: OutputBook, sheet: Any, found: Findings) -> None:
    """It ends with a link to each sheet of the plan."""
    from xlsxwriter.utility import quote_sheetname

    write_cell(sheet, 0, 0, found.run["problem"], book.style(bold=True, font_size=16))
    row = 2
    for title, pairs in filter(lambda group: group[1], facts(found)):
        write_facts(book, sheet, row, title, pairs, BROKEN if title == "Answer" and not found.best.feasible else {})
        row += len(pairs) + 2
    if book.contents:
        write_facts(book, sheet, row, "Sheets", [], {})
    for place, (name, title) in enumerate(book.contents.items(), row + 1):
        sheet.write_url(place, 0, f"internal:{quote_sheetname(name)}!A1")
        write_fact(book, sheet, place, (name, title), LINK, {})


def write_facts(book: OutputBook, sheet: Any, top: int, title: str, pairs: Facts, look: Mapping[str, Any]) -> None:
    sheet.hide_gridlines(2)
    for column, (text, size) in enumerate(zip((title, ""), WIDTHS, strict=True)):
        sheet.set_column(column, column, size)
        write_cell(sheet, top, column, text, book.style(**HEADER))
    for row, pair in enumerate(pairs, top + 1):
        write_fact(book, sheet, row, pair, look, look)


def write_fact(book: OutputBook, sheet: Any, row: int, pair: tuple[str, Any], *looks: Mapping[str, Any]) -> None:
    """The row gets its height here, since not every program fits it to wrapped text."""
    lines = max(math.ceil(width(shown(cell)) / size) for cell, size in zip(pair, WIDTHS, strict=True))
    sheet.set_row(row, LINE_HEIGHT * max(lines, 1) + 2)
    number = "#,##0" if type(pair[1]) is int else column_look("", "any", [pair[1]], {})[1]["num_format"]
    for column, (cell, look) in enumerate(zip(pair, looks, strict=True)):
        write_cell(sheet, row, column, cell, book.style(align="left", text_wrap=True, num_format=number, **look))
