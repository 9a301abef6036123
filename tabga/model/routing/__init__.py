"""Ruin and recreate for routes, in numba: Christiaens and Vanden Berghe's SISR, judged by the model's graph."""
