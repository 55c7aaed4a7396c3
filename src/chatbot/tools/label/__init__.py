"""The label tool: a model reads a table's rows in batches, and adds columns."""
