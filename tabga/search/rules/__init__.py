"""The rules from table to table, in SQL or polars: selection, elitism and hill climbing."""
