"""References into Excel tables, such as Sales[Price] and Sales[[#This Row],[Price]], as plain ones."""

import re
from functools import cached_property
from xml.etree.ElementTree import Element

from tabga.errors import TabgaError
from tabga.inputs.area import Area, letters, on_sheet
from tabga.inputs.references import Address
from tabga.inputs.xlsx import Xlsx

SPECIFIER = re.compile(r"\[((?:'.|[^\[\]'])+)\]")


class ExcelTables:
    def __init__(self, xlsx: Xlsx) -> None:
        self.xlsx = xlsx

    @cached_property
    def by_name(self) -> dict[str, tuple[str, Element]]:
        xlsx = self.xlsx
        links = ((sheet, link) for sheet, part in xlsx.parts.items() for link in xlsx.links(part).values())
        tables = ((sheet, xlsx.tree(link)) for sheet, link in links if link.startswith("xl/tables/"))
        return {table.attrib["displayName"].lower(): (sheet, table) for sheet, table in tables}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.by_name

    def reference(self, text: str, origin: Address) -> str:
        name, bracket, rest = text.partition("[")
        specifiers = [each.lower() for each in SPECIFIER.findall(bracket + rest)]
        try:
            sheet, table = self.by_name[name.lower()]
            area = Area.parse(table.attrib["ref"])
            assert area and area.top and area.bottom
            headers = [header_of(column) for column in table.iterfind(".//{*}tableColumn")]
            named = [re.sub("'(.)", r"\1", each) for each in specifiers if not each.startswith("#")]
            columns = [area.left + headers.index(each) for each in named] or [area.left, area.right]
            parts = table_rows(table, area.top, area.bottom)
            rows = [row for each in specifiers if each in parts for row in parts[each]] or parts["#data"]
        except (KeyError, ValueError):
            raise TabgaError(f"refers to {text}, which is in none of the workbook's tables") from None
        top, bottom = [origin.row] * 2 if "#this row" in specifiers else [f"${min(rows)}", f"${max(rows)}"]
        return on_sheet(sheet, f"${letters(min(columns))}{top}:${letters(max(columns))}{bottom}")


def header_of(column: Element) -> str:
    return column.attrib["name"].lower().replace("_x000a_", "\n")


def table_rows(table: Element, top: int, bottom: int) -> dict[str, list[int]]:
    data = [top + int(table.get("headerRowCount", 1)), bottom - int(table.get("totalsRowCount", 0))]
    return {"#all": [top, bottom], "#headers": [top], "#data": data, "#totals": [bottom]}
