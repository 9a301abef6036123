"""Several objectives: the front, and how it is bred."""
