"""Cells: the steps by which a model looks at its data before it commits to a result."""

import ast
import re

from chatbot.common.source import assumptions_in, bound_names, free_names, joined, parse

_DRAWS = re.compile(r"\b(plt|sns)\.\w+\(|\.plot[.(]")
_WRITES = re.compile(r"\.(write\w*|to_(csv|excel|json|parquet)|save\w*)\(")


def is_look(cell: str) -> bool:
    """Whether a cell only explores: it sets no `result`, and is not just a plot."""
    tree = parse(cell)
    if tree is None or (_DRAWS.search(cell) and "print(" not in cell):
        return False
    own = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return bool(tree.body) and "result" not in bound_names(ast.Module(own, [])) and "global result" not in cell


def whole_script(earlier: list[str], cell: str, *, is_repair: bool) -> str:
    """Joins the earlier cells and the last. A repair that uses none of the earlier ones replaces them."""
    before = joined(*earlier)
    is_needed = free_names(cell) & bound_names(parse(before) or ast.Module([], [])) or _WRITES.search(before)
    if is_repair and not is_needed:
        return joined(*(f"# Assumed: {text}" for text in assumptions_in(before) if text not in cell), cell)
    return cell if cell.startswith(before) else joined(before, cell)
