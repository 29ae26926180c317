"""Runs opened in DuckDB, and the rules that judge them."""
