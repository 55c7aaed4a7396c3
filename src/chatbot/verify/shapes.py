"""Finds a result's shape from its JSON value."""

from typing import Any

from chatbot.common.tabular import is_truncated
from chatbot.models import Shape

LONGEST_VALUE = 80
"""A longer text is prose, and no value to compare."""


def shape_of(value: Any, *, has_files: bool = False) -> Shape:
    """A dict counts as a record. Only its script's process can tell if its keys are data, which makes it a table."""
    if is_truncated(value):
        return shape_of(value["head"]) if value.get("head") else "list"
    if isinstance(value, list):
        is_rows = bool(value) and all(isinstance(row, dict) for row in value)
        return "table" if is_rows else "list"
    if isinstance(value, dict):
        return "record"
    if isinstance(value, str) and (len(value) > LONGEST_VALUE or "\n" in value):
        return "text"
    return "file" if value is None and has_files else "value"
