"""How a small model answers a question about tables: by a query that it cannot misspell, or by a line of pandas."""
