"""How it is searched: bit operators, table rules and algorithms. Nothing here knows of files or terminals."""
