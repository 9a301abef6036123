"""How a candidate is scored: by queries, functions and programs."""
