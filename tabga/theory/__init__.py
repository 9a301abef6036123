"""The textbook's theory of genetic algorithms. Each part gives a table."""

TINY, HUGE = 1e-100, 1e100
"""Bounds within which a model's products and squares stay doubles."""
