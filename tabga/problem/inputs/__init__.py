"""The user's tables, read as people really save them."""

from tabga.problem.inputs.table import InputTable, read_table

__all__ = ["InputTable", "read_table"]
