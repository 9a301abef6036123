"""The user's tables, read as people really save them.

A file becomes a grid of text (`delimited`, `workbook`), the table is found in the grid (`header`, `layout`,
`totals`), and each column gets its type (`columns`, from `spellings` and `ids`). What only matters if a column is
used waits in `InputTable`.
"""

from tabga.inputs.read import read_table, read_tables
from tabga.inputs.table import InputTable

__all__ = ["InputTable", "read_table", "read_tables"]
