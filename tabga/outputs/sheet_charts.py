"""How a workbook's own charts look."""

from typing import Any

from tabga.outputs.sheets import OutputBook

COLOURS = ("#1F3864", "#ED7D31", "#A5A5A5")


def chart(book: OutputBook, kind: dict[str, str], title: str, x: str, y: str) -> Any:
    """Its words are tabga's own, or start with them: xlsxwriter reads a name such as =A1 as a formula."""
    drawing = book.workbook.add_chart({"type": "scatter", **kind})
    drawing.set_title({"name": title, "name_font": {"size": 13}})
    drawing.set_x_axis({"name": x, "label_position": "low", "num_format": "General"})
    grid = {"visible": True, "line": {"color": "#E0E0E0"}}
    drawing.set_y_axis({"name": y, "label_position": "low", "num_format": "General", "major_gridlines": grid})
    drawing.set_size({"width": 720, "height": 400})
    drawing.set_legend({"position": "bottom"})
    return drawing
