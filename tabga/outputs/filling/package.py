"""A workbook's zip file, in which the parts that are not edited stay byte for byte.

It takes lxml, since ElementTree renames the prefixes of namespaces, and Excel then calls the file damaged.
"""

import posixpath
from copy import copy
from typing import IO, TypeAlias
from zipfile import ZipFile

from lxml import etree

from tabga.inputs.xlsx import WORKBOOK_PART, Xlsx

Element: TypeAlias = etree._Element

TYPES_PART, LINKS_PART = "[Content_Types].xml", "xl/_rels/workbook.xml.rels"
MAIN_TYPES = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
"""Excel insists on the order of a workbook's elements."""


class Package:
    def __init__(self, xlsx: Xlsx) -> None:
        self.xlsx = xlsx
        self.edited: dict[str, Element] = {}
        self.dropped: set[str] = set()

    def edit(self, part: str) -> Element:
        if part not in self.edited:
            parser = etree.XMLParser(resolve_entities=False)
            self.edited[part] = etree.fromstring(self.xlsx.archive.read(part), parser)
        return self.edited[part]

    def drop(self, kind: str) -> bool:
        """Remove the workbook's part of a kind, such as calcChain, with the parts under it. Says if there was one."""
        ids = [link.get("Id") for link in self.xlsx.tree(LINKS_PART) if link.attrib["Type"].endswith(f"/{kind}")]
        for key in ids:
            part = self.xlsx.links(WORKBOOK_PART)[str(key)]
            folder, name = posixpath.split(part)
            self.dropped |= {part, f"{folder}/_rels/{name}.rels", *self.xlsx.links(part).values()}
            self.remove_entries(LINKS_PART, "Id", {str(key)})
            self.remove_entries(TYPES_PART, "PartName", {f"/{each}" for each in self.dropped})
        return bool(ids)

    def remove_entries(self, part: str, key: str, values: set[str]) -> None:
        listing = self.edit(part)
        listing[:] = [entry for entry in listing if entry.get(key) not in values]

    def declare(self, suffix: str) -> None:
        """Excel does not open a workbook whose extension belies its type."""
        path = f"{{*}}Override[@PartName='/{WORKBOOK_PART}']"
        declared = self.xlsx.tree(TYPES_PART).find(path)
        if declared is not None and declared.get("ContentType") != MAIN_TYPES[suffix]:
            self.edit(TYPES_PART).findall(path)[0].set("ContentType", MAIN_TYPES[suffix])

    def recalculate_on_load(self) -> None:
        workbook = self.edit(WORKBOOK_PART)
        if (settings := workbook.find("{*}calcPr")) is None:
            *_, last = workbook.iterchildren(*(f"{{*}}{tag}" for tag in BEFORE_CALCULATION))
            last.addnext(settings := new_node(workbook, "calcPr"))
        settings.set("fullCalcOnLoad", "1")

    def write(self, file: IO[bytes]) -> None:
        with ZipFile(file, "w") as archive:
            for entry in self.xlsx.archive.infolist():
                if entry.filename not in self.dropped:
                    archive.writestr(copy(entry), self.content(entry.filename))

    def content(self, part: str) -> bytes:
        if part not in self.edited:
            return self.xlsx.archive.read(part)
        return etree.tostring(self.edited[part].getroottree(), xml_declaration=True, encoding="UTF-8", standalone=True)


def new_node(beside: Element, tag: str, **attributes: str) -> Element:
    """In the namespace of another, since Strict workbooks have their own."""
    return beside.makeelement(etree.QName(etree.QName(beside).namespace, tag).text, attributes)
