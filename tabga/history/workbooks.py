"""A problem's workbook in the file, so that an answer can be put into it after the original has moved or changed."""

import hashlib
from typing import Any

import polars as pl

from tabga.database import Connection, identifier
from tabga.inputs.references import reference_to
from tabga.problem.problem import Problem

WORKBOOK_TABLE = "tabga_workbook"


def workbook_description(problem: Problem) -> dict[str, Any]:
    if not (workbook := problem.workbook):
        return {}
    book, changing = workbook.book, {name: reference_to(cells) for name, cells in workbook.changing.items()}
    own = {"path": str(book.path), "digest": hashlib.sha256(book.content).hexdigest(), "changing": changing}
    return {"workbook": own, "row_labels": [workbook.labels(name) for name in problem.constraints]}


def workbook_tables(problem: Problem) -> dict[str, pl.DataFrame]:
    return {WORKBOOK_TABLE: pl.DataFrame({"content": [problem.workbook.book.content]})} if problem.workbook else {}


def stored_workbook(connection: Connection, schema: str) -> bytes:
    ((content,),) = connection.execute(f"select content from {identifier(schema)}.{WORKBOOK_TABLE}").fetchall()
    return bytes(content)
