"""The textbook's theory of genetic algorithms. Each part gives a table."""
