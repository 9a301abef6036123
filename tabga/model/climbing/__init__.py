"""A compiled climber on the graph: a move recomputes only the nodes that it reaches. Importing it imports numba."""
