"""A workbook's formulas as measures. The engine is imported only by a problem that has a workbook."""
