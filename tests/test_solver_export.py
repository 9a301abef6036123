"""The user's own workbook comes back with the answer in it, and nothing else changed."""

import io
import shutil

import openpyxl
import pytest
import xlsxwriter
from solver_books import edit, parts, save_model, solver_book
from test_solver_models import EXAMPLE, cli

import tabga

SHEET = "xl/worksheets/sheet1.xml"
QUICK = {"algorithm": "sga", "population": 100, "generations": 0, "seed": 1}


def values(path):
    return openpyxl.load_workbook(path, data_only=True).worksheets[0]


def exported(book, name="answer.xlsx"):
    tabga.export(tabga.run(book, **QUICK).db, book.with_name(name))
    return book.with_name(name)


@pytest.fixture(scope="module")
def solved(tmp_path_factory):

    book = shutil.copy(EXAMPLE, tmp_path_factory.mktemp("solved") / "model.xlsx")
    return tabga.run(book, algorithm="eclectic", generations=10, seed=1)


def test_only_the_cells_change_and_the_copy_runs_again(solved, tmp_path):
    out = tmp_path / "answer.xlsx"
    assert cli("export", solved.db, out).stdout == f"Wrote model.xlsx with the answer of run 1 in 12 cells to {out}.\n"
    before, after = parts(EXAMPLE), parts(out)
    assert list(after) == list(before)
    assert {name for name in before if before[name] != after[name]} <= {SHEET, "xl/workbook.xml"}
    sheet = values(out)
    assert [cell.value for row in sheet["B5:D8"] for cell in row] == solved.best.variables["Units to make"].tolist()
    assert sheet["B16"].value == solved.best.fitness > values(EXAMPLE)["B16"].value
    assert sheet["B5"].fill.fgColor.rgb == "FFFFF2CC"
    assert tabga.run(out, algorithm="sga", evaluations=1).best.fitness == solved.best.fitness


def test_summary_is_tabgas_own_workbook(solved, tmp_path):
    cli("export", solved.db, tmp_path / "summary.xlsx", "--summary")
    assert openpyxl.load_workbook(tmp_path / "summary.xlsx").sheetnames[0] == "Summary"


def test_the_original_is_never_replaced_and_may_move_or_change(tmp_path, caplog):
    book = solver_book(tmp_path / "model.xlsx", {"B1": "=2*A1"}, ["@A1 bin"], opt="@B1", adj="@A1")
    db, content = tabga.run(book, **QUICK).db, book.read_bytes()
    for original in book, shutil.copy(book, tmp_path / "renamed.xlsx"):
        for summary in False, True:
            with pytest.raises(tabga.TabgaError, match="left as it is"):
                tabga.export(db, original, summary=summary)
        assert original.read_bytes() == content
    edit(book, SHEET, ("2*A1", "3*A1"))
    tabga.export(db, tmp_path / "edited.xlsx")
    assert "model.xlsx was edited after run 1" in caplog.text
    book.unlink()
    tabga.export(db, tmp_path / "moved.xlsx")
    assert values(tmp_path / "edited.xlsx")["B1"].value == values(tmp_path / "moved.xlsx")["B1"].value == 2


def test_blank_cells_get_elements_and_every_kind_of_formula_a_fresh_value(tmp_path):
    cells = {"C1": "=SUM(B1:B4)", "A3": "label", "D1": ['=IF(B2=1,"<on>","off")', "=B2=1", "=1/(1-B2)"]}
    book = solver_book(tmp_path / "model.xlsx", cells, ["@B1:B4 bin"], opt="@C1", adj="@B1:B4")
    edit(book, SHEET, ("</f><v>0</v>", "</f>"))
    out = exported(edit(book, "xl/workbook.xml", ('<calcPr calcId="124519" fullCalcOnLoad="1"/>', "")))
    rows = openpyxl.load_workbook(out, data_only=True, read_only=True).worksheets[0].values
    assert list(rows) == [(None, 1, 4, "<on>", True, "#DIV/0!"), (None, 1), ("label", 1), (None, 1)]
    assert b'</definedNames><calcPr fullCalcOnLoad="1"/>' in parts(out)["xl/workbook.xml"]


def test_a_changing_cell_loses_its_formula_but_the_copies_of_that_keep_theirs(tmp_path):
    cells = {"A1": ["=C1*$D$1", None, 2, 10], "A2": ["=C2*$D$1", None, 3], "A3": "=A1+A2"}
    book = solver_book(tmp_path / "model.xlsx", cells, ["@A1 bin"], opt="@A3", adj="@A1")
    first, copy = '<f t="shared" ref="A1:A2" si="0">C1*$D$1</f>', '<f t="shared" si="0"/>'
    edit(book, SHEET, ("<f>C1*$D$1</f>", first), ("<f>C2*$D$1</f>", copy))
    out = exported(book)
    assert [cell.value for cell in openpyxl.load_workbook(out).active["A"]] == [1, "=C2*$D$1", "=A1+A2"]
    assert values(out)["A3"].value == 31


def test_a_formula_that_cannot_be_calculated_keeps_no_stale_value(tmp_path):
    cells = {"B1": ["=2*A1", "=MYMACRO(A1)", "=MYMACRO(5)"]}
    book = solver_book(tmp_path / "model.xlsx", cells, ["@A1 bin"], opt="@B1", adj="@A1")
    out = exported(edit(book, SHEET, ("(A1)</f><v>0", "(A1)</f><v>7"), ("(5)</f><v>0", "(5)</f><v>8")))
    assert next(values(out).values) == (1, 2, None, 8)
    assert tabga.run(out, **QUICK).best.fitness == 2


def test_macros_stay_in_xlsm_and_leave_a_sound_xlsx(tmp_path, caplog):
    with xlsxwriter.Workbook(book := tmp_path / "model.xlsm") as made:
        made.add_vba_project(io.BytesIO(b"macros"), is_stream=True)
        (sheet := made.add_worksheet()).write("B1", "=2*A1")
        save_model(made, sheet, ["@A1 bin"], opt="@B1", adj="@A1")
    kept, plain = parts(exported(book, "answer.xlsm")), parts(exported(book))
    assert kept["xl/vbaProject.bin"] == b"macros"
    assert kept["[Content_Types].xml"] == parts(book)["[Content_Types].xml"]
    assert "xl/vbaProject.bin" not in plain
    assert b"vbaProject" not in plain["xl/_rels/workbook.xml.rels"]
    assert b"macroEnabled" not in plain["[Content_Types].xml"]
    assert "export to .xlsm" in caplog.text


def test_an_infeasible_answer_is_called_so(tmp_path):
    book = solver_book(tmp_path / "model.xlsx", {"B1": "=2*A1"}, ["@A1 bin", "@B1 >= 3"], opt="@B1", adj="@A1")
    assert "INFEASIBLE" in tabga.export(tabga.run(book, **QUICK).db, tmp_path / "answer.xlsx")


def test_a_trade_off_gives_its_balanced_choice_or_any_individual(tmp_path):
    problem = tabga.Problem(
        workbook=solver_book(tmp_path / "model.xlsx", {"B1": "=A1^2"}),
        variables={"x": {"type": "int", "cells": "Plan!A1", "min": 0, "max": 4}},
        objectives={"gain": {"maximize": {"cell": "Plan!A1"}}, "cost": {"minimize": {"cell": "Plan!B1"}}},
    )
    result, out = tabga.run(problem, tmp_path / "t.duckdb", evaluations=20, seed=1), tmp_path / "answer.xlsx"
    assert "the balanced choice" in tabga.export(result.db, out)
    assert values(out)["A1"].value == result.best.variables["x"] == 2
    cli("export", result.db, out, "--individual", result.front[-1].individual_id)
    assert next(values(out).values) == (4, 16)
