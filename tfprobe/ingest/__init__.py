"""Captured data to Arrow tables, one module per source."""
