"""The rules from table to table: selection and elitism."""
