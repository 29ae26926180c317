"""The run folder, its format version and the tables' schemas."""
