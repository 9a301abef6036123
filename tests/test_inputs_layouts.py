"""Layouts that read in two ways are refused, and the key that the message names gives the right rows."""

import re

import pytest
from test_inputs import read

import tabga
from tabga.errors import TabgaError
from tabga.inputs import read_table


@pytest.fixture
def lines(tmp_path):
    """Reads a CSV file whose lines are parted by slashes."""

    def written(content, **keys):
        (tmp_path / "t.csv").write_text(content.replace(" / ", "\n"), "utf-8")
        return read(tmp_path / "t.csv", **keys).frame

    return written


@pytest.mark.parametrize(
    "content",
    [
        "saw,7,2 / axe,1,9",
        "saw,n/a,2 / axe,1,9 / awl,4,4",
        "Ann,3 Feb 2024 / Bo,9 Mar 2024",
        "Ann,8:30 AM / Bo,9:00 AM",
        "Ann,day / Bo,night / Cy,day",
        "Tools / saw,7,2 / axe,1,9",
        "4 / 7 / 9",
        "Ann,Leeds / Bo,York / Cy,New York",
        "saw,red / axe,blue",
        "saw / axe / awl",
        "S1 / S2 / S3",
    ],
)
def test_a_first_row_that_looks_like_the_rest_is_not_taken_for_names(lines, content):
    with pytest.raises(TabgaError, match=r"row \d .* may be data, not column names.*header = \d"):
        lines(content)


@pytest.mark.parametrize(
    "header", ["town,2023,2024,2025,2026", "who,1,2,3,4", ",7,3,9,5", "who,2024-01-01,2024-01-02,x,y", "id,size,8,5,3"]
)
def test_values_may_be_names_where_the_rest_of_the_row_shows_it(lines, header):
    assert lines(f"{header} / a,4,0,1,7 / b,2,6,1,0").height == 2


@pytest.mark.parametrize("content", ["Crew / Pilot / Ann / Bo", "T / Pilot / Ann / Bo", "crew / name / Ann / Bo"])
def test_a_word_over_a_word_may_be_a_title(lines, content):
    with pytest.raises(TabgaError, match=r"row 1 .* may be a title.*header = 1 .* header = 2"):
        lines(content)
    assert lines(content, header=2).to_series().to_list() == ["Ann", "Bo"]


@pytest.mark.parametrize(
    ("table", "content"),
    [
        ("cities", "City\nOslo\nRome"),
        ("cities", "Cities\nCity\nOslo\nRome"),
        ("t", "Bay\nB1\nB2"),
        ("t", "Pilot\nA\nB"),
    ],
)
def test_a_lone_columns_name_is_known_by_its_table_its_values_or_its_use(tmp_path, table, content):
    (tmp_path / "t.csv").write_text(content)
    assert read_table(table, "t.csv", tmp_path, used={"pilot"}).frame.height == 2


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("a,4, / b,1, / c,6, / Firma,11,", 5),
        ("a,4,.5 / b,1,.2 / c,6,.1 / d,2,.9 / e,3,.3 / Фирма,16,.4", 7),
        ("World,11,9 / a,4,2 / b,1,3 / c,6,4", 2),
        ("Total,5, / a,4, / b,1,", 2),
        ("a,4, / b,1, / All,5,", 4),
        ("a,4, / b,1, / Firm,5,", 4),
        ("North,4,7 / South,1,2 / Firm,5,9", 4),
        ("North,120, / South,85, / Firm,205,", 4),
    ],
)
def test_a_row_of_sums_is_doubted_whatever_its_label(lines, rows, total):
    content, count = f"name,n,rate / {rows}", rows.count("/") + 1
    with pytest.raises(TabgaError, match=rf"row {total} .* looks like a total.*skip = \[{total}\]"):
        lines(content)
    assert lines(content, skip=[total]).height == count - 1
    assert lines(content, last_row=count + 1).height == count


@pytest.mark.parametrize(
    ("rows", "subtotals"),
    [
        ("a,1, / b,1, / ,2, / c,1, / d,2, / ,3,", [4, 7]),
        ("a,14,.5 / b,8,.1 / North,22,.3 / c,7,.2 / West,7,.2 / d,0,.4 / e,31,.4 / f,5,.9 / South,36,.6", [4, 6, 10]),
        ("North,22, / a,14, / b,8, / South,36, / c,31, / d,5,", [2, 5]),
        ("a,1.5, / b,-8, / North,-6.5, / c,31, / d,5, / South,36, / Firm,29.5,", [4, 7, 8]),
        ("a,14,2 / b,8,3 / ,22, / c,31,4 / d,5,1 / e,2,2", [4]),
    ],
)
def test_subtotals_are_doubted_whatever_their_labels(lines, rows, subtotals):
    content, count = f"name,n,rate / {rows}", rows.count("/") + 1
    with pytest.raises(TabgaError, match=re.escape(f"skip = {subtotals}")):
        lines(content)
    assert lines(content, skip=subtotals).height == count - len(subtotals)
    assert lines(content, last_row=count + 1).height == count


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,5 / b,1,5 / c,2,7 / d,1,7 / e,2,9 / f,3,9",
        "a,1,10 / b,2,20 / c,3,30",
        "a,2, / b,3, / c,5,",
        "a,100, / b,200, / c,300,",
        "a,1,5 / b,2,1 / c,3,2 / d,6,4",
        "a,0,0 / b,1,0 / c,0,0 / d,1,0",
        "a,6, / b,3, / c,2, / d,1,",
    ],
)
def test_a_sum_that_comes_about_by_chance_is_data(lines, rows):
    assert lines(f"name,n,m / {rows}").height == rows.count("/") + 1


def test_a_subtotal_may_keep_its_groups_name(lines):
    with pytest.raises(TabgaError, match="row 4 has no item, and looks like a subtotal"):
        lines("region,item,n / N,a,14 / N,b,8 / N,,22 / S,c,3 / S,d,4")


def test_a_range_ends_where_it_says_unless_that_row_is_labelled_a_total(lines):
    assert lines("name,n / a,1 / b,2 / c,3 / d,6 / e,9", range="A1:B5")["n"].to_list() == [1, 2, 3, 6]
    assert lines("name,n / a,1 / b,2 / Total,3", range="A1:B4")["n"].to_list() == [1, 2]


@pytest.mark.parametrize(
    ("content", "first", "second"),
    [
        ("van,km,,van,cost / a,1,,a,5 / b,2,,b,7", "A1:B3", "D1:E3"),
        ("Vans,,,Stops, / van,km,,stop,load / a,1,,x,5 / b,2,,y,7 / ,,,z,4", "A2:B4", "D2:E5"),
    ],
)
def test_tables_side_by_side_are_refused_with_their_ranges(lines, content, first, second):
    with pytest.raises(TabgaError, match=f'side by side.*range = "{first}" or range = "{second}"'):
        lines(content)
    assert lines(content, range=first).rows() == lines(content, range="A:B").rows() == [("a", 1), ("b", 2)]
    assert lines(content, range=second)[:, 1].to_list()[:2] == [5, 7]


def test_an_empty_column_within_one_table_is_left_out(lines):
    assert lines("van,,km / a,,1 / b,,2").rows() == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("second", [" /  / stop,load / x,5", " /  / Stops, / stop,load / x,5", " / van,km / c,4"])
def test_a_second_header_is_refused_with_the_range_above_it(lines, second):
    content = f"van,km / a,1 / b,2{second}"
    with pytest.raises(TabgaError, match=r'looks like column names.*range = "A1:B3"'):
        lines(content)
    assert lines(content, range="A1:B3").rows() == [("a", 1), ("b", 2)]


def test_a_table_above_a_wider_one_is_not_taken_for_titles(lines):
    content = "van,km / a,1 / b,2 /  / stop,load,fee / x,5,1 / y,7,3"
    with pytest.raises(TabgaError, match="two tables, with names in rows 1 and 5"):
        lines(content)
    assert lines(content, header=5).columns == ["stop", "load", "fee"]
    assert lines(content, header=1, last_row=3).rows() == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("units", [",m2,-", "unit,kg,EUR"])
def test_a_row_of_units_is_not_counted_as_data(lines, units):
    with pytest.raises(TabgaError, match=r"skip = \[2\]"):
        lines(f"item,size,cost / {units} / a,1,2 / b,4,3")


@pytest.mark.parametrize(
    "words",
    [
        {"maximize": "select count(*) from t where base = 'York' and take"},
        {"maximize": lambda t: (t["Base"] == "York").sum()},
        {"variables": {"home": {"type": "choice", "from": "t.base"}}},
    ],
)
def test_names_among_words_are_known_by_any_use_of_one(tmp_path, words):
    (tmp_path / "t.csv").write_text("Pilot,Base\nAnn,Leeds\nBo,York")
    words = {"maximize": "1", "variables": {"take": {"type": "bool", "per": "t"}}} | words
    assert tabga.Problem(tables={"t": "t.csv"}, folder=tmp_path, **words).tables["t"].frame.height == 2


def test_a_title_in_two_cells_is_not_taken_for_names(lines):
    assert lines("Report,March / name,cost / a,1 / b,5").columns == ["name", "cost"]
    with pytest.raises(TabgaError, match=r"two rows of words.*header = 2"):
        lines("Report,March / van,cost / a,1 / b,5")


@pytest.mark.parametrize("last", ["Mean,4.33,1", "Max,8,", "Count,3,3", " / Budget,20,9", " / d,20,"])
def test_a_summary_or_a_figure_below_the_table_is_doubted(lines, last):
    with pytest.raises(TabgaError, match=r"looks like a summary|stands apart"):
        lines(f"name,n,m / a,2,1 / b,3,1 / c,8,1 / {last}")


@pytest.mark.parametrize("last", ["Max,4,1", " / d,20,9"])
def test_a_last_row_like_the_others_is_data(lines, last):
    assert lines(f"name,n,m / a,2,1 / b,3,1 / c,8,1 / {last}").height == 4
