"""Workbooks with a saved Solver model. Run this file to make the example's anew."""

from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import xlsxwriter
from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell

RELATIONS = {"<=": 1, "=": 2, ">=": 3, "int": 4, "bin": 5, "dif": 6}
WORDS = {"int": "integer", "bin": '"binary"', "dif": "AllDifferent"}


def save_model(book, sheet, rules=(), **settings):
    """As Solver does, in hidden names. A rule is such as "@B2:B3 <= 4", where @ stands for the sheet."""
    names = {"typ": 1, "val": 0, "neg": 1, "rlx": 2, "pre": "0.000001", "eng": 2, "num": len(rules), "ver": 3}
    for index, rule in enumerate(rules, 1):
        left, relation, *right = rule.split(maxsplit=2)
        right = right[0] if right else WORDS[relation]
        names |= {f"lhs{index}": left, f"rel{index}": RELATIONS[relation], f"rhs{index}": right}
    for key, text in (names | settings).items():
        if text is not None:
            text = str(text).replace("@", f"{quote_sheetname(sheet.name)}!")
            book.defined_names.append([f"solver_{key}", sheet.index, text, True])


def solver_book(path, cells, rules=(), sheet="Plan", names=(), **settings):
    """One sheet. A cell is a value, a row of values, or a formula, which has no saved value."""
    with xlsxwriter.Workbook(path) as book:
        own = book.add_worksheet(sheet)
        for place, value in cells.items():
            own.write_row(place, value if isinstance(value, list) else [value])
        for name, text in dict(names).items():
            book.define_name(name, text)
        save_model(book, own, rules, **settings)
    return path


def parts(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, contents):
    with ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def edit(path, part, *pairs):
    """Replace texts in one part."""
    contents = parts(path)
    for old, new in pairs:
        assert old.encode() in contents[part]
        contents[part] = contents[part].replace(old.encode(), new.encode())
    return repack(path, contents)


def example(path):
    products = ["Chairs", "Tables", "Desks", "Shelves"]
    months, shops = ["April", "May", "June"], ["Saw", "Lathe", "Paint"]
    margins, promised = np.array([38, 115, 92, 27]), [150, 45, 50, 90]
    hours = np.array([[0.8, 1.1, 0.7], [2.6, 1.9, 1.8], [2.4, 0.9, 1.6], [0.9, 0.1, 0.5]])
    available = [[190, 205, 160], [130, 130, 115], [140, 150, 125]]
    demand = [[70, 85, 90], [25, 30, 22], [30, 24, 35], [60, 45, 50]]
    today = np.array([[50, 55, 45], [15, 16, 14], [17, 18, 15], [30, 35, 25]])

    book = xlsxwriter.Workbook(path)
    book.set_properties({"created": datetime(2025, 1, 1)})
    sheet = book.add_worksheet("Plan")
    bold, money = book.add_format({"bold": True}), book.add_format({"bold": True, "num_format": "#,##0"})
    header = book.add_format({"bold": True, "bottom": 1, "align": "right"})
    corner = book.add_format({"bold": True, "bottom": 1})
    changing, decimal = book.add_format({"bg_color": "#FFF2CC", "border": 1}), book.add_format({"num_format": "0.0"})

    def block(row, column, title, side, heads, labels, values=(), look=None):
        sheet.write(row, column, title, bold)
        sheet.write(row + 1, column, side, corner)
        sheet.write_row(row + 1, column + 1, heads, header)
        sheet.write_column(row + 2, column, labels)
        for offset, line in enumerate(np.array(values).tolist()):
            sheet.write_row(row + 2 + offset, column + 1, line, look)

    sheet.write("A1", "A furniture workshop's quarter", book.add_format({"bold": True, "font_size": 14}))
    block(2, 0, "Units to make", "Product", [*months, "Made", "Promised"], products, today, changing)
    sheet.write_column("F5", promised)
    block(9, 0, "Hours used", "Shop", months, shops)
    block(2, 7, "Most that sells", "Product", months, products, demand)
    block(9, 7, "Hours available", "Shop", months, shops, available)
    block(17, 7, "For each unit", "Product", [*shops, "Margin"], products, np.column_stack([hours, margins]))
    for row, made in enumerate(today.sum(axis=1).tolist(), 5):
        sheet.write_formula(f"E{row}", f"=SUM(B{row}:D{row})", None, made)
    for (shop, month), used in np.ndenumerate(hours.T @ today):
        formula = "=SUMPRODUCT(${0}$20:${0}$23,{1}$5:{1}$8)".format("IJK"[shop], "BCD"[month])
        sheet.write_formula(xl_rowcol_to_cell(11 + shop, 1 + month), formula, decimal, round(used, 9))
    sheet.write("A16", "Profit", bold)
    sheet.write_formula("B16", "=SUMPRODUCT(L20:L23,E5:E8)", money, int(margins @ today.sum(axis=1)))
    sheet.set_column("A:L", 10)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 1)

    chart = book.add_chart({"type": "column", "subtype": "stacked"})
    for row in range(5, 9):
        cells = {"name": f"$A${row}", "categories": "$B$4:$D$4", "values": f"$B${row}:$D${row}"}
        chart.add_series({key: f"=Plan!{text}" for key, text in cells.items()})
    chart.set_title({"name": "Units to make"})
    sheet.insert_chart("A18", chart)
    rules = ["@$B$12:$D$14 <= @$I$12:$K$14", "@$B$5:$D$8 <= @$I$5:$K$8", "@$B$5:$D$8 int", "@$E$5:$E$8 >= @$F$5:$F$8"]
    save_model(book, sheet, rules, opt="@$B$16", adj="@$B$5:$D$8")
    book.close()


if __name__ == "__main__":
    example(Path(__file__).parents[1] / "data" / "solver" / "model.xlsx")
