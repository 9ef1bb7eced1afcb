"""The tables and views that DuckDB answers queries from."""
