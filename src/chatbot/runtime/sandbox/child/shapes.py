"""Records what only a script's own process can tell of its result's shape; see `verify/shapes.py` for the rest."""

import ast
from typing import Any

from .evidence import Observer

# Calls of these cannot all be watched, as those of a DataFrame's methods and of `sql` are.
_OTHER_SORTS = {"sorted", "sort", "most_common", "argsort", "lexsort", "nlargest", "nsmallest", "sort_by", "insort"}


def describe(result: Any, script: ast.Module, observer: Observer) -> dict[str, bool]:
    """`result` is the JSON value."""
    if not isinstance(result, list | dict):
        return {}
    nodes = list(ast.walk(script))
    called = {getattr(n.func, "attr", None) or getattr(n.func, "id", None) for n in nodes if isinstance(n, ast.Call)}
    labels = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    labels |= {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg} | observer.query_columns
    return {
        "is_sorted": observer.has_sorted or not called.isdisjoint(_OTHER_SORTS),
        "is_keyed_by_data": isinstance(result, dict) and not labels.issuperset(result),
    }
