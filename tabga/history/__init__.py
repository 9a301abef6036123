"""What is remembered: writing and reading the `.duckdb` file."""
