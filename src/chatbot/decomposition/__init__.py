"""From a question, or a file, to valid tasks."""
