"""The TensorBoard plugin. DuckDB runs only in child processes, so that no query or damaged run can end TensorBoard."""
