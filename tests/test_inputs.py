import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabga.errors import TabgaError
from tabga.problem.inputs import read_table


def read(folder, content, encoding="utf-8", **keys):
    (folder / "t.csv").write_bytes(content.encode(encoding))
    return read_table("t", {"file": "t.csv", **keys}, folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nId;W \né;1.200,5\n;\n007;0,05",
        'Stock,\n\nid,w\né,"$1,200.50"\n007,0.05\nTotal,1200.55\n\nSource: stores',
    ],
)
def test_saved_forms_give_the_clean_table(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding).frame.to_dict(as_series=False) == {"id": ["é", "007"], "w": [1200.5, 0.05]}


@pytest.mark.parametrize(
    ("cell", "keys", "value"),
    [("1.200", {"decimal": ","}, 1200), ("", {"empty": {"w": 0}}, 0), ("12 kg", {"text": ["w"]}, "12 kg")],
)
def test_a_fault_names_its_cell_and_the_key_that_settles_it(tmp_path, cell, keys, value):
    text = f"id;w\na;950\n\nb;{cell}\n"
    with pytest.raises(TabgaError, match=f"t.csv row 4, column w.*{next(iter(keys))} ="):
        read(tmp_path, text).require("w")
    assert read(tmp_path, text, **keys).column("w")[1] == value


@pytest.mark.parametrize(("text", "words"), [("id,w\na,1\nb,1,200\n", "row 3 has 3"), ("a," * 6000, "limit")])
def test_a_shifted_row_or_a_huge_table_is_refused(tmp_path, text, words):
    with pytest.raises(TabgaError, match=words):
        read(tmp_path, text)


def test_a_workbook_keeps_digits_and_shows_errors(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y", "z"], [1e-12, 1, "1.200"], [1.125, "#REF!", 5]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table("t", "t.xlsx", tmp_path)
    assert table.column("x").to_list() == [1e-12, 1.125]
    assert "#REF!" in table.problems()[0] and "decimal" in table.problems()[1]


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=2))
def test_floats_survive_a_comma_file(tmp_path_factory, values):
    table = read(tmp_path_factory.mktemp("t"), "id,x\n" + "".join(f"a,{value!r}\n" for value in values))
    assert table.column("x").to_list() == values
