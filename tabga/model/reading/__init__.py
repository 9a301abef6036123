"""Reads SQL into the graph, by running DuckDB's bound `plan` on tables whose variables are unknown (`columns`)."""
