"""The think tool, and its ways of reading documents that do not fit in a prompt."""
