"""What only workbooks have: formats, formulas, names, and times kept as numbers."""

import datetime as dt
import shutil
import struct
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from test_inputs import read, save

from tabga.errors import TabgaError

SAVED = Path(__file__).parent / "workbooks"
"""As LibreOffice saves them."""
HOUR = dt.timedelta(hours=1)


@pytest.mark.parametrize(("saved", "name"), [("parts.xls", "t.xls"), ("parts.ods", "t.ods"), ("parts.xls", "t.xlsx")])
def test_xls_and_ods_are_read_whatever_their_extension(tmp_path, saved, name):
    table = read(shutil.copy(SAVED / saved, tmp_path / name))
    assert table.frame.drop("check").rows() == [
        ("Bölt", 1.25, dt.date(2024, 1, 31), dt.time(9), 1500 * HOUR),
        ("007", 4, dt.date(2024, 2, 1), dt.time(18), -HOUR / 2),
    ]
    assert table.problems() == [
        f'{name} sheet Parts row 4, column check: "#DIV/0!" is a spreadsheet error. Correct it.'
    ]
    assert read(tmp_path / name, range="Parts!C2:D3").frame.rows() == [(1.25, dt.date(2024, 1, 31))]


def test_a_negative_time_in_xls_keeps_its_sign_in_a_clocks_format():
    assert read(SAVED / "overtime.xls").frame["t"].to_list() == [-HOUR / 2, 3 * HOUR, -26 * HOUR]


def test_xlsb_is_read(tmp_path):
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    cells = [record(6, bytes(8) + text("mass")), *(record(5, bytes(8) + struct.pack("<d", x)) for x in (1.5, 4))]
    rows = b"".join(record(0, struct.pack("<I", row) + bytes(21)) + cell for row, cell in enumerate(cells))
    extent = record(148, struct.pack("<4I", 0, 2, 0, 0))
    link = '<Relationships><Relationship Id="r" Target="worksheets/s.bin"/></Relationships>'
    with zipfile.ZipFile(tmp_path / "t.xlsb", "w") as archive:
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/workbook.bin", record(156, bytes(8) + text("r") + text("S")) + record(144) + record(132))
        archive.writestr("xl/worksheets/s.bin", record(129) + extent + record(145) + rows + record(146))
    assert read(tmp_path / "t.xlsb").frame.to_dict(as_series=False) == {"mass": [1.5, 4]}


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("form", "hours", "values"),
    [
        ("hh:mm", [7.5, 0], [dt.time(7, 30), dt.time(0)]),
        ("[h]:mm", [2000, 3], [2000 * HOUR, 3 * HOUR]),
        ("[h]:mm", [-0.25, 3], [-HOUR / 4, 3 * HOUR]),
        ("h:mm", [-0.25, -26], [-HOUR / 4, -26 * HOUR]),
        ("h:mm", [24, 30, 6], [24 * HOUR, 30 * HOUR, 6 * HOUR]),
        ("mm:ss.00", [75.42 / 3600], [dt.time(0, 1, 15, 420_000)]),
    ],
)
def test_times_keep_their_sign_length_and_fraction(tmp_path, date_1904, form, hours, values):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["day", "time"])
        sheet.write_column("A2", [dt.date(2024, 3, 5)] * len(hours), book.add_format({"num_format": "d/m/yy"}))
        sheet.write_column("B2", [each / 24 for each in hours], book.add_format({"num_format": form}))
    assert read(tmp_path / "t.xlsx").frame.rows() == [(dt.date(2024, 3, 5), value) for value in values]


def with_formulas(path, values):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["n", 0, 4])
        sheet.write("B1", "twice")
        for row, value in enumerate(values, 2):
            sheet.write_formula(f"B{row}", f"=2*A{row}", None, value)
    return path


def test_a_formula_that_was_never_calculated_is_not_read_as_zero_or_as_empty(tmp_path):
    unsaved = save(tmp_path / "none.xlsx", [["n", "twice"], [0, "=2*A2"], [4, "=2*A3"]])
    for path in (unsaved, with_formulas(tmp_path / "zero.xlsx", [0, 0])):
        table = read(path, empty=0)
        assert table.column("n").to_list() == [0, 4]
        with pytest.raises(TabgaError, match=r"row 2, column twice: .*Open the workbook in Excel and save it"):
            table.require("twice")


def test_calculated_formulas_give_their_values_and_are_known_as_formulas(tmp_path):
    table = read(with_formulas(tmp_path / "t.xlsx", [0, 8]))
    assert table.column("twice").to_list() == [0, 8] and table.formula_columns == ("twice",)


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#N/A"])
def test_an_error_cell_stops_only_a_run_that_uses_its_column(tmp_path, error):
    book = openpyxl.load_workbook(save(tmp_path / "t.xlsx", [["n", "extra"], [1, 5], [2, error]]))
    book.active["B3"].data_type = "e"
    book.save(tmp_path / "t.xlsx")
    table = read(tmp_path / "t.xlsx", empty=0)
    assert table.column("n").to_list() == [1, 2]
    with pytest.raises(TabgaError, match=f'row 3, column extra: "{error}" is a spreadsheet error'):
        table.column("extra")


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    with xlsxwriter.Workbook(path := tmp_path_factory.mktemp("named") / "t.xlsx") as book:
        for title, scale in (("Plan", 1), ("Jo's plan!", 10)):
            sheet = book.add_worksheet(title)
            sheet.write("A1", "Budget")
            columns = [{"header": "van", "total_string": "Razem"}, {"header": "load", "total_function": "sum"}]
            rows = [["a", 3 * scale], ["b", 4 * scale]]
            sheet.add_table("C4:D7", {"name": f"Vans_{scale}", "columns": columns, "data": rows, "total_row": True})
        book.define_name("Fleet", "='Jo''s plan!'!$C$4:$D$6")
        book.define_name("Plan!Own", "=Plan!$C$4:$D$6")
        book.define_name("Plan!Parts", "=Plan!$C$4:$D$5,Plan!$C$6:$D$6")
        book.define_name("Moving", "=OFFSET(Plan!$C$4,0,0,3,2)")
    book = openpyxl.load_workbook(path)
    book.worksheets[1].defined_names["Own"] = type(book.defined_names["Fleet"])("Own", attr_text="'Jo''s plan!'!C4:D6")
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("keys", "loads"),
    [
        ({"range": "C4:D6", "sheet": "Plan"}, [3, 4]),
        ({"range": "plan!$c$4:$d$6"}, [3, 4]),
        ({"range": "vans_10"}, [30, 40]),
        ({"range": "Fleet"}, [30, 40]),
        ({"range": "Own", "sheet": "Plan"}, [3, 4]),
        ({"range": "Own", "sheet": "Jo's plan!"}, [30, 40]),
    ],
)
def test_a_range_is_cells_a_name_or_an_excel_table_without_its_totals(named, keys, loads):
    table = read(named, **keys)
    assert table.frame.to_dict(as_series=False) == {"van": ["a", "b"], "load": loads}
    assert table.where(1, "load").endswith("row 6, column load") and table.formula_columns == ()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"range": "Flet"}, 'Did you mean "Fleet"'),
        ({"range": "Own"}, "several sheets have the name Own"),
        ({"range": "Parts"}, "not one block of cells"),
        ({"range": "Moving"}, "stands for OFFSET"),
        ({"range": "Fleet", "sheet": "Plan"}, "is on the sheet Jo's plan!"),
        ({"range": "Plan!K1:L9"}, "range K1:L9 is empty"),
        ({"range": "C4:D6"}, "Say which"),
    ],
)
def test_a_range_that_is_not_one_known_block_is_refused(named, keys, words):
    with pytest.raises(TabgaError, match=words):
        read(named, **keys)
